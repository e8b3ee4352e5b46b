"""Detecting objects in photos and videos, from files to files."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from uwsynth import __version__
from uwsynth.core.arrays import Image
from uwsynth.core.error_context import naming
from uwsynth.core.workers import run_on
from uwsynth.detect.detector import BATCH, Detector, check_score
from uwsynth.detect.drawing import DRAW_SCORE, draw_objects
from uwsynth.detect.output_folder import OutputFolder, open_output
from uwsynth.detect.planning import Plan, frame_file, plan_detection
from uwsynth.detect.video import Footage
from uwsynth.io.files import DRAWING_SIGNATURE, read_bytes
from uwsynth.io.images import encode_image, signed
from uwsynth.io.labels.annotation import Annotation
from uwsynth.io.labels.predictions import CLASS_FILE, MIN_SCORE, yolo_text
from uwsynth.io.labels.yolo import read_yolo
from uwsynth.io.video import CONTAINERS
from uwsynth.media.finding import Sources, as_paths
from uwsynth.media.hashes import file_hash, short_hash
from uwsynth.media.jobs import THREADS, Job, Result, decode_page
from uwsynth.media.reports import check_undamaged, reporting, sort_lists

Progress = Callable[[int, int], object]


class Detected(NamedTuple):
    """What `detect_files` did. Every list is sorted."""

    written: list[Path]
    """The YOLO file of each photo, and the folder of each video, that this call made."""
    drawn: list[Path]
    """The drawn pictures and videos that this call made."""
    skipped: list[Path]
    """The YOLO files and folders that an earlier call had made with the same model and settings."""
    replaced: list[Path]
    """The unedited results of another model, release or threshold, which were removed first."""
    problems: list[str]
    """A sentence for each file that could not be used."""
    notes: list[str]
    """A sentence for each video with a stream or a track that its results leave out."""
    ignored_files: int
    """How many files among the inputs are no photo or video, or are uwsynth's own drawings."""


def detect_files(
    detector: Detector,
    source: Sources,
    out: str | Path,
    *,
    min_score: float = MIN_SCORE,
    draw: bool = False,
    draw_score: float = DRAW_SCORE,
    progress: Progress = lambda done, total: None,
) -> Detected:
    """Write a YOLO file with scores for each photo and each video frame, and skip those that are done already.

    docs/detecting.md describes the files.

    Args:
        detector: The detector that `load_detector` returned.
        source: A photo, a video, a folder that is searched for both, a pattern such as "dive*/*.jpg", or a list of
            these.
        out: A new or empty folder, or one that holds earlier detections in these inputs.
        min_score: The score that a box must exceed to be written. The default gives the mAP that training reports.
        draw: Whether to write each photo and video with its boxes too.
        draw_score: The score that a written box must exceed to be drawn.
        progress: Called with the number done and the total, first of the photos and then of each video's frames.

    Returns:
        The results and the problems. A file that cannot be used is reported there and does not stop the others.

    Raises:
        InputError: An input does not exist, there is no photo or video, or two results would have one name.
        SettingError: A score is not from 0 to 1, or `out` holds anything that would be lost or taken for a result.
            Nothing is written or removed after either error.
    """
    check_score("min_score", min_score)
    check_score("draw_score", draw_score)
    plan = plan_detection(as_paths(source), Path(out))
    settings = short_hash(f"{detector.fingerprint()} {__version__} {float(min_score)} {float(draw_score)}".encode())
    with (
        open_output(plan.out, settings, plan.possible_results()) as folder,
        detector.sharing_cores(),
        ThreadPoolExecutor(THREADS) as pool,
    ):
        if (class_file := plan.out / CLASS_FILE) not in folder.kept:
            names = {"names": dict(enumerate(detector.classes))}
            folder.write(class_file, yaml.safe_dump(names, allow_unicode=True, encoding="utf-8"), "")
        run = _Run(detector, plan, folder, min_score, draw_score if draw else None)
        run.do_photos([job for job in plan.jobs if job.is_photo], pool, progress)
        for job in plan.jobs:
            if not job.is_photo:
                run.do_video(job, pool, progress)
    sort_lists(run.report)
    return run.report


class _Page(NamedTuple):
    """A photo that waits for its boxes."""

    result: Result
    source_hash: str
    to_draw: tuple[Image, Path] | None
    """The photo and the path of its drawing, if one is wanted."""


