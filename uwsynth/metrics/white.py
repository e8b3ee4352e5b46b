"""How far from grey a surface is that should be white."""

import math

import numpy as np

from uwsynth.core.pixels.conversion import Photo
from uwsynth.core.pixels.size import size_text
from uwsynth.errors import InputError
from uwsynth.metrics.checks import checked_image

_REACH_PX = 2
_PRIMARY_ANGLE_DEG = math.degrees(math.acos(1 / math.sqrt(3)))


def white_angle(image: Photo, x: int, y: int) -> float:
    """Return the angle between grey and the colour at a point that should be white. Lower is better.

    The colour is the mean of the 5x5 pixels round the point, in encoded sRGB. The angle does not depend on brightness.

    Args:
        image: A Pillow image, or a (height, width, 3) sRGB array of uint8, uint16 or floats from 0 to 1.
        x: The point's column, from 0 at the left.
        y: The point's row, from 0 at the top.

    Returns:
        Degrees from 0, for grey, to 54.7, for pure red, green or blue. Black has no colour, and also gets 54.7.

    Raises:
        InputError: The point lies outside the image.

    Example:
        >>> import numpy as np
        >>> from uwsynth.metrics import white_angle
        >>> round(white_angle(np.full((32, 32, 3), (0, 200, 200), np.uint8), 10, 20), 1)
        35.3
    """
    rgb = checked_image(image, "the white angle")
    if not (0 <= x < rgb.shape[1] and 0 <= y < rgb.shape[0]):
        raise InputError(f"the white point at x {x}, y {y} lies outside its {size_text(rgb)} pixels")
    rows, columns = (slice(max(centre - _REACH_PX, 0), centre + _REACH_PX + 1) for centre in (y, x))
    colour = rgb[rows, columns].mean((0, 1))
    # The mean is the length along the grey axis, and the deviation is the distance from it, both over the root of 3.
    return math.degrees(math.atan2(np.std(colour), colour.mean())) if colour.any() else _PRIMARY_ANGLE_DEG
