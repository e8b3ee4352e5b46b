"""Gaussian blurs with a standard deviation for each picture. A wide blur runs at a reduced size, on cells."""

from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uwsynth.core.arrays import Doubles
from uwsynth.nn.devices import send
from uwsynth.water.optics import NARROWEST_BLUR_PX, blur_cell_px, cell_variance

_RADIUS_IN_SIGMAS = 3


class Blur(NamedTuple):
    """One Gaussian blur for each picture of a batch."""

    cell_px: int
    """The factor by which the pictures are shrunk first."""
    taps: Tensor
    """(batch, 2 radius + 1) weights, one for each cell, that add up to 1."""


def plan_blur(sigmas_px: Doubles, longest_side: int, device: torch.device) -> Blur | None:
    """Return the blurs of these standard deviations, or None if all are too narrow to show.

    A tap at x pixels from the centre is proportional to ``exp(-x^2 / (2 (sigma^2 - v)))``. v is the variance that
    shrinking to cells and enlarging again add by themselves.

    Args:
        sigmas_px: (batch,) standard deviations in pixels.
        longest_side: The pictures' longer side in pixels. A blur of more than twice that gives nothing new.
        device: Where the taps go.
    """
    if not (active := sigmas_px >= NARROWEST_BLUR_PX).any():
        return None
    sigmas_px = np.where(active, sigmas_px, sigmas_px.max()).clip(max=2 * longest_side)
    cell = blur_cell_px(sigmas_px.min())
    radius = ceil(_RADIUS_IN_SIGMAS * sigmas_px.max() / cell)
    variances = sigmas_px[:, None] ** 2 - cell_variance(cell)
    taps = np.exp(-0.5 * (cell * np.arange(-radius, radius + 1)) ** 2 / variances)
    return Blur(cell, send((taps / taps.sum(1, keepdims=True)).astype(np.float32), device))


def blur(images: Tensor, plan: Blur) -> Tensor:
    """Blur (batch, channels, height, width) values along each axis in turn, mirroring them at the edges."""
    (batch, channels, height, width), cell = images.shape, plan.cell_px
    taps = plan.taps.to(images.dtype).repeat_interleave(channels, 0)[:, None]
    # One more cell on each side lets the enlarging reach the edge.
    spare = int(cell > 1)
    margin = (taps.shape[2] // 2 + spare) * cell
    cells = images.reshape(1, batch * channels, height, width)
    for axis, side, kernel in ((2, height, taps[..., None]), (3, width, taps[:, None])):
        whole_cells_px = side + -side % cell
        wrapped = torch.arange(-margin, whole_cells_px + margin, device=images.device) % (2 * side)
        mirrored = torch.minimum(wrapped, 2 * side - 1 - wrapped)
        cells = cells.index_select(axis, mirrored)
        if spare:
            cells = cells.unflatten(axis, (-1, cell)).mean(axis + 1)
        cells = functional.conv2d(cells, kernel, groups=len(taps))
    if spare:
        cells = functional.interpolate(cells, [cell * side for side in cells.shape[2:]], mode="bilinear")
        cells = cells[:, :, cell : cell + height, cell : cell + width]
    return cells.reshape(images.shape)
