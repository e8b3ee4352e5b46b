"""Underwater augmentation for a training loop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uwsynth.core.arrays import Array
from uwsynth.core.pixels.size import same_aspect
from uwsynth.core.scene import DEFAULT_FOV_DEG, Intrinsics
from uwsynth.effects.horizon import fade, horizon, open_water_colour, recede
from uwsynth.errors import InputError, SettingError
from uwsynth.nn.devices import send
from uwsynth.nn.images import UnitRangeCheck
from uwsynth.nn.numba_batch import render_frames
from uwsynth.nn.operators.look import with_looks
from uwsynth.nn.operators.preparation import complete_depth, level, place
from uwsynth.nn.operators.water import Water, submerge
from uwsynth.nn.performance import compiled_if, compiles_well
from uwsynth.recipes.recipe import Recipe, as_recipe
from uwsynth.water.conditions import Conditions


@dataclass(frozen=True, eq=False)
class PairBatch:
    """A batch of rendered pairs, which unpacks as `underwater, clear`."""

    underwater: Tensor
    """(batch, 3, height, width) sRGB from 0 to 1."""
    clear: Tensor
    """The scenes that the water was put over, levelled and in their `look`, of the same shape and range."""
    range_m: Tensor
    """(batch, 1, height, width): the range that was rendered along each pixel's ray, in metres."""
    conditions: Sequence[Conditions]
    """The conditions of each pair."""

    def __iter__(self) -> Iterator[Tensor]:
        return iter((self.underwater, self.clear))


class RandomUnderwater(nn.Module):
    """A module that draws new conditions for each frame of each call, and renders them on the photos' device.

    Frames keep their size, so the recipe's `trim` does not apply. Each distributed rank and DataLoader worker
    has its own draws, and `state_dict` keeps the place in them.

    Args:
        recipe: A recipe without a `size`, or the name or file of one.
        seed: The seed of the draws.
        fov_deg: The camera's field of view across the longer side, in degrees.
        fuse: True always compiles the PyTorch operators, and False runs them eagerly. By default they are compiled
            on CUDA, and CPU inputs that need no gradient go through `uw.render`, which works in 8 bits.

    Example:
        >>> import torch
        >>> from uwsynth.nn import RandomUnderwater
        >>> rgb, depth_m = torch.rand(2, 3, 48, 64), torch.full((2, 1, 48, 64), 2.0)
        >>> underwater, clear = RandomUnderwater("field", seed=0)(rgb, depth_m)
        >>> underwater.shape
        torch.Size([2, 3, 48, 64])
    """

    def __init__(
        self,
        recipe: Recipe | str | Path = "field",
        seed: int = 0,
        fov_deg: float = DEFAULT_FOV_DEG,
        fuse: bool | None = None,
    ) -> None:
        super().__init__()
        self.recipe = as_recipe(recipe)
        if self.recipe.draw().size:
            raise SettingError("RandomUnderwater keeps the frames' size; take `size` out of the recipe")
        self.seed, self.fov_deg, self.fuse = seed, fov_deg, fuse
        self.samples_drawn = 0
        self._check_range = UnitRangeCheck()

    def draw(self, count: int) -> list[Conditions]:
        """Draw the next conditions of this rank and DataLoader worker.

        Args:
            count: How many to draw.

        Returns:
            Conditions that `forward` takes.
        """
        distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        rank = torch.distributed.get_rank() if distributed else 0
        # A worker's copy of the count is lost when its epoch ends, but its seed is new each time.
        worker = torch.utils.data.get_worker_info()
        first, self.samples_drawn = self.samples_drawn, self.samples_drawn + count
        stream = f"rank {rank}, worker {worker and worker.seed}"
        return self.recipe.draw_batch(self.seed, [stream] * count, range(first, first + count))

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(
        self,
        rgb: Tensor,
        depth_m: Tensor,
        conditions: Sequence[Conditions] | None = None,
        boxes: Sequence[Any] | None = None,
    ) -> PairBatch:
        """Render a batch. Gradients reach the photos and the measured depths.

        Holes are filled and small depth maps are enlarged on the CPU, by the same code for every device.

        Args:
            rgb: (batch, 3, height, width) sRGB photos, as floats from 0 to 1 or as uint8.
            depth_m: (batch, 1, rows, columns) or (batch, rows, columns) z-depth in metres, with the photos' aspect
                ratio. Zero, negative values, NaN and infinity are holes. It may stay on the CPU while the photos
                are on a GPU, which saves waiting for the GPU to say whether there are holes.
            conditions: The conditions for each frame. By default they are drawn.
            boxes: For each frame, (objects, 4) left, top, right and bottom pixels on the CPU. Open water passes
                above them.

        Returns:
            The pairs, on the photos' device. They have the photos' dtype, or float32 for uint8.

        Raises:
            InputError: The shapes do not go together, the depth is not floats, or the photos do not run from 0 to 1.
        """
        depth_m = depth_m[:, None] if depth_m.ndim == 3 else depth_m
        _check(rgb, depth_m, conditions, boxes)
        self._check_range(rgb)
        conditions = conditions or self.draw(len(rgb))
        camera = Intrinsics.from_fov(rgb.shape[3], rgb.shape[2], self.fov_deg)
        boxes = list(map(_corners, [None] * len(rgb) if boxes is None else boxes))
        with_numba = self.fuse is None and rgb.is_cpu and not (rgb.requires_grad or depth_m.requires_grad)
        render = render_frames if with_numba else self._render_with_torch
        underwater, clear, range_m = render(rgb, depth_m, camera, conditions, boxes)
        dtype = rgb.dtype if rgb.is_floating_point() else torch.float32
        return PairBatch(underwater.to(dtype), clear.to(dtype), range_m, conditions)

    def _render_with_torch(
        self, rgb: Tensor, depth_m: Tensor, camera: Intrinsics, batch: Sequence[Conditions], boxes: Sequence[Array]
    ) -> tuple[Tensor, Tensor, Tensor]:
        water = Water.of(batch, [camera] * len(rgb), rgb.shape, rgb.device)
        horizons = None
        if any(conditions.open_water for conditions in batch):
            (height, width), frames = rgb.shape[2:], zip(batch, boxes, strict=True)
            horizons = send(np.stack([horizon(each, height, width, corners) for each, corners in frames]), rgb.device)
        # This may wait for the device, so it comes after the CPU's own work.
        depth_m = complete_depth(rgb, depth_m)
        fuse = compiles_well(rgb.device) if self.fuse is None else self.fuse
        levelled = any(conditions.level or conditions.dry for conditions in batch)
        with torch.autocast(rgb.device.type, enabled=False):
            clear, in_range, range_m = compiled_if(fuse, _prepare)(rgb, depth_m, camera, water, levelled, horizons)
            underwater = submerge(in_range, range_m, water, fuse)
            if horizons is not None:
                clear = compiled_if(fuse, _with_open_water)(clear, underwater, horizons)
            return underwater, with_looks(clear, underwater, batch), range_m

    def get_extra_state(self) -> Tensor:
        """Return the number of draws so far, for `state_dict`."""
        return torch.tensor(self.samples_drawn)

    def set_extra_state(self, state: Tensor) -> None:
        """Go on from an earlier number of draws, for `load_state_dict`.

        Args:
            state: What `get_extra_state` returned.
        """
        self.samples_drawn = int(state)


