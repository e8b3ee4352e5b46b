"""Converting a transform's input to 8-bit RGB, and its result back to the input's form."""

import cv2
import numpy as np
import PIL.Image

from uwsynth.core.arrays import Array, Image
from uwsynth.core.pixels.conversion import Photo, as_rgb
from uwsynth.core.pixels.size import check_size
from uwsynth.errors import InputError
from uwsynth.recipes.draws import OVERSHOOT

_KEPT_MODES = ("L", "RGB", "RGBA")


def as_array(photo: Photo) -> Array:
    """Return a photo's own values, or raise InputError if they have a shape or a type that no photo has."""
    if isinstance(photo, PIL.Image.Image):
        return np.asarray(photo) if photo.mode in _KEPT_MODES else as_rgb(photo)
    if not isinstance(photo, np.ndarray):
        raise InputError(
            f"this transform takes a NumPy array or a Pillow image, not {type(photo).__name__}; "
            "for tensors, use uwsynth.nn.RandomUnderwater"
        )
    if photo.ndim < 2 or photo.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(f"a photo is (height, width), or has 1, 3 or 4 channels last; this is {photo.shape}")
    if photo.dtype.kind != "f" and photo.dtype not in (np.uint8, np.uint16):
        raise InputError(f"a photo is uint8, uint16 or floats from 0 to 1, not {photo.dtype}")
    check_size(photo.shape[1], photo.shape[0])
    return photo


def to_rgb(values: Array, bgr: bool) -> Image:
    """Convert the result of `as_array` to (height, width, 3) uint8 RGB."""
    if values.dtype.kind == "f" and not (values.min() > -OVERSHOOT and values.max() < 1 + OVERSHOOT):
        raise InputError("float photos run from 0 to 1; divide by 255, and normalise afterwards")
    if values.dtype != np.uint8:
        floats = values.astype(np.float32, copy=False)
        values = cv2.addWeighted(floats, 255 / _white(values), floats, 0, 0, dtype=cv2.CV_8U)  # This rounds and clips.
    if values.shape[2:] in ((), (1,)):
        values = cv2.cvtColor(values, cv2.COLOR_GRAY2RGB)
    elif bgr:
        values = cv2.cvtColor(values, cv2.COLOR_BGR2RGB)
    return values[..., :3]


def from_rgb(rgb: Image, like: Array, bgr: bool) -> Array:
    """Give a (height, width, 3) uint8 picture the type and the channels of `like`, and its alpha."""
    values: Array = rgb
    if like.shape[2:] in ((), (1,)):
        values = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).reshape(like.shape)
    elif bgr:
        values = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    if like.dtype.kind == "f":
        values = np.divide(values, 255, dtype=like.dtype)
    elif like.dtype == np.uint16:
        values = values * np.uint16(_white(like) // 255)
    return np.dstack([values, like[..., 3]]) if like.shape[2:] == (4,) else values


def _white(values: Array) -> int:
    return 1 if values.dtype.kind == "f" else 65535
