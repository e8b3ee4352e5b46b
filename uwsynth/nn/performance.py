"""The settings that decide how fast PyTorch runs: memory layout, compilation, precision and threads."""

import os
import shutil
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import torch

from uwsynth.nn.torch_private import cpu_has_bfloat16


def channels_last[Module: torch.nn.Module](module: Module, device: torch.device) -> Module:
    """Move a module to a device in the channels-last layout, where convolutions are faster on CPUs and GPUs.

    If any submodule has a true `keeps_layout`, the module is only moved.
    """
    if any(getattr(each, "keeps_layout", False) for each in module.modules()):
        return module.to(device)
    return cast(Module, module.to(device, memory_format=torch.channels_last))  # type: ignore[call-overload]


def compiles_well(device: torch.device) -> bool:
    """Return whether `torch.compile` works on a device and is worth its time.

    On a CPU it takes minutes. On a GPU, Triton needs a C compiler and Python's headers, which slim containers lack.
    """
    return (
        device.type == "cuda"
        and find_spec("triton") is not None
        and torch.cuda.get_device_capability(device)[0] >= 7
        and any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang")))
        and Path(sysconfig.get_path("include"), "Python.h").exists()
    )


def compiled_if[Function: Callable[..., Any]](fuse: bool, function: Function) -> Function:
    """Return `torch.compile(function)`, which is made once for each function, or else the function itself."""
    return cast(Function, _compiled(function)) if fuse else function


@cache
def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return torch.compile(function)


def mixed_precision(device: torch.device, wide: bool) -> torch.autocast:
    """Return a context that computes in bfloat16 where that is faster. bfloat16 needs no loss scaling.

    Args:
        device: Where the work runs. Only hardware with native bfloat16 uses it.
        wide: Whether the network's layers have many channels. On a CPU, narrow layers gain nothing.
    """
    if device.type == "cpu":
        return torch.autocast("cpu", torch.bfloat16, enabled=wide and cpu_has_bfloat16())
    native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


@contextmanager
def one_thread() -> Iterator[None]:
    """Run PyTorch on one thread. That leaves the other cores free, and makes the rounding the same on any machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
