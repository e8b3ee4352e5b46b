"""Work that is started now and finished later, so that a process can go on while a device is busy."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple


class Pending[Result](NamedTuple):
    """Work that has been started."""

    finish: Callable[[], Result]
    """It waits for the result and returns it. Call it once."""
    weight: float = 1
    """The fraction that this is of all that a process may have pending. With 1, it is finished straight away."""

    @staticmethod
    def finished[Value](result: Value) -> "Pending[Value]":
        """Wrap a result that is there already."""
        return Pending(lambda: result)


def finish_in_order[Result](started: Iterable[Pending[Result]]) -> Iterator[Result]:
    """Yield the result of each piece of work, after taking as many later pieces as their weights allow."""
    waiting: deque[Pending[Result]] = deque()
    for pending in started:
        waiting.append(pending)
        while sum(each.weight for each in waiting) >= 1:
            yield waiting.popleft().finish()
    while waiting:
        yield waiting.popleft().finish()


@dataclass
class _Batch[Item, Result]:
    kind: Hashable
    items: list[Item] = field(default_factory=list)
    results: Future[Sequence[Result]] | None = None


class Batcher[Item, Result]:
    """Gathers items from any number of threads into batches, and runs those on one thread of its own.

    A batch is queued when it is full, or when one of its results is waited for. Until its turn comes, it takes more
    items. So there are no timers, and the batches are fullest when the thread is busiest.

    Args:
        function: It returns a result for each item of a batch. What it raises is raised for each of those items.
    """

    def __init__(self, function: Callable[[list[Item]], Sequence[Result]]) -> None:
        self._function, self._thread, self._lock = function, ThreadPoolExecutor(1), threading.Lock()
        self._open: dict[Hashable, _Batch[Item, Result]] = {}

    def start(self, item: Item, kind: Hashable, batch_size: int) -> Callable[[], Result]:
        """Add an item to a batch, and return a function that waits for its result.

        Args:
            item: What to work on.
            kind: Only items of one kind share a batch.
            batch_size: The most items that a batch of this kind may have.
        """
        with self._lock:
            batch = self._open.setdefault(kind, _Batch(kind))
            batch.items.append(item)
            if len(batch.items) >= batch_size:
                del self._open[kind]
                self._queue(batch)
            return partial(self._finish, batch, len(batch.items) - 1)

    def _finish(self, batch: _Batch[Item, Result], index: int) -> Result:
        with self._lock:
            results = self._queue(batch)
        return results.result()[index]

    def _queue(self, batch: _Batch[Item, Result]) -> Future[Sequence[Result]]:
        batch.results = batch.results or self._thread.submit(self._run, batch)
        return batch.results

    def _run(self, batch: _Batch[Item, Result]) -> Sequence[Result]:
        with self._lock:
            if self._open.get(batch.kind) is batch:
                del self._open[batch.kind]
            items, batch.items = batch.items, []
        return self._function(items)
