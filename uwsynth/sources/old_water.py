"""Deciding whether a source's photos were taken through water. docs/drying.md describes the rule."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from uwsynth.core.arrays import Image
from uwsynth.errors import InputError
from uwsynth.sources.entry import Entry

_THUMBNAIL, _INNER = (48, 36), np.s_[2:-2, 2:-2]
_BLANK_LEVELS = 6
# Dusk and foliage reach a lack of red of 0.17. A weaker tint needs another sign, and a lone photo needs more.
_TINTED, _FAINTLY_TINTED, _MOSTLY_TINTED, _TINTED_ALONE = 0.18, 0.03, 0.3, 0.35
# Water that takes this much red from most of a picture leaves nothing in it that is warm.
_BACKDROP = 0.6
_VEILED, _THICKLY_VEILED, _WHITE = 0.3, 0.6, 0.9
# Air takes more green than blue, as well as red, so the light of the sky has a greenness between these limits.
_SKYLIGHT = -0.3, 0.08
_CYAN, _GREEN = 0.15, 0.3
# Much of a set may be lit by lamps, or be taken from close by: two fifths of the aquarium's photos show their water.
_WET_FRACTION = 0.2
_QUICK_PHOTOS, _PHOTOS = 7, 48


class Tint(NamedTuple):
    """What the colours of one photo say about water."""

    shows_water: bool
    """Whether the photo has the colour of water nearly everywhere, and in its highlights too."""
    lack_of_red: float
    """How far red is below the mean of green and blue in four fifths of it. It is 1 with no red, and 0 for grey."""

    @classmethod
    def of(cls, rgb: Image) -> "Tint":
        """Measure a (height, width, 3) uint8 photo, without its edges or padding."""
        rgb = _without_padding(rgb)
        stride = max(min(rgb.shape[:2]) // (3 * _THUMBNAIL[1]), 1)
        small = cv2.resize(rgb[::stride, ::stride], _THUMBNAIL, interpolation=cv2.INTER_AREA)
        pixels = small[_INNER].reshape(-1, 3).astype(np.float64)
        (red, green, blue), cyan = pixels.T, pixels[:, 1:].mean(1)
        # The added levels keep the noise of black pixels from counting as a tint.
        least_lack, lack_of_red, median_lack = np.percentile((cyan - red) / (cyan + 10), [2, 20, 50])
        greenness = (2 * green - red - blue) / (pixels.max(1) + 10)
        least_green, median_green, most_green = np.percentile(greenness, [5, 50, 95])
        brightest = np.percentile(pixels, 99, axis=0)
        # The thumbnail would blur away the shadows between leaves, and give a lawn a veil.
        darkest = np.percentile(cv2.resize(rgb, _THUMBNAIL, interpolation=cv2.INTER_NEAREST)[_INNER][..., 1], 1)
        veil = darkest / max(brightest[1], 1)

        has_other_sign = veil > _VEILED or (median_green > _CYAN and median_lack > _MOSTLY_TINTED)
        lacks_red = lack_of_red > (_FAINTLY_TINTED if has_other_sign else _TINTED)
        is_green_murk = veil > _THICKLY_VEILED and least_green > _GREEN
        has_white = brightest[0] >= _WHITE * max(*brightest[1:], 1)
        is_skylight = _SKYLIGHT[0] < least_green and most_green < _SKYLIGHT[1]
        is_backdrop = lack_of_red > _BACKDROP and least_lack < -_FAINTLY_TINTED
        shows_water = is_green_murk or (lacks_red and not (has_white or is_skylight or is_backdrop))
        return cls(bool(shows_water), float(lack_of_red))


def _without_padding(rgb: Image) -> Image:
    """Cut off the black, grey or white bars that pad a photo on two opposite sides."""
    small = cv2.resize(rgb, _THUMBNAIL, interpolation=cv2.INTER_NEAREST)
    kept = []
    for axis, length in enumerate(rgb.shape[:2]):
        has_picture = np.ptp(small, axis=(1 - axis, 2)) > _BLANK_LEVELS
        bar = length * min(has_picture.argmax(), has_picture[::-1].argmax()) // len(has_picture)
        kept.append(slice(bar, length - bar))
    return rgb[tuple(kept)]


def is_through_water(tints: Sequence[Tint]) -> bool:
    """Tell whether enough of a source's photos show water. One blue photo among others never decides it."""
    if len(tints) == 1:
        return tints[0].shows_water and tints[0].lack_of_red > _TINTED_ALONE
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
