"""The `Recipe` class, which draws the conditions of pictures."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from operator import call
from pathlib import Path
from typing import Any

import numpy as np

from uwsynth.core.pixels.size import parse_size
from uwsynth.core.randomness import stable_hash, uniform_streams
from uwsynth.errors import SettingError, unknown
from uwsynth.recipes import distributions
from uwsynth.recipes.distributions import Sampler
from uwsynth.recipes.layers import BUILT_IN_RECIPES, RECIPE_FORMAT, gather
from uwsynth.water.conditions import RULES, SEEDS, Conditions, Rule, from_valid_fields
from uwsynth.water.published import AT_550_NM
from uwsynth.water.types import WATER_TYPES, Spectra, jerlov_spectra, water_type_name

_RULES = RULES | {"relative_camera_depth": Rule((0, 40))}
_DEEPEST_UNIT_M = 5.0


class Recipe:
    """A constant or a distribution for each field of `Conditions`.

    Each field has its own stream of random numbers, so changing one field leaves the draws of the others alone.

    Args:
        source: A built-in recipe's name, the path of a TOML file or of a corpus's corpus.json, or what `to_dict`
            returned. The built-in recipes are field, natural, enhancer, detector, reef, harbour, deep-rov, plain
            and uwcnn.
        **overrides: Values that replace those of `source`. Each is a constant, ``{"uniform": [low, high]}``,
            ``{"log_uniform": [low, high]}``, ``{"normal": [mean, deviation]}`` or
            ``{"choice": [...], "weights": [...]}``. False turns an optional field off. The names, units and ranges are
            those of `Conditions`, except that the seeds are drawn and `water_types` replaces `water_type`. It takes a
            list of types, "all", or a weight for each type. `relative_camera_depth`, from 0 to 40, may replace
            `camera_depth_m`; its unit is the depth where green light has fallen to 1/e, or 5 m if that is less.

    Attributes:
        water_types: The Jerlov types that can be drawn, or ``("own",)`` for spectra or RGB coefficients.

    Raises:
        SettingError: The source or a field is unknown, or a value is outside its range.

    Example:
        >>> from uwsynth import Recipe
        >>> recipe = Recipe("plain", water_types=["3C"], noise={"uniform": [0, 0.01]})
        >>> conditions = recipe.draw(seed=1, key="kitchen")
        >>> conditions.water_type, 0 <= conditions.noise <= 0.01
        ('3C', True)
        >>> conditions == recipe.draw(seed=1, key="kitchen")
        True
    """

    def __init__(self, source: str | Path | dict[str, Any] = "field", **overrides: Any) -> None:
        try:
            self._compile(gather(source, overrides))
            self.draw()
        except SettingError as error:
            if isinstance(source, dict) or source in BUILT_IN_RECIPES:
                raise
            raise SettingError(f"{source}: {error}") from None

    def draw(self, seed: int = 0, key: str = "", variant: int = 0, epoch: int = 0) -> Conditions:
        """Draw the conditions of one picture. The same four arguments always give the same result.

        Args:
            seed: The seed of the whole corpus or training run.
            key: The name of the scene.
            variant: Which of the scene's pictures this is, from 0. Types that are listed by name take turns over it.
            epoch: The number of the pass over the data, so that each pass of a training run gets new water.

        Returns:
            The conditions, ready for `render`.
        """
        return self.draw_batch(seed, [key], [variant], epoch)[0]

    def draw_batch(self, seed: int, keys: Sequence[str], variants: Sequence[int], epoch: int = 0) -> list[Conditions]:
        """Draw the conditions of many pictures, which is faster than calling `draw` for each.

        Args:
            seed: The seed of the whole corpus or training run.
            keys: The name of each picture's scene.
            variants: The variant of each picture. It has the length of `keys`.
            epoch: The number of the pass over the data.

        Returns:
            What `draw` gives for each key and variant.
        """
        samples = list(zip(keys, variants, strict=True))
        states = (stable_hash(seed, key, variant, epoch) for key, variant in samples)
        batch = []
        for (key, variant), uniform in zip(samples, uniform_streams(states, self._streams).tolist(), strict=True):
            drawn = tuple(map(call, self._all_samplers, uniform))
            values: dict[str, Any] = self._defaults | {name: drawn[place] for name, place in self._places.items()}
            if self.names_water_types:
                # Named types take turns, so that N variants of a scene show each of N types once.
                turn = stable_hash(seed, key, epoch) + variant
                values["water_type"] = self.water_types[turn % len(self.water_types)]
            if (relative := values.pop("relative_camera_depth", None)) is not None:
                values["camera_depth_m"] = round(relative * self._depth_unit_m(values["water_type"]), 6)
            batch.append(from_valid_fields(values))
        return batch

    @property
    def names_water_types(self) -> bool:
        """Whether the water is given by name. It is False if the type is drawn from a table of weights."""
        return "water_type" not in self._samplers

    def to_dict(self) -> dict[str, Any]:
        """Return every value by field name, so that ``Recipe(values)`` equals this recipe."""
        return dict(json.loads(self._json))

    def to_toml(self) -> str:
        """Return the text of a TOML file that `Recipe` reads back, with one line for each field."""
        values = {"format": RECIPE_FORMAT, "base": "plain", **self.to_dict()}
        # JSON with = in place of its colons is inline TOML.
        return "".join(f"{name} = {json.dumps(value, separators=(', ', ' = '))}\n" for name, value in values.items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self._json == other._json

    def __hash__(self) -> int:
        return hash(self._json)

    def __repr__(self) -> str:
        return f"Recipe({self.to_dict()})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe, (self.to_dict(),)

    def _compile(self, given: dict[str, Any]) -> None:
        """Check the merged values, and build a sampler and a random stream for each."""
        self._samplers: dict[str, list[Sampler]] = {}
        self._spectra: Spectra | None = None
        self._size: tuple[int, int] | None = None
        self.water_types: tuple[str, ...] = ("own",)
        values: dict[str, Any] = {}
        for name, value in (_PLAIN_DEFAULTS | given).items():
            if name not in _FIELDS:
                raise unknown("recipe field", name, _FIELDS)
            try:
                values[name] = self._compile_field(name, value.tolist() if hasattr(value, "tolist") else value)
            except SettingError as error:
                raise SettingError(f"{name}: {error}") from None
        self._json = json.dumps(values, sort_keys=True, default=float)
        self._defaults = vars(Conditions()) | {"spectra": self._spectra, "size": self._size}
        self._samplers |= {name: [lambda u: int(u * 2**31)] for name in SEEDS}
        # A draw runs all samplers in a row. A field is one item of the result, or a slice for red, green and blue.
        streams: list[int] = []
        self._places: dict[str, int | slice] = {}
        for name, samplers in self._samplers.items():
            self._places[name] = len(streams) if len(samplers) == 1 else slice(len(streams), len(streams) + 3)
            streams += [stable_hash(name, part) for part in range(len(samplers))]
        self._streams = np.array(streams, np.uint64)
        self._all_samplers = [sampler for samplers in self._samplers.values() for sampler in samplers]

    def _compile_field(self, name: str, value: Any) -> Any:
        """Build the samplers of one field, and return its value in the stored form."""
        if name == "spectra":
            self._spectra = _spectra(value)
            return asdict(self._spectra)
        if name == "water_types":
            return self._compile_water_types(value)
        if name == "size":
            self._size = parse_size(value) if value else None
            return self._size or False
        rule = _RULES[name]
        if rule.optional and (value is None or value is False):
            return False
        parts = [value]
        if rule.triple:
            parts = list(value) if isinstance(value, list | tuple) else [value] * 3
            if len(parts) != 3:
                raise SettingError("give one value, or three: red, green and blue")
        self._samplers[name] = [
            distributions.number(part, rule.limits)
            if rule.limits
            else distributions.constant_or_choice(part, rule.check_one)
            for part in parts
        ]
        return value

    def _compile_water_types(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            weights = {water_type_name(name): weight for name, weight in value.items()}
            self.water_types = tuple(name for name in WATER_TYPES if name in weights)
            in_order = [weights[name] for name in self.water_types]
            self._samplers["water_type"] = [distributions.choice(self.water_types, in_order, str)]
            return weights
        words = ",".join(map(str, value if isinstance(value, list | tuple) else [value])).split(",")
        named = WATER_TYPES if "all" in map(str.lower, words) else set(map(water_type_name, words))
        self.water_types = tuple(name for name in WATER_TYPES if name in named)
        return self.water_types

    def _depth_unit_m(self, water_type: str) -> float:
        """Return the depth at which green light has fallen to 1/e, or 5 m if that is less."""
        if self._spectra is None and water_type not in WATER_TYPES:
            return 0.0
        kd = (self._spectra or jerlov_spectra(water_type)).kd_per_m[AT_550_NM]
        return 1 / max(kd, 1 / _DEEPEST_UNIT_M)


def as_recipe(recipe: Recipe | str | Path | None) -> Recipe:
    """Return a `Recipe` as it is, or load one by name or path. None gives the default, `field`."""
    return recipe if isinstance(recipe, Recipe) else Recipe(recipe or "field")


def _spectra(value: Any) -> Spectra:
    if isinstance(value, Spectra):
        return value
    if isinstance(value, str | Path):
        return Spectra.read(value)
    try:
        return Spectra.from_samples(**value)
    except TypeError:
        raise SettingError("give a CSV file, or the lists wavelength_nm, a_per_m, b_per_m and kd_per_m") from None


_FIELDS = ("water_types", "spectra", "size", *_RULES)
# `plain` sets these fields and other recipes may not. Storing them with every recipe lets `plain` serve as its base.
_PLAIN_DEFAULTS = {name: getattr(Conditions, name) for name in ("optical_thickness", "exposure")}
