"""What the benchmark scripts share."""

import os
import platform
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

COMMAND = [sys.executable, "-m", "uwsynth_cli"]
EXAMPLES = Path(__file__).parent.parent / "examples" / "rgbd"


def real_data() -> Path:
    return Path(os.environ.get("UWSYNTH_TEST_DATA") or sys.exit("set UWSYNTH_TEST_DATA to the data folder"))


def side_by_side(
    *functions: Callable[[], object], rounds: int = 15, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Each function's median milliseconds. They take turns, so that they meet the same load."""
    times: list[list[float]] = [[] for _ in functions]
    for _ in range(rounds + 1):
        for function, own in zip(functions, times, strict=True):
            start = clock()
            function()
            own.append(1000 * (clock() - start))
    return [statistics.median(own[1:]) for own in times]


def print_machine() -> None:
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
