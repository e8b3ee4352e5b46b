"""Rendering one scene under one set of conditions, and the `Pair` that results."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from uwsynth.core.arrays import Array, Doubles, Floats, Image
from uwsynth.core.boxes import Boxes
from uwsynth.core.scene import Scene
from uwsynth.cpu.finishing import apply_motion_blur, blend_colour, through_curves, through_jpeg, with_natural_look
from uwsynth.cpu.in_air import InAirScene
from uwsynth.cpu.maps import Maps
from uwsynth.cpu.passes import exposure_pass, metering_pass
from uwsynth.cpu.scatter import plan_blurs
from uwsynth.cpu.sensor import meter
from uwsynth.cpu.submerged import SubmergedScene, submerge_scene
from uwsynth.effects.horizon import open_water_colour
from uwsynth.effects.motion import motion_steps
from uwsynth.effects.tone import tone_curves
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import blur_sigmas_px


@dataclass(frozen=True, eq=False)
class Pair:
    """An underwater picture and its clear twin, with their ranges, labels and maps. `render` returns one.

    Everything is aligned pixel for pixel. A map is computed when it is first read.

    Example:
        >>> import numpy as np
        >>> from uwsynth import Conditions, Scene, render
        >>> scene = Scene(np.full((48, 64, 3), 128, np.uint8), np.full((48, 64), 3.0))
        >>> pair = render(scene, Conditions(water_type="II"))
        >>> pair.clear.shape, pair.range_m.shape
        ((48, 64, 3), (48, 64))
        >>> [round(value, 1) for value in pair.transmission[24, 32].tolist()]  # Red is lost first.
        [0.5, 0.7, 0.7]
    """

    underwater: Image = field(repr=False)
    """The (height, width, 3) uint8 sRGB picture through the water."""
    clear: Image = field(repr=False)
    """The same view without water, in the conditions' `look`. It is read-only, as a scene's pairs may share it."""
    neutral: Image = field(repr=False)
    """The scene itself, after any trimming and levelling. It is `clear` unless the look is "natural"."""
    submerged: SubmergedScene = field(repr=False)
    """The renderer's own state, from which the other properties are computed."""

    @classmethod
    def of(cls, submerged: SubmergedScene, underwater: Image) -> "Pair":
        """Make a pair from a back end's picture, and give the clear one any open water and its look.

        Args:
            submerged: The scene in its water.
            underwater: The (height, width, 3) uint8 picture that was rendered from it.

        Returns:
            The pair.
        """
        clear = submerged.in_air.clear
        if submerged.conditions.open_water:
            clear = clear.copy()
            top_row, its_weights = underwater[0].T[None] / 255, submerged.faded[None, :1, : clear.shape[1]]
            blend_colour(clear, submerged.faded, 255 * open_water_colour(top_row, its_weights)[0])
            clear.flags.writeable = False
        if submerged.conditions.look == "scene":
            return cls(underwater, clear, clear, submerged)
        natural = with_natural_look(clear, underwater)
        natural.flags.writeable = False
        return cls(underwater, natural, clear, submerged)

    @property
    def conditions(self) -> Conditions:
        """The conditions that the pair was rendered with."""
        return self.submerged.conditions

    @property
    def range_scale(self) -> float:
        """The factor by which the scene's own ranges were multiplied to place it in the water."""
        return self.submerged.range_scale

    @property
    def range_m(self) -> Floats:
        """The (height, width) float32 ranges that were rendered, in metres along each pixel's ray."""
        return np.ascontiguousarray(self.submerged.range_m)

    @property
    def measured(self) -> Array:
        """A read-only (height, width) array that is True where `range_m` comes from a measured depth.

        It is False on filled holes, on the sky, wherever the recipe's open water fades the scene, and on made-up depth.
        """
        return self._maps.measured

    @property
    def in_air(self) -> InAirScene:
        """The prepared scene, before any water."""
        return self.submerged.in_air

    @property
    def boxes(self) -> Boxes | None:
        """The labelled objects, with any outlines and keypoints, in this pair's pixels."""
        return self.in_air.boxes

    @property
    def mask(self) -> Array | None:
        """The scene's mask at this pair's height and width, if it has one."""
        return self.in_air.mask

    @property
    def visibility(self) -> Doubles:
        """For each box, the fraction of its contrast that the water leaves, from 0 to 1."""
        return self._maps.visibility

    @property
    def transmission(self) -> Floats:
        """The (height, width, 3) fraction of a grey surface's daylight that arrives, in linear camera RGB."""
        return self._maps.transmission

    @property
    def backscatter(self) -> Floats:
        """The (height, width, 3) veil in linear camera RGB, where a white card in air is 1."""
        return self._maps.backscatter

    @cached_property
    def _maps(self) -> Maps:
        return Maps(self.submerged)


def photograph(submerged: SubmergedScene) -> Image:
    """Return the (height, width, 3) uint8 picture that the camera records of a scene in its water."""
    conditions = submerged.conditions
    linear = conditions.formula != "uwcnn"
    sigmas_px = blur_sigmas_px(conditions, submerged.in_air.camera.focal_px)
    blurs = plan_blurs(tuple(sigmas_px.tolist()), max(submerged.shape))
    mean_rgb, cells = metering_pass(submerged, linear, blurs)
    sensor = meter(conditions, submerged.optics.srgb_matrix[0], mean_rgb, linear, submerged.shape[0])
    if conditions.motion_blur and len(steps := motion_steps(conditions, submerged.shape)) > 1:
        # Motion does not blur a sensor's noise, so the noise is added afterwards.
        picture = exposure_pass(submerged, linear, blurs, cells, sensor._replace(noise_levels=0.0))
        picture = apply_motion_blur(picture, steps, sensor)
    else:
        picture = exposure_pass(submerged, linear, blurs, cells, sensor)
    if conditions.jpeg_quality:
        picture = through_jpeg(picture, conditions.jpeg_quality)
    return through_curves(picture, tone_curves(conditions)) if conditions.tone_curves else picture


def render(scene: Scene, conditions: Conditions) -> Pair:
    """Photograph a scene through water.

    Each pixel becomes ``T(z) J + V(z)``: the scene's light J, dimmed over its range z, plus the water's veil. Forward
    scatter and the camera follow. docs/physics.md has the equations.

    Args:
        scene: The photo and its depth. It is prepared on the first call and reused after that.
        conditions: The water, the light and the camera, such as one draw from a `Recipe`.

    Returns:
        The underwater and clear pictures, each (height, width, 3) uint8 sRGB, with their ranges and labels.

    Raises:
        SettingError: `conditions` is not a `Conditions`.
        InputError: Trimming the scene's border leaves no valid depth.

    Example:
        >>> from uwsynth import Recipe, read_scene, render
        >>> scene = read_scene("examples/rgbd/rgb/office.jpg", "examples/rgbd/depth/office.png")
        >>> pair = render(scene, Recipe(water_types=["3C"], size="320x240").draw(seed=1))
        >>> pair.underwater.shape, pair.underwater.dtype.name
        ((240, 320, 3), 'uint8')
    """
    submerged = submerge_scene(scene, conditions)
    return Pair.of(submerged, photograph(submerged))
