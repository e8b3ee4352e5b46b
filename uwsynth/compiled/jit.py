"""The decorators that compile kernels and their helpers.

Compiled code cannot allocate arrays, so its Python caller passes in the output and any scratch space.
"""

import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable

from uwsynth.compiled.numba_internals import HELPER_OPTIONS, INLINED_OPTIONS, compile_cached

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"(?:from|import) (uwsynth[\w.]*)(?: import (\([^)]*\)|.*))?")


@cache
def _read_module(name: str) -> tuple[int, set[str]]:
    """Return a checksum of one of our modules, and the names that it imports. A name that is no module has neither."""
    path = _ROOT.joinpath(*name.split("."))
    if name == "jerlov_tables":
        return zlib.crc32(b"".join(table.read_bytes() for table in sorted(path.glob("*.csv")))), set()
    if not (path := path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).is_file():
        return 0, set()
    source = path.read_bytes()
    imported = {"jerlov_tables"} if b"jerlov_tables" in source else set()
    # Parsing the files as Python would take ten times as long.
    for module, members in _IMPORT.findall(source.decode()):
        imported.add(module)
        if _ROOT.joinpath(*module.split(".")).is_dir():
            imported.update(f"{module}.{member}" for member in re.findall(r"\w+", members))
    return zlib.crc32(source), imported


def reached_modules(name: str) -> set[str]:
    """Return the names of a module and of all our modules that it imports, directly or through others."""
    reached, waiting = set(), {name}
    while waiting:
        reached |= waiting
        waiting = {imported for module in waiting for imported in _read_module(module)[1]} - reached
    return reached


@cache
def _source_digest(module: str) -> int:
    """Return a checksum of a module and all that it imports.

    Numba's cache notices edits to a kernel's own file only, but kernels take code and constants from other files.
    """
    return zlib.crc32(b"".join(_read_module(name)[0].to_bytes(4) for name in sorted(reached_modules(module))))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and cache the result on disk.

    It runs on one thread and releases the GIL, so it is safe under threads and forks.
    """
    return cast(Function, compile_cached(function, f"{_source_digest(function.__module__):08x}"))


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, numba.njit(function, **HELPER_OPTIONS))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper into each of its callers, so that its vectors stay in registers."""
    return cast(Function, numba.njit(function, **INLINED_OPTIONS))


def allow_in_kernels[Function: Callable[..., Any]](function: Function) -> Function:
    """Let compiled code call a plain function, which Python can still call with arrays or tensors."""
    register_jitable(**INLINED_OPTIONS)(function)
    return function
