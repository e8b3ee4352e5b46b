"""Check a GPU in one go: run the tests marked `cuda`, and print the figures of networks.py and gpu_corpus.py.

Usage: gpu.py [COMPARISON ...]. Compiling takes most of the time, so the comparisons get ready side by side while the
tests run, and are then timed one at a time. Without a GPU, a few small comparisons run on the CPU. It needs no network.
"""

import multiprocessing
import os
import subprocess
import sys
from itertools import batched
from pathlib import Path

import torch
from networks import COMPARISONS, ON_GPU, print_device, report

ROOT = Path(__file__).parent.parent
ON_A_CPU = ("RandomUnderwater field", "HUISM small")
GPU_BYTES_PER_PROCESS = 6e9


def run_in_turn(name: str, all_ready, turn) -> None:
    try:
        comparison = COMPARISONS[name]()
        comparison.warm_up()
    finally:
        all_ready.wait()
    with turn:
        report(name, comparison)


def run_tests() -> int:
    workers = str(min(os.cpu_count() // 2, 8) if ON_GPU else 0)
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-m", "cuda", "-n", workers, "tests/devices"]
    return subprocess.run(command, cwd=ROOT, env=os.environ | {"OMP_NUM_THREADS": "2"}).returncode


if __name__ == "__main__":
    print_device()
    names = sys.argv[1:] or (COMPARISONS if ON_GPU else ON_A_CPU)
    at_once = torch.cuda.get_device_properties(0).total_memory // GPU_BYTES_PER_PROCESS if ON_GPU else len(names)
    context, statuses = multiprocessing.get_context("spawn"), []
    for group in batched(names, max(int(at_once), 1)):
        all_ready, turn = context.Barrier(len(group) + 1), context.Lock()
        processes = [context.Process(target=run_in_turn, args=(name, all_ready, turn)) for name in group]
        for process in processes:
            process.start()
        if not statuses:
            statuses.append(run_tests())
        all_ready.wait()
        for process in processes:
            process.join()
            statuses.append(process.exitcode)
    if not sys.argv[1:]:
        statuses.append(subprocess.run([sys.executable, ROOT / "benchmarks/gpu_corpus.py"]).returncode)
    sys.exit(any(statuses))
