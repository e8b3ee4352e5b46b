"""Lamps, caustics, the glow toward the surface and vignetting, as four gains at each point of the picture.

With these effects, the hazy picture is::

    H = (sun T + lamp T_lamp) J + veil V + lamp_veil V_lamp

J is the clear scene. T and V are the transmission and the backscatter of daylight, and T_lamp and V_lamp are those of
lamp light. Whatever depends sharply on range is in these two range tables. The four gains are therefore smooth, and a
coarse grid is enough to hold them.

These models are the project's own. They have not been fitted to measurements.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from uwsynth.compiled.jit import allow_in_kernels
from uwsynth.core.randomness import uniform_rows
from uwsynth.core.scene import Intrinsics
from uwsynth.effects.caustics import MESHES_PER_TILE, TILE_SIDE, look_up_tile
from uwsynth.effects.fields import grid_shape
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import BACKSCATTER, COLUMNS, TRANSMISSION, Optics, integrate

FACING_THE_CAMERA = (0.0, 0.0, 1.0)
"""The inward normal of a flake of snow, and of any surface where `needs_normals` is false."""
# The position of each gain in what `gains` returns.
SUN, VEIL, LAMP, LAMP_VEIL = range(4)
_LOG_2 = math.log(2)
_CAUSTICS_FADE_M = 8.0
# A lamp is not a point, so its light stops growing at about this distance.
_LAMP_SIZE_M = 0.25
# Most of a lamp's backscatter comes from the first water that both its beam and the ray pass through.
_BACKSCATTER_FROM_M = 0.6
# Water scatters less light straight back toward a lamp than it scatters sideways from overhead daylight.
_LAMP_RETURN = 0.5
_NEAREST_SHAFT_M, _FARTHEST_LIT_M = 0.01, 1000.0
# A shaft of light is sampled at this many points on each ray. Steps of a third of the beam's width leave no bands.
_SHAFT_SAMPLES, _SHAFT_STEP_CONES, _LONGEST_SHAFT_STEP = 4, 1 / 3, 0.4
# Caustics start at the first of these cosines of the sun's angle to a surface, and are at full strength at the second.
_GRAZING_COSINE, _SUNLIT_COSINE = 0.2, 0.8
# These are 1 in the table's columns for T or for V, and 0 in the others.
_IS_DIRECT, _IS_VEIL = (np.eye(COLUMNS)[part].sum(0) for part in (TRANSMISSION, BACKSCATTER))


class Lighting(NamedTuple):
    """The numbers that `gains` needs. Each is a (batch, 1, 1) array or tensor, or a single number in a kernel.

    Positions are measured from the lens: x to the right, y down and z ahead.
    """

    fx: Any
    """The horizontal focal length in pixels."""
    fy: Any
    """The vertical focal length in pixels."""
    cx: Any
    """The column of the principal point."""
    cy: Any
    """The row of the principal point."""
    middle_x: Any
    """The column at the middle of the frame."""
    middle_y: Any
    """The row at the middle of the frame."""
    log_vignetting_per_px2: Any
    """The logarithm of the lens's gain, divided by the squared distance in pixels from the middle."""
    cell_rad: Any
    """The angle that one cell of the grid covers."""
    daylight: Any
    """The factor on the light from above."""
    surface_glow: Any
    """How fast the veil brightens upward."""
    caustics: Any
    """The fraction of daylight that is focused, at the camera's depth."""
    caustic_size_m: Any
    """The width of one mesh of the caustic net."""
    caustic_x: Any
    """The random shift along the caustic tile's rows, in cells."""
    caustic_y: Any
    """The random shift along its columns, in cells."""
    sun_shading: Any
    """1 if caustics fall only on surfaces that face the sun, and otherwise 0."""
    sun_cosine: Any
    """The cosine of the sun's tilt."""
    sun_tangent: Any
    """The tangent of the sun's tilt."""
    lamp_power: Any
    """The lamps' light at 1 m on their axis, where daylight at the surface is 1."""
    lamp_x_m: Any
    """The x of the first lamp."""
    second_lamp_x_m: Any
    """The x of the second lamp. A single lamp counts as two in the same place."""
    lamp_y_m: Any
    """The y of both lamps."""
    lamp_sharpness: Any
    """The constant k in a beam's profile ``exp(k (cos(angle) - 1))``."""
    lamp_edge: Any
    """How sharply a beam ends."""
    lamp_toe_in_per_m: Any
    """The x and y of a beam's axis are those of its lamp, times minus this."""
    lamp_axis_z: Any
    """The z of a beam's axis, which is a unit vector."""
    lamp_shading: Any
    """The fraction of lamp light that follows the cosine of its angle to a surface."""
    shaft_step_rad: Any
    """The angle between a shaft's samples, as its lamp sees them. It is 0 if there are no shafts."""
    shaft_step_per_m: Any
    """The step in 1 / range that gives this angle."""
    lamp_falloff: Any
    """The exponent of the fall-off with range."""
    lamp_offset_m: Any
    """The length that is added to the range in that fall-off."""


