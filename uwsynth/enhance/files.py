"""Enhancing photos and videos from files to files."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from uwsynth import __version__
from uwsynth.core.error_context import naming
from uwsynth.core.workers import run_on
from uwsynth.enhance.enhancer import Enhancer
from uwsynth.enhance.frames import FrameEnhancer
from uwsynth.enhance.planning import PHOTO_FORMATS, plan_jobs
from uwsynth.enhance.records import Record, earlier_record, seal_video, sealed_photo
from uwsynth.io.exif import metadata_for_copy, with_metadata
from uwsynth.io.files import ENHANCED_SIGNATURE, read_bytes
from uwsynth.io.images import encode_image
from uwsynth.io.transcoding import convert_video
from uwsynth.io.video import CONTAINERS
from uwsynth.media.claims import claiming, remove_abandoned, state_of, writing
from uwsynth.media.finding import Sources, as_paths
from uwsynth.media.hashes import file_hash, short_hash
from uwsynth.media.jobs import THREADS, Job, Result, decode_page
from uwsynth.media.reports import check_undamaged, reporting, sort_lists


class Enhanced(NamedTuple):
    """What `enhance_files` did. Every list is sorted."""

    written: list[Path]
    """The results that this call made."""
    problems: list[str]
    """A sentence for each file that could not be used, or whose result would have replaced someone's work."""
    ignored_files: int
    """How many files among the inputs are no photo or video, or are earlier results."""
    skipped: list[Path]
    """The results that an earlier call had made from the same input with the same model."""
    replaced: list[Path]
    """Those of `written` that took the place of an unedited result of another model, strength or release."""
    notes: list[str]
    """A sentence for each input with a track or with metadata that its result cannot hold."""


def enhance_files(
    enhancer: Enhancer,
    source: Sources,
    out: str | Path,
    image_format: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Enhanced:
    """Enhance photos and videos, and skip those that are done already.

    A file is replaced only if it is an unedited result of the same input. docs/enhancing.md says what results keep.

    Args:
        enhancer: What `load_enhancer` or `load_baseline` returned.
        source: A photo, a video, a folder that is searched for both, a pattern such as "dive*/*.jpg", or a list of
            these.
        out: The folder for the results, or the result's name if `source` is one file. The results keep the paths
            that the inputs have below the deepest folder that holds them all.
        image_format: "png" or "jpg". By default a JPEG stays a JPEG and other photos become PNG.
        progress: Called with the number done and the total, first of the photos and then of each video's frames.

    Returns:
        The results and the problems. A file that cannot be used is reported there and does not stop the others.

    Raises:
        InputError: An input does not exist, there is nothing to enhance, or two results would have one name.
        SettingError: `out` or `image_format` does not suit the inputs. Nothing is written after either error.

    Example:
        >>> from uwsynth.enhance import enhance_files, load_enhancer
        >>> done = enhance_files(load_enhancer(), "examples/rgbd/rgb/[do]*.jpg", "results")
        >>> [path.as_posix() for path in done.written]
        ['results/desk.jpg', 'results/office.jpg']
    """
    sources, out = as_paths(source), Path(out)
    jobs, problems, ignored = plan_jobs(sources, out, image_format)
    # The output folder of one file may be large, such as a home folder, so it is not searched in depth.
    is_one_file = len(sources) == 1 and sources[0].is_file()
    remove_abandoned(out if out.is_dir() else out.parent, recursive=out.is_dir() and not is_one_file)
    run = _Run(enhancer, progress, Enhanced([], problems, ignored, [], [], []))
    photos = [job for job in jobs if job.is_photo]
    with (
        enhancer.sharing_cores() if len(jobs) > 1 or not photos else nullcontext(),
        ThreadPoolExecutor(THREADS) as pool,
    ):
        for done, _ in enumerate(run_on(pool, run.attempt, photos, 2 * THREADS), 1):
            progress(done, len(photos))
        for job in jobs:
            if not job.is_photo:
                run.attempt(job)
    sort_lists(run.report)
    return run.report


class _Run:
    """One call of `enhance_files`, which does jobs on any thread and adds each outcome to a report."""

    def __init__(self, enhancer: Enhancer, progress: Callable[[int, int], object], report: Enhanced) -> None:
        self._enhancer, self._progress, self.report = enhancer, progress, report
        # The release stands for the settings, such as the encoders' quality, which no option changes.
        self._model = short_hash(f"{enhancer.fingerprint()} {__version__}".encode())

    def attempt(self, job: Job) -> None:
        """Make the results of one input. A problem is added to the report, and is not raised."""
        with reporting(self.report.problems):
            content = read_bytes(job.source) if job.is_photo else None
            record = Record(file_hash(job.source) if content is None else short_hash(content), self._model)
            for result in job.results:
                with reporting(self.report.problems), claiming(result.target):
                    self._make(job, result, record, content)

    def _make(self, job: Job, result: Result, record: Record, content: bytes | None) -> None:
        """Write one result, unless it is there already. `content` is a photo's bytes, or None for a video."""
        target, state = result.target, state_of(result.target)
        earlier = earlier_record(target, job.source, record.source)
        if earlier and earlier.model == record.model:
            record = earlier
        else:
            with writing(target, state) as file:
                if content is None:
                    record, left_out = self._write_video(job, result, file, record)
                else:
                    left_out = self._write_photo(result, file, record, content)
            if left_out:
                self.report.notes.append(f"{job.source}: {target} is without its {', '.join(left_out)}")
        check_undamaged(job.source, target, record.damaged_packets)
        (self.report.skipped if record is earlier else self.report.written).append(target)
        if earlier and record is not earlier:
            self.report.replaced.append(target)

    def _write_photo(self, result: Result, file: Path, record: Record, content: bytes) -> tuple[str, ...]:
        """Write an enhanced photo to `file`, and return the kinds of metadata that it could not keep."""
        photo, orientation = decode_page(content, result)
        with naming(result.source_name):
            metadata = metadata_for_copy(content, orientation, result.page_offset)
            encoded = encode_image(self._enhancer(photo), PHOTO_FORMATS[result.target.suffix.lower()])
            file.write_bytes(sealed_photo(with_metadata(encoded, metadata), record))
        return metadata.left_out

    def _write_video(self, job: Job, result: Result, file: Path, record: Record) -> tuple[Record, tuple[str, ...]]:
        """Write an enhanced video to `file`, and return its record and the tracks that it could not keep."""
        damaged, left_out = convert_video(
            job.source,
            file,
            CONTAINERS[result.target.suffix.lower()],
            partial(FrameEnhancer, self._enhancer),
            ENHANCED_SIGNATURE.decode(),
            self._progress,
        )
        record = record._replace(damaged_packets=damaged)
        seal_video(file, record)
        return record, left_out
