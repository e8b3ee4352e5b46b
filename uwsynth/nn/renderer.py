"""Rendering a corpus's pairs with PyTorch: on a GPU, with HUISM, or both."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor

from uwsynth.core.arrays import Image
from uwsynth.core.pending import Batcher, Pending, finish_in_order
from uwsynth.core.scene import Scene
from uwsynth.core.services import Service, Start, serving
from uwsynth.cpu.render import Pair, photograph
from uwsynth.cpu.submerged import SubmergedScene, submerge_scene
from uwsynth.errors import CorpusError
from uwsynth.nn.device_batches import (
    MAX_BATCH,
    PIXELS_PER_BATCH,
    InAirFrame,
    PhysicsFrame,
    batch_size,
    refine_frames,
    submerge_frames,
    torch_physics,
)
from uwsynth.nn.devices import advising, choose_device, choose_devices, send
from uwsynth.nn.images import as_byte_batch, to_images
from uwsynth.nn.model_file import file_hash, load_model
from uwsynth.nn.networks.huism import Huism
from uwsynth.nn.performance import channels_last, mixed_precision, one_thread
from uwsynth.recipes.recipe import Recipe
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import Optics

__all__ = ["TorchRenderer"]

_PIXELS_PER_CPU_BATCH = 2_500_000
_FOR_MEMORY = "run again with fewer `workers`, or a smaller `size`"
_FOR_DEVICE_MEMORY = "stop other programs that use it, or give another `device` or a smaller `size`"
# The threads of a cluster's worker must all get the same batcher.
_making_batcher = threading.Lock()
_turns = count()


@dataclass(frozen=True)
class TorchRenderer:
    """A renderer for `build_corpus` that uses PyTorch. Make one with `open`.

    It holds no weights, so it is cheap to send to worker processes, which load the model themselves.
    """

    device: str
    """The name of the PyTorch device."""
    model: Path | None = None
    """The HUISM model file, or None for the physics alone."""
    model_hash: str | None = None
    """The hash of that file, which the corpus records."""
    devices: tuple[str, ...] = ()
    """The GPUs, which render batches of frames from any scenes. With none, each worker renders by itself."""
    services: tuple[Service, ...] = ()
    """The processes that drive those GPUs, inside `shared_by`. With none, this process drives `device`."""

    @classmethod
    def open(cls, device: str = "auto", huism: str | Path | None = None) -> "TorchRenderer":
        """Check a device and a model, and make a renderer for them.

        Args:
            device: A PyTorch device, or "auto" for "cuda" if there is a GPU. "cuda" is every visible GPU.
            huism: A HUISM model file or a training run's folder. Without one, only the physics is rendered.

        Returns:
            The renderer. With a model, `build_corpus` uses the model's recipe unless it is given another.
        """
        path = load_model(huism, "huism").path.absolute() if huism else None
        devices = choose_devices(str(device))
        return cls(devices[0], path, file_hash(path) if path else None, () if devices == ("cpu",) else devices)

    @property
    def settings(self) -> dict[str, Any]:
        """What a corpus records about this renderer."""
        return {"back_end": "torch", "device": torch.device(self.device).type, "huism": self.model_hash}

    @property
    def huism(self) -> Huism | None:
        """The network on the CPU, which each process loads once."""
        return _load(self.model, self.model_hash, "cpu") if self.model else None

    @property
    def recipe(self) -> Recipe | None:
        """The recipe that the model was trained with."""
        return Recipe(self.huism.config["recipe"]) if self.huism else None

    def __call__(self, scene: Scene, batch: Sequence[Conditions]) -> Iterator[Pair]:
        """Render one scene under several conditions.

        Args:
            scene: The photo and its depth.
            batch: The conditions. They are rendered a few at a time, which bounds the memory.

        Yields:
            A pair for each of the conditions, in their order.
        """
        return finish_in_order(self.start(scene, batch))

    def start(self, scene: Scene, batch: Sequence[Conditions]) -> Iterator[Pending[Pair]]:
        """Begin to render one scene under several conditions. Frames that are pending together may share a batch.

        Args:
            scene: The photo and its depth.
            batch: The conditions.

        Yields:
            A pending pair for each of the conditions, in their order.
        """
        if self.devices:
            yield from (self._send_to_device(scene, conditions) for conditions in batch)
            return
        size = max(_PIXELS_PER_CPU_BATCH // (scene.rgb.size // 3), 1)
        for start in range(0, len(batch), size):
            with one_thread(), advising(_FOR_MEMORY):
                pairs = render_batch(scene, batch[start : start + size], torch.device(self.device), self.huism)
            yield from map(Pending.finished, pairs)

    @contextmanager
    def shared_by(self, workers: int) -> Iterator["TorchRenderer"]:
        """Run one process for each GPU, for the length of the block.

        Args:
            workers: The number of processes that will render. No more GPUs than that are used. A single worker is
                this process, which drives its GPU itself.

        Yields:
            The renderer to send to the workers. They then make no CUDA context of their own.

        Raises:
            UwsynthError: A GPU is full, or does not start.
        """
        make = partial(_open_device, self.model, self.model_hash)
        if workers == 1:
            make(self.device)
            yield self
            return
        with serving(make, self.devices[:workers]) as services:
            yield replace(self, services=tuple(services))

    @torch.no_grad()
    def _send_to_device(self, scene: Scene, conditions: Conditions) -> Pending[Pair]:
        with one_thread(), advising(_FOR_MEMORY):
            huism = self.huism
            submerged = submerge_scene(scene, conditions, huism and partial(_corrected, huism))
            frame = PhysicsFrame.of(submerged, huism.working_px) if huism else InAirFrame.of(submerged)
        if self.services:
            start: Start = self.services[next(_turns) % len(self.services)].start
        else:
            with _making_batcher:
                start = _open_device(self.model, self.model_hash, self.device)
        picture: Callable[[], Image] = start(frame, frame.kind, batch_size(submerged.shape))
        # A worker has one batch pending at most. A pair keeps its scene in memory, which may be larger than the frame.
        pixels = max(scene.rgb.size, submerged.in_air.clear.size) / 3
        weight = max(pixels / PIXELS_PER_BATCH, 1 / MAX_BATCH)
        return Pending(lambda: Pair.of(submerged, picture()), weight)


@lru_cache(maxsize=2)
def _load(model: Path, model_hash: str | None, device: str) -> Huism:
    network = load_model(model, "huism").network
    if file_hash(model) != model_hash:
        raise CorpusError(f"{model} changed during the run; render with a copy of it")
    return cast(Huism, channels_last(network, torch.device(device)))


@lru_cache(maxsize=1)
def _open_device(model: Path | None, model_hash: str | None, name: str) -> Start:
    """Put any model on a device, and return the function that adds a frame to one of the device's batches."""
    device = choose_device(name)
    with advising(_FOR_DEVICE_MEMORY):
        huism = _load(model, model_hash, name) if model else None

    def render(frames: list[Any]) -> list[Image]:
        if device.type == "cuda":  # Pinning memory would otherwise make a context on the first GPU too.
            torch.cuda.set_device(device)
        with one_thread(), advising(_FOR_DEVICE_MEMORY):
            return refine_frames(frames, device, huism) if huism else submerge_frames(frames, device)

    return Batcher(render).start