def needs_gains(c: Conditions) -> bool:
    """Say whether these conditions need `gains`. Snow does, because the gains light its flakes."""
    return bool(c.lamp_power or c.caustics or c.surface_glow or c.vignetting or c.snow_per_m3 or c.daylight != 1)


def needs_normals(c: Conditions) -> bool:
    """Say whether the light of these conditions depends on which way a surface faces."""
    return bool((c.lamp_power and c.lamp_shading) or (c.caustics and c.sun_tilt_deg is not None))


def plan_lighting(batch: Sequence[Conditions], cameras: Sequence[Intrinsics], shape: Sequence[int]) -> Lighting:
    """Work out the lighting of a batch of frames of one size.

    Args:
        batch: The conditions of each frame.
        cameras: The camera of each frame.
        shape: A shape that ends in the frames' height and width.

    Returns:
        The lighting, as (batch, 1, 1) float32 arrays.
    """
    shifts = [[0, 0]] * len(batch)
    if any(c.caustics for c in batch):
        shifts = (TILE_SIDE * uniform_rows(2, (c.pattern_seed for c in batch), "caustics")).tolist()
    rows = [_plan_frame(*frame, *shape[-2:]) for frame in zip(batch, cameras, shifts, strict=True)]
    return Lighting(*np.array(rows, np.float32).T[:, :, None, None])


def _plan_frame(c: Conditions, camera: Intrinsics, caustic_shift: Sequence[float], height: int, width: int) -> Lighting:
    caustic_x, caustic_y = caustic_shift
    tilt = math.radians(c.sun_tilt_deg or 0)
    sun_cosine, sun_tangent = (0.7, 1) if c.sun_tilt_deg is None else (math.cos(tilt), math.tan(tilt))
    baseline_m = math.hypot(c.lamp_side_m, c.lamp_above_m)
    toe_in_per_m = 1 / math.hypot(baseline_m, c.lamp_aim_m) if c.lamp_aim_m else 0
    shaft_step_rad = c.lamp_shafts * min(_SHAFT_STEP_CONES * math.radians(c.lamp_cone_deg), _LONGEST_SHAFT_STEP)
    return Lighting(
        fx=camera.fx,
        fy=camera.fy,
        cx=camera.cx,
        cy=camera.cy,
        middle_x=(width - 1) / 2,
        middle_y=(height - 1) / 2,
        log_vignetting_per_px2=math.log(1 - c.vignetting) * 4 / (width**2 + height**2),
        cell_rad=max(height, width) / max(grid_shape((height, width))) / camera.fx,
        daylight=c.daylight,
        surface_glow=c.surface_glow,
        caustics=c.caustics * math.exp(-c.camera_depth_m / _CAUSTICS_FADE_M),
        caustic_size_m=c.caustic_size_m,
        caustic_x=caustic_x,
        caustic_y=caustic_y,
        sun_shading=c.sun_tilt_deg is not None,
        sun_cosine=sun_cosine,
        sun_tangent=sun_tangent,
        lamp_power=c.lamp_power,
        lamp_x_m=c.lamp_side_m,
        second_lamp_x_m=-c.lamp_side_m if c.lamp_pair else c.lamp_side_m,
        lamp_y_m=-c.lamp_above_m,
        lamp_sharpness=_LOG_2 / (1 - math.cos(math.radians(c.lamp_cone_deg / 2))),
        lamp_edge=c.lamp_edge,
        lamp_toe_in_per_m=toe_in_per_m,
        lamp_axis_z=toe_in_per_m * c.lamp_aim_m if c.lamp_aim_m else 1,
        lamp_shading=c.lamp_shading,
        shaft_step_rad=shaft_step_rad,
        shaft_step_per_m=shaft_step_rad / max(baseline_m, 1e-3),
        lamp_falloff=c.lamp_falloff,
        lamp_offset_m=_LAMP_SIZE_M + baseline_m,
    )


