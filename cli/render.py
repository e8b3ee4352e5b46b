"""The `uwsynth render` command."""

import errno
import warnings
from pathlib import Path
from typing import Any

import click

import uwsynth as uw
from uwsynth.errors import CorpusError, SkippedInputWarning

from .output import counted, note, note_problems, progress_bar
from .parsing import PATH, command, option, section
from .shared_options import (
    ContentOptions,
    RecipeOptions,
    SourceOptions,
    content_options,
    describe_source,
    device_option,
    recipe_options,
    source_options,
)


def _parse_shard(text: str) -> tuple[int, int]:
    number, _, total = text.partition("/")
    if not (number.isdecimal() and total.isdecimal()):
        raise click.BadParameter(f"{text!r} is no shard; write the third of eight as 3/8")
    return int(number), int(total)


@command(
    "uwsynth render examples/rgbd --water-type 3C",
    "uwsynth render examples/rgbd -o pairs --count 24 --val-fraction 0.2",
)
@click.argument("path", type=PATH, metavar="SOURCE")
@section(
    "The corpus",
    option("-o", "--out", type=PATH, help="The folder to write. The default is NAME-underwater for a source NAME."),
    content_options,
    option(
        "--val-fraction",
        type=float,
        metavar="F",
        help="The fraction of the scenes to put under val/. The frames of a clip stay together. The default is 0, or "
        "0.1 for the yolo layout.",
    ),
    option(
        "--min-visibility",
        type=float,
        metavar="F",
        help="Leave out the labels of objects that keep less than this fraction of their contrast. The default is 0.1.",
    ),
    option(
        "--huism",
        type=PATH,
        metavar="MODEL",
        help="Give the renders the look that `uwsynth train huism` or `uwsynth train hegan` learned.",
    ),
    option("--hold-conditions", is_flag=True, help="Use the same water for all the frames of a folder."),
)
@recipe_options
@source_options
@section(
    "The machines",
    device_option(None, "cpu, or auto with --huism"),
    option("--workers", type=int, metavar="N", help="The number of processes. The default is one for each core."),
    option("--shard", type=_parse_shard, default="0/1", metavar="I/N", help="Render only part I of N parts."),
    option("--cluster", metavar="ADDRESS", help="Render on the workers of a Dask scheduler, such as tcp://HOST:8786."),
)
def render(
    path: Path,
    out: Path | None,
    contents: ContentOptions,
    water: RecipeOptions,
    reading: SourceOptions,
    huism: Path | None,
    device: str | None,
    **settings: Any,
) -> int:
    """Render RGB-D scenes into pairs of underwater and clear pictures.

    SOURCE is a folder of photos and depth maps, a CSV list of them, or an HDF5 file. If a run is interrupted, the
    same command finishes it.
    """
    from uwsynth.corpus.defaults import choose_renderer, default_folder, default_recipe

    renderer = choose_renderer(device, huism)
    recipe = water.read(default_recipe(renderer))
    source = reading.open(path, water.seed)
    note(f"{path}: {describe_source(source)}")
    out = out or default_folder(path)
    try:
        with (
            progress_bar("pair") as progress,
            # The skipped files are listed below, one by one.
            warnings.catch_warnings(action="ignore", category=SkippedInputWarning),
        ):
            report = uw.build_corpus(
                source,
                out,
                recipe,
                seed=water.seed,
                **contents._asdict(),
                **settings,
                progress=progress,
                renderer=renderer,
            )
    except KeyboardInterrupt:
        note(f"the same command finishes {out}")
        raise
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise CorpusError(f"{error.filename or out}: {error.strerror}; make room and run the same command") from None

    if report.unused:
        note(f"left out {counted(report.unused, 'scene')}, as copies or close neighbours of held-out scenes")
    if report.hidden_objects:
        hidden = counted(report.hidden_objects, "object")
        note(f"left {hidden} out of the labels, as hidden by the water; --min-visibility 0 keeps every object")
    status = note_problems(report.problems)
    kept = f", {report.kept:,} already there" if report.kept else ""
    skipped = f", {counted(len(report.problems), 'bad file')} skipped" if report.problems else ""
    print(f"{out}: {counted(report.rendered, 'pair')} rendered in {report.seconds:.1f} s{kept}{skipped}")
    if report.range_scales:
        least, median, greatest = report.range_scales
        print(f"ranges were scaled by {least:.2f} to {greatest:.2f}, median {median:.2f}")
    return status
