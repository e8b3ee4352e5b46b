"""The `uwsynth export` command."""

from pathlib import Path

import click

from uwsynth.errors import SettingError

from .parsing import PATH, command, option
from .shared_options import fast_option, network_option, strength_option


@command("uwsynth export run -o model.onnx")
@click.argument("model", type=PATH, required=False)
@option("-o", "--out", type=PATH, default="model.onnx", help="The ONNX file to write.")
@network_option()
@fast_option()
@strength_option()
def export(model: Path | None, out: Path, network: str | None, fast: bool, strength: float | None) -> int:
    """Write an enhancer or a detector as ONNX.

    MODEL is a model file or a run's folder. The default is the bundled enhancer.
    """
    from uwsynth.detect.export import export_detector, is_detector
    from uwsynth.enhance import export_onnx

    if model and is_detector(model):
        if fast or network or strength is not None:
            raise SettingError(f"{model} is a detector, and `fast`, `network` and `strength` are for enhancers")
        print(f"{out}: onnxruntime agrees with PyTorch to {export_detector(model, out):.2g} in each score and corner")
        return 0
    error = export_onnx(model, out, fast, strength=strength, network=network)
    print(f"{out}: onnxruntime agrees with PyTorch to {255 * error:.2g} of an 8-bit level")
    return 0
