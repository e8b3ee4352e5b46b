"""The `uwsynth enhance` command."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from uwsynth.errors import SettingError

from . import completion
from .output import counted, note, note_problems, progress_bar
from .parsing import PATH, PATH_OR_WORD, ImageFormat, command, gathered, listed, option, section
from .shared_options import device_option, fast_option, network_option, strength_option

if TYPE_CHECKING:
    from uwsynth.enhance import Enhancer

_METHODS = "auto-levels", "grey-world", "clahe", "udcp", "fusion"


class _Choice(NamedTuple):
    """The options that say which enhancer runs."""

    model: Path | None
    method: list[str] | None
    strength: float | None
    network: str | None
    value_range: str | None
    fast: bool
    device: str


def _key_and_value(text: str) -> tuple[str, str]:
    key, sign, value = text.partition("=")
    if not (key and sign):
        raise ValueError("write it as KEY=VALUE, such as video_size=1280x720")
    return key, value


@command(
    "uwsynth enhance photos -o results",
    'uwsynth enhance "dive1/*.jpg" dive2 -o results --strength 1',
    "uwsynth enhance dive.mp4 -o clear.mp4 --model run",
    "uwsynth enhance photos -o results --method all --format png",
    "uwsynth enhance rtsp://192.168.2.2:8554/video -o udp://127.0.0.1:5000",
)
@click.argument("inputs", type=PATH_OR_WORD, nargs=-1, required=True, metavar="INPUT...")
@option(
    "-o",
    "--out",
    type=PATH_OR_WORD,
    required=True,
    help="The folder for the results, the result's name for one file, a stream's address, or - for standard output.",
)
@option("--model", type=PATH, help="A model file, a run's folder or an ONNX file. The default is the bundled enhancer.")
@option(
    "--method",
    type=listed(str.lower),
    metavar="NAME,...",
    shell_complete=completion.words(*_METHODS, "all"),
    help=f"A classical method in place of a model: {', '.join(_METHODS)} or all. Several get a subfolder each.",
)
@strength_option()
@option(
    "--format",
    "image_format",
    type=ImageFormat(),
    help="The file format of enhanced photos. By default a JPEG stays a JPEG, and other photos become PNG.",
)
@network_option()
@option(
    "--value-range",
    metavar="RANGE",
    help="Black and white in an ONNX file: 0..1, -1..1, 0..255 or imagenet. By default this is worked out.",
)
@fast_option()
@device_option()
@section(
    "Live video",
    option("--keep-frames", is_flag=True, help="Enhance every frame, even if the video then falls behind."),
    option(
        "--timeout", "timeout_s", type=float, default=10, metavar="SECONDS", help="How long a stream may be silent."
    ),
    option(
        "--input-option",
        "input_options",
        type=_key_and_value,
        multiple=True,
        metavar="KEY=VALUE",
        help="An FFmpeg option for the source, such as video_size=1280x720 or rtsp_transport=tcp. You may repeat it.",
    ),
)
@gathered("choice", _Choice)
def enhance(inputs: tuple[str, ...], out: str, choice: _Choice, image_format: str | None, **live: Any) -> int:
    """Enhance underwater photos, videos and live video.

    Each INPUT is a photo, a video, a folder of them, or a pattern such as "dive*/*.jpg". The results keep the paths
    that the inputs have below the folder that holds them all. Results that are there already are skipped.

    For live video, INPUT is - for standard input, a named pipe, a camera such as camera:0, a stream's address, or an
    SDP file.
    """
    from uwsynth.io.live.endpoints import is_live_destination, is_live_source

    loaders = _loaders(choice)
    if is_live_destination(out) or any(map(is_live_source, inputs)):
        if len(inputs) > 1 or len(loaders) > 1 or image_format:
            raise SettingError("live video takes one input and one method, and no --format")
        # A user's own network may print, and standard output may carry the video.
        with redirect_stdout(sys.stderr):
            return _enhance_live(_loaded(*loaders.values()), inputs[0], out, **live)
    if live["input_options"]:
        raise SettingError("--input-option is only for live video")
    if len(loaders) == 1:
        return _enhance_files(_loaded(*loaders.values()), inputs, Path(out), image_format)
    _check_folder_for_methods(Path(out))
    return max(_enhance_files(_loaded(load), inputs, Path(out, name), image_format) for name, load in loaders.items())


def _loaders(choice: _Choice) -> dict[str, Callable[[], "Enhancer"]]:
    """Return a function that loads each chosen enhancer, by the name of its subfolder."""
    from uwsynth.enhance import load_enhancer
    from uwsynth.enhance.baselines import BASELINES, baseline_name, load_baseline

    model, methods, strength, network, value_range, fast, device = choice
    if not methods:
        load = partial(load_enhancer, model, device, fast, strength=strength, network=network, value_range=value_range)
        return {"model": load}
    if model or network or value_range or device not in ("auto", "cpu"):
        raise SettingError("--method runs on the CPU with no model; leave out --model, --device and a model's options")
    names = [name for each in methods for name in (BASELINES if each == "all" else [baseline_name(each)])]
    return {name: partial(load_baseline, name, fast, strength=strength) for name in names}


def _loaded(load: Callable[[], "Enhancer"]) -> "Enhancer":
    enhancer = load()
    for text in enhancer.notes:
        note(text)
    return enhancer


def _check_folder_for_methods(out: Path) -> None:
    from uwsynth.media.finding import MEDIA_SUFFIXES

    if out.suffix.lower() in MEDIA_SUFFIXES and not out.is_dir():
        raise SettingError(f"{out}: several methods cannot write one file; name a folder for the results")


def _enhance_files(enhancer: "Enhancer", inputs: tuple[str, ...], out: Path, image_format: str | None) -> int:
    from uwsynth.enhance import enhance_files

    start = time.perf_counter()
    with progress_bar("frame") as progress:
        done = enhance_files(enhancer, inputs, out, image_format, progress)
    for text in done.notes:
        note(f"warning: {text}")
    status = note_problems(done.problems)
    parts = [f"{counted(len(done.written), 'file')} enhanced in {time.perf_counter() - start:.1f} s"]
    if done.replaced:
        parts.append(f"{counted(len(done.replaced), 'unedited result')} of another model, strength or release replaced")
    if done.skipped:
        parts.append(f"{counted(len(done.skipped), 'file')} skipped as already done")
    if done.ignored_files:
        parts.append(f"{counted(done.ignored_files, 'other file')} ignored")
    print(f"{out}: {', '.join(parts)}")
    return status


def _enhance_live(
    enhancer: "Enhancer", source: str, out: str, input_options: tuple[tuple[str, str], ...], **settings: Any
) -> int:
    from uwsynth.enhance import enhance_live

    # A service is stopped with SIGTERM, and its recording should end as it does after Ctrl+C.
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        done = enhance_live(enhancer, source, out, input_options=dict(input_options), **settings)
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
    for text in done.notes:
        note(f"warning: {text}")
    status = note_problems(done.problems)
    dropped = f", {done.dropped:,} dropped to keep up (see --keep-frames)" if done.dropped else ""
    note(f"{done.destination}: {counted(done.written, 'frame')} enhanced{dropped}")
    return 130 if done.interrupted else status