def _prepare(
    rgb: Tensor, depth_m: Tensor, camera: Intrinsics, water: Water, levelled: bool, horizons: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the clear pictures, the same clipped to 0 to 1, and their ranges in metres."""
    dtype = torch.promote_types(rgb.dtype, torch.float32)
    clear = rgb.to(dtype) if rgb.is_floating_point() else rgb / 255
    clear = level(clear, water) if levelled else clear
    range_m = place(depth_m.to(dtype), camera, water)
    if horizons is not None:
        range_m = recede(range_m, horizons[:, 2:, None], _open_fraction(horizons, clear), torch)
    # Resampling can leave a photo a little outside 0 to 1, which the Numba back end clips too.
    return clear, clear.clamp(0, 1), range_m


def _with_open_water(clear: Tensor, underwater: Tensor, horizons: Tensor) -> Tensor:
    """Paint the colour of the open water into the clear pictures, above their horizons."""
    open_fraction = _open_fraction(horizons, clear)
    water_colour = open_water_colour(underwater[:, :, 0], open_fraction[:, :, 0], torch)[:, :, None, None]
    return clear.lerp(water_colour, open_fraction)


def _open_fraction(horizons: Tensor, like: Tensor) -> Tensor:
    """Return how much of each pixel is open water, as (batch, 1, height, width) values from 0 to 1."""
    horizon_row, fade_rows, _ = horizons[:, :, None].split(1, 1)
    rows = torch.arange(like.shape[2], device=like.device)[:, None]
    open_fraction: Tensor = fade(horizon_row, fade_rows, rows, torch).to(like.dtype)
    return open_fraction


def _corners(boxes: Any) -> Array:
    """Return one frame's boxes, which may be None or empty, as an (objects, 4) array."""
    corners = np.asarray(() if boxes is None else boxes)
    if corners.size and corners.shape[-1:] != (4,):
        raise InputError(f"a frame's boxes are (N, 4) corners, not {corners.shape}")
    return corners.reshape(-1, 4)


def _check(rgb: Tensor, depth_m: Tensor, conditions: Sequence[Conditions] | None, boxes: Sequence[Any] | None) -> None:
    if (
        rgb.ndim != 4
        or rgb.shape[1] != 3
        or not rgb.numel()
        or not (rgb.is_floating_point() or rgb.dtype == torch.uint8)
    ):
        raise InputError(f"rgb is (batch, 3, height, width) floats or uint8, not {tuple(rgb.shape)} {rgb.dtype}")
    if depth_m.ndim != 4 or depth_m.shape[:2] != (len(rgb), 1) or not same_aspect(rgb.shape[2:], depth_m.shape[2:]):
        raise InputError(f"depth of the shape {tuple(depth_m.shape)} does not go with photos of {tuple(rgb.shape)}")
    if not depth_m.is_floating_point():
        raise InputError(f"depth_m takes metres as floats, not {depth_m.dtype}; divide millimetres by 1000")
    for name, each in (("conditions", conditions), ("lists of boxes", boxes)):
        if each is not None and len(each) != len(rgb):
            raise InputError(f"{len(rgb)} frames need as many {name}, not {len(each)}")
