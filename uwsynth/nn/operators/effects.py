"""The effects of a batch of conditions, as tensors. `uwsynth.effects` has their formulas and sources."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from uwsynth.core.scene import Intrinsics
from uwsynth.effects import light
from uwsynth.effects.fields import grid_shape, patch_points
from uwsynth.effects.motion import motion_lines, steps_along
from uwsynth.effects.tone import bend_levels, tone_parameters
from uwsynth.nn.devices import send
from uwsynth.nn.operators.jpeg import quantisers
from uwsynth.nn.operators.light import Light
from uwsynth.nn.operators.snow import Flakes
from uwsynth.water.conditions import Conditions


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
            lit = Light.of(batch, cameras, shape, device)
        if any(each.snow_per_m3 for each in batch):
            snow = Flakes.of(batch, cameras, shape, device)
        if any(each.patchiness for each in batch):
            patchiness = _patches(batch, shape, device)
        if any(each.motion_blur for each in batch):
            motion = _motion(batch, shape, device)
        if any(each.jpeg_quality for each in batch):
            jpeg = send(np.array([quantisers(round(each.jpeg_quality or 0)) for each in batch], np.float32), device)
        if any(each.tone_curves for each in batch):
            tone = bend_levels(send(tone_parameters(batch).astype(np.float32), device), torch)
        return cls(lit, patchiness, snow, motion, jpeg, tone)


def _patches(batch: Sequence[Conditions], shape: Sequence[int], device: torch.device) -> Tensor:
    """Return `effects.fields.patches` for each frame. PyTorch's bicubic interpolation is the same as OpenCV's."""
    exponents = patch_points(batch) * np.array([each.patchiness for each in batch], np.float32)[:, None, None]
    return interpolate(send(exponents[:, None], device), grid_shape(shape), mode="bicubic").exp()


def _motion(batch: Sequence[Conditions], shape: Sequence[int], device: torch.device) -> Tensor:
    directions, radii = motion_lines(batch, shape)
    # Each number of steps is compiled anew, so the radius is rounded up to one of 1, 2, 4, 8 and so on.
    longest = 2 ** max(int(radii.max()) - 1, 0).bit_length()
    is_step = abs(np.arange(-longest, longest + 1)) <= radii[:, None]
    return send(np.dstack([steps_along(directions, longest), is_step]), device)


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
