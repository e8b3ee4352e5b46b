"""Deciding whether a source's photos were taken through water. docs/drying.md describes the rule."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from uwsynth.core.arrays import Image
from uwsynth.errors import InputError
from uwsynth.sources.entry import Entry

_THUMBNAIL, _MARGIN_PX = (48, 36), 2
# Water tints the whole picture, and the sky or a blue subject only a part. This percentile leaves out a fifth.
_TINT_PERCENTILE = 20
# Dusk and foliage reach a lack of red of 0.17. A weaker tint counts only under a veil, and a lone photo needs more.
_TINTED, _TINTED_UNDER_VEIL, _TINTED_ALONE = 0.18, 0.03, 0.35
_VEILED, _WHITE = 0.3, 0.9
# Much of a set may be lit by lamps, or be taken from close by: two fifths of the aquarium's photos show their water.
_WET_FRACTION = 0.2
_QUICK_PHOTOS, _PHOTOS = 7, 48


class Tint(NamedTuple):
    """The signs of water in one photo. Each is a ratio of encoded values."""

    lack_of_red: float
    """How far red is below the mean of green and blue in most of the picture. It is 1 with no red, and 0 for grey."""
    red_in_highlights: float
    """The brightest red over the brightest green or blue, which is about 1 if anything looks white."""
    veil: float
    """The darkest green over the brightest, which is about 0 if anything looks black."""

    @classmethod
    def of(cls, rgb: Image) -> "Tint":
        """Measure a (height, width, 3) uint8 photo, without its edges."""
        stride = max(min(rgb.shape[:2]) // (3 * _THUMBNAIL[1]), 1)
        small = cv2.resize(rgb[::stride, ::stride], _THUMBNAIL, interpolation=cv2.INTER_AREA)
        pixels = small[_MARGIN_PX:-_MARGIN_PX, _MARGIN_PX:-_MARGIN_PX].reshape(-1, 3).astype(np.float64)
        cyan = pixels[:, 1:].mean(1)
        darkest, brightest = np.percentile(pixels, [1, 99], axis=0)
        # The added levels keep the noise of black pixels from counting as a tint.
        lack_of_red = np.percentile((cyan - pixels[:, 0]) / (cyan + 10), _TINT_PERCENTILE)
        return cls(lack_of_red, brightest[0] / max(*brightest[1:], 1), darkest[1] / max(brightest[1], 1))

    @property
    def shows_water(self) -> bool:
        """Whether the photo lacks red nearly everywhere, and in its highlights too."""
        least = _TINTED_UNDER_VEIL if self.veil > _VEILED else _TINTED
        return bool(self.lack_of_red > least and self.red_in_highlights < _WHITE)


def is_through_water(tints: Sequence[Tint]) -> bool:
    """Tell whether enough of a source's photos show water. One blue photo among others never decides it."""
    if len(tints) == 1:
        return bool(tints[0].shows_water and tints[0].lack_of_red > _TINTED_ALONE)
    return sum(tint.shows_water for tint in tints) - 1 >= _WET_FRACTION * len(tints)


def enough_tints(sampled: Sequence[Tint], entries: Sequence[Entry], read: Callable[[Entry], Image]) -> list[Tint]:
    """Return the tints of a source's sample if they all agree, and otherwise those of more of its photos.

    Args:
        sampled: The tints of the few scenes that have been read already.
        entries: All the scenes.
        read: Reads a scene's photo.
    """
    agree = all(tint.shows_water for tint in sampled) or all(tint.lack_of_red <= 0 for tint in sampled)
    if len(sampled) == len(entries) or (agree and len(sampled) >= _QUICK_PHOTOS):
        return list(sampled)

    def spread() -> Iterator[Tint]:
        for index in np.linspace(0, len(entries) - 1, min(_PHOTOS, len(entries))).round().astype(int):
            with suppress(InputError):
                yield Tint.of(read(entries[index]))

    return list(spread()) or list(sampled)
