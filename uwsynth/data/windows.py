"""Random windows of pictures, and a cache of pictures that are shrunk to the size that their windows need."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, NamedTuple

from uwsynth.core.arrays import Image
from uwsynth.core.randomness import uniform
from uwsynth.core.scene import Border, Scene
from uwsynth.prepare.border import inside
from uwsynth.prepare.framing import FilledScene, resize_photo

_SMALLEST_FRACTION = 0.6
_WIDEST_ASPECT = 16 / 9
_CACHE_BYTES = 512 << 20


class Window(NamedTuple):
    """A rectangle of a picture that becomes a square sample."""

    cut: Border
    """The pixels that are cut from each side of the picture."""
    mirrored: bool
    """Whether left and right change places."""

    def of(self, image: Image, side: int) -> Image:
        """Return this window of a picture, resized to (side, side, 3)."""
        square = resize_photo(inside(image, self.cut), side, side)
        return square[:, ::-1] if self.mirrored else square

    def of_scene(self, whole: FilledScene, side: int, key: str) -> Scene:
        """Return this window of a scene, `side` pixels square and named `key`. Its camera and labels follow it."""
        filled = whole.trimmed(self.cut).resized(side, side)
        rgb, depth_m, camera, boxes, mask = filled.mirrored() if self.mirrored else filled
        return Scene(rgb, depth_m, key, intrinsics=camera, boxes=boxes, mask=mask)


def random_window(shape: Sequence[int], *seed: object) -> Window:
    """Draw a window with 60% to 100% of each side of a picture of this shape. The same seed gives the same one.

    Windows are large because a camera's white balance and exposure depend on all that it sees. The longer side of
    a panorama counts only up to 16:9.
    """
    tall, wide, down, across, mirror = uniform(5, *seed, "window")
    longest = _WIDEST_ASPECT * min(shape[:2])
    height, width = (
        ceil(min(side, longest) * (_SMALLEST_FRACTION + (1 - _SMALLEST_FRACTION) * drawn))
        for side, drawn in ((shape[0], tall), (shape[1], wide))
    )
    top, left = round(down * (shape[0] - height)), round(across * (shape[1] - width))
    return Window(Border(top, shape[0] - height - top, left, shape[1] - width - left), mirror < 0.5)


def size_for_windows(shape: Sequence[int], crop: int) -> tuple[int, int]:
    """Return the smallest (width, height) of a picture at which none of its windows is smaller than the crop.

    A picture that is smaller than that keeps its size.
    """
    scale = min(crop / _SMALLEST_FRACTION / min(shape[:2]), 1)
    return ceil(shape[1] * scale), ceil(shape[0] * scale)


class FrameCache[Frame: Sequence[Any]]:
    """A cache of the first 512 MiB of frames, each a tuple of arrays. Under shuffling, evicting would gain nothing."""

    def __init__(self) -> None:
        self._frames: dict[int, Frame] = {}
        self._bytes = 0

    def get(self, index: int, load: Callable[[int], Frame]) -> Frame:
        """Return the frame of an index, calling `load(index)` if it is not in the cache."""
        if (frame := self._frames.get(index)) is None:
            frame = load(index)
            if self._bytes < _CACHE_BYTES:
                self._frames[index] = frame
                self._bytes += sum(getattr(part, "nbytes", 0) for part in frame)
        return frame