@torch.no_grad()
def render_batch(
    scene: Scene, batch: Sequence[Conditions], device: torch.device, huism: Huism | None, with_numba: bool | None = None
) -> list[Pair]:
    """Render the physics of one scene under several conditions, and then let HUISM refine it as it does in training.

    Args:
        scene: The photo and its depth.
        batch: The conditions.
        device: Where PyTorch runs, and where `huism` is.
        huism: The network, or None for the physics alone.
        with_numba: Whether the Numba back end renders the physics. By default it does for HUISM on a CPU.

    Returns:
        A pair for each of the conditions, in their order.
    """
    if with_numba is None:
        with_numba = huism is not None and device.type == "cpu"
    submerged = [submerge_scene(scene, conditions, huism and partial(_corrected, huism)) for conditions in batch]
    # A recipe may draw the trim, and with it the size. With Numba each picture goes alone, because a batch's size
    # changes the CNN's rounding, and a corpus must not depend on how its work was divided.
    groups = defaultdict(list)
    for each in submerged:
        groups[each if with_numba else each.shape].append(each)
    pictures: dict[SubmergedScene, Image] = {}
    for group in groups.values():
        with mixed_precision(device, wide=False):
            if with_numba:
                underwater, clear = _numba_physics(*group)
            else:
                underwater, clear = torch_physics([InAirFrame.of(each) for each in group], device, huism)
            if huism:
                underwater = huism.refine(underwater, clear, [each.conditions for each in group])
        pictures.update(zip(group, to_images(underwater), strict=True))
    return [Pair.of(each, pictures[each]) for each in submerged]


def _numba_physics(submerged: SubmergedScene) -> tuple[Tensor, Tensor]:
    """Return the underwater and the clear picture, each as a uint8 batch of one."""
    return as_byte_batch(photograph(submerged)), as_byte_batch(submerged.in_air.clear)


def _corrected(huism: Huism, optics: Optics) -> Optics:
    """Apply HUISM's corrections to optics that are NumPy arrays."""
    tensors = Optics(*(send(part, huism.log_veil.device) for part in optics))
    return Optics(*(part.cpu().numpy() for part in huism.correct(tensors)))
