"""Collect everything that one report says."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from uwsynth.evaluation.folders import ScoredFolder
from uwsynth.evaluation.label_sets import ScoredDetections
from uwsynth.evaluation.scoring import ScoredImage, Settings
from uwsynth.metrics.intervals import Estimate
from uwsynth.metrics.registry import image_metrics


@dataclass(frozen=True)
class Evaluation:
    """The results of one run, from which the tables, files and page are made."""

    version: str
    """The version of uwsynth that computed the scores."""
    settings: Settings
    """The variants and the size with which images were scored."""
    folders: Sequence[ScoredFolder] = ()
    """The scored folders. The first is the baseline for the differences."""
    reference: Path | None = None
    """The folder of true images, if there was one."""
    real: ScoredFolder | None = None
    """The real photos from which the realism distance is measured."""
    detections: ScoredDetections | None = None
    """A detector's scores."""
    warnings: Sequence[str] = ()
    """The warnings that the run gave."""
    white: Path | None = None
    """The table of points that should be white, if there was one."""
    names: Sequence[str] = ()
    """The name that the user gave each folder. It is empty if there are none."""
    shown: Sequence[Sequence[str]] = ()
    """For each folder, the file names of the photos that a figure shows."""

    @property
    def method_names(self) -> list[str]:
        """Return each folder's given name, or else the shortest end of its path that tells it from the others."""
        paths = [Path(os.path.abspath(folder.path)).parts for folder in self.folders]  # noqa: PTH100
        return list(self.names) or [_distinct_end(path, paths) for path in paths]

    @property
    def figure_rows(self) -> list[list[ScoredImage]]:
        """Return, for each photo that a figure shows, its result in every folder."""
        columns = [[each.images[name] for name in own] for each, own in zip(self.folders, self.shown, strict=True)]
        return [list(row) for row in zip(*columns, strict=True)]

    @property
    def variants(self) -> dict[str, str]:
        """Return the variant of each metric that was computed, by the metric's name."""
        computed = image_metrics(has_reference=self.reference is not None) if self.folders else []
        variants = {metric.name: self.settings.variants[metric.name] for metric in computed if metric.variants}
        if self.real:
            variants["realism"] = "energy-distance"
        if self.detections:
            variants["map"] = "coco-101-point"
        return variants

    @property
    def resized_to(self) -> str | None:
        """Return the size that was asked for, such as "640x480" or "640x", or None if nothing was resized."""
        return "x".join(str(side or "") for side in self.settings.size) if self.settings.size else None

    @cached_property
    def realism(self) -> list[dict[str, Estimate]]:
        """Return each folder's realism distances, which are empty if there are no real photos."""
        return [folder.realism(self.real) if self.real else {} for folder in self.folders]

    @cached_property
    def differences(self) -> list[dict[str, Estimate]]:
        """Return each folder's scores minus the first folder's.

        The entry is empty for the first folder, and for a folder whose file list differs from the first one's.
        """
        return [
            folder.differences(self.folders[0])
            if index > 0 and folder.file_list_sha256 == self.folders[0].file_list_sha256
            else {}
            for index, folder in enumerate(self.folders)
        ]


def _distinct_end(parts: tuple[str, ...], paths: list[tuple[str, ...]]) -> str:
    length = 1
    while any(other != parts and other[-length:] == parts[-length:] for other in paths):
        length += 1
    return Path(*parts[-length:]).as_posix()
