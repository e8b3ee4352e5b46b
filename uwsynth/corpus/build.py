"""Render a source into a corpus, or finish one that was started."""

import time
import warnings
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import uwsynth
from uwsynth.core.workers import connect, run_on, run_tasks, worker_count
from uwsynth.corpus.contents import default_visibility, settle_contents, settle_source
from uwsynth.corpus.job import Job, TaskResult
from uwsynth.corpus.manifest import Manifest
from uwsynth.corpus.opening import check_output_folder, open_corpus
from uwsynth.corpus.plan import pairs_asked
from uwsynth.corpus.renderers import Renderer
from uwsynth.corpus.scheduling import schedule
from uwsynth.corpus.settings import describe_settings, make_encoder
from uwsynth.corpus.tasks import Done, archive_tasks, file_tasks
from uwsynth.corpus.workspace import Shard, Workspace
from uwsynth.errors import SettingError, SkippedInputWarning
from uwsynth.recipes.recipe import Recipe
from uwsynth.sources.listing import CORPUS_MANIFEST
from uwsynth.sources.source import Source, as_source
from uwsynth.sources.splits import UNUSED


@dataclass(frozen=True)
class Report:
    """What one call of `build_corpus` did."""

    corpus: Path
    """The corpus's folder."""
    rendered: int
    """The number of pairs that this run wrote."""
    kept: int
    """The number of this shard's pairs that an earlier run had written."""
    problems: list[str]
    """A sentence for each file that could not be used."""
    range_scales: tuple[float, ...]
    """The least, median and greatest factor by which this run scaled a scene's range; empty if it wrote nothing."""
    seconds: float
    """The time that the call took."""
    unused: int = 0
    """The number of scenes that got no pairs, because they are copies or close neighbours of held-out scenes."""
    hidden_objects: int = 0
    """The number of objects that this run left out of the labels, because the water hid them."""


