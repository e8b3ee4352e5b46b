"""A scene placed in its water and its light, ready for either back end to photograph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf
from typing import Any

import numpy as np

from uwsynth.compiled.lanes import pad_rows, zeros
from uwsynth.compiled.upsampling import upsample_columns
from uwsynth.core.arrays import Array, Floats
from uwsynth.core.scene import Scene
from uwsynth.cpu.effects import add_open_water, frame_lighting, gains_at, normals_on_grid
from uwsynth.cpu.halving import halve_table_rows
from uwsynth.cpu.haze import KernelEffects, KernelImage
from uwsynth.cpu.in_air import InAirScene, prepare
from uwsynth.cpu.range_table import assign_rows, fill_table
from uwsynth.effects import light
from uwsynth.effects.fields import grid_points, patches
from uwsynth.effects.horizon import draw_horizons, raise_above_labels
from uwsynth.effects.snow import LAYERS_M, flake_planes, scatter_snow
from uwsynth.errors import SettingError
from uwsynth.prepare.placement import range_scale
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import BACKSCATTER, Optics, integrate

# A term that has fallen to exp(-18) no longer shows.
_NEGLIGIBLE_EXPONENT = 18.0


@dataclass(frozen=True, eq=False)
class SubmergedScene:
    """A prepared scene together with one set of conditions.

    Each part is computed when it is first needed, so an effect that is off costs nothing.
    """

    in_air: InAirScene
    """The prepared scene."""
    conditions: Conditions
    """The water, the light and the camera."""
    range_scale: float
    """The factor on the scene's ranges that placed it."""
    optics: Optics
    """The terms of the daylight table, for a batch of one."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The frame's height and width."""
        return self.in_air.range_m.shape

    @cached_property
    def _placed(self) -> tuple[Floats, Floats]:
        """The placed ranges, and the weight of open water in the top rows. Both have padded rows."""
        (height, width), in_air = self.shape, self.in_air
        range_m = pad_rows(in_air.range_m * np.float32(self.range_scale))
        if not self.conditions.open_water:
            return range_m, range_m[:0]
        corners_px = in_air.boxes.corners_px if in_air.boxes else None
        horizon = draw_horizons([self.conditions], height, width)[0]
        raise_above_labels(horizon, height, corners_px, in_air.mask)
        lines = pad_rows(horizon)
        faded = np.empty_like(range_m[: max(ceil(lines[0].max()), 1)])
        add_open_water(lines, range_m, faded)
        return range_m, faded

    @property
    def range_m(self) -> Floats:
        """The (height, width) ranges after placement, with any open water."""
        return self._placed[0][:, : self.shape[1]]

    @property
    def faded(self) -> Floats:
        """The weight of open water, from 0 to 1, in the top rows that have any. The rows are padded."""
        return self._placed[1]

    @cached_property
    def _table_layout(self) -> tuple[KernelImage, Array]:
        """The frame with each pixel's table row, and the (1, samples) ranges that the table is evaluated at."""
        sample_ranges_m = self.in_air.sample_ranges_m * self.range_scale
        if not (self.conditions.open_water or self.conditions.patchiness):
            return self.in_air.frame, sample_ranges_m[None]
        # These two effects change the amount of water in front of each pixel, so the rows are assigned again.
        nearest_m, factors = sample_ranges_m[0], None
        farthest_m = inf if self.conditions.open_water else sample_ranges_m[-1]
        if self.conditions.patchiness:
            grid = patches(self.conditions, self.shape)
            nearest_m, farthest_m = nearest_m * grid.min(), farthest_m * grid.max()
            factors = upsample_columns(grid[None], self.shape[1])
        # The table can end where its slowest term has died away, because all rows after that are alike.
        carries_light = self.optics.weights[..., : BACKSCATTER.stop].any(2)
        slowest = self.optics.decay_per_m[carries_light].min(initial=inf)
        farthest_m = min(farthest_m, max(_NEGLIGIBLE_EXPONENT / max(slowest, 1e-9), 1))
        rows, sample_ranges_m = assign_rows(self._placed[0], nearest_m, farthest_m, factors)
        return self.in_air.frame._replace(table_rows=rows), sample_ranges_m[None]

    @property
    def frame(self) -> KernelImage:
        """The clear picture and each pixel's table row, as the kernels read them."""
        return self._table_layout[0]

    @cached_property
    def table(self) -> Floats:
        """The (rows, COLUMNS) range table of daylight."""
        _, sample_ranges_m = self._table_layout
        return fill_table(self.optics.table(sample_ranges_m)[0])

    @cached_property
    def effects(self) -> KernelEffects | None:
        """The lighting and the snow as the kernels read them, or None if the light is even and there is no snow."""
        if not light.needs_gains(self.conditions):
            return None
        lamp_table = self._lamp_tables[0] if self.conditions.lamp_power else zeros(0, 1)
        return KernelEffects(upsample_columns(self._gain_grid, self.shape[1]), lamp_table, *self._snow())

    def halved(self) -> tuple[KernelImage | None, KernelEffects | None]:
        """Return `frame` and `effects` at half size, for the metering pass. The first is None for a small frame."""
        half, effects = self.in_air.halved, self.effects
        if half and self.frame is not self.in_air.frame:
            half = half._replace(table_rows=halve_table_rows(self.frame, half.rgb))
        if half and effects:
            # Each pixel under snow moves to its 2x2 block, of which it is a quarter.
            effects = effects._replace(
                gains=upsample_columns(self._gain_grid, half.width),
                snow_starts=np.append(effects.snow_starts[:-1:2], effects.snow_starts[-1]),
                snow_columns=effects.snow_columns >> 1,
                snow_cover=effects.snow_cover / np.float32(4),
            )
        return half, effects

    def rows_at(self, y: Array, x: Array) -> Array:
        """Return the (..., COLUMNS) table rows of the pixels (y, x), with the lighting gains there applied."""
        numbers = self.frame.table_rows[y, x]
        if not self.effects:
            return np.asarray(self.table[numbers])
        lamp_rows = self.effects.lamp_table[numbers] if self.conditions.lamp_power else None
        if (normals := self._normals) is not None:
            normals = normals[:, y * normals.shape[1] // self.shape[0], x * normals.shape[2] // self.shape[1]]
        return self._apply_gains(self.table[numbers], lamp_rows, y, x, self.range_m[y, x], normals)

    def _apply_gains(self, rows: Array, lamp_rows: Array | None, *points: Any) -> Array:
        gains = np.moveaxis(gains_at(self._frame_lighting, *points), 0, -1)
        return np.asarray(light.apply_gains(rows, lamp_rows, gains))

    def _snow(self) -> tuple[Array, Array, Array, Floats, Floats]:
        """Return the five fields of `KernelEffects` that describe the snow."""
        if not self.conditions.snow_per_m3:
            nothing = np.zeros(0, np.int32)
            return np.zeros(self.shape[0] + 1, np.int64), nothing, nothing, zeros(0), zeros(0, 1)
        snow = scatter_snow(self.conditions, self.in_air.camera, self.shape, *self._range_and_scale)
        rows = self.optics.table(LAYERS_M[None])[0].astype(np.float32).take(snow.layers, 0)
        lamp_rows = self._lamp_tables[1].take(snow.layers, 0) if self.conditions.lamp_power else None
        planes = flake_planes(self._apply_gains(rows, lamp_rows, snow.y, snow.x, LAYERS_M[snow.layers]))
        return snow.starts, snow.columns, snow.flakes, snow.cover, planes

    @cached_property
    def _lighting(self) -> light.Lighting:
        return light.plan_lighting([self.conditions], [self.in_air.camera], self.shape)

    @cached_property
    def _frame_lighting(self) -> light.Lighting:
        return frame_lighting(self._lighting)

    @cached_property
    def _lamp_tables(self) -> tuple[Floats, Floats]:
        """The range table of lamp light, and its rows at the snow's `LAYERS_M`."""
        lamps, range_m = light.lamp_optics([self.conditions], self._lighting), self._table_layout[1]
        rows = light.lamp_table(lamps, self._lighting, np.hstack([range_m, LAYERS_M[None]]))[0]
        return fill_table(rows[: range_m.size]), rows[range_m.size :].astype(np.float32)

    @cached_property
    def _gain_grid(self) -> Floats:
        """The (2 or 4, rows, columns) gains on the coarse grid, of daylight and of lamps, for those that are on."""
        gains = gains_at(self._frame_lighting, *grid_points(*self.shape), self._grid_range_m, self._normals)
        return gains[0 if self.conditions.daylight else light.LAMP : None if self.conditions.lamp_power else light.LAMP]

    @cached_property
    def _grid_range_m(self) -> Floats:
        rows, columns = (at.ravel().round().astype(int) for at in grid_points(*self.shape))
        range_m, scale = self._range_and_scale
        return range_m.take(rows, 0).take(columns, 1) * scale

    @property
    def _range_and_scale(self) -> tuple[Floats, np.float32]:
        """Two factors of the placed ranges, for effects that read too few of them to be worth a whole copy."""
        if self.conditions.open_water:
            return self._placed[0], np.float32(1)
        return self.in_air.range_m, np.float32(self.range_scale)

    @cached_property
    def _normals(self) -> Floats | None:
        """The (3, rows, columns) normals of the surfaces on the coarse grid, or None if the light ignores them."""
        if not light.needs_normals(self.conditions):
            return None
        y, x = grid_points(*self.shape)
        return normals_on_grid(self._frame_lighting, y.round(), x.round(), self._grid_range_m)


def submerge_scene(
    scene: Scene, conditions: Conditions, correct: Callable[[Optics], Optics] | None = None
) -> SubmergedScene:
    """Prepare a scene and place it in its water. No pixel is rendered yet.

    Args:
        scene: The photo and its depth.
        conditions: The water, the light and the camera.
        correct: A function that changes the optics of daylight, such as a learned correction.

    Returns:
        The scene in its water, for `photograph` or for the PyTorch back end.

    Raises:
        SettingError: `conditions` is something else, such as a recipe that was not drawn from.
    """
    check_conditions(conditions)
    if scene.through_water and not conditions.dry:
        conditions = replace(conditions, dry=True)
    return place_in_water(prepare(scene, conditions), conditions, correct)


def check_conditions(conditions: object) -> None:
    """Raise a SettingError for anything but `Conditions`, such as a recipe that was not drawn from."""
    if not isinstance(conditions, Conditions):
        raise SettingError(f"rendering takes Conditions, such as a recipe's draw(), not {type(conditions).__name__}")


def place_in_water(
    in_air: InAirScene, conditions: Conditions, correct: Callable[[Optics], Optics] | None = None
) -> SubmergedScene:
    """Do what `submerge_scene` does, for a scene that is prepared already."""
    optics = integrate([conditions])
    scale = range_scale(conditions, in_air.median_range_m, in_air.farthest_range_m)
    return SubmergedScene(in_air, conditions, scale, correct(optics) if correct else optics)
