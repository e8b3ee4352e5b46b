"""Underwater augmentation for a training loop."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from uwsynth.core.arrays import Floats
from uwsynth.core.pixels.size import same_aspect
from uwsynth.core.scene import DEFAULT_FOV_DEG, Intrinsics
from uwsynth.core.streams import stream_name
from uwsynth.cpu.photo import photo_depth_grid, safe_conditions
from uwsynth.effects.horizon import draw_horizons, fade, open_water_colour, raise_above_labels, recede
from uwsynth.errors import InputError
from uwsynth.nn.devices import send
from uwsynth.nn.images import UnitRangeCheck, resize
from uwsynth.nn.numba_batch import render_frames
from uwsynth.nn.operators.look import with_looks
from uwsynth.nn.operators.preparation import complete_depth, level, place
from uwsynth.nn.operators.water import Water, per_sample, submerge
from uwsynth.nn.performance import compiled_if, compiles_well
from uwsynth.prepare.objects import Objects, find_objects
from uwsynth.recipes.draws import OVERSHOOT, RecipeSource, checked_probability, is_chosen, transform_recipe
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
    conditions: Sequence[Conditions | None]
    """The conditions of each pair. A frame that `p` left alone has None, the photo on both sides, and ranges of 0."""

    def __iter__(self) -> Iterator[Tensor]:
        return iter((self.underwater, self.clear))


class RandomUnderwater(nn.Module):
    """A module that draws new conditions for each frame of each call, and renders them on the photos' device.

    Frames keep their size, so the recipe's `trim` does not apply. Each distributed rank and DataLoader worker
    has its own draws, and `state_dict` keeps the place in them. Photos that have no depth get procedural depth.

    Args:
        recipe: A recipe without a `size`, or the name or file of one.
        seed: The seed of the draws.
        fov_deg: The camera's field of view across the longer side, in degrees.
        fuse: True always compiles the PyTorch operators, and False runs them eagerly. By default they are compiled
            on CUDA, and CPU inputs that need no gradient go through `uw.render`, which works in 8 bits.
        p: The probability that a frame is changed, from 0 to 1.

    Example:
        >>> import torch
        >>> from uwsynth.nn import RandomUnderwater
        >>> rgb, depth_m = torch.rand(2, 3, 48, 64), torch.full((2, 1, 48, 64), 2.0)
        >>> underwater, clear = RandomUnderwater("field", seed=0)(rgb, depth_m)
        >>> underwater.shape
        torch.Size([2, 3, 48, 64])
        >>> RandomUnderwater("detector", p=0.5)(rgb, boxes=[[[8, 8, 24, 20]], []]).underwater.shape
        torch.Size([2, 3, 48, 64])
    """

    def __init__(
        self,
        recipe: RecipeSource = "field",
        seed: int = 0,
        fov_deg: float = DEFAULT_FOV_DEG,
        fuse: bool | None = None,
        p: float = 1.0,
    ) -> None:
        super().__init__()
        self.recipe, self.p = transform_recipe(recipe), checked_probability(p)
        self.seed, self.fov_deg, self.fuse = seed, fov_deg, fuse
        self.samples_drawn = 0
        self._check_range, self._maker_pid = UnitRangeCheck(OVERSHOOT), os.getpid()

    def draw(self, count: int) -> list[Conditions | None]:
        """Draw the next conditions of this rank and DataLoader worker.

        Args:
            count: How many to draw.

        Returns:
            Conditions that `forward` takes. Each is None with the probability 1 - `p`.
        """
        numbers, stream = range(self.samples_drawn, self.samples_drawn + count), stream_name(self._maker_pid)
        self.samples_drawn += count
        chosen = [number for number in numbers if self.p == 1 or is_chosen(self.p, self.seed, stream, number)]
        drawn = dict(zip(chosen, self.recipe.draw_batch(self.seed, [stream] * len(chosen), chosen), strict=True))
        return [drawn.get(number) for number in numbers]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(
        self,
        rgb: Tensor,
        depth_m: Tensor | None = None,
        conditions: Sequence[Conditions | None] | None = None,
        boxes: Sequence[Any] | None = None,
    ) -> PairBatch:
        """Render a batch. Gradients reach the photos and the measured depths.

        Holes are filled and small depth maps are enlarged on the CPU, by the same code for every device.

        Args:
            rgb: (batch, 3, height, width) sRGB photos, as floats from 0 to 1 or as uint8.
            depth_m: (batch, 1, rows, columns) or (batch, rows, columns) z-depth in metres, with the photos' aspect
                ratio. Zero, negative values, NaN and infinity are holes. It may stay on the CPU while the photos
                are on a GPU, which saves waiting for the GPU to say whether there are holes. None makes depth up.
            conditions: The conditions for each frame, or None to leave a frame alone. By default they are drawn.
            boxes: For each frame, (objects, 4) left, top, right and bottom pixels. Open water passes above them.
                With made-up depth, each is put at one range, and the water is thinned until they all show.

        Returns:
            The pairs, on the photos' device. They have the photos' dtype, or float32 for uint8.

        Raises:
            InputError: The shapes do not go together, the depth is not floats, or the photos do not run from 0 to 1.
        """
        depth_m = depth_m[:, None] if depth_m is not None and depth_m.ndim == 3 else depth_m
        check_batch(rgb, depth_m, conditions, boxes)
        self._check_range(rgb)
        camera = Intrinsics.from_fov(rgb.shape[3], rgb.shape[2], self.fov_deg)
        boxes = [None] * len(rgb) if boxes is None else boxes
        on_host = (each.detach().cpu().double().numpy() if isinstance(each, Tensor) else each for each in boxes)
        objects = [find_objects(rgb.shape[2:], corners) for corners in on_host]
        return render_pairs(rgb, depth_m, conditions or self.draw(len(rgb)), objects, camera, self.fuse)

    def get_extra_state(self) -> Tensor:
        """Return the number of draws so far, for `state_dict`."""
        return torch.tensor(self.samples_drawn)

    def set_extra_state(self, state: Tensor) -> None:
        """Go on from an earlier number of draws, for `load_state_dict`.

        Args:
            state: What `get_extra_state` returned.
        """
        self.samples_drawn = int(state)


def render_pairs(
    rgb: Tensor,
    depth_m: Tensor | None,
    conditions: Sequence[Conditions | None],
    objects: Sequence[Objects],
    camera: Intrinsics,
    fuse: bool | None,
) -> PairBatch:
    """Do what `RandomUnderwater.forward` does, with arguments that are checked and drawn already."""
    dtype = rgb.dtype if rgb.is_floating_point() else torch.float32
    if renders_with_numba(rgb, depth_m, fuse):
        underwater, clear, range_m, used = render_frames(rgb, depth_m, camera, conditions, objects)
        return PairBatch(underwater.to(dtype), clear.to(dtype), range_m, used)
    used = list(conditions)
    if depth_m is None:
        frames = zip(conditions, objects, strict=True)
        used = [each and safe_conditions(rgb.shape[2:], each, own, camera) for each, own in frames]
    # Every frame is rendered, because a compiled graph needs batches of one size.
    stand_in = next(filter(None, used), Conditions())
    batch, fuse = [each or stand_in for each in used], compiles_well(rgb.device) if fuse is None else fuse
    underwater, clear, range_m = _render_with_torch(rgb, depth_m, camera, batch, objects, fuse)
    if not all(used):
        is_wet = per_sample(send(np.array([bool(each) for each in used]), rgb.device))
        photos = rgb if rgb.is_floating_point() else rgb / 255
        underwater, clear = underwater.where(is_wet, photos), clear.where(is_wet, photos)
        range_m = range_m.where(is_wet, 0)
    return PairBatch(underwater.to(dtype), clear.to(dtype), range_m, used)


def renders_with_numba(rgb: Tensor, depth_m: Tensor | None, fuse: bool | None) -> bool:
    """Say whether a batch goes to the Numba back end, which is faster on a CPU but has no gradients."""
    return fuse is None and rgb.is_cpu and not (rgb.requires_grad or (depth_m is not None and depth_m.requires_grad))


def _render_with_torch(
    rgb: Tensor,
    depth_m: Tensor | None,
    camera: Intrinsics,
    batch: Sequence[Conditions],
    objects: Sequence[Objects],
    fuse: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    water = Water.of(batch, [camera] * len(rgb), rgb.shape, rgb.device)
    (height, width), frames = rgb.shape[2:], list(zip(batch, objects, strict=True))
    horizons = None
    if any(conditions.open_water for conditions in batch):
        lines = draw_horizons(batch, height, width)
        for line, (each, own) in zip(lines, frames, strict=True):
            if each.open_water:
                raise_above_labels(line, height, own.corners_px)
        horizons = send(lines, rgb.device)
    if depth_m is None:
        grids_m: Floats = np.stack([photo_depth_grid((height, width), each, own)[None] for each, own in frames])
        depth_m = resize(send(grids_m, rgb.device), (height, width))
    else:
        # This may wait for the device, so it comes after the CPU's own work.
        depth_m = complete_depth(rgb, depth_m)
    levelled = any(conditions.level or conditions.dry for conditions in batch)
    with torch.autocast(rgb.device.type, enabled=False):
        clear, in_range, range_m = compiled_if(fuse, _prepare)(rgb, depth_m, camera, water, levelled, horizons)
        underwater = submerge(in_range, range_m, water, fuse)
        if horizons is not None:
            clear = compiled_if(fuse, _with_open_water)(clear, underwater, horizons)
        return underwater, with_looks(clear, underwater, batch), range_m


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


def check_batch(
    rgb: Tensor,
    depth_m: Tensor | None = None,
    conditions: Sequence[Conditions | None] | None = None,
    boxes: Sequence[Any] | None = None,
) -> None:
    """Raise InputError unless the arguments have the shapes and the types that `RandomUnderwater.forward` takes."""
    if not isinstance(rgb, Tensor):
        raise InputError(f"rgb is a tensor, not {type(rgb).__name__}; for arrays, use uwsynth.transforms.Underwater")
    is_pixels = rgb.is_floating_point() or rgb.dtype == torch.uint8
    if rgb.ndim != 4 or rgb.shape[1] != 3 or not rgb.numel() or not is_pixels:
        raise InputError(f"rgb is (batch, 3, height, width) floats or uint8, not {tuple(rgb.shape)} {rgb.dtype}")
    for name, each in (("conditions", conditions), ("lists of boxes", boxes)):
        if each is not None and len(each) != len(rgb):
            raise InputError(f"{len(rgb)} frames need as many {name}, not {len(each)}")
    if depth_m is None:
        return
    if depth_m.ndim != 4 or depth_m.shape[:2] != (len(rgb), 1) or not same_aspect(rgb.shape[2:], depth_m.shape[2:]):
        raise InputError(f"depth of the shape {tuple(depth_m.shape)} does not go with photos of {tuple(rgb.shape)}")
    if not depth_m.is_floating_point():
        raise InputError(f"depth_m takes metres as floats, not {depth_m.dtype}; divide millimetres by 1000")