def lamp_optics(batch: Sequence[Conditions], light: Lighting) -> Optics:
    """Return the terms of the range tables of lamp light, which `lamp_table` evaluates.

    Lamp light crosses the water twice, and falls off with distance. For a lamp of power 1::

        T_lamp(z) = ((r + 1) / (r + z))^n  sum of S D65 exp(-2 G z) R
        V_lamp(z) = 0.5 (1 + 1 / r)^n  sum of S D65 B (G / F) (1 - exp(-F z)),  F = 2 G + n / (2 r)

    - z: the range along the ray, in metres.
    - r: 0.25 m plus the lamp's distance from the lens, in metres.
    - n: `lamp_falloff`, which has no unit.
    - F: the rate at which the veil's source fades along the ray, per metre. It treats the fall-off as an exponential.
    - S, G, R and B: as for daylight, in `uwsynth.water.optics`. The lamp has the spectrum D65.

    This model is the project's own.

    Args:
        batch: The conditions of each frame.
        light: Their lighting, from `plan_lighting`.

    Returns:
        Optics with the terms of T_lamp, without its fall-off, followed by those of V_lamp.
    """
    one_way = integrate(batch, from_surface=False)
    direct_decay = 2 * one_way.decay_per_m
    veil_decay = direct_decay + (light.lamp_falloff / (2 * light.lamp_offset_m))[:, 0] + 1e-9
    at_lens = (1 + 1 / light.lamp_offset_m) ** light.lamp_falloff
    veil = one_way.weights * _IS_VEIL * (_LAMP_RETURN * at_lens * (one_way.decay_per_m / veil_decay)[:, :, None])
    weights = np.concatenate([one_way.weights * _IS_DIRECT, veil], 1)
    return Optics(np.hstack([direct_decay, veil_decay]), weights, -veil.sum(1), one_way.srgb_matrix)


def lamp_table(lamps: Optics, light: Lighting, range_m: Any, xp: Any = np) -> Any:
    """Evaluate T_lamp and V_lamp, for a lamp of power 1.

    Args:
        lamps: The result of `lamp_optics`.
        light: The lighting that it was made from.
        range_m: The (batch, N) ranges in metres.
        xp: `numpy` or `torch`, to match the arrays.

    Returns:
        The (batch, N, COLUMNS) rows, laid out as those of `Optics.table`.
    """
    rows = lamps.table(range_m, xp)
    falloff = ((light.lamp_offset_m + 1) / (light.lamp_offset_m + range_m[:, :, None])) ** light.lamp_falloff
    return xp.concatenate([rows[..., TRANSMISSION] * falloff, rows[..., TRANSMISSION.stop :]], -1)


@allow_in_kernels
def picture_coordinates(light: Lighting, y: Any, x: Any) -> tuple[Any, Any]:
    """Return how far the rays of the pixels (y, x) go across and down for each metre along the lens axis."""
    return (x - light.cx) / light.fx, (y - light.cy) / light.fy


