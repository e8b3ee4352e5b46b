"""Present an evaluation as tables of text, which the terminal and the HTML page both show."""

from collections.abc import Iterable
from typing import NamedTuple

from uwsynth.evaluation.folders import ScoredFolder
from uwsynth.evaluation.label_sets import ScoredDetections
from uwsynth.evaluation.summary import Evaluation
from uwsynth.evaluation.white_points import WHITE_KEY
from uwsynth.metrics.intervals import Estimate
from uwsynth.metrics.registry import find_metric

_DEFAULT_DECIMALS = 4
# These two are for the scores that are no image metric.
_HEADINGS = {"map": "mAP", WHITE_KEY: "White angle"}
_DECIMALS = {WHITE_KEY: 1}
_HASH_DIGITS = 12
_SIZES_LISTED = 3
_FOLDERS_ACROSS = 5


class Table(NamedTuple):
    """A table whose cells are already formatted."""

    title: str
    """The line above the table."""
    rows: list[list[str]]
    """The cells of each row. The first row holds the headings."""


def heading(key: str) -> str:
    """Return the name that readers see for a key, such as "UIConM" for "uiconm"."""
    if metric := find_metric(key):
        return metric.headings[key]
    return _HEADINGS.get(key, key)


def number_text(key: str, value: float) -> str:
    """Format a score with the number of decimal places that its metric asks for."""
    metric = find_metric(key)
    return f"{value:z.{metric.decimals if metric else _DECIMALS.get(key, _DEFAULT_DECIMALS)}f}"


def build_tables(evaluation: Evaluation) -> list[Table]:
    """Return the tables of means, differences, realism and average precision that an evaluation has results for."""
    folders, tables = evaluation.folders, []
    if folders:
        tables.append(_estimates_table("Mean", folders, [folder.means() for folder in folders]))
    if any(evaluation.differences):
        tables.append(
            _estimates_table(f"Difference from {folders[0].path}, image by image", folders, evaluation.differences)
        )
    if evaluation.real:
        tables.append(
            _estimates_table(f"Distance from {evaluation.real.path}, lower is nearer", folders, evaluation.realism)
        )
    if evaluation.detections:
        tables.append(_precision_table(evaluation.detections))
    return tables


def state_terms(evaluation: Evaluation) -> list[str]:
    """Return lines that state the variants, sizes and file lists, which show whether two reports can be compared."""
    lines = ["variants: " + ", ".join(f"{heading(name)} {variant}" for name, variant in evaluation.variants.items())]
    if evaluation.reference:
        lines.append(f"reference: {evaluation.reference}")
    if evaluation.white:
        count = len(evaluation.folders[0].column(WHITE_KEY))
        lines.append(f"white angle: degrees from grey at the {count:,} points of {evaluation.white}")
    resized = f"resized to {evaluation.resized_to}" if evaluation.resized_to else "not resized"
    for folder in filter(None, (*evaluation.folders, evaluation.real)):
        sizes = folder.sizes
        size = " and ".join(sizes) if len(sizes) <= _SIZES_LISTED else f"{len(sizes)} sizes, {sizes[0]} to {sizes[-1]}"
        lines.append(f"{folder.path}: {size}, {resized}; {_file_list(len(folder.images), folder.file_list_sha256)}")
    if scored := evaluation.detections:
        lines.append(f"{scored.labels}: {_file_list(scored.images, scored.file_list_sha256)}")
    return lines


def _file_list(count: int, sha256: str) -> str:
    return f"file list of {count:,}, SHA-256 {sha256[:_HASH_DIGITS]}"


def _estimates_table(title: str, folders: Iterable[ScoredFolder], estimates: list[dict[str, Estimate]]) -> Table:
    """Make a table with a column for each folder, or with a row for each where that is narrower."""
    columns = [(str(folder.path), own) for folder, own in zip(folders, estimates, strict=True) if own]
    rows = [["", *(name for name, _ in columns)]]
    _, first_estimates = columns[0]
    for key in first_estimates:
        rows.append([heading(key), *(_estimate_text(key, own[key]) for _, own in columns)])
    if len(columns) > max(len(rows) - 1, _FOLDERS_ACROSS):
        rows = [list(row) for row in zip(*rows, strict=True)]
    has_margins = any(each.margin is not None for _, own in columns for each in own.values())
    return Table(title + (", with 95% intervals" if has_margins else ""), rows)


def _estimate_text(key: str, estimate: Estimate) -> str:
    value = number_text(key, estimate.value)
    return value if estimate.margin is None else f"{value} +/- {number_text(key, estimate.margin)}"


def _precision_table(scored: ScoredDetections) -> Table:
    map50, coco_map, classes = scored.precision
    all_objects = sum(each.objects for each in classes.values())
    entries = [*classes.items(), ("mAP", (all_objects, map50, coco_map))]
    rows = [[str(name), f"{objects:,}", f"{ap50:.4f}", f"{ap:.4f}"] for name, (objects, ap50, ap) in entries]
    return Table(f"Average precision of {scored.detections}", [["", "objects", "IoU 0.5", "IoU 0.5:0.95"], *rows])
