"""A corpus is rendered by any `Renderer`. The default one uses the Numba back end."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Protocol

from uwsynth.core.pending import Pending
from uwsynth.core.scene import Scene
from uwsynth.water.conditions import Conditions

if TYPE_CHECKING:
    from uwsynth.cpu.render import Pair


class Renderer(Protocol):
    """A back end that renders a scene under several conditions. It is pickled and sent to each worker."""

    @property
    def settings(self) -> dict[str, Any]:
        """The values that decide its pixels. The manifest and each metadata line record them."""

    @property
    def devices(self) -> tuple[str, ...]:
        """The GPUs that the workers send their frames to, if any."""

    def start(self, scene: Scene, batch: Sequence[Conditions]) -> Iterator[Pending["Pair"]]:
        """Yield one pending pair for each of the conditions, in order."""

    def shared_by(self, workers: int) -> AbstractContextManager["Renderer"]:
        """Return a context that gives the renderer for this many workers on this machine, and runs what they share."""


class NumbaRenderer:
    """The `Renderer` for the CPU, which renders one pair at a time."""

    devices = ()

    @property
    def settings(self) -> dict[str, Any]:
        """The name of this back end, which has no options."""
        return {"back_end": "numba"}

    def __call__(self, scene: Scene, batch: Sequence[Conditions]) -> Iterator["Pair"]:
        # Imported here, so that a process that only hands out work never loads Numba.
        from uwsynth.cpu.render import render

        return (render(scene, conditions) for conditions in batch)

    def start(self, scene: Scene, batch: Sequence[Conditions]) -> Iterator[Pending["Pair"]]:
        """Yield each pair, which is finished already."""
        return map(Pending.finished, self(scene, batch))

    def shared_by(self, workers: int) -> AbstractContextManager["NumbaRenderer"]:
        """Return a context that does nothing, as the workers share nothing."""
        return nullcontext(self)