@allow_in_kernels
def gains(
    light: Lighting,
    points: Sequence[Any],
    normal: Sequence[Any],
    tile: Any,
    has_caustics: bool,
    has_lamps: bool,
    xp: Any,
) -> tuple[Any, Any, Any, Any]:
    """Return the four gains at some pixels.

    They have no unit, and are::

        sun       = lens * daylight * caustic(z)
        veil      = lens * daylight * exp(surface_glow sin(e))
        lamp      = lens * lamp_power * beam(z) * (1 - lamp_shading + lamp_shading cos(i))
        lamp_veil = lens * lamp_power * shaft(z)
        lens      = (1 - vignetting) ^ (rho^2)

    - z: the range along the pixel's ray, in metres.
    - e: the elevation of the ray above the lens axis.
    - i: the angle between the lamp's light and the surface's normal.
    - rho: the pixel's distance from the middle of the frame, where a corner is at 1.
    - caustic, beam, shaft: `_caustic_gain`, `_beam` and `_shaft`. The lamp gains are the mean for the two lamps.

    Args:
        light: The lighting, from `plan_lighting`.
        points: The row, the column and the range z of each pixel. They broadcast against the fields of `light`.
        normal: The x, y and z of the inward normal there, from `uwsynth.effects.surfaces`.
        tile: The result of `caustic_tile`.
        has_caustics: False saves the work of the caustics, if no frame has any.
        has_lamps: False saves the work of the lamps likewise.
        xp: `torch` for tensors, or `uwsynth.compiled.maths` for `Lanes`.

    Returns:
        The gains in the order `SUN`, `VEIL`, `LAMP`, `LAMP_VEIL`, each with the broadcast shape.
    """
    y, x, range_m = points
    range_m = xp.clip(range_m, 0.0, _FARTHEST_LIT_M)
    across, down = picture_coordinates(light, y, x)
    ahead = 1 / xp.sqrt(1 + across * across + down * down)
    ray = across * ahead, down * ahead, ahead
    x, y = x - light.middle_x, y - light.middle_y
    lens = xp.exp(light.log_vignetting_per_px2 * (x * x + y * y))
    day, lamp = lens * light.daylight, lens * light.lamp_power
    sun, lamp_veil = day, lamp
    if has_caustics:
        sun = day * _caustic_gain(light, ray, range_m, normal, tile, xp)
    if has_lamps:
        first = _lamp_gains(light, light.lamp_x_m, ray, range_m, normal, xp)
        second = _lamp_gains(light, light.second_lamp_x_m, ray, range_m, normal, xp)
        lamp, lamp_veil = lamp * ((first[0] + second[0]) * 0.5), lamp * ((first[1] + second[1]) * 0.5)
    return sun, day * xp.exp(-light.surface_glow * ray[1]), lamp, lamp_veil


def apply_gains(rows: Any, lamp_rows: Any, gain: Any, xp: Any = np) -> Any:
    """Combine rows of the daylight table and the lamp table under the four gains.

    Args:
        rows: The (..., COLUMNS) rows of the daylight table.
        lamp_rows: The same rows of the lamp table, or None if there are no lamps.
        gain: The (..., 4) gains.
        xp: `numpy` or `torch`, to match the arrays.

    Returns:
        The (..., COLUMNS) rows that hold the total transmission and backscatter, and the blur weights of `rows`.
    """
    direct, veil = rows[..., TRANSMISSION] * gain[..., SUN, None], rows[..., BACKSCATTER] * gain[..., VEIL, None]
    if lamp_rows is not None:
        direct = direct + lamp_rows[..., TRANSMISSION] * gain[..., LAMP, None]
        veil = veil + lamp_rows[..., BACKSCATTER] * gain[..., LAMP_VEIL, None]
    return xp.concatenate([direct, veil, rows[..., BACKSCATTER.stop :]], -1)


@allow_in_kernels
def _lamp_gains(
    light: Lighting, lamp_x_m: Any, ray: Sequence[Any], range_m: Any, normal: Sequence[Any], xp: Any
) -> tuple[Any, Any]:
    """Return one lamp's gains on the surface and on the veil, for a point on the unit vector `ray`."""
    x, y, z = range_m * ray[0] - lamp_x_m, range_m * ray[1] - light.lamp_y_m, range_m * ray[2]
    facing = (x * normal[0] + y * normal[1] + z * normal[2]) / xp.sqrt(x * x + y * y + z * z + 1e-12)
    shade = 1 - light.lamp_shading * (1 - xp.clip(facing, 0.0, 1.0))
    return _beam(light, lamp_x_m, x, y, z, xp) * shade, _shaft(light, lamp_x_m, ray, range_m, xp)


