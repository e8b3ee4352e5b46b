"""What the random transforms share: checking their settings, and choosing which photos get water."""

from numbers import Real
from pathlib import Path
from typing import Any

from uwsynth.core.randomness import stable_hash
from uwsynth.errors import SettingError
from uwsynth.recipes.recipe import Recipe

RecipeSource = Recipe | str | Path | dict[str, Any]
"""A recipe, a built-in recipe's name, the path of a TOML file, or what `Recipe.to_dict` returned."""
OVERSHOOT = 0.5
"""How far outside 0 to 1 a float photo may lie. Bicubic resampling earlier in a pipeline reaches almost this far."""


def transform_recipe(source: RecipeSource) -> Recipe:
    """Return the recipe of a transform, or raise SettingError if it would resize the frames."""
    if not isinstance(source, Recipe | str | Path | dict):
        raise SettingError(f"`recipe` is a Recipe, or the name or file of one, not {source!r}")
    recipe = source if isinstance(source, Recipe) else Recipe(source)
    if recipe.draw().size:
        raise SettingError("a transform keeps the frames' size; take `size` out of the recipe")
    return recipe


def checked_probability(p: float) -> float:
    """Return `p` as a float, or raise SettingError unless it is from 0 to 1."""
    if not isinstance(p, Real) or not 0 <= float(p) <= 1:
        raise SettingError(f"`p` is {p!r}; it is a probability, from 0 to 1")
    return float(p)


def is_chosen(p: float, *state: object) -> bool:
    """Return True with the probability `p`. The same `state` arguments always give the same answer."""
    return stable_hash(*state, "chosen") < p * 2**64
