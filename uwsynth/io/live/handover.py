"""Pass frames from one thread to the next, with room for only one, so that no queue can grow."""

import threading
import time

# Windows notices Ctrl+C only between two waits.
WAKE_S = 0.2


class Handover[Item]:
    """A place for one item between a thread that puts and a thread that takes. Either of them may close it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._item: Item | None = None
        self.is_closed = False

    def put(self, item: Item, deadline_s: float = float("inf")) -> Item | None:
        """Leave an item as soon as the last one has been taken, or in its place at the deadline.

        Args:
            item: What to leave. It is discarded if the handover is closed.
            deadline_s: The `time.monotonic` at which to stop waiting.

        Returns:
            The item that was replaced, if there was one.
        """
        with self._changed:
            while self._item is not None and not self.is_closed and (left_s := deadline_s - time.monotonic()) > 0:
                self._changed.wait(min(left_s, WAKE_S))
            if self.is_closed:
                return None
            replaced, self._item = self._item, item
            self._changed.notify_all()
            return replaced

    def take(self) -> Item | None:
        """Wait for an item. Return None once the handover is closed and empty."""
        with self._changed:
            while self._item is None and not self.is_closed:
                self._changed.wait(WAKE_S)
            item, self._item = self._item, None
            self._changed.notify_all()
            return item

    def close(self) -> None:
        """Let no more items in, and wake the other thread."""
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()
