"""Motion blur, which averages the picture along a straight line."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from uwsynth.core.arrays import Doubles
from uwsynth.core.randomness import uniform_rows
from uwsynth.water.conditions import Conditions


def motion_steps(conditions: Conditions, shape: Sequence[int]) -> NDArray[np.int64]:
    """Return the pixel shifts whose mean is the motion blur.

    The blurred picture is the mean of ``I(p + shift)`` over the shifts. They lie on a line in a random direction, which
    is `motion_blur` times the frame's longer side in length. The line is centred, so labels stay in place.

    Args:
        conditions: `motion_blur` and `noise_seed` are read.
        shape: A shape that ends in the frame's height and width.

    Returns:
        The (steps, 2) shifts down and across, in whole pixels. A single step means no blur.
    """
    directions, radii = motion_lines([conditions], shape)
    return np.asarray(steps_along(directions, int(radii[0]))[0])


def motion_lines(batch: Sequence[Conditions], shape: Sequence[int]) -> tuple[Doubles, Doubles]:
    """Return each frame's line: its (batch, 2) step down and across, and its (batch,) whole steps to either side.

    A step is one pixel along the axis that the line follows more closely.
    """
    angles = np.pi * uniform_rows(1, (each.noise_seed for each in batch), "motion")
    directions = np.concatenate([np.sin(angles), np.cos(angles)], 1)
    major_axes = np.abs(directions).max(1)
    lengths_px = np.array([each.motion_blur * max(shape[-2:]) for each in batch])
    return directions / major_axes[:, None], np.rint(lengths_px * major_axes / 2)


def steps_along(directions: Doubles, radius: int) -> NDArray[np.int64]:
    """Return the (batch, 2 radius + 1, 2) shifts in whole pixels along the lines of `motion_lines`."""
    return np.asarray(np.rint(np.arange(-radius, radius + 1)[:, None] * directions[:, None]), np.int64)
