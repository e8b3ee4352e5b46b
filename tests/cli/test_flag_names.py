"""The library names parameters, and only the commands name flags."""

import ast
import json
import re
import warnings
from pathlib import Path

import click
import pytest
from helpers import command_tree
from uwsynth_cli.output import use_flags_of, with_flags

import uwsynth as uw
import uwsynth.evaluation.run

ROOT = Path(uw.__file__).parent
FILES = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in sorted(ROOT.rglob("*.py"))}
TREE = command_tree()
OPTIONS = [each for command in TREE.values() for each in command.params if isinstance(each, click.Option)]
# Names in the library's messages that no command has as an option: keys of YOLO's data.yaml, and Python parameters.
NOT_OPTIONS = {"kpt_shape", "names", "p", "patch_fraction", "widths"}


def messages(code):
    """Yield every string that is no docstring, with the fields of an f-string written out."""
    nodes = list(ast.walk(ast.parse(code)))
    skipped = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant | ast.JoinedStr) and node not in skipped:
            yield ast.unparse(node)


def test_no_file_of_the_library_names_a_flag():
    flags = {flag for each in OPTIONS for flag in each.opts + each.secondary_opts if flag.startswith("--")}
    named = {(name, word) for name, code in FILES.items() for word in re.findall(r"--[a-z][a-z-]*", code)}
    assert {"--workers", "--no-compile"} <= flags
    assert {(name, word) for name, word in named if word in flags} == set()


def test_each_parameter_in_a_message_is_an_option():
    texts = [(name, text) for name, code in FILES.items() for text in messages(code)]
    named = {(name, word) for name, text in texts for word in re.findall(r"`([a-z_]+)(?:=[^`]+)?`", text)}
    known = {each.name for each in OPTIONS} | NOT_OPTIONS
    assert "workers" in {word for _, word in named}
    assert {(name, word) for name, word in named if word not in known} == set()


@pytest.mark.parametrize(
    ("command", "message", "shown"),
    [
        ("render", "use fewer `workers`", "use fewer --workers"),
        ("render", "`depth_unit='mm'` or `val_fraction=0`", "--depth-unit mm or --val-fraction 0"),
        ("render", "`image_format='png'`, `out`, `water_types`", "--format png, --out, --water-type"),
        ("render", "`true_range=True`, `level=False`", "--true-range, --no-level"),
        ("train compact", "`fuse=False`, `fuse=True`", "--no-compile, --compile"),
        ("render", "`kpt_shape`, `uwsynth train`, my `best` dive.png", None),
        ("enhance", "use fewer `workers`", None),
    ],
)
def test_only_the_options_of_the_command_are_rewritten(command, message, shown):
    use_flags_of(TREE[f"uwsynth {command}"])
    assert with_flags(message) == (shown or message)


def test_inspect_names_flags_in_its_json(command, source):
    _, printed, notes = command("inspect", source, "--depth", "procedural", "--json")
    (warning,) = json.loads(printed)["warnings"]
    assert warning.startswith("--depth replaces")
    assert warning in notes


def test_evaluate_names_flags_in_its_reports(command, source, tmp_path, monkeypatch):
    def warn_and_score(*arguments):
        warnings.warn("compare them at one `size`", stacklevel=1)
        return score(*arguments)

    score = uwsynth.evaluation.run.score_folders
    monkeypatch.setattr(uwsynth.evaluation.run, "score_folders", warn_and_score)
    _, printed, notes = command("evaluate", source / "rgb", "--json", "--report", tmp_path / "report.html")
    assert json.loads(printed)["warnings"] == ["compare them at one --size"]
    assert notes.count("at one --size") == (tmp_path / "report.html").read_text().count("at one --size") == 1
