"""Kill `render` and `train` at random moments, and fill their disk. The result must be an unbroken run's.

Too slow for CI. Usage, on Linux: unshare -rm python tests/stress.py [ROUNDS] [SEED]
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from helpers import add_boxes, contents, make_photos, make_source

os.environ["OMP_NUM_THREADS"] = "1"


def jobs(folder):
    scenes, photos = add_boxes(make_source(folder / "scenes", 60)), make_photos(folder / "photos")
    for layout in ("pairs", "yolo", "pix2pix", "webdataset"):
        yield "render", scenes, "--layout", layout, "--variants", 20, "--val-fraction", 0.2, "--workers", 2
    tiny = "--crop", 32, "--batch", 2, "--save-every", 3, "--device", "cpu"
    yield "train", "compact", scenes, *tiny, "--steps", 90
    yield "train", "hegan", scenes, "--real", photos, *tiny, "--steps", 30


def run(job, out, stop_after_s=None, stop=signal.SIGKILL):
    """The exit status, and what was said."""
    command = [sys.executable, "-m", "uwsynth_cli", *map(str, job), "-o", out]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, process_group=0)
    try:
        said = process.communicate(timeout=stop_after_s)[1]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, stop)
        said = process.communicate(timeout=60)[1]
    return process.returncode, said


def results(out):
    return {name: content for name, content in contents(out).items() if not name.startswith("logs/")}


def kill_until_done(job, out, seconds, chance):
    for stops in range(100):
        stop = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
        status, said = run(job, out, chance.uniform(0.1, 1 + stops / 20) * seconds, stop)
        assert status in (0, 130, -stop), said
        assert "Traceback" not in said, said
        if status == 0:
            return stops
    raise AssertionError("the job never ended")


def fill_until_done(job, disk, size, chance):
    """The disk grows a little each time that it is full."""
    room = 0
    for stops in range(100):
        room += int(chance.uniform(0.05, 0.6) * size)
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"{'remount,' * bool(stops)}size={room}", "none", disk], check=True
        )
        status, said = run(job, disk / "out")
        if status == 0:
            return stops
        assert (status, "No space left" in said, "Traceback" in said) == (1, True, False), said
    raise AssertionError("the job never ended")


def main(rounds=3, seed=0):
    chance = random.Random(seed)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (disk := folder / "disk").mkdir()
        for number, job in enumerate(jobs(folder)):
            start = time.perf_counter()
            assert run(job, folder / f"whole-{number}")[0] == 0
            seconds, whole, kills = time.perf_counter() - start, results(folder / f"whole-{number}"), 0
            for turn in range(rounds):
                kills += kill_until_done(job, out := folder / f"killed-{number}-{turn}", seconds, chance)
                assert results(out) == whole
            full = fill_until_done(job, disk, sum(max(len(content), 4096) for content in whole.values()), chance)
            assert results(disk / "out") == whole
            subprocess.run(["umount", disk], check=True)
            print(
                job[0], job[3 if job[0] == "render" else 1], f"survived {kills} stops and {full} full disks", flush=True
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
