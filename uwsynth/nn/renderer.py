"""Rendering a corpus's pairs with PyTorch: on a GPU, with HUISM, or both."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from uwsynth.core.arrays import Image
from uwsynth.core.scene import Scene
from uwsynth.cpu.render import Pair, photograph
from uwsynth.cpu.submerged import SubmergedScene, submerge_scene
from uwsynth.errors import CorpusError
from uwsynth.nn.devices import advising, choose_device, send
from uwsynth.nn.images import as_byte_batch, from_images, to_images
from uwsynth.nn.model_file import file_hash, load_model
from uwsynth.nn.networks.huism import Huism
from uwsynth.nn.operators.water import Water, submerge
from uwsynth.nn.performance import channels_last, mixed_precision, one_thread
from uwsynth.recipes.recipe import Recipe
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import Optics

__all__ = ["TorchRenderer"]

_PIXELS_PER_BATCH = 2_500_000
# Each process holds its own context in the GPU's memory.
_MAX_GPU_WORKERS = 8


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

    @classmethod
    def open(cls, device: str = "auto", huism: str | Path | None = None) -> "TorchRenderer":
        """Check a device and a model, and make a renderer for them.

        Args:
            device: A PyTorch device, or "auto" for a GPU if there is one.
            huism: A HUISM model file or a training run's folder. Without one, only the physics is rendered.

        Returns:
            The renderer. With a model, `build_corpus` uses the model's recipe unless it is given another.
        """
        path = load_model(huism, "huism").path.absolute() if huism else None
        return cls(str(choose_device(device)), path, file_hash(path) if path else None)

    @property
    def settings(self) -> dict[str, Any]:
        """What a corpus records about this renderer."""
        return {"back_end": "torch", "device": torch.device(self.device).type, "huism": self.model_hash}

    @property
    def most_workers(self) -> int | None:
        """How many worker processes may share the device, or None for any number."""
        return None if self.device == "cpu" else _MAX_GPU_WORKERS

    @property
    def huism(self) -> Huism | None:
        """The network, which each process loads once."""
        return _load(self) if self.model else None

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
        size = max(_PIXELS_PER_BATCH // (scene.rgb.size // 3), 1)
        for start in range(0, len(batch), size):
            with one_thread(), advising("run again with fewer `workers`, or a smaller `size`"):
                pairs = render_batch(scene, batch[start : start + size], torch.device(self.device), self.huism)
            yield from pairs


@lru_cache(maxsize=1)
def _load(renderer: TorchRenderer) -> Huism:
    assert renderer.model
    network = load_model(renderer.model, "huism").network
    if file_hash(renderer.model) != renderer.model_hash:
        raise CorpusError(f"{renderer.model} changed during the run; render with a copy of it")
    return cast(Huism, channels_last(network, choose_device(renderer.device)))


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
            underwater, clear = _numba_physics(*group) if with_numba else _torch_physics(group, device, huism)
            if huism:
                underwater = huism.refine(underwater, clear, [each.conditions for each in group])
        pictures.update(zip(group, to_images(underwater), strict=True))
    return [Pair.of(each, pictures[each]) for each in submerged]


def _numba_physics(submerged: SubmergedScene) -> tuple[Tensor, Tensor]:
    """Return the underwater and the clear picture, each as a uint8 batch of one."""
    return as_byte_batch(photograph(submerged)), as_byte_batch(submerged.in_air.clear)


def _torch_physics(group: Sequence[SubmergedScene], device: torch.device, huism: Huism | None) -> tuple[Tensor, Tensor]:
    """Return the underwater and the clear pictures as floats on the device."""
    clear = from_images(send(np.stack([each.in_air.clear for each in group]), device))
    range_m = send(np.stack([each.range_m[None] for each in group]), device)
    water = Water.of([each.conditions for each in group], [each.in_air.camera for each in group], clear.shape, device)
    return (huism.physics if huism else submerge)(clear, range_m, water), clear


def _corrected(huism: Huism, optics: Optics) -> Optics:
    """Apply HUISM's corrections to optics that are NumPy arrays."""
    tensors = Optics(*(send(part, huism.log_veil.device) for part in optics))
    return Optics(*(part.cpu().numpy() for part in huism.correct(tensors)))
