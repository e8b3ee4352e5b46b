"""Colour transforms, which carry what a network did to a small picture over to a large one.

A transform maps each pixel's colour x to ``A x + b``. It is stored as twelve planes, (batch, 12, rows, columns): the
3x3 matrix A by rows, and then the offset b. The planes are enlarged bilinearly to the picture's size.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uwsynth.cpu.recolouring import apply_to_bytes
from uwsynth.nn.images import clipped, resize, to_images
from uwsynth.nn.operators.water import transform
from uwsynth.nn.registry import Network

__all__ = ["EnhancingNetwork"]

_CELLS = 8
_MARGIN_PX = 8
_USUAL_DEVIATION, _LEAST_DEVIATION = 0.22, 0.04
# Variation below about three levels is noise, and gets the gain of the picture's brightness.
_RIDGE = (3 / 255) ** 2


class EnhancingNetwork(Network):
    """A network that `load_enhancer` and `export_onnx` can serve, as a smooth colour transform.

    Its `forward` takes and returns (batch, 3, height, width) sRGB from 0 to 1, of any size. Its `config` must hold
    `working_px`. A network that predicts a transform directly overrides `colour_transform`. To serve a network's own
    pixels, extend `PixelNetwork` instead.

    Args:
        config: The subclass's own arguments as JSON values, from which a model file builds the network again.
    """

    @property
    def working_px(self) -> int:
        """The side of the squares that the network was trained on, and that a picture is shrunk to."""
        return int(self.config["working_px"])

    @property
    def two_looks(self) -> bool:
        """Whether it has a neutral look as well as its default, natural one."""
        return False

    def colour_transform(self, small: Tensor, pixels: int) -> Tensor:
        """Return the transform that enhances a picture.

        Args:
            small: (batch, 3, working_px, working_px) copies of the pictures, from 0 to 1.
            pixels: The height times the width of the full pictures.

        Returns:
            (batch, 12, working_px, working_px) planes. With `two_looks`, the neutral look's twelve follow them.
        """
        # The convolutions' zero padding would leave a rim of the water's colour.
        padded = functional.pad(small, (_MARGIN_PX,) * 4, "reflect").contiguous(memory_format=torch.channels_last)
        inside = slice(_MARGIN_PX, -_MARGIN_PX)
        enhanced = self.enhance_small(padded)[:, :, inside, inside].clamp(0, 1)
        return soften(fit_transform(small, enhanced), pixels)

    def enhance_small(self, small: Tensor) -> Tensor:
        """Enhance the small pictures to which a colour transform is fitted. By default, `forward` does this.

        Args:
            small: (batch, 3, height, width) pictures from 0 to 1, of about the working size.

        Returns:
            The enhanced pictures, of the same shape.
        """
        enhanced: Tensor = self(small)
        return enhanced


class Balance(NamedTuple):
    """A gain and an offset for each channel of each picture. Both are (batch, 3, 1, 1)."""

    gain: Tensor
    offset: Tensor

    def apply(self, images: Tensor) -> Tensor:
        """Return ``gain images + offset``."""
        return torch.addcmul(self.offset, images, self.gain)

    def planes(self) -> Tensor:
        """Return the same change as a (batch, 12, 1, 1) colour transform."""
        return torch.cat([_identity(self.gain) * self.gain.repeat(1, 3, 1, 1), self.offset], 1)


def balancing(images: Tensor) -> Balance:
    """Return the grey-world balance that gives each channel a mean of 0.5 and a usual standard deviation.

    The gain is ``0.22 / sqrt(variance + 0.04^2)``. The floor keeps the noise of an empty channel down.
    """
    mean = images.mean((2, 3), keepdim=True)
    variance = (images - mean).square().mean((2, 3), keepdim=True)
    gain = _USUAL_DEVIATION * (variance + _LEAST_DEVIATION**2).rsqrt()
    return Balance(gain, 0.5 - gain * mean)


def compose(predicted: Tensor, balance: Balance) -> Tensor:
    """Return the planes of ``x + A (balance(x) - 0.5) + b``, where `predicted` holds A and b. Zeros change nothing."""
    matrix, offset = predicted[:, :9].float(), predicted[:, 9:].float()
    scaled = matrix * balance.gain.repeat(1, 3, 1, 1) + _identity(matrix)
    return torch.cat([scaled, offset + transform(matrix, balance.offset - 0.5)], 1)


def fit_transform(before: Tensor, after: Tensor) -> Tensor:
    """Return the planes that turn one batch of small pictures into another, at the pictures' size.

    The matrix is a local ridge regression, as in the guided filter (He, Sun and Tang, 2013)::

        A = (cov(after, before) + e g I) (var(before) + e I)^-1
        b = after - A before

    The statistics come from 3x3 cells of an 8x8 grid. e is the ridge, and g the gain of the brightness, which A
    tends to where the picture is flat. The offset b makes the result exact at this size.
    """
    mean_before, mean_after = _local_mean(before), _local_mean(after)
    variance = _local_mean(_outer(before, before)) - _outer(mean_before, mean_before)
    covariance = _local_mean(_outer(after, before)) - _outer(mean_after, mean_before)
    identity = _identity(before)
    gain = (covariance.sum(1, keepdim=True) + 9 * _RIDGE) / (variance.sum(1, keepdim=True) + 9 * _RIDGE)
    inverse = _inverse(variance + _RIDGE * identity)
    rows = [transform(inverse, row) for row in (covariance + _RIDGE * gain * identity).split(3, 1)]
    matrix = resize(_smooth(torch.cat(rows, 1)), before.shape[2:])
    return torch.cat([matrix, after - transform(matrix, before)], 1)


def soften(planes: Tensor, pixels: int) -> Tensor:
    """Blur planes that will be enlarged to this many pixels, where their finest detail would show as blotches.

    The 5x5 box blur fades in as the picture grows from the planes' own area to twice that.
    """
    area_ratio = torch.scalar_tensor(pixels, device=planes.device) / (planes.shape[2] * planes.shape[3])
    return planes + (area_ratio - 1).clamp(0, 1) * (_smooth(planes, 5) - planes)


def apply_transform(planes: Tensor, images: Tensor) -> Tensor:
    """Return ``A x + b`` for (batch, 3, height, width) floats. The result is not clipped."""
    planes = functional.interpolate(planes, images.shape[2:], mode="bilinear")
    return transform(planes[:, :9], images) + planes[:, 9:]


def recolour(planes: Tensor, images: Tensor) -> Tensor:
    """Return ``A x + b``, clipped, for floats from 0 to 1 or for uint8 on the CPU, which is many times faster."""
    if images.is_floating_point():
        return clipped(apply_transform(planes, images))
    pictures = [apply_to_bytes(own, rgb) for own, rgb in zip(planes.numpy(), to_images(images), strict=True)]
    return torch.from_numpy(np.stack(pictures)).movedim(3, 1)


def _identity(like: Tensor) -> Tensor:
    return torch.eye(3, dtype=like.dtype, device=like.device).reshape(1, 9, 1, 1)


def _smooth(planes: Tensor, side: int = 3) -> Tensor:
    # Some releases of PyTorch get a padded pool's gradient wrong on CUDA if the input lies channels-last.
    return functional.avg_pool2d(planes.contiguous(), side, 1, side // 2, count_include_pad=False)


def _local_mean(planes: Tensor) -> Tensor:
    return _smooth(functional.avg_pool2d(planes, max(planes.shape[2] // _CELLS, 1)))


def _outer(first: Tensor, second: Tensor) -> Tensor:
    return torch.cat([channel * second for channel in first.split(1, 1)], 1)


def _inverse(symmetric: Tensor) -> Tensor:
    """Invert symmetric 3x3 matrices by their adjugates, because ONNX has no operator for an inverse."""
    a, b, c, _, d, e, _, _, f = symmetric.split(1, 1)
    first = d * f - e * e, c * e - b * f, b * e - c * d
    adjugate = *first, first[1], a * f - c * c, b * c - a * e, first[2], b * c - a * e, a * d - b * b
    return torch.cat(adjugate, 1).div(a * first[0] + b * first[1] + c * first[2])
