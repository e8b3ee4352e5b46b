"""Enhancing live video. One thread decodes, the caller's thread enhances, and a third encodes."""

import os
from collections.abc import Mapping
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uwsynth.core.extras import needing
from uwsynth.enhance.enhancer import Enhancer
from uwsynth.enhance.frames import FrameEnhancer
from uwsynth.errors import InputError, SettingError
from uwsynth.io.files import ENHANCED_SIGNATURE
from uwsynth.io.live.endpoints import Kind, find_destination, find_source
from uwsynth.io.live.handover import WAKE_S
from uwsynth.io.live.reading import Reader
from uwsynth.io.live.writing import Writer
from uwsynth.io.video import to_rgb

# After an interrupt, a pipe or a stream that has stalled is given up in this time.
_LAST_WRITE_S = 2


class Streamed(NamedTuple):
    """What `enhance_live` did."""

    destination: str
    """Where the video went. An address is given without its password, path and query."""
    written: int
    """How many frames were enhanced and written."""
    dropped: int
    """How many frames were left out so as not to fall behind."""
    interrupted: bool
    """Whether Ctrl+C ended it."""
    problems: list[str]
    """A sentence for a source or a destination that failed after the first frame. What was written is kept."""
    notes: list[str]
    """A sentence for anything else to know, such as a sound track that was left out."""


def enhance_live(
    enhancer: Enhancer,
    source: str | Path,
    out: str | Path,
    *,
    keep_frames: bool = False,
    timeout_s: float = 10,
    input_options: Mapping[str, str] | None = None,
) -> Streamed:
    """Enhance live video until it ends, its reader closes, or Ctrl+C is pressed. docs/live.md has the details.

    Args:
        enhancer: What `load_enhancer` or `load_baseline` returned.
        source: "-" for standard input, a named pipe, a camera such as "camera:0", an address such as
            "rtsp://host/path", an SDP file, or a video file.
        out: "-" for standard output, a named pipe, an address such as "udp://host:5000", or a new video file.
        keep_frames: Whether to enhance every frame, even if the video then falls behind.
        timeout_s: How many seconds a stream or a camera may be silent before that is an error.
        input_options: FFmpeg's options for the source, such as ``{"video_size": "1280x720"}``. The key "f" names the
            format, such as "rawvideo".

    Returns:
        The numbers of frames, and how it ended. No message holds the password of an address.

    Raises:
        InputError: The source or the destination failed before the first frame was written.
        SettingError: `source` or `out` is of no known kind, or `out` is a file that exists.
    """
    if not 0 < timeout_s < inf:
        raise SettingError(f"`timeout_s` is {timeout_s:g}; give a number of seconds above 0")
    origin, destination = find_source(os.fspath(source)), find_destination(os.fspath(out))
    with needing("video", "live video"):
        import av  # noqa: F401
    reader = Reader(origin, destination.kind, keep_frames, input_options or {}, timeout_s)
    writer = Writer(destination, ENHANCED_SIGNATURE.decode(), timeout_s)
    with enhancer.sharing_cores():
        interrupted = _run(enhancer, reader, writer, is_recording=destination.kind is Kind.FILE)
    errors = [error for error in (reader.error, writer.error) if error]
    for error in errors:
        if not (writer.written and isinstance(error, InputError)):
            raise error
    notes = []
    if reader.other_tracks and writer.written:
        notes.append(f"{origin.name}: {destination.name} is without its {', '.join(reader.other_tracks)}")
    if reader.damaged_packets:
        notes.append(f"{origin.name}: {reader.damaged_packets:,} packets were damaged")
    if reader.has_lost_sender:
        notes.append(f"{origin.name} was closed by its sender")
    if writer.has_lost_reader:
        notes.append(f"{destination.name} was closed by its reader")
    return Streamed(destination.name, writer.written, reader.dropped, interrupted, list(map(str, errors)), notes)


def _run(enhancer: Enhancer, reader: Reader, writer: Writer, is_recording: bool) -> bool:
    """Enhance frames until either end closes, and let the writer finish. Return whether Ctrl+C was pressed."""
    enhance = FrameEnhancer(enhancer)
    # The first call loads the kernels, and a source that was open meanwhile would start with a backlog.
    enhance(np.full((64, 64, 3), 128, np.uint8))
    enhance.reset()
    try:
        writer.start()
        reader.start()
        while not writer.pictures.is_closed and (frame := reader.frames.take()):
            # A stream has no place to state a rotation.
            upright = np.rot90(to_rgb(frame.decoded), round(frame.decoded.rotation / 90))
            writer.pictures.put((frame, enhance(upright)))
        writer.pictures.close()
        while writer.is_alive():
            writer.join(WAKE_S)
    except KeyboardInterrupt:
        return True
    finally:
        reader.frames.close()
        writer.pictures.close()
        writer.join(None if is_recording else _LAST_WRITE_S)
        reader.join(WAKE_S)
    return False
