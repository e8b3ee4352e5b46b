"""What a few frames say about a whole source: its unit, its range, its border and its tint."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from uwsynth.core.pixels.size import size_text
from uwsynth.core.scene import SKY_FROM_M, Border
from uwsynth.errors import InputError
from uwsynth.prepare.border import find_border
from uwsynth.sources.depth_checks import DepthCheck
from uwsynth.sources.entry import Entry
from uwsynth.sources.old_water import Tint, enough_tints
from uwsynth.sources.reader import Reader, Reading
from uwsynth.sources.units import UNITLESS, median_depth_m, valid_sample

_FRAMES, _SLOW_FRAMES = 7, 3
_MAX_FAILURES = 100


@dataclass(frozen=True)
class Sample:
    """A summary of the few frames that are read when a source is opened."""

    frames: int
    """The number of frames that were read."""
    depth_units: tuple[str, ...]
    """The units in which their depth was read, sorted."""
    unit_origin: str
    """Where the first frame's unit comes from, as in `Reading`."""
    camera_origin: str
    """Where the first frame's intrinsics come from, as in `Reading`."""
    first_median_m: float
    """The first frame's median depth, in metres."""
    near_m: float
    """The 1st percentile of all the frames' depth, in metres, without holes or sky."""
    median_m: float
    """The median of that depth, in metres."""
    far_m: float
    """The 99th percentile of that depth, in metres."""
    hole_share: float
    """The fraction of pixels that have no depth, from 0 to 1. `uwsynth inspect` reports it under this name."""
    mean_pixels: float
    """The mean number of pixels in a photo."""
    borders: dict[str, Border]
    """The border to trim from each size of frame, such as "640x480"."""
    guessed_unit: str | None
    """The unit that was assumed for some frames, because nothing named one."""
    tints: list[Tint]
    """The signs of water in each photo. If the few frames disagree, more photos are looked at."""

    @property
    def is_metric(self) -> bool:
        """Whether the depth has a real scale, as relative and inverse depth do not."""
        return not set(self.depth_units) & set(UNITLESS)


def take_sample(reader: Reader, entries: Sequence[Entry]) -> Sample:
    """Read a few frames from all over a source, and sum them up.

    Raises:
        InputError: No frame can be read, or the depth seems to be misread.
    """
    is_slow = reader.invented_depth and reader.invented_depth.method == "estimate"
    depth_check = DepthCheck(reader)
    depths, hole_fractions, pixel_counts, units, origins = [], [], [], set(), []
    borders, first_median_m = defaultdict(list), 0.0
    tints = []
    for entry, reading in islice(_readable(reader, entries), _SLOW_FRAMES if is_slow else _FRAMES):
        scene = reading.scene
        depths.append(valid_sample(np.where(scene.depth_m < SKY_FROM_M, scene.depth_m, 0)))
        first_median_m = first_median_m or median_depth_m(scene.depth_m, about=1_000_000)
        hole_fractions.append(np.isnan(scene.depth_m).mean())
        pixel_counts.append(scene.rgb.size / 3)
        borders[size_text(scene.rgb)].append(find_border(scene.rgb))
        tints.append(Tint.of(scene.rgb))
        units.add(reading.depth_unit)
        origins.append((reading.unit_origin, reading.camera_origin))
        depth_check.add(entry, reading)
    depth_check.check()
    near_m, median_m, far_m = np.percentile(np.concatenate(depths), [1, 50, 99]).tolist()
    unit_origin, camera_origin = origins[0]
    return Sample(
        frames=len(depths),
        depth_units=tuple(sorted(units)),
        unit_origin=unit_origin,
        camera_origin=camera_origin,
        first_median_m=first_median_m,
        near_m=near_m,
        median_m=median_m,
        far_m=far_m,
        hole_share=float(np.mean(hole_fractions)),
        mean_pixels=float(np.mean(pixel_counts)),
        borders={size: _median_border(found) for size, found in borders.items()},
        guessed_unit=depth_check.guessed_unit,
        tints=enough_tints(tints, entries, reader.read_photo),
    )


def evenly_spaced(entries: Sequence[Entry], count: int = _FRAMES) -> Iterator[Entry]:
    """Yield all the entries: first about `count` that are evenly spaced, then the one after each, and so on."""
    stride = max(len(entries) // count, 1)
    return (entry for start in range(stride) for entry in entries[start::stride])


def _median_border(borders: Sequence[Border]) -> Border:
    """Return the lower median of each side."""
    return Border(*np.sort(borders, 0)[(len(borders) - 1) // 2].tolist())


def _readable(reader: Reader, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Reading]]:
    """Yield the frames that can be read, and raise the first error if there are none."""
    errors, any_read = [], False
    for entry in evenly_spaced(entries):
        try:
            yield entry, reader.read(entry)
            any_read = True
        except InputError as error:
            errors.append(error)
            if len(errors) == _MAX_FAILURES:
                break
    if not any_read:
        others = f" ({len(errors) - 1} more were tried, and none could be read)" if errors[1:] else ""
        raise InputError(f"{errors[0]}{others}")
