"""The water and the camera, applied to a batch with gradients. docs/physics.md has the equations' sources."""

from collections.abc import Mapping, Sequence
from math import log2
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from uwsynth.core.colour import LUMINANCE, decode_srgb, encode_srgb
from uwsynth.core.randomness import NOISE_TILE_SIZE, noise_offsets, noise_tile
from uwsynth.core.scene import Intrinsics
from uwsynth.effects.light import LAMP, LAMP_VEIL, SUN, VEIL, lamp_table
from uwsynth.nn.devices import send
from uwsynth.nn.images import resize
from uwsynth.nn.operators.blur import Blur, blur, plan_blur
from uwsynth.nn.operators.effects import Effects, smear
from uwsynth.nn.operators.jpeg import through_jpeg
from uwsynth.nn.operators.snow import Flakes
from uwsynth.nn.performance import compiled_if
from uwsynth.prepare.placement import placement
from uwsynth.water.cameras import white_balance_gains
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import (
    BACKSCATTER,
    BLUR_WEIGHT,
    NEAREST_M,
    OPEN_WATER_M,
    Optics,
    blur_sigmas_px,
    integrate,
)

_KNOTS_PER_OCTAVE = 32
_FIRST_OCTAVE, _LAST_OCTAVE = log2(NEAREST_M), log2(OPEN_WATER_M)
_KNOTS = int(_LAST_OCTAVE - _FIRST_OCTAVE) * _KNOTS_PER_OCTAVE + 1
_RED, _GREEN, _BLUE = LUMINANCE.tolist()


class Water(NamedTuple):
    """A batch of conditions as tensors, for frames of one size. A field is (batch,) unless it says otherwise."""

    optics: Optics
    """The range tables."""
    blurs: tuple[Blur | None, ...]
    """The blurs of forward scatter. One that no frame needs is None."""
    placement: Tensor
    """(batch, 3): the limits that `prepare.placement.placement` gives."""
    channel_gain: Tensor
    """(batch, 3): the camera's gain on each channel."""
    linear: Tensor
    """False for the UWCNN formula, which works on encoded values and on z-depth."""
    level_mean: Tensor
    """The mean that levelling or drying aims at, or 0 for neither."""
    level_cool: Tensor
    """1 if levelling removes a cool cast too, and otherwise 0."""
    dry: Tensor
    """1 if the photo is dried in place of levelling, and otherwise 0."""
    white_balance: Tensor
    """From 0 for daylight to 1 for grey world."""
    exposure: Tensor
    """The mean luminance that exposure aims at, or 0 for no automatic exposure."""
    contrast: Tensor
    """The factor on the encoded contrast."""
    noise: Tensor
    """The noise's standard deviation, on the encoded scale of 0 to 1."""
    noise_tile: Tensor
    """The Gaussian values that all frames take their noise from."""
    noise_offsets: Tensor
    """(batch, height, 3, 2): where in the tile the two runs start that add up to each row's noise."""
    effects: Effects

    @classmethod
    def of(
        cls, batch: Sequence[Conditions], cameras: Sequence[Intrinsics], shape: Sequence[int], device: torch.device
    ) -> "Water":
        """Work out the conditions on the CPU and send them to a device, without waiting for it.

        Args:
            batch: The conditions of each frame.
            cameras: The camera of each frame, in its own pixels.
            shape: Any shape that ends in the frames' height and width.
            device: Where the frames are.

        Returns:
            What `submerge` needs for those frames.
        """
        numbers: dict[str, list[Any]] = {
            "placement": [placement(c) for c in batch],
            "channel_gain": [c.channel_gain for c in batch],
            "linear": [c.formula != "uwcnn" for c in batch],
            "level_mean": [(c.level or c.dry) * c.level_mean for c in batch],
            "dry": [c.dry for c in batch],
            "level_cool": [c.level_cool for c in batch],
            "white_balance": [c.white_balance for c in batch],
            "exposure": [c.exposure or 0 for c in batch],
            "contrast": [c.contrast for c in batch],
            "noise": [c.noise for c in batch],
        }
        tensors = _send_together(numbers, device)
        sigmas_px = np.array([blur_sigmas_px(c, camera.focal_px) for c, camera in zip(batch, cameras, strict=True)])
        return cls(
            optics=Optics(*(send(array.astype(np.float32), device) for array in integrate(batch))),
            blurs=tuple(plan_blur(sigmas, max(shape[-2:]), device) for sigmas in sigmas_px.T),
            linear=tensors.pop("linear") > 0,
            noise_tile=send(noise_tile(), device),
            noise_offsets=send(noise_offsets([c.noise_seed for c in batch], shape[-2]), device),
            effects=Effects.of(batch, cameras, shape, device),
            **tensors,
        )


