"""The part of HUISM's residual that works on the full picture: blur, sharpening, grain and marine snow.

Sizes are fractions of the frame, as the water's own blur is. So a model gives the same look at any picture size.
"""

from collections.abc import Sequence
from math import ceil, sqrt

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uwsynth.core.randomness import noise_offsets, noise_tile
from uwsynth.nn.devices import send
from uwsynth.nn.images import clipped, resize, shrink
from uwsynth.nn.networks.colour_transform import recolour
from uwsynth.nn.networks.layers import conv, zeroed
from uwsynth.nn.operators.blur import blur, plan_blur
from uwsynth.nn.operators.water import sensor_noise

WINDOW_COVERAGE = 0.8
"""The mean side of a training window, as a fraction of its frame's side."""
# Bands and grain are worked out on a grid, on which the whole frame has the area of a square with this side.
_GRID_PX = 256
# The Gaussian blurs that part the frequency bands, in pixels of that grid.
_SIGMAS_PX = (1, 2, 4, 8)
BANDS = len(_SIGMAS_PX)
# The coarsest band is measured, but only the colour transform changes it.
_SCALED_BANDS = BANDS - 1
_PATTERNS = 3
# Stronger sharpening would draw halos round every edge.
_MAX_GAIN = 2
_GRAIN_DEVIATION = 0.02
# A flake of snow lies wherever the noise exceeds this many standard deviations.
_SNOW_THRESHOLD, _SNOW_BRIGHTNESS = 3.0, 0.5
_HIDDEN = 32
# Adam moves each weight at one rate, at which the few weights of the overall head would lag far behind the CNN.
_OVERALL_LR_SCALE = 4


def blur_by_octaves(images: Tensor, coverage: float) -> list[Tensor]:
    """Return pictures and their `BANDS` ever wider blurs. The difference of two neighbours is a frequency band.

    Args:
        images: (batch, channels, height, width) values.
        coverage: The pictures' side, as a fraction of the whole frame's.
    """
    height, width = images.shape[2:]
    scale, blurred = sqrt(height * width) / (coverage * _GRID_PX), [images]
    with torch.autocast(images.device.type, enabled=False):
        for sigma_px in _SIGMAS_PX:
            plan = plan_blur(np.full(len(images), scale * sigma_px), max(height, width), images.device)
            blurred.append(blur(images, plan) if plan else images)
    return blurred


def sharpness(octaves: Sequence[Tensor]) -> Tensor:
    """Describe how sharp pictures are, from their `blur_by_octaves`, as (batch, `BANDS`, 1, 1) numbers near 0.

    They are the log ratio of each band's strength to the next one's, and the log strength of the last band.
    """
    greys = torch.cat([each.mean(1, keepdim=True) for each in octaves], 1)
    strengths = (greys.diff(dim=1).abs().mean((2, 3), keepdim=True) + 1e-3).log()
    return torch.cat([1 - 8 * strengths.diff(dim=1), strengths[:, -1:] + 5], 1)


class Texture(nn.Module):
    """Adds ``sum_k (g_k - 1) band_k(P) + sum_j a_j pattern_j`` to the full picture P.

    The maps g and a come from the CNN. A gain g below 1 blurs, and one above 1 sharpens. The bands' filters are
    symmetric, so no gain can move an edge. The patterns are fine grain, coarse grain and snow.

    Args:
        inputs: The channels of the CNN's features.
        styles: The length of the random vector that varies the look.
    """

    def __init__(self, inputs: int, styles: int) -> None:
        super().__init__()
        outputs = _SCALED_BANDS + _PATTERNS
        self.local_head = zeroed(nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="replicate"))
        # How much blur a picture needs depends on how sharp it is, which the CNN's small copy does not show.
        self.overall_head = nn.Sequential(
            conv(BANDS + styles, _HIDDEN, 1), nn.SiLU(), zeroed(conv(_HIDDEN, outputs, 1))
        )

    def forward(
        self, pictures: Tensor, features: Tensor, style: Tensor, noise_seeds: Sequence[int], coverage: float
    ) -> Tensor:
        """Return the changed pictures, clipped, with the shape and the dtype that they had.

        Args:
            pictures: (batch, 3, height, width) sRGB, as floats from 0 to 1 or as uint8 on the CPU.
            features: The CNN's (batch, inputs, rows, columns) features.
            style: The (batch, styles, 1, 1) random vectors.
            noise_seeds: A seed for each picture's grain and snow.
            coverage: The pictures' side as a fraction of the whole frame's: 1, or `WINDOW_COVERAGE` in training.
        """
        height, width = pictures.shape[2:]
        grid = [ceil(side * coverage * _GRID_PX / sqrt(height * width)) for side in (height, width)]
        size = min(height, grid[0]), min(width, grid[1])
        octaves = blur_by_octaves(shrink(pictures, size).contiguous(), coverage)
        overall = self.overall_head(torch.cat([sharpness(octaves).detach(), style], 1))
        outputs = (_OVERALL_LR_SCALE * overall + self.local_head(features)).float()
        gains = resize(_MAX_GAIN * (2 * outputs[:, :_SCALED_BANDS]).sigmoid(), size)
        # The sum is regrouped as g_0 P + offset, so that all but the finest band are computed on the grid.
        steps = gains.diff(dim=1, append=torch.ones_like(gains[:, :1])).split(1, 1)
        offset = shrink(_patterns(outputs[:, _SCALED_BANDS:], noise_seeds, grid), size)
        for step, blurred in zip(steps, octaves[1:], strict=False):
            offset = torch.addcmul(offset, step, blurred)
        return _scale_and_shift(gains[:, :1], offset, pictures)


def _scale_and_shift(gain: Tensor, offset: Tensor, pictures: Tensor) -> Tensor:
    """Return ``gain pictures + offset``, clipped. The one plane of `gain` and the three of `offset` are enlarged."""
    if pictures.is_floating_point():
        return clipped(torch.addcmul(resize(offset, pictures.shape[2:]), resize(gain, pictures.shape[2:]), pictures))
    return recolour(torch.cat([gain * torch.eye(3).view(1, 9, 1, 1), offset], 1), pictures)


def _patterns(amounts: Tensor, seeds: Sequence[int], grid: Sequence[int]) -> Tensor:
    """Return the sum of the grain and the snow, as (batch, 1, *grid) changes of brightness."""
    tile, offsets = (send(each, amounts.device) for each in (noise_tile(), noise_offsets(seeds, grid[0])))
    fine, coarse, flakes = sensor_noise(tile, offsets, grid[1]).split(1, 1)
    coarse = resize(coarse[:, :, ::2, ::2], grid)
    centres = (flakes > _SNOW_THRESHOLD).float()
    flakes = functional.avg_pool2d(centres, 3, 1, 1) + centres / 3
    fine_amount, coarse_amount, snow_amount = resize(amounts, grid).split(1, 1)
    grain = _GRAIN_DEVIATION * (fine_amount * fine + coarse_amount * coarse)
    return torch.addcmul(grain, clipped(snow_amount), flakes, value=_SNOW_BRIGHTNESS)
