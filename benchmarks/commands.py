"""Time every command as a whole process, on small and large inputs, with the peak memory of its largest process."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
from measure import COMMAND, EXAMPLES, print_machine, real_data


def timed(name: str, *arguments: object, command: list[str] = COMMAND, keep: bool = False) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([*command, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    print(
        f"{name:56}{time.perf_counter() - start:7.2f} s{usage.ru_maxrss / 1024:7.0f} MB",
        "FAILED" * bool(status),
        flush=True,
    )
    if not keep:
        shutil.rmtree("out", ignore_errors=True)


def make_frames(count: int, width: int, height: int, suffix: str = "jpg", sparse: bool = False) -> str:
    folder = Path(f"{count}-{width}-{suffix}-{sparse}")
    for kind, name in (("rgb", "playroom.jpg"), ("depth", "playroom.png")):
        picture = cv2.imread(str(EXAMPLES / kind / name), cv2.IMREAD_UNCHANGED)
        picture = cv2.resize(picture, (width, height), interpolation=cv2.INTER_CUBIC * (kind == "rgb"))
        if sparse and kind == "depth":
            picture[1::4] = picture[2::4] = picture[3::4] = picture[:, 1::2] = 0
        (folder / kind).mkdir(parents=True)
        cv2.imwrite(str(first := folder / kind / f"0.{suffix if kind == 'rgb' else 'png'}"), picture)
        for number in range(1, count):
            os.link(first, first.with_stem(str(number)))
    return str(folder)


def main() -> None:
    subprocess.run([*COMMAND, "render", EXAMPLES, "-o", "warm", "--recipe", "harbour"], capture_output=True, check=True)
    subprocess.run(
        [*COMMAND, "render", EXAMPLES, "-o", "warm-1", "--recipe", "deep-rov"], capture_output=True, check=True
    )
    one, large, tiny = make_frames(1, 640, 480), make_frames(1, 6000, 4000), make_frames(20_000, 64, 64, "png")
    for arguments in (
        ("render", one, "-o", "warm-2"),
        ("enhance", f"{one}/rgb", "-o", "warm-3"),
        ("evaluate", "warm-3"),
    ):
        subprocess.run([*COMMAND, *arguments], capture_output=True, check=True)
    timed("python -c 'import numpy'", command=[sys.executable, "-c", "import numpy"])
    timed("--help", "--help")
    timed("waters", "waters")
    timed("preview", "preview", EXAMPLES, "-o", "out/sheet.png")
    timed("inspect, 20,000 frames", "inspect", tiny)
    timed("render, one 640x480 frame", "render", one, "-o", "out")
    timed("render, one 24 MP frame", "render", large, "-o", "out")
    timed("render, one 24 MP frame, deep-rov", "render", large, "-o", "out", "--recipe", "deep-rov")
    timed("render, 2,000 frames of 64x64", "render", make_frames(2000, 64, 64, "png"), "-o", "out")
    timed("render, 20,000 frames of 64x64", "render", tiny, "-o", "out", keep=True)
    timed("render, the same again", "render", tiny, "-o", "out", keep=True)
    timed("verify, 20,000 pairs", "verify", "out")
    for sparse in (False, True):
        frames = make_frames(100, 1920, 1080, sparse=sparse)
        timed(f"render, 100 frames of 1080p{', depth at one pixel in eight' * sparse}", "render", frames, "-o", "out")
    nyu = real_data() / "nyu/train"
    for options in ("--format jpg", *(f"--layout {each}" for each in ("pairs", "pix2pix", "yolo", "webdataset"))):
        timed(f"render, 440 NYU frames, {options}", "render", nyu, "-o", "out", *options.split())
    timed("fit, 440 photos", "fit", nyu / "rgb", "-o", "out/site.toml")
    for name, photos in (("one 640x480 photo", one), ("one 24 MP photo", large), ("100 photos of 1080p", frames)):
        timed(f"enhance, {name}", "enhance", f"{photos}/rgb", "-o", "out", keep=True)
        timed(f"evaluate, {name}", "evaluate", "out", "--reference", f"{photos}/rgb")
    for method in ("compact", "hdagan"):
        timed(f"train {method}, 100 steps on NYU frames", "train", method, nyu, "-o", "out", "--steps", 100)
    timed("export", "export", "-o", "out/model.onnx")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