def build_corpus(
    source: Source | str | Path,
    out: str | Path,
    recipe: Recipe | str | Path | None = None,
    *,
    variants: int | None = None,
    count: int | None = None,
    seed: int = 0,
    val_fraction: float | None = None,
    image_format: str = "png",
    layout: str = "pairs",
    save: Iterable[str] = (),
    min_visibility: float | None = None,
    hold_conditions: bool = False,
    workers: int | None = None,
    shard: tuple[int, int] = (0, 1),
    cluster: str | None = None,
    progress: Callable[[int, int], object] | None = None,
    renderer: Renderer | None = None,
) -> Report:
    """Render a source into a folder of underwater and clear pairs, or finish such a folder.

    The same call resumes a run that was stopped, and a later call may ask for more pairs. Files that cannot be used are
    skipped, with a `SkippedInputWarning`. docs/corpus.md describes the result.

    Args:
        source: The RGB-D scenes, from `open_source`, or a path to open with its defaults.
        out: The corpus's folder. It is made if it does not exist.
        recipe: What the conditions are drawn from: a `Recipe`, a built-in recipe's name or a TOML file. The default is
            the recipe that the renderer's model was trained with, or else "field".
        variants: The number of pairs for each scene. The default is 1.
        count: The number of pairs in all, up to 100,000,000. Give this or `variants`, not both.
        seed: The same seed gives the same pairs and the same split.
        val_fraction: The fraction of the scenes that go to the val split, at least 0 and below 1. The default is 0,
            except in the "yolo" layout, which takes the source's val split or else 0.1.
        image_format: "png" or "jpg".
        layout: How the files are arranged: "pairs", "pix2pix", "yolo" or "webdataset".
        save: The maps to write as well, from "range", "transmission" and "backscatter". With "range" comes "measured",
            the map of the pixels whose range was measured.
        min_visibility: An object is left out of the labels if the water leaves less than this fraction of its contrast,
            from 0 to 1. The default is 0.1, or the value that the corpus was begun with.
        hold_conditions: Treat each folder of frames as a clip, whose frames all get the same water, light and scale.
        workers: The number of processes. By default, every core is used that has enough work.
        shard: (I, N), to render only part I of N. The parts may be numbered from 0 or from 1.
        cluster: The address of a Dask scheduler to render on, such as "tcp://host:8786". It replaces `workers`.
        progress: It is called after each task, with the number of pairs done and the number that this run has to do.
        renderer: The back end, from `choose_renderer`. The default is Numba on the CPU.

    Returns:
        A `Report`. Its `rendered` counts the pairs that this run wrote, `kept` those that were there already, and
        `unused` the scenes that got none. `problems` has a sentence for each skipped file. It also has the `corpus`
        folder, the `seconds` taken, and the least, median and greatest of the `range_scales`.

    Raises:
        SettingError: An argument is not valid.
        InputError: The source cannot be used.
        CorpusError: `out` holds other files, a corpus with other settings, or a run that is still going.

    Example:
        >>> import uwsynth as uw
        >>> recipe = uw.Recipe(size="160x")
        >>> report = uw.build_corpus("examples/rgbd", "pairs", recipe, count=4, workers=1)
        >>> report.rendered, report.kept
        (4, 0)
        >>> report = uw.build_corpus("examples/rgbd", "pairs", recipe, count=6, workers=1)
        >>> report.rendered, report.kept
        (2, 4)
    """
    start, corpus, this_shard = time.perf_counter(), Path(out), Shard.checked(*shard)
    earlier = Manifest.read(corpus) if (corpus / CORPUS_MANIFEST).exists() else None
    source = settle_source(as_source(source), corpus, earlier)
    min_visibility = default_visibility(source, earlier) if min_visibility is None else min_visibility
    encoder = make_encoder(source, recipe, seed, image_format, layout, save, min_visibility, renderer, hold_conditions)
    encoder = settle_contents(encoder, source, corpus)
    pairs = pairs_asked(len(source), variants, count)
    settings = describe_settings(source, encoder, val_fraction, pairs)
    worker_count(workers, 0)  # This refuses a bad number before anything is written.
    if cluster and workers:
        raise SettingError("a cluster has its own workers; give `cluster` or `workers`, not both")
    check_output_folder(corpus, source)
    make_tasks = archive_tasks if encoder.layout.archived else file_tasks

    with ExitStack() as stack:
        pool = stack.enter_context(connect(cluster)) if cluster else None
        if encoder.renderer.devices and not pool:  # This refuses a full GPU before anything is written.
            most_workers, _ = schedule(encoder, pairs, source.sample.mean_pixels, workers, None)
            encoder = replace(encoder, renderer=stack.enter_context(encoder.renderer.shared_by(most_workers)))
        workspace = Workspace(corpus, this_shard)
        stack.enter_context(workspace.claim())
        plan, finished = open_corpus(workspace, source, settings, variants, count)

        def pairs_to_render(done: Done) -> int:
            tasks = make_tasks(source.entries, plan, done, this_shard, pairs_per_task=1000)
            return sum(len(work.variants) for task in tasks for work in task)

        pairs_in_shard, pairs_left = pairs_to_render({}), pairs_to_render(finished.variants)
        workers, pairs_per_task = schedule(encoder, pairs_left, source.sample.mean_pixels, workers, pool)
        tasks = make_tasks(source.entries, plan, finished.variants, this_shard, pairs_per_task)
        if pool:  # A cluster's workers have their own working folders.
            encoder = replace(encoder, reader=replace(source.reader, root=source.reader.root.absolute()))
        job = Job(encoder, corpus.absolute(), workspace.scratch.absolute(), uwsynth.__version__)
        results = run_on(pool.executor, job, tasks, pool.tasks_at_once) if pool else run_tasks(job, tasks, workers)
        try:
            with closing(results):
                scales, hidden, problems = _write_journal(workspace.new_journal(), results, pairs_left, progress)
        except KeyboardInterrupt:
            workspace.leave()
            raise
        workspace.leave()

    problems = source.problems + problems
    if problems:
        warnings.warn(f"{len(problems)} files were skipped, first {problems[0]}", SkippedInputWarning, stacklevel=2)
    scale_summary = tuple(np.percentile(scales, [0, 50, 100]).tolist()) if scales else ()
    unused = sum(planned.split == UNUSED for planned in plan.values())
    seconds = time.perf_counter() - start
    return Report(corpus, len(scales), pairs_in_shard - pairs_left, problems, scale_summary, seconds, unused, hidden)


def _write_journal(
    path: Path, results: Iterator[TaskResult], total: int, progress: Callable[[int, int], object] | None
) -> tuple["array[float]", int, list[str]]:
    """Write each task's metadata lines as they arrive. Return the range scales, hidden objects and problems."""
    scales, hidden, problems, done = array("d"), 0, {}, 0
    with path.open("w", encoding="utf-8", newline="") as journal:
        for result in results:
            journal.writelines(result.lines)
            journal.flush()
            scales.extend(result.range_scales)
            hidden += sum(result.hidden_objects)
            problems.update(result.problems)
            done += result.pairs_tried
            if progress:
                progress(done, total)
    return scales, hidden, sorted(problems.values())
