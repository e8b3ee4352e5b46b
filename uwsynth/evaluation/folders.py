"""Score folders of images on all cores."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from uwsynth.core.workers import run_tasks, worker_count
from uwsynth.errors import InputError
from uwsynth.evaluation.scoring import ScoredImage, Settings, Task, score_file
from uwsynth.evaluation.white_points import WHITE_KEY, WhitePoint, pixels_by_photo
from uwsynth.metrics.intervals import Estimate, estimate_mean
from uwsynth.metrics.pixel_error import MAX_PSNR_DB
from uwsynth.metrics.realism import STATISTIC_GROUPS, estimate_realism
from uwsynth.sources.image_sets import first_of, hash_names, list_images, pair_images, stem_of

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class ScoredFolder:
    """The results for every image in one folder."""

    path: Path
    """The folder, or the single file, that was scored."""
    images: dict[str, ScoredImage]
    """The results by file name, sorted by the names without their extensions."""

    @property
    def file_list_sha256(self) -> str:
        """Return a hash of the file names without their extensions. The pixels are not hashed."""
        return hash_names(map(stem_of, self.images))

    @property
    def sizes(self) -> list[str]:
        """Return the distinct image sizes, such as "640x480", with the narrowest first."""
        sizes = sorted({(image.width, image.height) for image in self.images.values()})
        return [f"{width}x{height}" for width, height in sizes]

    @property
    def metrics(self) -> list[str]:
        """Return the keys of the scores, in the order of the reports."""
        keys = list(next(iter(self.images.values())).scores)
        return [*keys, WHITE_KEY] if self.column(WHITE_KEY) else keys

    def column(self, metric: str) -> list[float]:
        """Return every image's score for one key, in the order of `images`. The white angle has one for each point."""
        if metric == WHITE_KEY:
            return [angle for image in self.images.values() for angle in image.white_angles]
        return [image.scores[metric] for image in self.images.values()]

    def means(self) -> dict[str, Estimate]:
        """Return the mean of each score with its 95% confidence interval."""
        return {metric: estimate_mean(self.column(metric)) for metric in self.metrics}

    def differences(self, other: "ScoredFolder") -> dict[str, Estimate]:
        """Return the mean of each score minus that of another folder with the same file list.

        The differences are paired image by image, so their interval is much narrower than those of the two means.
        """
        return {name: estimate_mean(np.subtract(self.column(name), other.column(name))) for name in self.metrics}

    def realism(self, real: "ScoredFolder") -> dict[str, Estimate]:
        """Return the realism distance from a folder of real photos, over all statistics and then over each group."""
        own, theirs = (np.array([image.statistics for image in side.images.values()]) for side in (self, real))
        groups = {"distance": slice(None)} | STATISTIC_GROUPS
        return {name: estimate_realism(own[:, group], theirs[:, group]) for name, group in groups.items()}


def score_folders(
    folders: Sequence[Path],
    settings: Settings,
    reference: Path | None = None,
    real: Path | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    white: Sequence[WhitePoint] = (),
) -> tuple[list[ScoredFolder], ScoredFolder | None]:
    """Score every image in some folders. All files are paired before any is read, so a missing one fails early.

    Args:
        folders: The folders, or single files, to score.
        settings: The variants of the metrics, and the size to score at.
        reference: A folder of true images with the same names, for the metrics that need a reference.
        real: A folder of real photos, for the realism distance.
        workers: The number of processes. By default, it depends on the cores and on the amount of work.
        progress: A function that is called with the number of images done and the total.
        white: The points that should be white. Each folder must have every photo that they name.

    Returns:
        The results for each folder, and the statistics of the real photos if there are any.

    Raises:
        InputError: An image cannot be read or scored, or it has no partner.
    """
    plans = [(folder, _plan_tasks(folder, reference, wants_statistics=bool(real))) for folder in folders]
    for folder, plan in plans if white else ():
        for name, pixels in pixels_by_photo(white, folder, plan).items():
            plan[name] = plan[name]._replace(white_pixels=pixels)
    if real:
        plans.append((real, _plan_tasks(real, None, originals=True, wants_scores=False, wants_statistics=True)))
        for folder, plan in plans:
            if len(plan) < 2:
                raise InputError(f"{folder}: realism compares sets; name a folder of two images or more")
    # A folder that is named twice is scored once.
    tasks = list(dict.fromkeys(task for _, plan in plans for task in plan.values()))
    results = _score_all(tasks, settings, workers, progress)
    scored = [ScoredFolder(folder, {name: results[task] for name, task in plan.items()}) for folder, plan in plans]
    for each in scored[: len(folders)]:
        _check_white_sizes(each, scored[0])
        for caveat in _caveats(each, scored[0]):
            warnings.warn(f"{each.path}: {caveat}", stacklevel=2)
    return scored[: len(folders)], scored[-1] if real else None


def _check_white_sizes(folder: ScoredFolder, first: ScoredFolder) -> None:
    """Refuse a photo with white points that two folders have at different sizes, since the points fit only one."""
    sizes = {stem_of(name): image.stored_size for name, image in first.images.items()}
    for name, image in folder.images.items():
        if image.white_angles and sizes.get(stem_of(name), image.stored_size) != image.stored_size:
            raise InputError(f"{image.task.path}: {first.path} has it at another size, so `white` cannot fit both")


def _caveats(folder: ScoredFolder, first: ScoredFolder) -> Iterator[str]:
    """Yield a warning for each thing that could mislead a reader of this folder's scores."""
    if equal := [name for name, image in folder.images.items() if image.scores.get("psnr") == MAX_PSNR_DB]:
        yield f"PSNR is capped at {MAX_PSNR_DB:g} dB for perfect matches: {first_of(equal)}"
    if folder.file_list_sha256 == first.file_list_sha256:
        pairs = zip(folder.images.items(), first.images.values(), strict=True)
        if unequal := [name for (name, own), other in pairs if (own.width, own.height) != (other.width, other.height)]:
            yield f"{first.path} has {first_of(unequal)} at another size, which moves UIQM; compare them at one `size`"


def _plan_tasks(folder: Path, reference: Path | None, originals: bool = False, **wants: Any) -> dict[str, Task]:
    """Return a task for each image, by name. With `originals`, images that uwsynth wrote are left out."""
    if reference:
        tasks = {
            name: Task(image, partner, **wants) for name, (image, partner) in pair_images(folder, reference).items()
        }
    else:
        tasks = {name: Task(path, None, **wants) for name, path in list_images(folder, originals).items()}
        if len(parents := sorted({f"{PurePosixPath(name).parent}/" for name in tasks})) > 1:
            warnings.warn(f"{folder}: the images of {first_of(parents)} are taken as one set", stacklevel=3)
    return {name: tasks[name] for name in sorted(tasks, key=stem_of)}


def _score_all(
    tasks: list[Task], settings: Settings, workers: int | None, progress: Progress | None
) -> dict[Task, ScoredImage]:
    score = partial(score_file, settings)
    results, seconds, rest = {}, 0.0, tasks[2:]
    # Two images are scored in this process. The first fills the cache of compiled kernels for the workers, and the
    # time of the second shows whether workers are worth starting.
    for task in tasks[:2]:
        start = time.perf_counter()
        results[task] = score(task)
        seconds = time.perf_counter() - start
    for result in run_tasks(score, rest, worker_count(workers, seconds * len(rest))):
        results[result.task] = result
        if progress:
            progress(len(results), len(tasks))
    return results
