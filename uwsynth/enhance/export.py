"""Exporting an enhancer as one ONNX file that takes any batch and size."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uwsynth.core.arrays import Floats
from uwsynth.core.extras import needing
from uwsynth.enhance.bundled import MODEL
from uwsynth.errors import SettingError, UwsynthError
from uwsynth.io.files import is_replaceable, write_bytes
from uwsynth.io.onnx_runtime import open_session

PRODUCER = "uwsynth export"
# An export that generates pixels has this model version. A large picture is given to it in tiles.
PIXELS_VERSION = 2
_OPSET = 18
_TOLERANCE = 1 / 255


def export_onnx(
    model: str | Path | None, out: str | Path, fast: bool = False, *, strength: float | None = None, network: Any = None
) -> float:
    """Export an enhancer to ONNX, after checking that onnxruntime gives what PyTorch does.

    The file takes `underwater` and gives `enhanced`. Both are float32 (batch, 3, height, width) sRGB from 0 to 1, of
    any batch and size. It does not look for black bars.

    Args:
        model: A model file or a training run's folder, or None for the bundled enhancer.
        out: The file to write. Only an earlier export is replaced.
        fast: Whether to export the model as a smooth colour transform, even if it can generate pixels.
        strength: From 0 to 1, as `load_enhancer` takes it. It is fixed in the file.
        network: For a model of `uwsynth train network`, your own module, as `load_enhancer` takes it.

    Returns:
        The largest difference between onnxruntime and PyTorch on two test pictures, on the scale of 0 to 1.

    Raises:
        SettingError: `out` exists and is not an earlier export, or `strength` is outside 0 to 1.
        UwsynthError: The difference is more than one 8-bit level. Nothing is written.
    """
    with needing("export", "exporting to ONNX"):
        import onnxscript  # noqa: F401
        import torch

        from uwsynth.enhance.torch_enhancer import TorchEnhancer
        from uwsynth.nn.user_code import explaining_export
    enhancer, out = TorchEnhancer.load(model or MODEL, "cpu", fast, network, strength), Path(out)
    check_replaceable(out)
    free_axes = {0: "batch", 2: "height", 3: "width"}
    # A side that shrinks to one cell inside the network would be fixed in the export.
    unit_px = max(getattr(enhancer.network, "multiple", None) or 1, 32)
    with nullcontext() if network is None else explaining_export(out):
        content = to_onnx(enhancer, torch.tensor(smooth_pictures(2, 3 * unit_px, 4 * unit_px)), (free_axes,))
        session = open_session(content)
        error = max(
            float(abs(session.run(None, {"underwater": card})[0] - enhancer(torch.tensor(card)).numpy()).max())
            for card in (smooth_pictures(1, 301, 457), smooth_pictures(3, 45, 33))
        )
    if not error <= _TOLERANCE:
        raise UwsynthError(
            f"{out}: onnxruntime differs from PyTorch by {255 * error:.2g} levels, so nothing was written"
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(out, content)
    return error


def check_replaceable(out: Path) -> None:
    """Raise a SettingError if a file has this name and is not an earlier export."""
    if not is_replaceable(out, PRODUCER.encode()):
        raise SettingError(f"{out} exists and is no earlier export; choose another name")


def to_onnx(
    module: Any,
    example: Any,
    dynamic_shapes: Any = None,
    input_name: str = "underwater",
    output_names: Sequence[str] = ("enhanced",),
    metadata: Mapping[str, str] | None = None,
) -> bytes:
    """Return a module of one input as an ONNX file's content. `example` and `dynamic_shapes` are as in torch.export."""
    import torch

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            (example,),
            input_names=[input_name],
            output_names=list(output_names),
            dynamic_shapes=dynamic_shapes,
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    proto.producer_name = PRODUCER
    if getattr(module, "generates_pixels", False):
        proto.model_version = PIXELS_VERSION
    for key, value in (metadata or {}).items():
        proto.metadata_props.add(key=key, value=value)
    for node in proto.graph.node:
        node.ClearField("metadata_props")  # They hold the exporting machine's paths.
    return bytes(proto.SerializeToString())


def smooth_pictures(batch: int, height: int, width: int) -> Floats:
    """Return a batch of smooth random pictures."""
    coarse = np.random.default_rng(0).random((batch * 3, 9, 11), np.float32)
    channels = np.array([cv2.resize(channel, (width, height)) for channel in coarse], np.float32)
    return channels.reshape(batch, 3, height, width)
