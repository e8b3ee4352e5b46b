"""Finding what surrounds a picture: the blank frame of sensors such as NYU's Kinect, and a video's bars."""

import numpy as np

from uwsynth.arrays import Array, Image
from uwsynth.scene import Border

# Anything wider is part of the picture.
_WIDEST_SHARE = 0.03
_WHITE, _BLACK = 220, 12
_WIDEST_BAR, _BAR_STEP = 0.4, 28


def find_border(rgb: Image) -> Border:
    """A border is thin, is white or black, and lies on three sides at least."""
    widths = [_blank_lines(side[: int(len(side) * _WIDEST_SHARE) + 1, ::4]) for side in _sides(rgb)]
    found = [width for width in widths if width]
    if len(found) < 3:
        return Border()
    # A side that is blank for longer meets a bright window or a dark wall.
    return Border(*(max(found) if width is None else width for width in widths))


def _blank_lines(lines: Image) -> int | None:
    """None if every line is blank."""
    green = lines[:, :, 1]
    blank = (green >= _WHITE if np.median(green[0]) >= _WHITE else green <= _BLACK).mean(1)
    if blank.min() >= 0.9:
        return None
    count = int(np.argmax(blank < 0.9))
    # Undistortion bends the edge, so the next line is blank in part, and JPEG rings in the one after.
    return count and count + 2


def find_bars(rgb: Image, earlier: Border | None = None) -> Border:
    """The black bars of a letterboxed frame, and black strips that carry text.

    Those of an `earlier` frame stay while they are black, since a dark moment hides their edges.
    """
    bars = Border(*map(_bar_lines, _sides(rgb), earlier or Border()))
    if not any(bars):
        return bars
    # Wide bars on two sides hide those on the others.
    return Border(*(own or _bar_lines(side) for own, side in zip(bars, _sides(inside(rgb, bars)), strict=True)))


def _sides(rgb: Image) -> tuple[Image, ...]:
    """The picture's lines, from each edge inwards."""
    return rgb, rgb[::-1], rgb.swapaxes(0, 1), rgb.swapaxes(0, 1)[::-1]


def _bar_lines(side: Image, earlier: int = 0) -> int:
    """A bar ends in a straight step, which the dark surroundings of a lamp do not."""
    lines = side[: int(len(side) * _WIDEST_BAR), :: side.shape[1] // 200 + 1]
    if not len(lines) or (lines[0].max(1) <= _BLACK).mean() < 0.9:
        return 0
    # Text leaves the darker part of a line black.
    darker, brighter = np.percentile(lines.max(2), [25, 85], axis=1)
    count = int(np.argmax(darker > _BAR_STEP))
    if earlier and darker[: max(earlier - 2, 1)].max() <= _BLACK:
        return earlier
    # Compression rings for a line or two beside the step.
    before = slice(max(count - 3, 0), count)
    return count if ((darker[before] <= _BLACK) & (brighter[before] <= _BAR_STEP)).any() else 0


def inside(image: Array, border: Border) -> Array:
    return image[border.top : len(image) - border.bottom, border.left : image.shape[1] - border.right]
