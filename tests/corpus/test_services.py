"""The processes and the batches that workers share, without PyTorch."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import uwsynth as uw
from uwsynth.core.pending import Batcher
from uwsynth.core.services import serving


def test_each_thread_gets_its_own_results():
    batches = []
    batcher = Batcher(lambda items: batches.append(items) or [-item for item in items])

    def work(first):
        started = [batcher.start(item, item % 3, 4) for item in range(first, first + 10)]
        return [finish() for finish in started]

    with ThreadPoolExecutor(6) as pool:
        assert [result for results in pool.map(work, range(0, 600, 10)) for result in results] == [*range(0, -600, -1)]
    assert sorted(item for batch in batches for item in batch) == list(range(600))
    assert all(len(batch) <= 4 and len({item % 3 for item in batch}) == 1 for batch in batches)


def test_a_batch_grows_while_it_waits_for_its_turn():
    may_go_on = threading.Event()
    batcher = Batcher(lambda items: [may_go_on.wait() and len(items)] * len(items))
    busy, first = batcher.start("a", "alone", 1), batcher.start("b", "shared", 8)
    with ThreadPoolExecutor(1) as pool:
        waiting, second = pool.submit(first), batcher.start("c", "shared", 8)
        may_go_on.set()
        assert (busy(), waiting.result(), second()) == (1, 2, 2)


def test_a_service_reports_its_errors_and_its_death():
    def make(name):
        def answer(items):
            if "too much" in items:
                raise uw.UwsynthError(f"{name} is full")
            return [os.getpid()] * len(items)

        return Batcher(answer).start

    with serving(make, ["left", "right"]) as services:
        left, right = (service.start("", "", 2)() for service in services)
        assert len({left, right, os.getpid()}) == 3
        with pytest.raises(uw.UwsynthError, match="right is full"):
            services[1].start("too much", "", 2)()
        finish = services[0].start("", "", 2)
        os.kill(left, signal.SIGKILL)
        with pytest.raises(uw.UwsynthError, match="the process for left died"):
            finish()
    assert not any(map(psutil.pid_exists, (left, right)))
