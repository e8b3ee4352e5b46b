"""Fit a recipe whose renders look like the photos of one site. docs/fit.md describes the method."""

import os
import warnings
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from uwsynth.core.arrays import Doubles
from uwsynth.core.scene import Scene
from uwsynth.cpu.render import render
from uwsynth.errors import InputError, SettingError, SkippedInputWarning
from uwsynth.fit.measured_recipe import measured_values
from uwsynth.fit.measuring import MeasuredWater, measure_water
from uwsynth.fit.parameters import open_water_values, recipe_values
from uwsynth.fit.photos import MeasuredPhoto, measure_site
from uwsynth.fit.search import ROUNDS, search
from uwsynth.io.files import write_bytes
from uwsynth.metrics.realism import (
    STATISTIC_GROUPS,
    STATISTIC_NAMES,
    WORKING_SIDE,
    realism_distance,
    realism_statistics,
)
from uwsynth.prepare.framing import frame_scene
from uwsynth.prepare.inversion import invert_water
from uwsynth.prepare.measured import readings_of
from uwsynth.recipes.recipe import Recipe
from uwsynth.sheet import lay_out, spread_scenes, thumbnail
from uwsynth.sources.finding import find_scenes
from uwsynth.sources.listing import Folders
from uwsynth.sources.source import Source, open_source, source_root

_BUNDLED_SCENES = Path(__file__).with_name("probes")
_MIN_PHOTOS, _MAX_SCENES, _MAX_THREADS = 3, 24, 8
_SHEET_COLUMNS, _POOR_DISTANCE = 6, 1.0
_MAX_MEASURED_FRAMES = 48
# Sharpness belongs to the subject more than to the water, so it never makes a fit poor.
_JUDGED = slice(STATISTIC_GROUPS["contrast"].stop)
# The colours of one site lie within this distance of their median, in tens of CIELAB units.
_ONE_SITE_COLOURS = 1.2
_HEADER = "# Fitted by uwsynth, checksum {:08x}. {}\n"
_IMITATED = "It matches how the photos look, not what the water is."
_MEASURED = "beta_per_m, alpha_per_m and veil_rgb are measured against range."


@dataclass(frozen=True)
class Fit:
    """A fitted recipe, with the evidence for judging it."""

    recipe: Recipe
    """The fitted recipe."""
    photos: Sequence[MeasuredPhoto]
    """The real photos that were used."""
    scenes: Sequence[Scene]
    """The small RGB-D scenes that the trials rendered."""
    rendered: Doubles
    """The (trials, 8) realism statistics of the last round of trials."""
    problems: list[str]
    """A sentence for each photo that could not be used."""
    water: MeasuredWater | None = None
    """The coefficients that the recipe holds, if the frames' depth allowed measuring them."""

    @property
    def real(self) -> Doubles:
        """Return the (photos, 8) realism statistics of the real photos."""
        return np.array([photo.statistics for photo in self.photos])

    @property
    def distance(self) -> float:
        """Return the realism distance from the renders to the photos. Lower is better."""
        return realism_distance(self.rendered, self.real)

    def sheet(self) -> PIL.Image.Image:
        """Return a contact sheet in which rows of real photos alternate with rows of renders."""
        indices = np.linspace(0, len(self.photos) - 1, 2 * _SHEET_COLUMNS).astype(int)
        shown = [self.photos[index] for index in indices]
        real = [(f"real: {photo.name[-26:]}", thumbnail(photo.thumbnail)) for photo in shown]
        draws = self.recipe.draw_batch(0, [""] * len(real), range(len(real)))
        pairs = map(render, cycle(self.scenes), draws)
        rendered = [("rendered", thumbnail(pair.underwater)) for pair in pairs]
        top, bottom = slice(_SHEET_COLUMNS), slice(_SHEET_COLUMNS, None)
        return lay_out([real[top], rendered[top], real[bottom], rendered[bottom]])

    def save(self, path: Path) -> None:
        """Write the recipe to a TOML file, under a checksum that lets `check_recipe_path` detect later edits."""
        check_recipe_path(path)
        body = self.recipe.to_toml().encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, _HEADER.format(zlib.crc32(body), _MEASURED if self.water else _IMITATED).encode() + body)


