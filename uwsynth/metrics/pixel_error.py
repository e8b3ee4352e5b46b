"""MSE and PSNR, which compare two images pixel by pixel."""

import math
from collections.abc import Callable

import cv2
import numpy as np
import PIL.Image

from uwsynth.core.arrays import Image
from uwsynth.core.pixels.conversion import Photo
from uwsynth.metrics.checks import check_variant, checked_pair
from uwsynth.metrics.registry import image_metric

# Equal images have an infinite PSNR, which would make the mean of their whole set infinite.
MAX_PSNR_DB = 100.0
_PSNR_VARIANTS: dict[str, Callable[[Image], Image]] = {
    "rgb": lambda rgb: rgb,
    "grey": lambda rgb: np.asarray(PIL.Image.fromarray(rgb).convert("L")),
}


@image_metric("MSE", needs_reference=True, lower_is_better=True, decimals=1, order=10)
def mse(image: Photo, reference: Photo) -> float:
    """Return the mean squared error between an image and its reference. Lower is better.

    ``MSE = mean((image - reference)^2)`` over all pixels and channels, with values from 0 to 255. This is the standard
    definition, and it agrees with scikit-image's `mean_squared_error`.

    Args:
        image: A Pillow image, or a (height, width, 3) sRGB array of uint8, uint16 or floats from 0 to 1.
        reference: The true image, of the same size.

    Returns:
        A value from 0, for equal images, to 65,025.
    """
    return _mean_squared_error(*checked_pair(image, reference, "MSE"))


@image_metric("PSNR", needs_reference=True, variants=_PSNR_VARIANTS, decimals=2, order=20)
def psnr(image: Photo, reference: Photo, variant: str = "rgb") -> float:
    """Return the peak signal-to-noise ratio of an image against its reference. Higher is better.

    ``PSNR = 10 log10(255^2 / MSE)``. This is the standard definition, and it agrees with scikit-image's
    `peak_signal_noise_ratio`.

    Args:
        image: A Pillow image, or a (height, width, 3) sRGB array of uint8, uint16 or floats from 0 to 1.
        reference: The true image, of the same size.
        variant: "rgb" compares all three channels. "grey" compares BT.601 luma, as the evaluation code of FUnIE-GAN
            does (Islam, Xia and Sattar 2020).

    Returns:
        Decibels from 0 to 100. The value is capped at 100, which equal images get.

    Example:
        >>> import numpy as np
        >>> from uwsynth.metrics import psnr
        >>> reference = np.full((32, 32, 3), 100, np.uint8)
        >>> round(psnr(reference + 5, reference), 2)
        34.15
    """
    check_variant("PSNR", variant, _PSNR_VARIANTS)
    first, second = map(_PSNR_VARIANTS[variant], checked_pair(image, reference, "PSNR"))
    error = _mean_squared_error(first, second)
    return min(10 * math.log10(255**2 / error), MAX_PSNR_DB) if error else MAX_PSNR_DB


def _mean_squared_error(first: Image, second: Image) -> float:
    # The sum is a whole number, so rounding removes OpenCV's floating-point error.
    return round(cv2.norm(first, second, cv2.NORM_L2SQR)) / first.size
