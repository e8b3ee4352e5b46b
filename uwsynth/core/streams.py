"""Giving each process that holds a copy of a random transform its own stream of draws."""

import itertools
import multiprocessing
import os
import sys

_calls_in_this_process = itertools.count()


def stream_name(maker_pid: int) -> str:
    """Return text that differs between distributed ranks, between loader workers, and between a worker's epochs.

    PyTorch is asked only if the program has imported it already.

    Args:
        maker_pid: The id of the process that made the transform.
    """
    rank, worker = os.environ.get("RANK", 0), None
    # A spawned loader worker has the environment of its rank, but not its process group.
    if (distributed := sys.modules.get("torch.distributed")) and distributed.is_available():
        rank = distributed.get_rank() if distributed.is_initialized() else rank
    # A worker's copy of a transform forgets its count when the epoch ends, but the worker's seed is new each time.
    if (data := sys.modules.get("torch.utils.data")) and (info := data.get_worker_info()):
        worker = info.seed
    elif os.getpid() != maker_pid and multiprocessing.parent_process() and not rank:
        # A pool may send one of its processes a fresh copy with every task.
        worker = multiprocessing.current_process().name, next(_calls_in_this_process)
    return f"rank {rank}, worker {worker}"