def check_recipe_path(path: Path) -> None:
    """Raise SettingError if the name is not .toml, or if the path holds anything but an unedited earlier fit."""
    if path.suffix.lower() != ".toml":
        raise SettingError(f"{path}: a recipe is saved as .toml")
    if path.exists():
        with path.open("rb") as file:
            header, body = file.readline(256), file.read(1 << 20)
        if header not in [_HEADER.format(zlib.crc32(body), kind).encode() for kind in (_IMITATED, _MEASURED)]:
            raise SettingError(f"{path} exists and is no unedited fit; choose another name")


def fit_recipe(photos: Source | str | Path, scenes: Source | str | Path | None = None, seed: int = 0) -> Recipe:
    """Fit a recipe whose renders have the colour, contrast, blur and noise of real underwater photos.

    If the photos have depth maps in a known unit, the water's attenuation and backscatter are measured against range,
    and the recipe holds them as `beta_per_m`, `alpha_per_m` and `veil_rgb`. Otherwise the fit matches appearance, and
    its values are not measurements. It takes several seconds. A photo that cannot be read is skipped with a
    `SkippedInputWarning`. A poor fit gives a warning, and so does depth from which nothing could be measured.

    Args:
        photos: A folder of at least three photos from one site, or a video. No depth or clear versions are needed.
            Frames with depth may also be given as a source.
        scenes: The RGB-D scenes that the recipe will be used on, as a source or its path. Up to 24 are rendered. By
            default, the fit uses six small scenes that come with uwsynth.
        seed: The seed for the random trials. The same inputs and seed give the same recipe.

    Returns:
        A recipe with one water, and with a value or a distribution for each fitted field.

    Raises:
        InputError: Fewer than three photos can be read.
    """
    fit = fit_site(photos, scenes, seed)
    for problem in fit.problems:
        warnings.warn(f"skipped {problem}", SkippedInputWarning, stacklevel=2)
    return fit.recipe


