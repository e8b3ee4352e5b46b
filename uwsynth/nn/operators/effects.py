"""The effects of a batch of conditions, as tensors. `uwsynth.effects` has their formulas and sources."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, pad

from uwsynth.core.scene import Intrinsics
from uwsynth.effects import light
from uwsynth.effects.caustics import caustic_tile
from uwsynth.effects.fields import grid_points, patches
from uwsynth.effects.motion import motion_steps
from uwsynth.effects.snow import LAYERS_M, flake_planes, scatter_snow
from uwsynth.effects.surfaces import OFFSETS_CELLS, REACH_CELLS, SMOOTHING_CELLS, inverse_depth, inward_normal, slope
from uwsynth.effects.tone import tone_curves
from uwsynth.nn.devices import send
from uwsynth.nn.images import resize
from uwsynth.nn.operators.jpeg import quantisers
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import Optics


class Light(NamedTuple):
    """The uneven light of a batch: lamps, caustics and the brighter water above."""

    values: light.Lighting
    """Each picture's lamps and sun."""
    lamps: Optics | None
    """The range tables of the lamps' light, or None if no picture has a lamp."""
    tile: Tensor | None
    """The repeating pattern of the caustics, or None if no picture has any."""
    needs_normals: bool
    """Whether any picture's light depends on which way a surface faces."""
    y: Tensor
    """The rows of the coarse grid, in pixels."""
    x: Tensor
    """Its columns."""

    def maps(self, range_m: Tensor) -> Tensor:
        """Return the (batch, 4, height, width) gains, which are found on the coarse grid and then enlarged."""
        y, x = self.y.round(), self.x.round()
        coarse = range_m[:, 0, y.long(), x.long()]
        normal = self._normals(y, x, coarse) if self.needs_normals else light.FACING_THE_CAMERA
        return resize(self.gains(self.y, self.x, coarse, normal), range_m.shape[2:])

    def gains(self, y: Tensor, x: Tensor, range_m: Tensor, normal: Sequence[Any] = light.FACING_THE_CAMERA) -> Tensor:
        """Return `effects.light.gains` for the sun, its veil, the lamps and their veil, stacked on axis 1."""
        has_caustics, has_lamps = self.tile is not None, self.lamps is not None
        return torch.stack(
            light.gains(self.values, (y, x, range_m), normal, self.tile, has_caustics, has_lamps, torch), 1
        )

    def _normals(self, y: Tensor, x: Tensor, range_m: Tensor) -> Sequence[Tensor]:
        """Return the x, y and z of the inward normals of `effects.surfaces`, from the ranges on the grid."""
        (rows, columns), values, border = range_m.shape[1:], self.values, (REACH_CELLS, REACH_CELLS)
        across, down = light.picture_coordinates(values, y, x)
        inverse = inverse_depth(across, down, range_m)
        wide, tall = pad(inverse, border), pad(inverse, (0, 0, *border))
        slope_x = slope([wide[:, :, at : at + columns] for at in OFFSETS_CELLS], values.cell_rad)
        slope_y = slope([tall[:, at : at + rows] for at in OFFSETS_CELLS], values.cell_rad * values.fx / values.fy)
        rough = torch.stack(inward_normal(slope_x, slope_y, across, down, torch), 1)
        return avg_pool2d(pad(rough, [SMOOTHING_CELLS // 2] * 4, "replicate"), SMOOTHING_CELLS, 1).unbind(1)


class Flakes(NamedTuple):
    """The marine snow of a batch. Each row is padded with zeros to the batch's longest."""

    y: Tensor
    """(batch, flakes): each flake's row, in pixels."""
    x: Tensor
    """Each flake's column."""
    range_m: Tensor
    """Each flake's range, in metres."""
    pixels: Tensor
    """(batch, covered pixels): the index of each covered pixel in the flattened picture."""
    flakes: Tensor
    """The index of the flake that covers it."""
    cover: Tensor
    """The fraction of the pixel that the flake covers."""

    def fall(self, planes: Tensor, range_m: Tensor, optics: Optics, lit: Light) -> Tensor:
        """Draw the flakes that are nearer than the scene over it.

        A pixel x becomes ``(1 - min(C, 1)) x + sum(c f) / max(C, 1)``. Each flake covers the fraction c of the pixel
        and has the value f, as seen through the water in front of it. C is the sum of the fractions.

        Args:
            planes: (batch, 6, height, width): the hazy picture in linear light, and its three blur weights.
            range_m: (batch, 1, height, width) ranges of the scene, in metres.
            optics: The range tables of daylight.
            lit: The light that falls on the flakes.

        Returns:
            The planes with the snow, in the same shape.
        """
        lamp_rows = lit.lamps and light.lamp_table(lit.lamps, lit.values, self.range_m, torch)
        gains = lit.gains(self.y[:, None], self.x[:, None], self.range_m[:, None])[:, :, 0].mT
        lit_rows = light.apply_gains(optics.table(self.range_m, torch), lamp_rows, gains, torch)
        flake_values = flake_planes(lit_rows, torch).mT
        in_front = self.range_m.gather(1, self.flakes) < range_m.flatten(1).gather(1, self.pixels)
        cover = self.cover * in_front
        pixels, flakes = (each[:, None].expand(-1, planes.shape[1], -1) for each in (self.pixels, self.flakes))
        covered = cover.new_zeros(range_m.flatten(1).shape).scatter_add(1, self.pixels, cover)[:, None]
        shares = cover[:, None] / covered.gather(2, self.pixels[:, None]).clamp(min=1)
        changes = shares * (flake_values.gather(2, flakes) - planes.flatten(2).gather(2, pixels))
        return planes.flatten(2).scatter_add(2, pixels, changes.to(planes)).view_as(planes)


class Effects(NamedTuple):
    """The effects of a batch. Each is None if no picture has it, and then it costs nothing."""

    light: Light | None
    patches: Tensor | None
    """(batch, 1, rows, columns): a coarse grid of factors on the water's density."""
    snow: Flakes | None
    motion: Tensor | None
    """(batch, steps, 3): the shifts down and across in pixels, and 1 for a step or 0 for padding."""
    jpeg: Tensor | None
    """(batch, 2, 8, 8) quantisation tables."""
    tone: Tensor | None
    """(batch, 3, 256) tone curves."""

    @classmethod
    def of(
        cls, batch: Sequence[Conditions], cameras: Sequence[Intrinsics], shape: Sequence[int], device: torch.device
    ) -> "Effects":
        """Work out the effects on the CPU and send them to a device. The arguments are those of `Water.of`."""
        lit = snow = patchiness = motion = jpeg = tone = None
        if any(map(light.needs_gains, batch)):
            lit = _light(batch, cameras, shape, device)
        if any(each.snow_per_m3 for each in batch):
            snow = _flakes(batch, cameras, shape, device)
        if any(each.patchiness for each in batch):
            patchiness = _send(np.stack([patches(each, shape)[None] for each in batch]), device)
        if any(each.motion_blur for each in batch):
            motion = _motion(batch, shape, device)
        if any(each.jpeg_quality for each in batch):
            jpeg = _send(np.stack([quantisers(round(each.jpeg_quality or 0)) for each in batch]), device)
        if any(each.tone_curves for each in batch):
            tone = _send(np.stack([tone_curves(each) for each in batch]), device)
        return cls(lit, patchiness, snow, motion, jpeg, tone)


def _light(
    batch: Sequence[Conditions], cameras: Sequence[Intrinsics], shape: Sequence[int], device: torch.device
) -> Light:
    values, lamps = light.plan_lighting(batch, cameras, shape), None
    if any(each.lamp_power for each in batch):
        lamps = Optics(*(_send(part, device) for part in light.lamp_optics(batch, values)))
    y, x = (_send(points, device) for points in grid_points(*shape[-2:]))
    tile = _send(caustic_tile(), device) if any(each.caustics for each in batch) else None
    needs_normals = any(map(light.needs_normals, batch))
    return Light(light.Lighting(*_send(np.array(values), device)), lamps, tile, needs_normals, y, x)


def _flakes(
    batch: Sequence[Conditions], cameras: Sequence[Intrinsics], shape: Sequence[int], device: torch.device
) -> Flakes:
    row_starts, fields = np.arange(shape[-2]) * shape[-1], []
    for conditions, camera in zip(batch, cameras, strict=True):
        snow = scatter_snow(conditions, camera, shape)
        pixels = row_starts.repeat(np.diff(snow.starts)) + snow.columns
        fields.append((snow.y, snow.x, LAYERS_M[snow.layers], pixels, snow.flakes.astype(np.int64), snow.cover))
    return Flakes(*(_send(_padded(field), device) for field in zip(*fields, strict=True)))


def _motion(batch: Sequence[Conditions], shape: Sequence[int], device: torch.device) -> Tensor:
    steps = [np.insert(motion_steps(each, shape), 2, 1, axis=1) for each in batch]
    # Each number of steps is compiled anew, so it is rounded up to one of 3, 5, 9, 17 and so on.
    return _send(_padded(steps, 1 + 2 ** max(max(map(len, steps)) - 2, 1).bit_length()), device)


def _send(array: np.ndarray, device: torch.device) -> Tensor:
    return send(array.astype(np.float32) if array.dtype.kind == "f" else array, device)


def smear(images: Tensor, motion: Tensor) -> Tensor:
    """Apply motion blur: the mean of ``x(p + shift)`` over the steps of `effects.motion.motion_steps`.

    Args:
        images: (batch, 3, height, width) pictures. Their edge pixels are repeated outwards.
        motion: `Effects.motion`.

    Returns:
        Pictures of the same shape.
    """
    (height, width), total = images.shape[2:], torch.zeros_like(images).flatten(2)
    y, x = torch.arange(height, device=images.device)[:, None], torch.arange(width, device=images.device)
    for down, across, is_step in motion.permute(1, 2, 0)[..., None, None]:
        source = (y + down).clamp(0, height - 1) * width + (x + across).clamp(0, width - 1)
        total = total + is_step * images.flatten(2).gather(2, source.flatten(1)[:, None].expand(-1, 3, -1))
    return (total / motion[:, :, 2].sum(1)[:, None, None]).view_as(images)


def _padded(arrays: Sequence[np.ndarray], least: int = 1) -> np.ndarray:
    """Stack arrays, padding them with zeros to one length, which is `least` or more."""
    stacked = np.zeros((len(arrays), max(*map(len, arrays), least), *arrays[0].shape[1:]), arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked
