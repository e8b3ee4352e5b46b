"""Decide which datasets the paths of a training run become."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from uwsynth.data.base import MakePairs, Pairs
from uwsynth.data.rendered import RenderedPairs
from uwsynth.data.stored import StoredPairs, is_paired
from uwsynth.errors import SettingError, SkippedInputWarning
from uwsynth.recipes.recipe import Recipe
from uwsynth.sources.source import Source, open_source
from uwsynth.sources.splits import SCORED, VAL, MissingSplitError


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The paths of a training run, and how to read them. `Method.from_files` makes one."""

    data: Path
    """What to train on."""
    val: Path | None
    """What chooses the best model, or None for the val split of `data`."""
    recipe: Recipe | str | Path | None
    """The water for scenes, or None for the method's default."""
    recipe_changes: Mapping[str, Any]
    """Values that replace the recipe's."""
    source_options: Mapping[str, Any]
    """Keywords for `open_source`. Its `labels` and `masks` apply to `data` alone."""
    seed: int
    """Decides any made-up depth."""
    on_scenes: Callable[[Path, Source], object] | None
    """Is called with the path and the source, when `data` or `val` is opened as scenes."""

    def make_recipe(self, default: str = "field") -> Recipe:
        """Return the recipe with its changes. `default` names the one to use if none was given."""
        if isinstance(self.recipe, Recipe):
            return Recipe(self.recipe.to_dict(), **self.recipe_changes) if self.recipe_changes else self.recipe
        return Recipe(self.recipe or default, **self.recipe_changes)

    def open_scenes(self, path: Path | None = None) -> Source:
        """Open a path as RGB-D scenes, by default `data`, and warn of the files that cannot be used."""
        path = path or self.data
        options = {"seed": self.seed, **self.source_options}
        if path != self.data:
            options |= {"labels": None, "masks": None}
        source = open_source(path, **options)
        for warning in source.warnings:
            warnings.warn(warning, stacklevel=2)
        if self.on_scenes:
            self.on_scenes(path, source)
        for problem in source.problems:
            warnings.warn(f"skipped {problem}", SkippedInputWarning, stacklevel=2)
        return source

    def open_pairs(self, photos: str | Path | None = None) -> tuple[list[MakePairs], Pairs | None]:
        """Open `data` as stored pairs if it holds any, and otherwise as scenes to render with the recipe "natural".

        Args:
            photos: A folder of clear photos with no depth, which become a second dataset.

        Returns:
            The makers of the datasets to train on, and any pairs to validate on.

        Raises:
            SettingError: A recipe was given, but nothing would be rendered with it.
        """
        recipe = self.make_recipe("natural")
        scenes = None if is_paired(self.data) else self.open_scenes()
        renders = scenes or photos or (self.val and not is_paired(self.val))
        if (self.recipe or self.recipe_changes) and not renders:
            raise SettingError(f"{self.data}: these pairs are rendered already, so they take no recipe options")
        makers: list[MakePairs] = [
            partial(RenderedPairs, scenes, recipe) if scenes else partial(StoredPairs, self.data)
        ]
        if photos:
            dry = self.source_options.get("dry")
            with_depth = open_source(photos, depth="procedural", seed=self.seed, labels="none", masks="none", dry=dry)
            makers.append(partial(RenderedPairs, with_depth, recipe, shows_water=True))
        return makers, self.open_val_pairs(scenes, recipe)

    def open_val_pairs(self, scenes: Source | None, recipe: Recipe) -> Pairs | None:
        """Return the pairs of `val`, or else those of the val split of `data`, or else None.

        Args:
            scenes: The scenes of `data`, or None if it holds stored pairs.
            recipe: The water in which scenes are validated.
        """
        if self.val and is_paired(self.val):
            return StoredPairs(self.val, split=SCORED)
        if self.val:
            return RenderedPairs(self.open_scenes(self.val), recipe, split=SCORED)
        with suppress(MissingSplitError):
            return RenderedPairs(scenes, recipe, split=VAL) if scenes else StoredPairs(self.data, split=VAL)
        return None