class _Run:
    """One call of `detect_files`, which adds each outcome to a report. With no `draw_score`, nothing is drawn."""

    def __init__(
        self, detector: Detector, plan: Plan, folder: OutputFolder, min_score: float, draw_score: float | None
    ) -> None:
        self._detector, self._plan, self._folder = detector, plan, folder
        self._min_score, self._draw_score = min_score, draw_score
        replaced = [path for path in folder.removed if path != plan.out / CLASS_FILE]
        self.report = Detected([], [], [], replaced, list(plan.problems), [], plan.ignored_files)

    def do_photos(self, jobs: list[Job], pool: Executor, progress: Progress) -> None:
        """Share the photos among the threads. Each thread decodes a batch, runs the network and writes the results."""
        size = max(min(BATCH, math.ceil(len(jobs) / THREADS)), 1)
        done = 0
        with closing(run_on(pool, self._do_batch, batched(jobs, size), 2 * THREADS)) as counts:
            for count in counts:
                done += count
                progress(done, len(jobs))

    def do_video(self, job: Job, pool: Executor, progress: Progress) -> None:
        """Write a video's folder of YOLO files, and then draw the boxes of those files on a copy of the video."""
        target, kept = job.results[0].target, self._folder.kept
        with reporting(self.report.problems):
            if target in kept:
                source_hash, damaged = kept[target].source, kept[target].damaged_packets
                self.report.skipped.append(target)
            else:
                source_hash = file_hash(job.source)
                damaged = self._write_frames(job.source, self._folder.partial_for(target), pool, progress)
                self._folder.add(target, source_hash, damaged)
                self.report.written.append(target)
            if drawing := self._missing_drawing(job, target):
                self._draw_video(job.source, target, drawing, progress)
                self._folder.add(drawing, source_hash, damaged)
                self.report.drawn.append(drawing)
            check_undamaged(job.source, target, damaged)

    def _missing_drawing(self, job: Job, target: Path) -> Path | None:
        """Return the path of a target's drawing, if that is wanted and is not there yet."""
        drawing = self._plan.drawing_of(job, target)
        return None if self._draw_score is None or drawing in self._folder.kept else drawing

    def _do_batch(self, jobs: tuple[Job, ...]) -> int:
        """Make the results of some photos, and return their number."""
        waiting: deque[_Page] = deque()

        def photos() -> Iterator[Image]:
            for job in jobs:
                for page, photo in self._pages_to_do(job):
                    waiting.append(page)
                    yield photo

        # A photo that is drawn on stays in memory at its full size, so it does not wait for a batch.
        batch = BATCH if self._draw_score is None else 1
        for objects in self._detector.detect_all(photos(), self._min_score, batch):
            with reporting(self.report.problems):
                self._write_page(waiting.popleft(), objects)
        return len(jobs)

    def _pages_to_do(self, job: Job) -> Iterator[tuple[_Page, Image]]:
        """Decode those pages of a photo that lack a result. One that cannot be decoded is reported."""
        kept = self._folder.kept
        self.report.skipped.extend(each.target for each in job.results if each.target in kept)
        if to_do := [
            each for each in job.results if each.target not in kept or self._missing_drawing(job, each.target)
        ]:
            with reporting(self.report.problems):
                content = read_bytes(job.source)
                source_hash = short_hash(content)
                for result in to_do:
                    with reporting(self.report.problems):
                        photo, drawing = decode_page(content, result)[0], self._missing_drawing(job, result.target)
                        yield _Page(result, source_hash, (photo, drawing) if drawing else None), photo

    def _write_page(self, page: _Page, objects: Annotation) -> None:
        if (target := page.result.target) not in self._folder.kept:
            self._folder.write(target, yolo_text(objects, self._detector.classes), page.source_hash)
            self.report.written.append(target)
        if page.to_draw:
            photo, drawing = page.to_draw
            with naming(page.result.source_name):
                encoded = encode_image(self._draw(photo, objects), "jpg")
            self._folder.write(drawing, signed(encoded, DRAWING_SIGNATURE), page.source_hash)
            self.report.drawn.append(drawing)

    def _write_frames(self, video: Path, folder: Path, pool: Executor, progress: Progress) -> int:
        """Write a YOLO file for each frame to a new folder, and return the number of damaged packets."""
        footage, done = Footage(video), 0
        if footage.streams > 1:
            self.report.notes.append(f"{video}: only the first of its {footage.streams} video streams is searched")

        def do_batch(numbered: tuple[tuple[int, Any], ...]) -> int:
            found = self._detector.detect_all((footage.photo_of(frame) for _, frame in numbered), self._min_score)
            for (number, _), objects in zip(numbered, found, strict=True):
                (folder / frame_file(video, number)).write_bytes(yolo_text(objects, self._detector.classes))
            return len(numbered)

        folder.mkdir()
        with closing(run_on(pool, do_batch, batched(enumerate(footage, 1), BATCH), THREADS + 1)) as counts:
            for count in counts:
                done += count
                progress(done, max(footage.stated_frames, done))
        return footage.damaged_packets

    def _draw_video(self, video: Path, folder: Path, drawing: Path, progress: Progress) -> None:
        """Draw the boxes in a folder of YOLO files on the video, at the drawing's partial path."""
        numbers = itertools.count(1)

        def draw(frame: Image) -> Image:
            objects = read_yolo(folder / frame_file(video, next(numbers)))
            names = tuple(self._detector.classes[int(number)] for number in objects.classes)
            return self._draw(frame, objects._replace(classes=names))

        file, container = self._folder.partial_for(drawing), CONTAINERS[drawing.suffix.lower()]
        if left_out := Footage(video).write_copy(file, container, draw, progress):
            self.report.notes.append(f"{video}: {drawing} is without its {', '.join(left_out)}")

    def _draw(self, photo: Image, objects: Annotation) -> Image:
        assert self._draw_score is not None
        return draw_objects(photo, objects, self._detector.classes, self._draw_score)
