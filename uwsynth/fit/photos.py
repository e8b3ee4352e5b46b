"""Measure the real photos that a recipe is fitted to."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from uwsynth.core.arrays import Doubles, Image
from uwsynth.core.error_context import naming
from uwsynth.errors import InputError
from uwsynth.io.images import read_photo
from uwsynth.io.video import VIDEO_SUFFIXES, sample_frames
from uwsynth.metrics.realism import WORKING_SIDE, realism_statistics
from uwsynth.prepare.border import find_bars, inside
from uwsynth.prepare.framing import resize_photo
from uwsynth.sources.image_sets import list_images
from uwsynth.sources.source import Source

# This is Immerkaer's filter, scaled to keep the variance of white noise. It ignores gradients and straight edges.
_NOISE_FILTER = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6
_NOISE_WINDOW_PX, _NOISE_BLOCK_PX, _ROUNDING_VARIANCE = 1024, 16, 1 / 12
_THUMBNAIL_PX = 320
# A band of rows is open water if it has less than this fraction of the texture of the photo's lower half.
_OPEN_WATER_TEXTURE, _BANDS = 0.25, 20
_MAX_PHOTOS, _MAX_FRAMES = 300, 100


class MeasuredPhoto(NamedTuple):
    """What a fit needs to know about one photo, without its black bars."""

    name: str
    """The file's name, or the number of the sampled video frame."""
    statistics: Doubles
    """The (8,) realism statistics."""
    noise: float
    """The standard deviation of the noise, where white is 1."""
    open_water: float
    """The fraction of its height, from the top, that shows only water."""
    pixels: int
    """The number of pixels."""
    thumbnail: Image
    """A small (height, width, 3) uint8 copy, for the contact sheet."""


def measure_site(photos: Path | Source, pool: Executor) -> list[MeasuredPhoto | str]:
    """Measure up to 300 photos of a folder, or up to 100 frames of a video, evenly spaced.

    Args:
        photos: The folder, the video file, or a source whose photos are used.
        pool: The threads that read and measure a folder's photos.

    Returns:
        For each photo, its measurements or a sentence that says why it cannot be used.
    """
    if isinstance(photos, Source):
        entries, reader = photos.entries[:: math.ceil(len(photos) / _MAX_PHOTOS)], photos.reader
        return list(
            pool.map(lambda entry: _measure_file(reader.root / entry.rgb, lambda: reader.read_photo(entry)), entries)
        )
    if photos.suffix.lower() in VIDEO_SUFFIXES and photos.is_file():
        frames = enumerate(sample_frames(photos, _MAX_FRAMES), 1)
        return [_measure(f"sample {number}", frame) for number, frame in frames]
    paths = list(list_images(photos, originals=True).values())
    stride = math.ceil(len(paths) / _MAX_PHOTOS)
    return list(pool.map(lambda path: _measure_file(path, lambda: read_photo(path)), paths[::stride]))


def _measure_file(path: Path, read: Callable[[], Image]) -> MeasuredPhoto | str:
    try:
        photo = read()
        with naming(path):
            return _measure(path.name, photo)
    except InputError as error:
        return str(error)


def _measure(name: str, frame: Image) -> MeasuredPhoto:
    photo = np.ascontiguousarray(inside(frame, find_bars(frame)))
    # The Lanczos filter in realism_statistics is slow on a large photo, so a faster one does most of the shrinking.
    statistics = realism_statistics(_shrink_to_fit(photo, 4 * WORKING_SIDE))
    small = _shrink_to_fit(photo, _THUMBNAIL_PX)
    return MeasuredPhoto(name, statistics, estimate_noise(photo), estimate_open_water(small), photo.size // 3, small)


def estimate_open_water(photo: Image) -> float:
    """Return the fraction of a (height, width, 3) uint8 photo's height, from the top, that has almost no texture."""
    green = cv2.resize(photo[..., 1].astype(np.float32), (4 * _BANDS,) * 2, interpolation=cv2.INTER_AREA)
    # Second differences ignore the water's own gradient of light.
    texture = np.abs(np.diff(green, 2)).reshape(_BANDS, -1).mean(1)
    return float((texture < _OPEN_WATER_TEXTURE * texture[_BANDS // 2 :].mean()).cumprod().mean())


def estimate_noise(photo: Image) -> float:
    """Return the standard deviation of the noise in a (height, width, 3) uint8 photo, where white is 1.

    It is measured in the smoother blocks in the middle of the green channel, without the noise of 8-bit rounding.
    """
    top, left = (max(side - _NOISE_WINDOW_PX, 0) // 2 for side in photo.shape[:2])
    green = photo[top : top + _NOISE_WINDOW_PX, left : left + _NOISE_WINDOW_PX, 1].astype(np.float32)
    blocks = [max(side // _NOISE_BLOCK_PX, 1) for side in green.shape[::-1]]
    variances = cv2.resize(np.square(cv2.filter2D(green, -1, _NOISE_FILTER)), blocks, interpolation=cv2.INTER_AREA)
    noise_variance = max(np.quantile(variances, 0.35) - _ROUNDING_VARIANCE, 0)
    return float(noise_variance**0.5 / 255)


def _shrink_to_fit(photo: Image, side: int) -> Image:
    scale = side / max(photo.shape[:2])
    return photo if scale >= 1 else resize_photo(photo, *(max(round(each * scale), 1) for each in photo.shape[1::-1]))
