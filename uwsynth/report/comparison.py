"""Present an evaluation as a paper's table, in Markdown or LaTeX, with a row for each method."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from uwsynth.evaluation.summary import Evaluation
from uwsynth.evaluation.white_points import WHITE_KEY
from uwsynth.metrics.registry import image_metrics
from uwsynth.report.tables import heading, number_text, state_terms

_LATEX_ESCAPES = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        # After the line break that ends a row, these would be taken as its options.
        **{sign: "{" + sign + "}" for sign in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&~$]")


class _Column(NamedTuple):
    heading: str
    lower_is_better: bool
    cells: list[str]
    best: str | None
    """The best cell. Values are compared as they are printed, so that equal cells are marked alike."""


def to_markdown(evaluation: Evaluation) -> str:
    """Return a Markdown table with the best values in bold, followed by the terms under which it holds."""
    columns = list(_columns(evaluation))
    headings = [f"{_as_markdown(each.heading)} {'↓' if each.lower_is_better else '↑'}" for each in columns]
    rows = [["Method", *headings], [":--", *["--:"] * len(columns)]]
    for index, name in enumerate(evaluation.method_names):
        rows.append([_as_markdown(name), *(_marked(column, index, "**%s**") for column in columns)])
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([*lines, "", *(f"- {_as_markdown(line)}" for line in _terms(evaluation))])


def to_latex(evaluation: Evaluation) -> str:
    """Return a LaTeX tabular that needs no package, with the best values in bold and the terms as comments."""
    columns = list(_columns(evaluation))
    arrows = {True: r"$\downarrow$", False: r"$\uparrow$"}
    rows = [["Method", *(f"{_as_latex(each.heading)} {arrows[each.lower_is_better]}" for each in columns)]]
    for index, name in enumerate(evaluation.method_names):
        rows.append([_as_latex(name), *(_marked(column, index, r"\textbf{%s}") for column in columns)])
    headings, *body = (" & ".join(row) + r" \\" for row in rows)
    comments = [f"% {_one_line(line)}" for line in _terms(evaluation)]
    opening = r"\begin{tabular}{l" + "r" * len(columns) + "}"
    return "\n".join([*comments, opening, r"\hline", headings, r"\hline", *body, r"\hline", r"\end{tabular}"])


def _columns(evaluation: Evaluation) -> Iterator[_Column]:
    """Yield each metric's main score, and then the white angle and the realism distance if they were measured."""
    means = [folder.means() for folder in evaluation.folders]
    lower_is_better = {metric.name: metric.lower_is_better for metric in image_metrics()} | {WHITE_KEY: True}
    for key, lower in lower_is_better.items():
        if key in means[0]:
            cells = [number_text(key, own[key].value) for own in means]
            yield _column(heading(key), lower, cells, _has_one_file_list(evaluation))
    if evaluation.real:
        cells = [number_text("distance", own["distance"].value) for own in evaluation.realism]
        yield _column("Realism distance", True, cells, is_comparable=True)


def _column(title: str, lower_is_better: bool, cells: list[str], is_comparable: bool) -> _Column:
    best = min(cells, key=float) if lower_is_better else max(cells, key=float)
    return _Column(title, lower_is_better, cells, best if is_comparable and len(cells) > 1 else None)


def _marked(column: _Column, row: int, bold: str) -> str:
    return bold % column.best if column.cells[row] == column.best else column.cells[row]


def _has_one_file_list(evaluation: Evaluation) -> bool:
    return len({folder.file_list_sha256 for folder in evaluation.folders}) == 1


def _terms(evaluation: Evaluation) -> list[str]:
    unlike = (
        [] if _has_one_file_list(evaluation) else ["the folders hold different photos, so their scores are not ranked"]
    )
    return [*state_terms(evaluation), *unlike, f"uwsynth {evaluation.version}"]


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _as_markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", _one_line(text))


def _as_latex(text: str) -> str:
    return _one_line(text).translate(_LATEX_ESCAPES)