def _send_together(numbers: Mapping[str, Sequence[Any]], device: torch.device) -> dict[str, Tensor]:
    """Return (batch,) or (batch, n) float32 tensors for lists with an item for each frame, in one transfer."""
    columns = [np.array(values, np.float32).reshape(len(values), -1) for values in numbers.values()]
    parts = send(np.hstack(columns), device).split([column.shape[1] for column in columns], 1)
    return {name: part.squeeze(1) for name, part in zip(numbers, parts, strict=True)}


def submerge(clear: Tensor, range_m: Tensor, water: Water, fuse: bool = False) -> Tensor:
    """Return the pictures that the camera records through the water.

    In linear light, with the clear scene J at the range z::

        H = T(z) J + V(z)                                       absorption and backscatter
        I = H + sum_k s_k (blur_k(s_k H) - H blur_k(s_k))       forward scatter

    T is the 3x3 transmission, V the veil, and s_k the weight of the k-th Gaussian blur. All three come from the range
    tables of `water.optics`. The camera then records I.

    Args:
        clear: (batch, 3, height, width) sRGB from 0 to 1.
        range_m: (batch, 1, height, width) ranges in metres, placed and without holes.
        water: The conditions of each picture.
        fuse: Whether to compile the work.

    Returns:
        (batch, 3, height, width) sRGB from 0 to 1.
    """
    # The stages are compiled apart, so that a new number of flakes compiles only the snow again.
    with torch.autocast(clear.device.type, enabled=False):
        planes = compiled_if(fuse, _haze)(clear, range_m, water)
        if (snow := water.effects.snow) and (lit := water.effects.light):
            planes = compiled_if(fuse, Flakes.fall)(snow, planes, range_m, water.optics, lit)
        return compiled_if(fuse, _scatter_and_record)(planes, water)


def _scatter_and_record(planes: Tensor, water: Water) -> Tensor:
    """Apply forward scatter to what `_haze` returns, and then the camera."""
    hazy, weights = planes.split(3, 1)
    image = hazy
    for weight, plan in zip(weights.split(1, 1), water.blurs, strict=True):
        if plan:
            blurred = blur(torch.cat([weight * hazy, weight], 1), plan)
            image = image + weight * (blurred[:, :3] - hazy * blurred[:, 3:])
    return _record(image, hazy.mean((2, 3)), water)


def _haze(clear: Tensor, range_m: Tensor, water: Water) -> Tensor:
    """Return six planes: the hazy picture H, with any uneven light, and the three blur weights s_k."""
    lit, patches, *_ = water.effects
    light = torch.where(per_sample(water.linear), decode_srgb(clear, torch), clear)
    knots_m = torch.logspace(_FIRST_OCTAVE, _LAST_OCTAVE, _KNOTS, 2, device=light.device)[None]
    crossed_m = range_m if patches is None else range_m * resize(patches, range_m.shape[2:])
    rows = _look_up(water.optics.table(knots_m, torch), crossed_m)
    direct, veil, weights = transform(rows[:, :9], light), rows[:, BACKSCATTER], rows[:, BLUR_WEIGHT]
    if lit is None:
        return torch.cat([direct + veil, weights], 1)
    gains = lit.maps(range_m)[:, :, None]
    hazy = gains[:, SUN] * direct + gains[:, VEIL] * veil
    if lit.lamps:
        rows = _look_up(lamp_table(lit.lamps, lit.values, knots_m, torch), crossed_m)
        hazy = hazy + gains[:, LAMP] * transform(rows[:, :9], light) + gains[:, LAMP_VEIL] * rows[:, BACKSCATTER]
    return torch.cat([hazy, weights], 1)


