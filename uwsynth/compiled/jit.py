"""How every kernel is compiled.

Compiled code allocates nothing: its callers hand it arrays. That lets it drop Numba's reference
counting, which costs more than the arithmetic where a loop passes arrays to a helper.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}


@cache
def _source_digest(room: Path) -> int:
    """Numba's cache notices edits to a kernel's own file only, and ours call across files."""
    paths = sorted([*room.glob("*.py"), *Path(__file__).parent.glob("*.py")])
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def inlined(function: Function) -> Function:
    """Compile a helper into its callers, so that its values stay in registers."""
    return cast(Function, numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS))


def share(*functions: Callable[..., Any]) -> None:
    """Let kernels call plain functions, which Python goes on calling with arrays or tensors."""
    for function in functions:
        register_jitable(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is serial, so safe under threads and forks."""
    function.__qualname__ += f"_{_source_digest(Path(function.__code__.co_filename).parent):08x}"
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # No folder is writable: compile in each process.
        compiled.enable_caching()
    return cast(Function, compiled)
