"""The public names are documented, and their examples run."""

import ast
import doctest
import inspect
import re
import textwrap
from dataclasses import fields, is_dataclass
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import pytest

import uwsynth

MODULES = list(map(import_module, (Path(__file__).parent.parent / "docs/api_modules.txt").read_text().split()))
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in getattr(module, "__all__", ())
}
MAIN = {
    "uwsynth": "Conditions Recipe Scene build_corpus open_source read_scene render render_again",
    "uwsynth.data": "RenderedPairs StoredPairs",
    "uwsynth.enhance": "enhance_files load_enhancer",
    "uwsynth.metrics": "psnr ssim uciqe uiqm",
    "uwsynth.nn": "RandomUnderwater",
    "uwsynth.train": "train",
}
ROOT = Path(uwsynth.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


def described_fields(kind):
    """The fields that are followed by a docstring of their own, in the class or in one that it extends."""
    own = (each for each in kind.__mro__ if each.__module__.startswith("uwsynth"))
    bodies = [ast.parse(textwrap.dedent(inspect.getsource(each))).body[0].body for each in own]
    pairs = (pair for body in bodies for pair in pairwise(body))
    return {a.target.id for a, b in pairs if isinstance(a, ast.AnnAssign) and isinstance(b, ast.Expr)}


def calls(name, value):
    """A function, or a class and the public methods that it defines."""
    yield name, value
    for member in vars(value) if inspect.isclass(value) else ():
        method = getattr(value, member, None)
        is_public = (not member.startswith("_") or member == "__call__") and inspect.isroutine(method)
        # Kornia copies its `forward` into each class that extends one of its own.
        if is_public and callable(method) and not inspect.unwrap(method).__module__.startswith("kornia"):
            yield f"{name}.{member}", method


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_each_documented_package_lists_its_names(module):
    assert module.__all__


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if callable(value)])
def test_each_parameter_and_result_is_described(name):
    missing = []
    for path, call in calls(name, PUBLIC[name]):
        text = inspect.getdoc(call) or ""
        if not text.partition("\n")[0].endswith((".", "?")):
            missing.append(f"{path}: a first line that is a sentence")
        if inspect.isclass(call) and issubclass(call, BaseException):
            continue
        described = set(re.findall(r"(?m)^    \**(\w+): \S", text))
        signature = inspect.signature(call)
        wanted = {each for each in signature.parameters if each != "self" and not each.startswith("_")}
        if is_dataclass(call) or hasattr(call, "_fields"):
            described |= described_fields(call)
            wanted |= {each.name for each in fields(call) if each.name[0] != "_"} if is_dataclass(call) else set()
        missing += [f"{path}: {each}" for each in sorted(wanted - described)]
        returns = not inspect.isclass(call) and signature.return_annotation not in (None, "None")
        if returns and wanted and not re.search(r"(?m)^(Returns|Yields):$", text):
            missing.append(f"{path}: Returns")
    assert not missing


@pytest.mark.parametrize("name", [f"{package}.{name}" for package, names in MAIN.items() for name in names.split()])
def test_the_main_names_have_an_example(name):
    assert ">>> " in inspect.getdoc(PUBLIC[name])


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples(module, tmp_path, monkeypatch):
    """Each runs in an empty folder that has only `examples/`, as a clone does, and must import what it uses."""
    (tmp_path / "examples").symlink_to(Path(__file__).parent.parent / "examples")
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(import_module(module), globs={}):
        runner.run(example)
    assert (runner.failures, runner.tries > 0) == (0, True)
