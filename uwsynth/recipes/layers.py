"""Merging a recipe's values from three layers: a built-in base, a user's file, and keyword arguments.

A built-in recipe may have a table `for_named_water`. Its values replace the recipe's own when a higher layer asks for
a particular water, so that this water looks like itself.
"""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from numbers import Real
from pathlib import Path
from typing import Any

from uwsynth.errors import SettingError, unknown
from uwsynth.io.text import read_json, read_text

Values = dict[str, Any]

_BUILT_IN = files("uwsynth.recipes.built_in")
BUILT_IN_RECIPES = tuple(sorted(Path(item.name).stem for item in _BUILT_IN.iterdir() if item.name.endswith(".toml")))
RECIPE_FORMAT = 1
_RGB_FIELDS = ("beta_per_m", "alpha_per_m", "veil_rgb", "sigma_px")
# Each entry lists alternative groups of fields that set the same thing. A layer that uses one group removes the
# others from the layers below it.
_ALTERNATIVES = (
    (("water_types",), ("spectra",), _RGB_FIELDS),
    (("camera_depth_m",), ("relative_camera_depth",)),
    (("optical_thickness",), ("farthest_m",)),
)
_COEFFICIENT_SCALES = ("absorption_scale", "scattering_scale")
# Turning one of these lights on brings in the values beside it. They cannot be the defaults of `Conditions`, because
# stored pairs and recipes that lack these fields must keep their pictures.
_COMES_WITH: dict[str, Values] = {
    "caustics": {"sun_tilt_deg": 15},
    "lamp_power": {"lamp_edge": 0.4, "lamp_aim_m": 2, "lamp_shading": 0.7, "lamp_shafts": True, "snow_opacity": 0.2},
}


def gather(source: str | Path | Values, overrides: Mapping[str, Any]) -> Values:
    """Return the values of a recipe by field name, before they are checked.

    Args:
        source: A built-in recipe's name, the path of a TOML file or of a corpus.json, or the values themselves.
        overrides: Values that replace those of `source`.

    Raises:
        SettingError: The file or its base cannot be read, or one layer sets the same thing in two ways.
    """
    if not isinstance(source, dict) and Path(source).suffix == ".json":
        source = _read_from_corpus(Path(source))
    if isinstance(source, dict):
        own = {"base": "plain", **source}
    elif isinstance(source, str) and source.lower() in BUILT_IN_RECIPES:
        own = {"base": source}
    else:
        own = _read_file(Path(source))
    # Values from `to_dict` and files from `to_toml` are complete, so nothing is added to their lights.
    is_stored = isinstance(source, dict) or own.pop("format", None) is not None
    base_name = str(own.pop("base", "field")).lower()
    if base_name not in BUILT_IN_RECIPES:
        raise unknown("base", base_name, BUILT_IN_RECIPES)
    base = dict(_built_in(base_name))
    for_named_water = base.pop("for_named_water", {})
    if _names_water(overrides):
        # The file's factors were meant for its own water, not for the one that replaces it.
        own = {name: value for name, value in own.items() if name not in _COEFFICIENT_SCALES}
    upper = _stack(_stack({}, own), overrides)
    settled = base | own if is_stored else base
    for light, values in _COMES_WITH.items():
        if _is_on(upper, light) and not _is_on(settled, light):
            base |= values
    return _stack(base | for_named_water if _names_water(upper) else base, upper)


def _is_on(values: Mapping[str, Any], name: str) -> bool:
    """Say whether a field is given, as anything but the constant 0."""
    value = values.get(name, 0)
    return not (isinstance(value, Real) and value == 0)


@cache
def _built_in(name: str) -> Values:
    """Return a built-in recipe's values, merged with those of its base."""
    own = tomllib.loads(_BUILT_IN.joinpath(f"{name}.toml").read_text("utf-8"))
    if "base" not in own:
        return own
    base = _built_in(own.pop("base"))
    # A field that this recipe sets itself keeps that value for a named water too, unless it scales the coefficients.
    for_named = {
        field: value
        for field, value in base["for_named_water"].items()
        if field in _COEFFICIENT_SCALES or field not in own
    }
    if "camera_depth_m" in own:
        for_named.pop("relative_camera_depth", None)
    return _stack(base, own) | {"for_named_water": for_named}


def _read_file(path: Path) -> Values:
    # `fit` writes a PNG sheet beside its recipe, which is easy to pass by mistake.
    if not path.exists() or path.suffix.lower() == ".png":
        raise SettingError(f"no such recipe; give a TOML file or one of {', '.join(BUILT_IN_RECIPES)}")
    try:
        values = tomllib.loads("\n".join(read_text(path, 1 << 20).splitlines()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingError(f"not valid TOML: {error}") from None
    if not values:
        raise SettingError('the file sets nothing; for the default recipe, write base = "field"')
    values = {name.lower().replace("-", "_"): value for name, value in values.items()}
    if values.get("format", RECIPE_FORMAT) != RECIPE_FORMAT:
        raise SettingError(f"this release reads recipes of format {RECIPE_FORMAT}; upgrade uwsynth")
    if isinstance(values.get("spectra"), str):
        values["spectra"] = path.parent / values["spectra"].replace("\\", "/")
    return values


def _read_from_corpus(path: Path) -> Values:
    match read_json(path, max_bytes=1 << 32):
        case {"recipe": dict(values)}:
            return values
    raise SettingError("this holds no recipe; give a TOML file, or the corpus.json of a corpus")


def _names_water(values: Mapping[str, Any]) -> bool:
    """Say whether these values ask for a particular water. A table of weights is a mixture, and does not."""
    if "water_types" in values:
        return not isinstance(values["water_types"], Mapping)
    return any(name in values for name in ("spectra", *_RGB_FIELDS))


def _stack(lower: Values, upper: Mapping[str, Any]) -> Values:
    """Return the values of `lower` with those of `upper` on top."""
    dropped: set[str] = set()
    for groups in _ALTERNATIVES:
        used = [group for group in groups if any(upper.get(name, False) is not False for name in group)]
        if len(used) > 1:
            raise SettingError(f"give {used[0][0]} or {used[1][0]}, not both")
        if used:
            dropped.update(name for group in groups if group != used[0] for name in group)
    if "beta_per_m" in dropped and lower.get("formula") == "rgb":
        dropped.add("formula")
    stacked = {name: value for name, value in lower.items() if name not in dropped} | dict(upper)
    if "beta_per_m" in stacked:
        stacked["formula"] = "rgb"
    return stacked
