"""A process that all the workers of one machine hand work to, such as the one that drives a GPU."""

import secrets
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count
from multiprocessing.managers import BaseManager
from typing import Any

from uwsynth.core.workers import process_pool
from uwsynth.errors import UwsynthError

Start = Callable[..., Callable[[], Any]]
"""A function that starts some work, and returns a function that waits for the result. Many threads may call it."""


@dataclass(frozen=True)
class Service:
    """The way to reach one such process. It can be pickled and sent to the workers."""

    name: str
    """What error messages call it."""
    address: Any
    """Its Unix socket or named pipe. No network port is opened."""
    key: bytes = field(repr=False)
    """The secret without which it refuses a connection."""

    def start(self, *arguments: Any) -> Callable[[], Any]:
        """Call the service's `Start` function, and return a function that waits for the result.

        Raises:
            UwsynthError: The service's process died.
        """
        with _reporting_death(self.name):
            ticket = _connect(self).start(*arguments)
        return partial(self._finish, ticket)

    def _finish(self, ticket: int) -> Any:
        with _reporting_death(self.name):
            return _connect(self).finish(ticket)


@contextmanager
def serving(make: Callable[[str], Start], names: Sequence[str]) -> Iterator[list[Service]]:
    """Run a process for each name, for the length of the block. Like a worker, it exits if this process is killed.

    Args:
        make: Each process calls it once, with its name, for the function to serve. What it raises is raised here.
        names: The services' names.
    """
    with ExitStack() as stack:
        starting = [stack.enter_context(process_pool(1)).submit(_serve, make, name) for name in names]
        try:
            services = [each.result() for each in starting]
        except BrokenExecutor:
            raise _death(" or ".join(names)) from None
        yield services


class _Tickets:
    """Stands for each piece of started work by a number, which can be sent to another process."""

    def __init__(self, start: Start) -> None:
        self._start, self._numbers = start, count()
        self._started: dict[int, Callable[[], Any]] = {}

    def start(self, *arguments: Any) -> int:
        ticket = next(self._numbers)
        self._started[ticket] = self._start(*arguments)
        return ticket

    def finish(self, ticket: int) -> Any:
        return self._started.pop(ticket)()


class _Manager(BaseManager):
    pass


def _serve(make: Callable[[str], Start], name: str) -> Service:
    tickets, key = _Tickets(make(name)), secrets.token_bytes(32)
    _Manager.register("tickets", lambda: tickets)
    # Linux's abstract sockets have no file that a killed run could leave behind.
    address = f"\0uwsynth-{secrets.token_hex(8)}" if sys.platform == "linux" else None
    server = _Manager(address, key).get_server()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return Service(name, server.address, key)


@cache
def _connect(service: Service) -> Any:
    _Manager.register("tickets")
    manager: Any = _Manager(service.address, service.key)
    manager.connect()
    return manager.tickets()


@contextmanager
def _reporting_death(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise _death(name) from None


def _death(name: str) -> UwsynthError:
    return UwsynthError(f"the process for {name} died, most likely out of memory; run again with fewer `workers`")
