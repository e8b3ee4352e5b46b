"""Losses for the colour errors that people notice most. Each takes (batch, 3, height, width) sRGB from 0 to 1."""

import torch
from torch import Tensor

# With no allowance, every result would lean toward cyan.
_ALLOWED_RED = 0.05


def excess_red(pictures: Tensor, targets: Tensor) -> Tensor:
    """Return the mean amount by which pictures are more red or magenta than both their targets and grey.

    Where the water has left little red, a network must guess. A guess that is too cool looks like water, and one that
    is too warm gives pink sand and violet water. This makes the second cost more.
    """
    red, magenta = _red_and_magenta(pictures) - _red_and_magenta(targets).relu()
    return torch.mean((red - _ALLOWED_RED).relu() + magenta.relu()) / 2


def highlight_tint(pictures: Tensor, targets: Tensor) -> Tensor:
    """Return the mean absolute error in colour, apart from brightness, weighted to where the targets are near white."""
    error, weights = pictures - targets, targets.amin(1, keepdim=True).square()
    tint = (error - error.mean(1, keepdim=True)).abs()
    return ((weights * tint).mean((1, 2, 3)) / (weights.mean((1, 2, 3)) + 0.01)).mean()


def _red_and_magenta(pictures: Tensor) -> Tensor:
    red, green, blue = pictures.unbind(1)
    return torch.stack([red - green, torch.minimum(red, blue) - green])
