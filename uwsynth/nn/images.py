"""Batches of images as tensors: converting, resizing, clipping and checking them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uwsynth.core.arrays import Image
from uwsynth.errors import InputError
from uwsynth.nn.devices import send


def from_images(images: Image | Tensor) -> Tensor:
    """Convert (..., height, width, 3) uint8 to (..., 3, height, width) floats from 0 to 1, laid out channels-last."""
    return (images if isinstance(images, Tensor) else torch.tensor(images)).movedim(-1, -3) / 255


def as_byte_batch(rgb: Image) -> Tensor:
    """Return a (height, width, 3) uint8 array as a (1, 3, height, width) uint8 tensor, which may share its memory."""
    return send(rgb, torch.device("cpu"))[None].movedim(3, 1)


def to_bytes(images: Tensor) -> Tensor:
    """Round floats from 0 to 1 to uint8, on their own device. Images that are uint8 already are not changed."""
    return images.detach().float().mul(255).clamp_(0, 255).round_().byte() if images.is_floating_point() else images


def to_images(batch: Tensor) -> Image:
    """Convert (..., 3, height, width) uint8 or floats from 0 to 1 to a (..., height, width, 3) uint8 array."""
    return np.asarray(to_bytes(batch).movedim(-3, -1).contiguous().cpu().numpy())


def resize(images: Tensor, size: Sequence[int]) -> Tensor:
    """Resize (batch, channels, height, width) bilinearly to `size`, which is (height, width). It does not antialias."""
    return images if images.shape[2:] == tuple(size) else functional.interpolate(images, size, mode="bilinear")


def shrink(images: Tensor, size: int | tuple[int, int]) -> Tensor:
    """Resize (batch, channels, height, width) with antialiasing, to a square's side or to (height, width).

    The images are floats from 0 to 1, or uint8 on the CPU, which is much faster. The result is floats from 0 to 1.
    """
    sides = (size, size) if isinstance(size, int) else size
    # CUDA's antialiasing refuses a large ratio.
    if images.is_cuda and (cell := max(images.shape[2:]) // (8 * max(sides))) > 1:
        images = functional.avg_pool2d(images, cell, ceil_mode=True)
    small = functional.interpolate(images, sides, mode="bilinear", antialias=True)
    return small if small.is_floating_point() else small / 255


class _Clip(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: Tensor) -> Tensor:
        inside = images.clamp(0, 1)
        ctx.save_for_backward(images - inside)
        return inside

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        (gradient,), (excess,) = gradients, ctx.saved_tensors
        return torch.where(gradient * excess >= 0, gradient, 0)


def clipped(images: Tensor) -> Tensor:
    """Clip values to 0 to 1. Gradients that lead back into that range pass, so that a clipped channel can return."""
    inside: Tensor = _Clip.apply(images)
    return inside


class UnitRangeCheck:
    """A check that float images run from 0 to 1. Reading values stalls a GPU, so it reads only a GPU's first batch.

    Args:
        overshoot: How far outside that range a value may lie.
    """

    def __init__(self, overshoot: float = 0.1) -> None:
        self._passed, self._limits = False, (-overshoot, 1 + overshoot)

    def __call__(self, images: Tensor) -> None:
        """Raise `InputError` if the images are floats that lie well outside 0 to 1."""
        if images.is_meta or torch.compiler.is_compiling() or (self._passed and not images.is_cpu):
            return
        # On a CPU, `min` and `max` take twenty times as long as these for a channels-last batch.
        if images.is_floating_point() and not (images.amin() > self._limits[0] and images.amax() < self._limits[1]):
            raise InputError("float photos run from 0 to 1; divide by 255, and normalise afterwards")
        self._passed = True
