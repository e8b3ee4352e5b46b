"""Pairs that are rendered when they are asked for."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uwsynth.core.arrays import Array, Image
from uwsynth.core.error_context import naming
from uwsynth.core.scene import Scene
from uwsynth.corpus.manifest import fingerprint
from uwsynth.corpus.settings import reading_settings
from uwsynth.cpu.render import Pair, render
from uwsynth.data.base import Pairs
from uwsynth.data.windows import FrameCache, random_window, size_for_windows
from uwsynth.effects.look import stretched
from uwsynth.prepare.framing import FilledScene, frame_scene
from uwsynth.prepare.inversion import invert_water
from uwsynth.prepare.measured import readings_of
from uwsynth.recipes.recipe import Recipe, as_recipe
from uwsynth.sources.items import scenes_of
from uwsynth.sources.paired_folders import check_scenes_are_clear
from uwsynth.sources.source import Source, as_source
from uwsynth.sources.splits import TRAIN, Part, take_part
from uwsynth.water.conditions import Conditions

# A good photo's mean red is this fraction of its green and its blue at least, and this many of 255 levels.
_MIN_RED_FRACTION, _MIN_RED_LEVEL = 0.9, 50
# Its green spans this many levels, from the 1st to the 99th percentile.
_MIN_GREEN_SPAN = 150


class RenderedPairs(Pairs):
    """A dataset with one pair for each scene, rendered in new water at each visit.

    Its items are (underwater, clear), each (3, height, width) sRGB floats from 0 to 1.

    Args:
        source: The RGB-D scenes, or their folder. If they were taken through water, they are dried first.
        recipe: The water, as a `Recipe`, a built-in recipe's name or a TOML file.
        crop: The side of a square item in pixels. A random window is cut, resized and perhaps mirrored, and is
            then rendered. None renders whole scenes.
        seed: Decides the windows and the water.
        shows_water: For a source that is not dried, whether levelling removes a blue or green cast too. Photos that
            are mostly blue are then not levelled, because that would turn them purple.
        split: "train", "val" or "test". A source with no such folders is all "train".

    Example:
        >>> from uwsynth.data import RenderedPairs
        >>> underwater, clear = RenderedPairs("examples/rgbd", crop=64)[0]
        >>> underwater.shape, underwater.dtype
        (torch.Size([3, 64, 64]), torch.float32)
    """

    def __init__(
        self,
        source: Source | str | Path,
        recipe: Recipe | str | Path = "enhancer",
        crop: int | None = None,
        seed: int = 0,
        shows_water: bool = False,
        split: str = TRAIN,
    ) -> None:
        self.source = as_source(source)
        check_scenes_are_clear(self.source)
        self.recipe = as_recipe(recipe)
        self.source.check_true_range(self.recipe)
        self.shows_water = shows_water
        self._cache = FrameCache[FilledScene]()
        super().__init__(take_part(self.source.reader.root, scenes_of(self.source), split), crop, seed)

    def images(self, index: int, epoch: int) -> tuple[Image, Image]:
        pair = self.pair(index, epoch)
        return pair.underwater, pair.clear

    def looks(self, index: int, epoch: int) -> tuple[Image, Image, Image]:
        pair = self.pair(index, epoch)
        if pair.conditions.look == "scene":
            return pair.underwater, pair.clear, pair.clear
        # Levelling makes a scene grey on average. Stretching each channel makes its highlights white too.
        white_balanced, _ = stretched(pair.neutral.transpose(2, 0, 1)[None] / np.float32(255), np)
        return pair.underwater, pair.clear, np.rint(255 * white_balanced[0].transpose(1, 2, 0)).astype(np.uint8)

    @property
    def two_looks(self) -> bool:
        return bool(self.recipe.to_dict().get("look", "scene") != "scene")

    def good_photo(self, index: int, epoch: int) -> Array:
        """Return a photo of one scene that an enhancer should leave as it is.

        Args:
            index: The scene's index.
            epoch: Chooses the random draws.

        Returns:
            The photo before levelling, as (height, width, 3) uint8 sRGB. If it is dim, flat or tinted as water would
            leave it, the levelled scene is returned instead.
        """
        photo = self.draw(index, epoch)[0].rgb
        return photo if _is_good(photo) else self.pair(index, epoch).neutral

    def pair(self, index: int, epoch: int) -> Pair:
        """Render one pair, without counting a visit.

        Args:
            index: The scene's index.
            epoch: Chooses the random draws.

        Returns:
            The `Pair`, which has its range, its conditions and its labels too.
        """
        scene, conditions = self.draw(index, epoch)
        with naming(self._path(index)):
            return render(scene, conditions)

    def draw(self, index: int, epoch: int) -> tuple[Scene, Conditions]:
        """Draw what one pair is rendered from.

        Args:
            index: The scene's index.
            epoch: Chooses the random draws.

        Returns:
            The scene or its window, and the conditions for `render`.
        """
        key = self.keys[index]
        conditions = self.recipe.draw(self.seed, key, 0, epoch)
        if self.crop is None:
            scene = self.source[index]
        else:
            whole = self._cache.get(index, lambda _: self._shrunk(index, conditions))
            scene = random_window(whole.rgb.shape, self.seed, key, epoch).of_scene(whole, self.crop, key)
            conditions = replace(conditions, trim=False, size=None)
        if self.source.through_water:
            conditions = replace(conditions, dry=True)
        elif self.shows_water:
            conditions = replace(conditions, level=conditions.level and not _is_blue(scene.rgb), level_cool=True)
        return scene, conditions

    def describe(self) -> dict[str, Any]:
        """Return the number of scenes, a fingerprint of their names, how they are read, and the recipe."""
        return {
            "scenes": len(self),
            "fingerprint": fingerprint(self.source),
            "depth_unit": self.source.sample.depth_units,
            **reading_settings(self.source),
            "fov_deg": self.source.reader.fov_deg,
            "recipe": self.recipe.to_dict(),
        }

    def _set_part(self, part: Part[Any]) -> None:
        super()._set_part(part)
        self.source = replace(self.source, entries=[scene.entry for scene in part.items])

    def _shrunk(self, index: int, conditions: Conditions) -> FilledScene:
        scene = self.source[index]
        with naming(self._path(index)):
            filled = frame_scene(scene, conditions.trim, conditions.size)
        shrunk = filled.resized(*size_for_windows(filled.rgb.shape, self.crop or 0))
        # A window has too little range for this, so it is done here, and only `dry` is left for the window.
        return invert_water(shrunk, readings_of(scene, conditions.trim)) if scene.through_water else shrunk

    def _path(self, index: int) -> Path:
        return self.source.reader.root / self.source.entries[index].rgb


def _is_good(photo: Image) -> bool:
    red, green, blue = photo.mean((0, 1))
    if red < max(_MIN_RED_FRACTION * max(green, blue), _MIN_RED_LEVEL):
        return False
    return bool(np.ptp(np.percentile(photo[..., 1], (1, 99))) >= _MIN_GREEN_SPAN)


def _is_blue(photo: Image) -> bool:
    red, green, blue, _ = cv2.mean(photo)
    return blue > max(2 * red, 1.3 * green)
