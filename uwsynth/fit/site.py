"""Fit a recipe whose renders look like the photos of one site. docs/fit.md describes the method."""

import os
import warnings
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import PIL.Image

from uwsynth.core.arrays import Doubles
from uwsynth.core.scene import Scene
from uwsynth.cpu.render import render
from uwsynth.errors import InputError, SettingError, SkippedInputWarning
from uwsynth.fit.parameters import open_water_values, recipe_values
from uwsynth.fit.photos import MeasuredPhoto, measure_site
from uwsynth.fit.search import ROUNDS, search
from uwsynth.io.files import write_bytes
from uwsynth.metrics.realism import WORKING_SIDE, realism_distance, realism_statistics
from uwsynth.prepare.framing import frame_scene
from uwsynth.recipes.recipe import Recipe
from uwsynth.sheet import lay_out, spread_scenes, thumbnail
from uwsynth.sources.source import Source, open_source

_BUNDLED_SCENES = Path(__file__).with_name("probes")
_MIN_PHOTOS, _MAX_SCENES, _MAX_THREADS = 3, 24, 8
_SHEET_COLUMNS, _POOR_DISTANCE = 6, 1.0
_HEADER = "# Fitted by uwsynth, checksum {:08x}. It matches how the photos look, not what the water is.\n"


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

    @property
    def real(self) -> Doubles:
        """Return the (photos, 8) realism statistics of the real photos."""
        return np.array([photo.statistics for photo in self.photos])

    @property
    def distance(self) -> float:
        """Return the realism distance from the renders to the photos. Lower is better, and above 1 is poor."""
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
        write_bytes(path, _HEADER.format(zlib.crc32(body)).encode() + body)


def check_recipe_path(path: Path) -> None:
    """Raise SettingError if the name is not .toml, or if the path holds anything but an unedited earlier fit."""
    if path.suffix.lower() != ".toml":
        raise SettingError(f"{path}: a recipe is saved as .toml")
    if path.exists():
        with path.open("rb") as file:
            header, body = file.readline(256), file.read(1 << 20)
        if header != _HEADER.format(zlib.crc32(body)).encode():
            raise SettingError(f"{path} exists and is no unedited fit; choose another name")


def fit_recipe(photos: str | Path, scenes: Source | str | Path | None = None, seed: int = 0) -> Recipe:
    """Fit a recipe whose renders have the colour, contrast, blur and noise of real underwater photos.

    The fit matches appearance, so its values are not measurements of the water. It takes several seconds. A photo that
    cannot be read is skipped with a `SkippedInputWarning`, and a poor fit also gives a warning.

    Args:
        photos: A folder of at least three photos from one site, or a video. No depth or clear versions are needed.
        scenes: The RGB-D scenes that the recipe will be used on, as a source or its path. Up to 24 are rendered. By
            default, the fit uses six small scenes that come with uwsynth.
        seed: The seed for the random trials. The same inputs and seed give the same recipe.

    Returns:
        A recipe with one water type, and with a value or a distribution for each fitted field.

    Raises:
        InputError: Fewer than three photos can be read.
    """
    fit = fit_site(photos, scenes, seed)
    for problem in fit.problems:
        warnings.warn(f"skipped {problem}", SkippedInputWarning, stacklevel=2)
    return fit.recipe


def fit_site(
    photos: str | Path,
    scenes: Source | str | Path | None = None,
    seed: int = 0,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Fit:
    """Fit a recipe as `fit_recipe` does, and return the evidence with it.

    Args:
        photos: A folder of at least three photos from one site, or a video.
        scenes: The RGB-D scenes to render, as a source or its path. By default, those that come with uwsynth.
        seed: The seed for the random trials.
        progress: A function that is called with the number of rounds done and the total.

    Returns:
        The fit. Photos that could not be used are listed in its `problems`, without a warning.
    """
    source = (
        scenes if isinstance(scenes, Source) else open_source(scenes or _BUNDLED_SCENES, labels="none", masks="none")
    )
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        outcomes = measure_site(Path(photos), pool)
        measured = [each for each in outcomes if isinstance(each, MeasuredPhoto)]
        problems = [each for each in outcomes if isinstance(each, str)]
        if len(measured) < _MIN_PHOTOS:
            cause = f" ({problems[0]})" if problems else ""
            raise InputError(f"{photos}: a fit needs {_MIN_PHOTOS} photos or more, and has {len(measured)}{cause}")
        probes = [_at_working_size(scene) for scene in islice(spread_scenes(source, _MAX_SCENES), _MAX_SCENES)]
        noise_range = np.quantile([photo.noise for photo in measured], [0.1, 0.9]).round(4).clip(max=0.5)
        # Shrinking a photo to the size of the probe scenes averages part of its noise away.
        photo_side = np.median([photo.pixels for photo in measured]) ** 0.5
        probe_noise = noise_range.mean() * min(WORKING_SIDE / photo_side, 1)
        open_water = open_water_values([photo.open_water for photo in measured])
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
    values = recipe_values(found.centres, found.half_widths) | open_water | {"noise": {"uniform": noise_range.tolist()}}
    fit = Fit(Recipe("plain", water_types=found.water_type, **values), measured, probes, found.statistics, problems)
    if fit.distance > _POOR_DISTANCE:
        warnings.warn(f"{photos}: the fit is poor; are these all underwater photos of one site?", stacklevel=2)
    return fit


def _at_working_size(scene: Scene) -> Scene:
    """Trim a scene's border, and resize it to the area at which the realism statistics are taken."""
    framed = frame_scene(scene, True, None)
    scale = WORKING_SIDE / framed.depth_m.size**0.5
    rgb, depth_m, camera, *_ = framed.resized(*(max(round(side * scale), 1) for side in framed.depth_m.shape[::-1]))
    return Scene(rgb, depth_m, scene.key, intrinsics=camera)
