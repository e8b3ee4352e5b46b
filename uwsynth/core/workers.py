"""Run tasks in other processes, on this machine or on a Dask cluster."""

import atexit
import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from uwsynth.core.extras import needing
from uwsynth.errors import SettingError, UwsynthError

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
# Without these, glibc returns each frame's memory to the system, and the next frame pays for new page faults.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
_CONNECT_TIMEOUT_S = 10
_GC_THRESHOLD = 50_000


def worker_count(asked: int | None, seconds_of_work: float) -> int:
    """Choose the number of worker processes.

    Args:
        asked: The user's `workers`, or None to choose.
        seconds_of_work: An estimate of the time that the whole job takes on one core.

    Returns:
        `asked` if it is given. Otherwise, as many cores as get enough work to repay the start of a process.

    Raises:
        SettingError: `asked` is below 1.
    """
    if asked is not None:
        if asked < 1:
            raise SettingError(f"`workers` is {asked}; it must be 1 or more")
        return asked
    if seconds_of_work < 1:
        return 1
    import loky

    return int(min(loky.cpu_count(), 2 * seconds_of_work))


def run_tasks[Task, Result](
    function: Callable[[Task], Result], tasks: Iterable[Task], workers: int
) -> Generator[Result]:
    """Call a function on each task, in a pool of processes.

    Args:
        function: What to call. It is pickled, as are the tasks and the results.
        tasks: The argument of each call. They are taken a few at a time, so there may be very many.
        workers: The number of processes. With 1, the tasks run in this process.

    Yields:
        The results, in the order that they finish.
    """
    if workers == 1:
        yield from map(function, tasks)
        return
    with process_pool(workers) as executor:
        yield from run_on(executor, function, tasks, 3 * workers)


def run_on[Task, Result](
    executor: Executor, function: Callable[[Task], Result], tasks: Iterable[Task], at_once: int
) -> Generator[Result]:
    """Call a function on each task, in an executor that exists already.

    Args:
        executor: A pool of threads or processes, or a cluster's executor.
        function: What to call.
        tasks: The argument of each call.
        at_once: The most tasks that are submitted and not finished at any time. This keeps memory use flat.

    Yields:
        The results, in the order that they finish. Closing the generator cancels the tasks that have not started.

    Raises:
        UwsynthError: A worker process died.
    """
    waiting = iter(tasks)
    running: set[Future[Result]] = set()
    try:
        while True:
            running |= {executor.submit(function, task) for task in islice(waiting, at_once - len(running))}
            if not running:
                return
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)
    except BrokenExecutor:
        raise UwsynthError("a worker died, most likely out of memory; run again with fewer `workers`") from None
    finally:
        for future in running:
            future.cancel()


class Cluster(NamedTuple):
    """A connection to a Dask cluster."""

    executor: Executor
    """It runs tasks on the cluster's workers."""
    threads: int
    """The number of worker threads at the time of connecting, and at least 1."""

    @property
    def tasks_at_once(self) -> int:
        """How many tasks to keep submitted. It allows for workers that are still waiting in a job queue."""
        return max(3 * self.threads, 256)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Connect to the Dask scheduler at `address`, such as tcp://HOST:8786, for the length of the block.

    The scheduler gives a dead worker's tasks to the others.

    Raises:
        SettingError: No scheduler answers.
        UwsynthError: The scheduler went away, or one task killed several workers.
    """
    with needing("cluster", "`cluster`"):
        import distributed
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise SettingError(f"{address}: no Dask scheduler answers; give its address, as tcp://HOST:8786") from None
    with client:
        try:
            yield Cluster(client.get_executor(pure=False), max(sum(client.nthreads().values()), 1))
        except distributed.KilledWorker:
            raise UwsynthError(f"{address}: one task killed several workers; give them more memory") from None
        except CancelledError:
            raise UwsynthError(f"{address}: the scheduler went away; the same command finishes the job") from None


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
    """Run processes of one thread each, which leave Ctrl-C to this process and exit if it is killed."""
    # Unlike multiprocessing, loky neither forks nor runs the caller's script again.
    import loky

    environment = _ONE_THREAD | _KEEP_MEMORY
    with loky.ProcessPoolExecutor(
        workers, initializer=_set_up_worker, initargs=(os.getpid(),), env=environment
    ) as executor:
        yield executor


def _set_up_worker(parent: int) -> None:
    """Make this worker leave Ctrl-C to its parent, and exit when the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Numba makes a great many objects. Frequent garbage collection, and freeing them all at exit, would waste time.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(os._exit, 0)

    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.05)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
