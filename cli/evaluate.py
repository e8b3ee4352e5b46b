"""The `uwsynth evaluate` command."""

import io
import sys
from csv import reader
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from uwsynth.errors import SettingError

from .output import print_table, progress_bar, with_flags
from .parsing import PATH, command, one_of, option, section

if TYPE_CHECKING:
    from uwsynth.evaluation.summary import Evaluation

_STANDARD_OUTPUT = Path("-")


def _names(text: str) -> list[str]:
    """Split names at commas, as a row of CSV, so that double quotes can keep a comma inside a name."""
    return [name.strip() for name in next(reader([" ".join(text.splitlines())], skipinitialspace=True))]


@command(
    "uwsynth evaluate results --reference truth",
    "uwsynth evaluate raw ours theirs --reference truth --report report.html",
    "uwsynth evaluate photos results/* --reference truth --table latex --figure figure.png --photos 12,40",
    "uwsynth evaluate --detections predictions --labels labels",
)
@click.argument("images", type=PATH, nargs=-1)
@section(
    "Images",
    option("--reference", type=PATH, metavar="DIR", help="The true images, with the same names, to compare with."),
    option("--realism", type=PATH, metavar="REAL_DIR", help="Measure the distance from these real underwater photos."),
    option("--white", type=PATH, metavar="FILE", help="Points that should be white: CSV with the columns file, x, y."),
    option("--size", metavar="WxH", help="Resize: 640x480 is exact, 640x keeps the aspect ratio, and 256 is a square."),
    option("--psnr", type=str.lower, default="rgb", metavar="VARIANT", help="The variant of PSNR: rgb or grey."),
    option(
        "--uiqm", type=str.lower, default="funiegan", metavar="VARIANT", help="The variant of UIQM: funiegan or matlab."
    ),
    option(
        "--uciqe", type=str.lower, default="authors", metavar="VARIANT", help="The variant of UCIQE: authors or lab."
    ),
    option(
        "--variant",
        "variants",
        type=str.lower,
        multiple=True,
        metavar="METRIC=VARIANT",
        help="The variant of any metric, as in psnr=grey. You may repeat it.",
    ),
    option("--workers", type=int, metavar="N", help="The number of processes. The default is one for each core."),
)
@section(
    "Detections, as YOLO or VOC folders or as COCO files",
    option("--detections", type=PATH, help="The boxes that a detector found, with their scores."),
    option("--labels", type=PATH, help="The true boxes."),
    option("--classes", type=PATH, metavar="FILE", help="YOLO's class names. By default they are searched for."),
)
@section(
    "Reports",
    option("--json", "as_json", is_flag=True, help="Print one JSON object."),
    option(
        "--csv",
        type=PATH,
        is_flag=False,
        flag_value=str(_STANDARD_OUTPUT),
        metavar="[FILE]",
        help="Write a row for each image to FILE, or print the rows if you give no FILE.",
    ),
    option("--report", type=PATH, metavar="FILE", help="Write an HTML page with the scores and sample images."),
)
@section(
    "Comparing methods for a paper",
    option("--table", type=one_of("markdown", "latex"), help="Print a row for each folder, with the best in bold."),
    option("--figure", type=PATH, metavar="FILE", help="Write a PNG or JPEG with a column for each folder."),
    option("--photos", type=_names, metavar="A,B,...", help="The photos that the figure shows, one in each row."),
    option("--names", type=_names, metavar="A,B,...", help="What the table and the figure call each folder."),
)
def evaluate(
    images: tuple[Path, ...],
    variants: tuple[str, ...],
    as_json: bool,
    csv: Path | None,
    report: Path | None,
    table: str | None,
    figure: Path | None,
    photos: list[str] | None,
    names: list[str] | None,
    **settings: Any,
) -> int:
    """Score the quality of images, the realism of a synthetic set, or the mAP of detections.

    IMAGES is a folder or a file. If you give several, they are compared.
    """
    from dataclasses import replace

    from uwsynth.evaluation.run import run_evaluation
    from uwsynth.report import comparison, page, records
    from uwsynth.report.files import check_report_path, write_report

    _check_outputs(images, as_json, csv, report)
    _check_table(table, as_json or csv == _STANDARD_OUTPUT, bool(images) and not settings["detections"])
    _check_figure(figure, photos, images)
    csv_file = None if csv == _STANDARD_OUTPUT else csv
    for path, signature in ((csv_file, records.CSV_SIGNATURE), (report, page.PAGE_SIGNATURE)):
        if path:
            check_report_path(path, signature)
    chosen = {metric: settings.pop(metric) for metric in ("psnr", "uiqm", "uciqe")}
    chosen |= {metric: variant for metric, _, variant in (text.partition("=") for text in variants)}
    with progress_bar("image") as progress:
        evaluation = run_evaluation(
            images, variants=chosen, names=names or (), photos=photos or (), progress=progress, **settings
        )
    evaluation = replace(evaluation, warnings=[with_flags(warning) for warning in evaluation.warnings])

    if csv_file:
        write_report(csv_file, records.to_csv(evaluation), records.CSV_SIGNATURE, records.CSV_ENCODING)
    if report:
        write_report(report, page.to_page(evaluation), page.PAGE_SIGNATURE)
    if figure:
        _write_figure(evaluation, figure)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For file names that its encoding lacks.
    if as_json:
        print(records.to_json(evaluation))
    elif csv == _STANDARD_OUTPUT:
        print(records.to_csv(evaluation), end="")
    elif table:
        print(comparison.to_latex(evaluation) if table == "latex" else comparison.to_markdown(evaluation))
    else:
        _print_tables(evaluation)
    return 0


def _check_outputs(images: tuple[Path, ...], as_json: bool, csv: Path | None, report: Path | None) -> None:
    """Refuse --csv if it has no rows to write, or if it would go to the same place as another output."""
    if csv is None:
        return
    if not images and csv.is_dir():
        raise SettingError(f"{csv} was taken as the file for --csv; put --csv after the folders")
    if not images:
        raise SettingError("--csv is about images; name a folder of them too")
    if as_json and csv == _STANDARD_OUTPUT:
        raise SettingError("--json and --csv would both print; give --csv a file name")
    if report and csv.resolve() == report.resolve():
        raise SettingError(f"{csv}: --csv and --report name one file; give each its own")


def _check_table(table: str | None, is_output_taken: bool, has_only_images: bool) -> None:
    if table and is_output_taken:
        raise SettingError("--table prints, and so do --json and --csv without a file name; choose one")
    if table and not has_only_images:
        raise SettingError("--table compares folders of images; name them, and score detections in a run of their own")


def _check_figure(figure: Path | None, photos: list[str] | None, images: tuple[Path, ...]) -> None:
    if bool(figure) != bool(photos) or (figure and not images):
        raise SettingError("a figure needs folders of images, --figure for its file, and --photos for its rows")
    if figure:
        from uwsynth.sheet import checked_sheet_format

        checked_sheet_format(figure)


def _write_figure(evaluation: "Evaluation", path: Path) -> None:
    from uwsynth.report.figure import to_figure
    from uwsynth.sheet import save_sheet

    save_sheet(to_figure(evaluation), path)


def _print_tables(evaluation: "Evaluation") -> None:
    from uwsynth.report import tables

    for title, rows in tables.build_tables(evaluation):
        print(title)
        print_table(rows)
        print()
    print(*tables.state_terms(evaluation), sep="\n")