def per_sample(values: Tensor) -> Tensor:
    """Reshape (batch,) or (batch, channels) values so that they broadcast over pictures."""
    return values.reshape(len(values), -1, 1, 1)


def transform(matrix: Tensor, rgb: Tensor) -> Tensor:
    """Return ``A x`` for each pixel's colour x, where nine channels of `matrix` hold the rows of the 3x3 matrix A."""
    return matrix[:, 0::3] * rgb[:, :1] + matrix[:, 1::3] * rgb[:, 1:2] + matrix[:, 2::3] * rgb[:, 2:]


def interpolate_rows(table: Tensor, position: Tensor) -> Tensor:
    """Read a lookup table at fractional positions, by linear interpolation.

    Args:
        table: (batch, channels, entries) values.
        position: (batch, 1 or channels, height, width) positions from 0 to entries - 1.

    Returns:
        (batch, channels, height, width) values, with gradients for both inputs.
    """
    lower = position.detach().floor().clamp(max=table.shape[2] - 2)
    index = lower.long().flatten(2).expand(-1, table.shape[1], -1)
    value, slope = (part.gather(2, index).unflatten(2, position.shape[2:]) for part in (table, table.diff()))
    return torch.addcmul(value, slope, position - lower)


def _look_up(table: Tensor, range_m: Tensor) -> Tensor:
    """Read the range tables, whose entries are evenly spaced in the logarithm of the range."""
    position = (range_m.clamp(NEAREST_M, OPEN_WATER_M).log2() - _FIRST_OCTAVE) * _KNOTS_PER_OCTAVE
    return interpolate_rows(table[..., : BLUR_WEIGHT.stop].mT.contiguous().to(range_m.dtype), position.nan_to_num())


def sensor_noise(tile: Tensor, offsets: Tensor, width: int) -> Tensor:
    """Return (batch, 3, height, width) Gaussian noise of variance 1, from `noise_tile` and `noise_offsets`."""
    # Copying whole runs is several times as fast as looking up each value.
    runs = tile.repeat(2 + width // NOISE_TILE_SIZE).unfold(0, width, 1)
    first, second = (runs[starts] for starts in offsets.permute(3, 0, 2, 1))
    return first + second


def _record(image: Tensor, mean_rgb: Tensor, water: Water) -> Tensor:
    """Apply the camera: ``contrast (encode(clip(e M g I)) - p) + p + noise``, with any motion blur, JPEG and curves.

    g is the white balance and the channel gains, and M the colour matrix. The exposure e brings the mean luminance
    to the key value, and p is that value encoded.
    """
    gains = white_balance_gains(mean_rgb, water.white_balance[:, None]) * water.channel_gain
    matrix = water.optics.srgb_matrix * gains[:, None]
    red, green, blue = (matrix * mean_rgb[:, None]).sum(2).T
    luminance = (_RED * red + _GREEN * green + _BLUE * blue).clamp(min=1e-15)
    key = torch.where(water.exposure > 0, water.exposure, luminance)
    light = transform(per_sample(matrix) * per_sample(key / luminance), image).clamp(0, 1)
    pivot = per_sample(torch.where(water.linear, encode_srgb(key, torch), key).clamp(max=1))
    encoded = torch.where(per_sample(water.linear), encode_srgb(light, torch), light)
    noise = per_sample(water.noise) * sensor_noise(water.noise_tile, water.noise_offsets, image.shape[3])
    graded: Tensor = (encoded - pivot) * per_sample(water.contrast) + pivot
    if (motion := water.effects.motion) is not None:
        graded = torch.where(per_sample(motion[:, :, 2].sum(1) > 1), smear(graded.clamp(0, 1), motion), graded)
    recorded = (graded + noise).clamp(0, 1)
    if water.effects.jpeg is not None:
        recorded = through_jpeg(recorded, water.effects.jpeg)
    return recorded if water.effects.tone is None else interpolate_rows(water.effects.tone, 255 * recorded)