def fit_site(
    photos: Source | str | Path,
    scenes: Source | str | Path | None = None,
    seed: int = 0,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Fit:
    """Fit a recipe as `fit_recipe` does, and return the evidence with it.

    Args:
        photos: A folder of at least three photos from one site, a video, or a source of frames with depth.
        scenes: The RGB-D scenes to render, as a source or its path. By default, those that come with uwsynth.
        seed: The seed for the random trials.
        progress: A function that is called with the number of rounds done and the total.

    Returns:
        The fit. Photos that could not be used are listed in its `problems`, without a warning.
    """
    source = (
        scenes if isinstance(scenes, Source) else open_source(scenes or _BUNDLED_SCENES, labels="none", masks="none")
    )
    site = photos if isinstance(photos, Source) else open_site(Path(photos))
    name = site.reader.root if isinstance(site, Source) else site
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        outcomes = measure_site(site, pool)
        measured = [each for each in outcomes if isinstance(each, MeasuredPhoto)]
        problems = [each for each in outcomes if isinstance(each, str)]
        if len(measured) < _MIN_PHOTOS:
            cause = f" ({problems[0]})" if problems else ""
            raise InputError(f"{name}: a fit needs {_MIN_PHOTOS} photos or more, and has {len(measured)}{cause}")
        probes = [_at_working_size(scene) for scene in islice(spread_scenes(source, _MAX_SCENES), _MAX_SCENES)]
        noise_range = np.quantile([photo.noise for photo in measured], [0.1, 0.9]).round(4).clip(max=0.5)
        # Shrinking a photo to the size of the probe scenes averages part of its noise away.
        photo_side = np.median([photo.pixels for photo in measured]) ** 0.5
        probe_noise = noise_range.mean() * min(WORKING_SIDE / photo_side, 1)
        open_water = open_water_values([photo.open_water for photo in measured])
        noise = {"noise": {"uniform": noise_range.tolist()}}
        if isinstance(site, Source) and (water := _water_of(site)):
            values, renders = measured_values(water, measured, probes, open_water | {"noise": probe_noise}, seed)
            rendered = np.array(list(map(realism_statistics, renders)))
            return Fit(Recipe("plain", **values | noise), measured, probes, rendered, problems, water)
        rounds_done = count(1)

        def render_trials(water_type: str, trials: Doubles) -> Doubles:
            def render_one(number: int, parameters: Doubles) -> Doubles:
                values = recipe_values(parameters, np.zeros_like(parameters)) | open_water
                conditions = Recipe("plain", water_types=water_type, noise=probe_noise, **values).draw(seed, "", number)
                # The probe scenes have been trimmed already.
                pair = render(probes[number % len(probes)], replace(conditions, trim=False))
                return realism_statistics(pair.underwater)

            statistics = np.array(list(pool.map(render_one, count(), trials)))
            progress(next(rounds_done), ROUNDS)
            return statistics

        found = search(render_trials, np.array([photo.statistics for photo in measured]), len(probes), seed)
    values = recipe_values(found.centres, found.half_widths) | open_water | noise
    fit = Fit(Recipe("plain", water_types=found.water_type, **values), measured, probes, found.statistics, problems)
    if complaint := why_poor(fit.rendered, fit.real):
        warnings.warn(f"{name}: the fit is poor; {complaint}", stacklevel=2)
    return fit


def open_site(photos: Path, **options: Any) -> Source | Path:
    """Open a site as a source, with keywords for `open_source`, if most photos have depth. Else return its path."""
    try:
        found = find_scenes(
            photos, Folders(source_root(photos)), photos_only=False, depth_maps=options.get("depth_maps")
        )
    except InputError:
        return photos
    if len(found.unpaired) > len(found.entries):
        return photos
    options.update(labels="none", masks="none")
    return open_source(photos, **options)


def why_poor(rendered: Doubles, real: Doubles) -> str:
    """Return a clause that says why renders miss real photos in colour and contrast, or "" if they do not.

    Args:
        rendered: The (trials, 8) realism statistics of the renders.
        real: Those of the photos.
    """
    if realism_distance(rendered[:, _JUDGED], real[:, _JUDGED]) <= _POOR_DISTANCE:
        return ""
    colours = real[:, STATISTIC_GROUPS["colour"]]
    if np.linalg.norm(colours - np.median(colours, 0), axis=1).mean() > _ONE_SITE_COLOURS:
        return "the photos differ widely in colour, so fit each site by itself"
    worst = np.abs(np.median(rendered, 0) - np.median(real, 0))[_JUDGED].argmax()
    return f"the renders miss the photos most in {STATISTIC_NAMES[worst]}, so compare them on the sheet"


def _water_of(site: Source) -> MeasuredWater | None:
    """Measure a site's water, or warn of why that cannot be done."""
    try:
        if site.reader.invented_depth or not site.sample.is_metric:
            raise InputError("the depth has no unit")
        return measure_water(islice(spread_scenes(site, _MAX_MEASURED_FRAMES), _MAX_MEASURED_FRAMES))
    except InputError as error:
        warnings.warn(f"{site.reader.root}: the water is imitated and not measured, because {error}", stacklevel=3)
        return None


def _at_working_size(scene: Scene) -> Scene:
    """Trim a scene's border, and resize it to the area at which the realism statistics are taken."""
    framed = frame_scene(scene, True, None)
    scale = WORKING_SIDE / framed.depth_m.size**0.5
    small = framed.resized(*(max(round(side * scale), 1) for side in framed.depth_m.shape[::-1]))
    if scene.through_water:
        small = invert_water(small, readings_of(scene, True))
    # The filled depth counts as made up, so that rendering dries the photo without inverting it again.
    rgb, depth_m, camera, *_ = small
    return Scene(rgb, depth_m, scene.key, intrinsics=camera, made_up_depth=True, through_water=scene.through_water)