@allow_in_kernels
def _shaft(light: Lighting, lamp_x_m: Any, ray: Sequence[Any], range_m: Any, xp: Any) -> Any:
    """Return how much of one lamp's beam the water in front of a point lies in.

    By the inverse square law, each stretch of the ray scatters in proportion to the angle that it covers from the
    lamp. So the result is the integral of the beam over that angle, in radians. The samples step back from the point
    evenly in 1 / range, which is nearly even in angle. Without `lamp_shafts`, the result is ``beam(min(z, 0.6 m))``.
    """
    near_m = xp.clip(range_m, 0.0, _BACKSCATTER_FROM_M)
    x, y, z = near_m * ray[0] - lamp_x_m, near_m * ray[1] - light.lamp_y_m, near_m * ray[2]
    total = _beam(light, lamp_x_m, x, y, z, xp) * (light.shaft_step_rad == 0)
    nearness_per_m = 1 / xp.clip(range_m, _NEAREST_SHAFT_M, _FARTHEST_LIT_M)
    for sample in range(_SHAFT_SAMPLES):
        per_m = nearness_per_m + (sample + 0.5) * light.shaft_step_per_m
        x, y = ray[0] - per_m * lamp_x_m, ray[1] - per_m * light.lamp_y_m
        total = total + _beam(light, lamp_x_m, x, y, ray[2], xp) * light.shaft_step_rad
    return total


@allow_in_kernels
def _beam(light: Lighting, lamp_x_m: Any, x: Any, y: Any, z: Any, xp: Any) -> Any:
    """Return a beam's brightness in the direction (x, y, z) from its lamp.

    The brightness is::

        2 ^ -(q (1 - lamp_edge + lamp_edge q)),  q = (1 - cos(angle)) / (1 - cos(lamp_cone_deg / 2))

    The angle is measured from the beam's axis, so the brightness is 1/2 at the edge of the cone.
    """
    along = z * light.lamp_axis_z - (x * lamp_x_m + y * light.lamp_y_m) * light.lamp_toe_in_per_m
    gaussian = light.lamp_sharpness * (along / xp.sqrt(x * x + y * y + z * z + 1e-12) - 1)
    steepening = 1 - light.lamp_edge * (1 + gaussian * (1 / _LOG_2))
    return xp.exp(xp.clip(gaussian * steepening, -30.0, 1.0))


@allow_in_kernels
def _caustic_gain(light: Lighting, ray: Sequence[Any], range_m: Any, normal: Sequence[Any], tile: Any, xp: Any) -> Any:
    """Return the factor that caustics put on daylight at a point on the unit vector `ray`.

    The factor is::

        1 + caustics exp(-d / 8 m) f w (C - 1)

    - d: the camera's depth, in metres.
    - C: the value of `caustic_tile` that the sun's rays carry to the point. Its mean is 1.
    - f: the sun's share of the surface's light. It rises smoothly from 0 to 1 as the cosine of the sun's angle to the
      normal goes from 0.2 to 0.8. A surface that the sun grazes or misses is lit by the water around it.
    - w: a weight that falls from 1 to 0 as a mesh shrinks from 8 to 2.7 cells of the grid, which prevents aliasing.
      A second one does so as a foreshortened mesh shrinks from 3 to 1.5 cells.

    Without `sun_tilt_deg`, the net is projected at 45 degrees, and the normal plays no part.
    """
    meshes = range_m / light.caustic_size_m
    cells = meshes * (TILE_SIDE / MESHES_PER_TILE)
    row = light.sun_cosine * (ray[2] - light.sun_tangent * ray[1]) * cells + light.caustic_y
    column = ray[0] * cells + light.caustic_x
    resolved = xp.clip(1.5 - 4 * light.cell_rad * meshes, 0.0, 1.0)
    cosine = light.sun_cosine * (normal[1] + light.sun_tangent * normal[2])
    rise = xp.clip((cosine - _GRAZING_COSINE) * (1 / (_SUNLIT_COSINE - _GRAZING_COSINE)), 0.0, 1.0)
    foreshortening = xp.clip(ray[0] * normal[0] + ray[1] * normal[1] + ray[2] * normal[2], 0.01, 1.0)
    resolved_along_slope = xp.clip(2 - 3 * light.cell_rad * meshes / foreshortening, 0.0, 1.0)
    sunlit = 1 - light.sun_shading * (1 - rise * rise * (3 - 2 * rise) * resolved_along_slope)
    return 1 + light.caustics * sunlit * resolved * (look_up_tile(tile, row, column) - 1)
