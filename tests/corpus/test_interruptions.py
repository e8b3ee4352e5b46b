import os
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest
from helpers import contents, make_source

import uwsynth as uw


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """A render's arguments, and the files that it gives if nothing stops it."""
    folder = tmp_path_factory.mktemp("job")
    source = make_source(folder / "scenes", 60, 120, 160)
    uw.build_corpus(uw.open_source(source), folder / "whole", variants=16, workers=1)
    return ["render", str(source), "--variants", "16", "--workers", "2", "-o"], contents(folder / "whole")


def start(arguments, **options):
    command = [sys.executable, "-m", "uwsynth_cli", *map(str, arguments)]
    # A shell's background job inherits a Ctrl-C that is ignored.
    options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, **options)


def assert_finishes(job, out, command):
    arguments, whole = job
    pictures = {name: content for name, content in contents(out).items() if name.endswith(".png")}
    assert pictures.items() < whole.items()
    assert command("verify", out)[0] == 1
    assert command(*arguments, out, "--workers", "1")[0] == 0
    assert contents(out) == whole
    assert not list(out.rglob("*.partial"))


@pytest.mark.parametrize("how", ["kill parent", "kill all", "kill worker", "ctrl-c"])
def test_the_same_command_finishes_a_stopped_run(job, tmp_path, command, how):
    process = start([*job[0], tmp_path])
    while len(list(tmp_path.glob("underwater/*"))) < 100:
        assert process.poll() is None
        time.sleep(0.005)
    children = psutil.Process(process.pid).children()
    if how == "kill parent":
        process.kill()
    elif how == "kill worker":
        max(children, key=lambda child: child.memory_info().rss).kill()
    else:
        os.killpg(process.pid, signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
    # Workers hold standard error open, so this also waits for them to go.
    messages = process.communicate(timeout=60)[1]
    assert process.returncode not in (0, None)
    assert "Traceback" not in messages
    assert_finishes(job, tmp_path, command)


def test_a_write_that_fails_halfway(job, tmp_path, command):
    process = start([*job[0], tmp_path], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (25_000,) * 2))
    messages = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert "make room and run the same command" in messages
    assert "Traceback" not in messages
    assert_finishes(job, tmp_path, command)
