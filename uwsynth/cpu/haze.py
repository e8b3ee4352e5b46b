"""Absorption and backscatter, applied to one row of a frame at a time.

The hazy picture is ``H = T(z) J + V(z)``. J is the clear scene, and the 3x3 transmission T and the veil V come from
the range table at each pixel's range z. `uwsynth.water.optics` gives their equations and sources.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uwsynth.compiled.jit import helper, inlined
from uwsynth.compiled.lanes import WIDTH, Colour, Lanes, load, load_rgb, look_up, splat, store, where_less
from uwsynth.compiled.upsampling import interpolate_rows
from uwsynth.core.arrays import Floats, Image
from uwsynth.core.colour import ENCODED_KNEE, TOE_SLOPE
from uwsynth.effects.light import SUN

HAZE_PLANES = 6
"""The planes in a hazy row: the red, green and blue of H, and then the three blur weights s.

A row is a flat array. It holds the six planes of its first sixteen pixels, then those of the next sixteen, and so on.
"""


class KernelImage(NamedTuple):
    """A scene as the kernels read it. Each row is padded to whole vectors by repeating its last pixel."""

    rgb: Image
    """The (height, padded width, 3) uint8 clear picture."""
    table_rows: NDArray[np.uint16]
    """The (height, padded width) row of the range table that each pixel uses."""
    width: int
    """The width without the padding."""


class KernelEffects(NamedTuple):
    """The lighting gains, the lamps and the snow of one frame, as the kernels read them."""

    gains: Floats
    """The (grid rows, 2 or 4, padded width) gains of `uwsynth.effects.light`: a pair for each light that is on."""
    lamp_table: Floats
    """The range table of lamp light. It is empty if there are no lamps."""
    snow_starts: NDArray[np.int64]
    """The offset of each row of the frame in the next three lists, which have an entry for each covered pixel."""
    snow_columns: NDArray[np.int32]
    """The column of each covered pixel."""
    snow_flakes: NDArray[np.int32]
    """The index of the flake that covers it."""
    snow_cover: Floats
    """The flake's opacity there, from 0 to 1."""
    flake_planes: Floats
    """The (flakes, HAZE_PLANES) light and blur weights of each flake."""


@inlined
def scene_light(level: Lanes, linear: bool) -> Lanes:
    """Convert 8-bit levels to values from 0 to 1. If `linear` is set, also decode sRGB, to within 0.012 of a level."""
    x = level * (1 / 255)
    if not linear:
        return x
    # This polynomial fits the power law of sRGB, and is much faster.
    curve = ((((0.085500386 * x - 0.30308035) * x + 0.66351393) * x + 0.52068278) * x + 0.032562638) * x
    return where_less(x, ENCODED_KNEE, x * (1 / TOE_SLOPE), curve + 0.00092460744)


@inlined
def absorb(row: Lanes, light: Colour) -> Colour:
    """Return T(z) J, the part of the scene's `light` that reaches the camera. `row` is the result of `look_up`."""
    red, green, blue = light
    return (
        row[0] * red + row[1] * green + row[2] * blue,
        row[3] * red + row[4] * green + row[5] * blue,
        row[6] * red + row[7] * green + row[8] * blue,
    )


@inlined
def add_backscatter(row: Lanes, direct: Colour) -> Colour:
    """Add V(z), the light that the water itself sends along the ray, to the `direct` light."""
    return direct[0] + row[9], direct[1] + row[10], direct[2] + row[11]


@inlined
def _lit(row: Lanes, light: Colour, gains: Floats, source: int, height: int, y: int, x: int) -> Colour:
    """Return the hazy light from one source, whose gains for direct light and for the veil start at plane `source`."""
    direct = interpolate_rows(gains, height, y, source, x)
    veil = interpolate_rows(gains, height, y, source + 1, x)
    red, green, blue = absorb(row, light)
    return direct * red + veil * row[9], direct * green + veil * row[10], direct * blue + veil * row[11]


@helper
def haze_row(
    frame: KernelImage, y: int, table: Floats, linear: bool, effects: KernelEffects | None, hazy: Floats
) -> None:
    """Compute one row of the hazy picture and its blur weights.

    Args:
        frame: The scene.
        y: The row of the frame.
        table: The range table of daylight.
        linear: Whether to work in linear light. Only the UWCNN formula does not.
        effects: The lighting and the snow, or None, for which Numba compiles a faster kernel.
        hazy: Receives the row, in the layout of `HAZE_PLANES`.
    """
    rgb, table_rows = frame.rgb, frame.table_rows
    for x in range(0, frame.width, WIDTH):
        row = look_up(table_rows, (y, x), table)
        red, green, blue = load_rgb(rgb, (y, x, 0))
        light = scene_light(red, linear), scene_light(green, linear), scene_light(blue, linear)
        if effects is None:
            red, green, blue = add_backscatter(row, absorb(row, light))
        else:
            red = green = blue = splat(0.0)
            last_pair = effects.gains.shape[1] - 2
            if last_pair or not len(effects.lamp_table):  # Otherwise, the lamps are the only light.
                red, green, blue = _lit(row, light, effects.gains, SUN, len(rgb), y, x)
            if len(effects.lamp_table):
                lamp_row = look_up(table_rows, (y, x), effects.lamp_table)
                lamps = _lit(lamp_row, light, effects.gains, last_pair, len(rgb), y, x)
                red, green, blue = red + lamps[0], green + lamps[1], blue + lamps[2]
        store(hazy, (HAZE_PLANES * x,), red)
        store(hazy, (HAZE_PLANES * x + WIDTH,), green)
        store(hazy, (HAZE_PLANES * x + 2 * WIDTH,), blue)
        store(hazy, (HAZE_PLANES * x + 3 * WIDTH,), row[12])
        store(hazy, (HAZE_PLANES * x + 4 * WIDTH,), row[13])
        store(hazy, (HAZE_PLANES * x + 5 * WIDTH,), row[14])
    if effects is not None:
        # Snow covers few pixels, so they are blended one at a time.
        for at in range(effects.snow_starts[y], effects.snow_starts[y + 1]):
            block, lane = divmod(effects.snow_columns[at], WIDTH)
            flake = effects.flake_planes[effects.snow_flakes[at]]
            for plane in range(HAZE_PLANES):
                index = (HAZE_PLANES * block + plane) * WIDTH + lane
                hazy[index] += effects.snow_cover[at] * (flake[plane] - hazy[index])


@inlined
def hazy_plane(hazy: Floats, x: int, plane: int) -> Lanes:
    """Return one plane of a hazy row, for the sixteen pixels that start at column `x`, a multiple of `WIDTH`."""
    return load(hazy, (HAZE_PLANES * x + plane * WIDTH,))
