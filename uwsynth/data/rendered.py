"""Pairs rendered as they are asked for."""

from collections.abc import Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uwsynth.arrays import Array, Image
from uwsynth.corpus.manifest import fingerprint
from uwsynth.data.base import FrameCache, Pairs, random_window, size_for_windows
from uwsynth.errors import InputError, naming
from uwsynth.physics.framing import Framed, frame_scene
from uwsynth.physics.render import Pair, render
from uwsynth.scene import Scene
from uwsynth.sources.entry import Entry
from uwsynth.sources.source import Source, as_source
from uwsynth.sources.splits import content_identity, identity, split_source
from uwsynth.water.conditions import Conditions
from uwsynth.water.recipe import Recipe, as_recipe

_LEAST_RED_SHARE, _LEAST_GOOD_LEVEL, _LEAST_GOOD_SPAN = 0.9, 50, 150


class RenderedPairs(Pairs):
    """A pair for each scene, in new conditions each epoch. A window is cut first and then rendered.

    `split` is "val" for the scenes that are held out, or "train" for the rest.
    `shows_water` is for photos that were taken through water. Levelling takes its cast out, except where they are
    mostly blue, since that would turn them purple.
    """

    def __init__(
        self,
        source: Source | str | Path,
        recipe: Recipe | str | Path = "enhancer",
        crop: int | None = None,
        seed: int = 0,
        shows_water: bool = False,
        split: str = "train",
    ) -> None:
        whole = as_source(source)
        if not (scenes := dict(zip(("train", "val"), split_source(whole), strict=True)).get(split)):
            raise InputError(f"{whole.reader.root}: no {split} scenes; give train, or val for a folder of that name")
        self.source = scenes
        self.recipe = as_recipe(recipe)
        self.source.check_true_range(self.recipe)
        self.shows_water = shows_water
        self._cache = FrameCache[Framed]()
        super().__init__([entry.key for entry in self.source.entries], crop, seed)

    def images(self, index: int, epoch: int) -> tuple[Image, Image]:
        pair = self.pair(index, epoch)
        return pair.underwater, pair.clear

    def good_photo(self, index: int, epoch: int) -> Array:
        """The scene before levelling, unless it is dim, flat or tinted as water would leave it."""
        photo = self.draw(index, epoch)[0].rgb
        red, *others = photo.mean((0, 1))
        is_good = red >= max(_LEAST_RED_SHARE * max(others), _LEAST_GOOD_LEVEL)
        is_good = is_good and np.ptp(np.percentile(photo[..., 1], (1, 99))) >= _LEAST_GOOD_SPAN
        return photo if is_good else super().good_photo(index, epoch)

    def pair(self, index: int, epoch: int) -> Pair:
        """With its range, conditions and labels."""
        scene, conditions = self.draw(index, epoch)
        with naming(self._path(index)):
            return render(scene, conditions)

    def draw(self, index: int, epoch: int) -> tuple[Scene, Conditions]:
        key = self.keys[index]
        conditions = self.recipe.draw(self.seed, key, 0, epoch)
        if self.crop is None:
            scene = self.source[index]
        else:
            whole = self._cache.get(index, lambda _: self._shrunk(index, conditions))
            scene = random_window(whole.rgb.shape, self.seed, key, epoch).of_scene(whole, self.crop, key)
            conditions = replace(conditions, trim=False, size=None)
        if self.shows_water:
            conditions = replace(conditions, level=conditions.level and not _is_blue(scene.rgb), level_cool=True)
        return scene, conditions

    def describe(self) -> dict[str, Any]:
        sample = self.source.sample
        found = {"scenes": len(self), "fingerprint": fingerprint(self.source), "depth_unit": sample.depth_units}
        return found | {"fov_deg": self.source.reader.fov_deg, "recipe": self.recipe.to_dict()}

    def identities(self) -> set[str]:
        return {name for entry in self.source.entries for name in (self._identity(entry), self._content(entry))}

    def _among(self, identities: Set[str]) -> list[bool]:
        # A checksum means reading the scene, which only a photo of the same name is worth.
        names = {each.partition("/")[0] for each in identities}
        return [
            self._identity(entry) in identities
            or (Path(entry.rgb).name in names and self._content(entry) in identities)
            for entry in self.source.entries
        ]

    def _identity(self, entry: Entry) -> str:
        return identity(self.source.reader.root / entry.rgb, entry.frame)

    def _content(self, entry: Entry) -> str:
        try:
            return content_identity(entry.rgb, self.source.reader.checksum(entry))
        except InputError:  # It is named when it is read.
            return self._identity(entry)

    def _keep(self, indices: Sequence[int]) -> None:
        self.source = replace(self.source, entries=[self.source.entries[index] for index in indices])

    def _shrunk(self, index: int, conditions: Conditions) -> Framed:
        scene = self.source[index]
        with naming(self._path(index)):
            framed = frame_scene(scene, conditions.trim, conditions.size)
        return framed.resized(*size_for_windows(framed.rgb.shape, self.crop or 0))

    def _path(self, index: int) -> Path:
        return self.source.reader.root / self.source.entries[index].rgb


def _is_blue(photo: Image) -> bool:
    red, green, blue, _ = cv2.mean(photo)
    return blue > max(2 * red, 1.3 * green)
