"""Finding the pixels of a prepared scene that still have the depth that was measured there."""

from typing import NamedTuple

import cv2
import numpy as np

from uwsynth.core.arrays import Array, Floats
from uwsynth.core.scene import Border, Scene
from uwsynth.prepare.border import inside
from uwsynth.prepare.framing import border_to_trim
from uwsynth.water.optics import OPEN_WATER_FROM_M

# Enlarging a map moves a smooth surface by up to 1%, and a map may be enlarged twice.
_TOLERANCE = 0.021


class Readings(NamedTuple):
    """A scene's depth map as it was given, with NaN for holes, and where it lies on the prepared frame."""

    depth_m: Floats | None
    """The depth along the lens axis, or None if it was made up."""
    photo_size: tuple[int, ...]
    """The photo's width and height before it was trimmed."""
    border: Border
    """The border that was trimmed."""

    def agree_with(self, framed_depth_m: Floats) -> Array:
        """Return True where the trimmed, resized and filled depth is still that of the nearest reading.

        Comparing values finds the filled holes, and also the pixels that enlargement gave to another surface.
        """
        if self.depth_m is None:
            return np.zeros(framed_depth_m.shape, bool)
        on_photo = _nearest(self.depth_m, self.photo_size)
        readings_m = _nearest(inside(on_photo, self.border), framed_depth_m.shape[::-1])
        return (readings_m < OPEN_WATER_FROM_M) & (abs(framed_depth_m - readings_m) <= _TOLERANCE * readings_m)


def readings_of(scene: Scene, trim: bool) -> Readings:
    """Return the readings of a scene that is framed with or without its border."""
    return Readings(None if scene.made_up_depth else scene.depth_m, scene.rgb.shape[1::-1], border_to_trim(scene, trim))


def _nearest(depth_m: Floats, size: tuple[int, ...]) -> Floats:
    if depth_m.shape[::-1] == size:
        return depth_m
    return np.asarray(cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT), np.float32)
