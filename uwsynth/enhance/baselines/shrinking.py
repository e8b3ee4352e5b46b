"""The small copy on which a baseline works out what varies slowly across a picture."""

import cv2
import numpy as np

from uwsynth.core.arrays import Image


def shrunk(rgb: Image, longest_px: int) -> Image:
    """Return the picture with its aspect ratio kept and no side above `longest_px`. A smaller one keeps its size."""
    height, width = rgb.shape[:2]
    scale = min(longest_px / max(height, width), 1)
    size = max(round(scale * width), 1), max(round(scale * height), 1)
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), np.uint8)
