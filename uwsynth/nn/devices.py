"""Choosing a device, sending arrays to it, and explaining its failures."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from uwsynth.core.arrays import Array
from uwsynth.core.memory import GPU_OUT_OF_MEMORY, is_out_of_memory
from uwsynth.errors import SettingError, UwsynthError
from uwsynth.nn.torch_private import compile_error


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """Return a device that works, or raise an error that says why it does not.

    Args:
        name: A PyTorch device, or "auto" for a GPU if there is one. With a GPU that PyTorch cannot start, as under
            an old driver, "auto" gives the CPU and a warning with the cause.

    Returns:
        The device, with its index if it has one.
    """
    if name == "auto":
        name = "cuda" if _cuda_starts() else "cpu"
    try:
        if torch.device(name).type == "meta":
            raise RuntimeError
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        if fault := _gpu_fault(error):
            raise UwsynthError(f"{name}: {fault}, or give `device='cpu'`") from None
        raise SettingError(f"this PyTorch has no device {name!r} here; give `device='cpu'`, or auto") from None


def choose_devices(name: str = "auto") -> tuple[str, ...]:
    """Return the names of all the devices that a name stands for. "cuda" is every visible GPU.

    It fails as `choose_device` does. But it makes no CUDA context, so it does not notice a GPU that is full.
    """
    if name.partition(":")[0] in ("auto", "cuda"):
        with warnings.catch_warnings(action="ignore"):
            count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        gpus = (f"cuda:{index}" for index in range(count))
        if chosen := tuple(gpu for gpu in gpus if name in ("auto", "cuda", gpu)):
            return chosen
    return (str(choose_device(name)),)


def _cuda_starts() -> bool:
    with warnings.catch_warnings(action="ignore"):  # PyTorch's own warning is long, and comes only once.
        if torch.cuda.is_available():
            return True
        try:
            torch.cuda.init()
        except (RuntimeError, AssertionError) as error:
            fault = _gpu_fault(error)
        else:
            return True
    if fault:
        warnings.warn(f"using the CPU, because {fault}", stacklevel=3)
    return False


def _gpu_fault(error: Exception) -> str | None:
    """Return why a GPU cannot be used and what mends that, or None if there is no such GPU."""
    message = str(error).strip().partition("\n")[0]
    if is_out_of_memory(error):
        return GPU_OUT_OF_MEMORY
    if "too old" in message or "driver version is insufficient" in message:
        return f"the NVIDIA driver is too old for PyTorch {torch.__version__}; update the driver"
    if re.search("CUDA (unknown )?error|CUDA driver|cudaGetDeviceCount", message) and "invalid device" not in message:
        return f"CUDA failed to start ({message}); check the driver and the PyTorch build"
    return None


def send(values: Array | Tensor, device: torch.device) -> Tensor:
    """Return an array or a tensor on a device, without waiting for the work that the device has queued.

    On a CPU the result shares an array's memory if that is contiguous and writable.
    """
    tensor = values if isinstance(values, Tensor) else torch.from_numpy(np.require(values, requirements=("C", "W")))
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def fetch_later(tensor: Tensor) -> Callable[[], Array]:
    """Start to copy a tensor to the CPU, and return a function that gives it as an array.

    That function waits only for the work that was queued before this call, so a GPU stays busy with what came after.
    """
    if not tensor.is_cuda:
        return tensor.detach().cpu().numpy
    copy, copied = tensor.detach().to("cpu", non_blocking=True), torch.cuda.current_stream(tensor.device).record_event()

    def fetch() -> Array:
        copied.synchronize()
        return copy.numpy()

    return fetch


@contextmanager
def advising(for_memory: str) -> Iterator[None]:
    """Turn a lack of memory or a failed compilation into an error that says what to do.

    Args:
        for_memory: The advice that ends the message if memory runs out.
    """
    try:
        yield
    except compile_error() as error:
        raise UwsynthError(f"compiling failed ({str(error).splitlines()[0]}); give `fuse=False`") from None
    except (RuntimeError, MemoryError) as error:
        on_gpu = isinstance(error, torch.OutOfMemoryError) or "CUDA" in str(error)
        if not (isinstance(error, torch.OutOfMemoryError) or is_out_of_memory(error)):
            raise
        raise UwsynthError(f"the {'GPU' if on_gpu else 'computer'} is out of memory; {for_memory}") from None
