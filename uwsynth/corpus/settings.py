"""Check and record the choices that define a corpus. No later run may change them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from uwsynth.corpus.defaults import default_recipe
from uwsynth.corpus.encoding import MAPS, MEASURED, Encoder
from uwsynth.corpus.layouts import LAYOUTS, Yolo
from uwsynth.corpus.renderers import NumbaRenderer, Renderer
from uwsynth.errors import SettingError, unknown
from uwsynth.io.images import IMAGE_FORMATS
from uwsynth.recipes.recipe import Recipe, as_recipe
from uwsynth.sources.items import scenes_of
from uwsynth.sources.paired_folders import check_scenes_are_clear
from uwsynth.sources.source import Source
from uwsynth.sources.splits import TRAIN, named_splits
from uwsynth.sources.val_split import DEFAULT_VAL_FRACTION
from uwsynth.water.conditions import RENDER_MODEL_VERSION


def make_encoder(
    source: Source,
    recipe: Recipe | str | Path | None,
    seed: int,
    image_format: str,
    layout: str,
    save: Iterable[str],
    min_visibility: float = 0.0,
    renderer: Renderer | None = None,
    hold_conditions: bool = False,
) -> Encoder:
    """Check the arguments of `build_corpus`, which describes them, and return the encoder that applies them."""
    recipe = Recipe(default_recipe(renderer)) if recipe is None else as_recipe(recipe)
    root = source.reader.root
    asked = {save} if isinstance(save, str) else set(save)
    maps = sorted(asked | {MEASURED} if "range" in asked else asked)
    for what, names, known in (
        ("map", maps, MAPS),
        ("format", [image_format], IMAGE_FORMATS),
        ("layout", [layout], LAYOUTS),
    ):
        for name in set(names).difference(known):
            raise unknown(what, name, known)
    if not 0 <= min_visibility <= 1:
        raise SettingError(f"`min_visibility` is {min_visibility}; it is a fraction of contrast, from 0 to 1")
    if source.classes is None and (layout == "yolo" or min_visibility):
        option = "`min_visibility`" if min_visibility else "`layout='yolo'`"
        raise SettingError(f"{root}: {option} needs boxes, and none were found; say where they are with `labels`")
    source.check_true_range(recipe)
    check_scenes_are_clear(source)
    held_ranges_m = (round(source.sample.median_m, 3), round(source.sample.far_m, 3)) if hold_conditions else None
    renderer = renderer or NumbaRenderer()
    return Encoder(
        source.reader, recipe, renderer, LAYOUTS[layout], seed, image_format, tuple(maps), min_visibility, held_ranges_m
    )


def reading_settings(source: Source) -> dict[str, Any]:
    """Return those options for reading a source that change it. One that is unset is absent, as in release 0.1.0."""
    reader = source.reader
    given = {"depth_flip": reader.depth_flip, "along_ray": reader.along_ray, "dry": reader.through_water}
    return {name: value for name, value in given.items() if value and value != "none"}


def describe_settings(source: Source, encoder: Encoder, val_fraction: float | None, pairs: int) -> dict[str, Any]:
    """Return the settings as corpus.json stores them.

    Args:
        source: The scenes.
        encoder: The run's encoder.
        val_fraction: The user's value, or None for the layout's default. It stays None where the source's own splits
            are to be used.
        pairs: The number of pairs that the run asks for.

    Raises:
        SettingError: `val_fraction` is outside its range, or there are too few scenes to split.
    """
    if val_fraction is None:
        # YOLO trainers always validate, and must not do so on the training scenes.
        if not isinstance(encoder.layout, Yolo) or min(pairs, len(source)) < 2:
            val_fraction = 0.0
        elif set(named_splits(scenes_of(source))) == {TRAIN}:
            val_fraction = DEFAULT_VAL_FRACTION
    elif not 0 <= val_fraction < 1:
        raise SettingError(f"`val_fraction` is {val_fraction}; it must be at least 0 and below 1")
    elif val_fraction and min(pairs, len(source)) < 2:
        raise SettingError("`val_fraction` splits by scene, so it needs two scenes at least")
    reader = source.reader
    return {
        "render_model_version": RENDER_MODEL_VERSION,
        "renderer": encoder.renderer.settings,
        "seed": encoder.seed,
        "recipe": encoder.recipe.to_dict(),
        "hold_conditions": encoder.held_ranges_m,
        "layout": next(name for name, layout in LAYOUTS.items() if layout is encoder.layout),
        "val_fraction": val_fraction,
        "image_format": encoder.image_format,
        "save": encoder.maps,
        "classes": source.classes,
        **encoder.shapes.to_settings(),
        "min_visibility": encoder.min_visibility,
        "invented_depth": reader.invented_depth and reader.invented_depth.to_dict(),
        "depth_unit": source.sample.depth_units,
        "fov_deg": reader.fov_deg,
        **reading_settings(source),
        "border": {size: border for size, border in source.sample.borders.items() if any(border)},
    }
