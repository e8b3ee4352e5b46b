"""Change a video's pictures, and keep its timing and its other tracks."""

import os
import struct
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from uwsynth.core.arrays import Image
from uwsynth.core.pixels.size import check_size
from uwsynth.errors import InputError
from uwsynth.io.tracks import carry_tracks, copy_description, is_footage
from uwsynth.io.video import decoded, open_video, to_rgb
from uwsynth.io.video_encoding import H264, VP9, describe_pictures, frame_for, refuse_hdr

Change = Callable[[Image], Image]

_FRAMES_IN_FLIGHT, _FRAMES_OUT_OF_ORDER = 4, 8
# FFmpeg's numbers for the field orders that show the top or the bottom first.
_FIRST_FIELD = {2: "tff", 3: "bff", 4: "tff", 5: "bff"}
_MATROSKA_START, _MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
# PyAV cannot give these to an encoder.
_LOST_SIDE_DATA = {"A53_CC": "closed captions", "SPHERICAL": "360-degree projection", "STEREO3D": "stereo layout"}


def convert_video(
    source: Path,
    target: Path,
    container: str,
    new_change: Callable[[], Change],
    comment: str,
    progress: Callable[[int, int], object],
) -> tuple[int, tuple[str, ...]]:
    """Write a copy of a video with every picture changed. Decoding, changing and encoding overlap.

    Args:
        source: The video to read.
        target: The file to write.
        container: FFmpeg's name for the format of `target`, one of the values of `CONTAINERS`.
        new_change: Called once for each video stream. What it returns gets that stream's frames in order, each
            (height, width, 3) uint8 RGB, and returns their replacements.
        comment: Added to the video's own comment.
        progress: Called with the number of frames done and the total.

    Returns:
        The number of damaged packets, and names for what the source has and the copy cannot hold.
    """
    firsts = first_frames(source)
    with open_video(source) as video, target.open("wb") as file:
        import av

        with av.open(file, "w", container) as out, ThreadPoolExecutor(1) as changer, ThreadPoolExecutor(1) as encoder:
            out.metadata.update(_tags_for_copy(video.metadata, comment))
            out.set_chapters(video.chapters())
            pictures = {
                index: _VideoTrack(out, video.streams[index], first, new_change()) for index, first in firsts.items()
            }
            carriers, left_out = carry_tracks(out, [stream for stream in video.streams if stream.index not in pictures])
            done, damaged, total = 0, 0, sum(video.streams[index].frames for index in pictures)
            writing: deque[Future[None]] = deque()
            for packet in video.demux([video.streams[index] for index in (*pictures, *carriers)]):
                index, frames = packet.stream.index, []
                damaged += packet.is_corrupt
                try:
                    if index in pictures:
                        frames = packet.decode()
                    else:
                        writing.append(encoder.submit(out.mux, carriers[index](packet)))
                except av.InvalidDataError:
                    damaged += not packet.is_corrupt
                for frame in frames:
                    stream = pictures[index]
                    frame.pts = stream.clock.time_of(frame)
                    writing.append(encoder.submit(stream.write, frame, changer.submit(stream.change, to_rgb(frame))))
                    done += 1
                    progress(done, max(total, done))
                while len(writing) > _FRAMES_IN_FLIGHT:
                    writing.popleft().result()
            for future in writing:
                future.result()
            for stream in pictures.values():
                out.mux(stream.new.encode())
    lost = [name for kind, name in _LOST_SIDE_DATA.items() if any(each.side_data.get(kind) for each in firsts.values())]
    return damaged, (*left_out, *lost)


def append_padding(path: Path, content: bytes) -> None:
    """End a file from `convert_video` with bytes that players ignore: a Matroska `Void` or an MP4 `free` box."""
    with path.open("r+b") as file:
        start = file.read(256)
        if start.startswith(_MATROSKA_START):
            padding = b"\xec\x01" + len(content).to_bytes(7) + content
            # It belongs in the segment, which runs to the end of the file and states its size in eight bytes.
            size_at = start.index(_MATROSKA_SEGMENT) + len(_MATROSKA_SEGMENT)
            file.seek(size_at)
            file.write((int.from_bytes(start[size_at : size_at + 8]) + len(padding)).to_bytes(8))
        else:
            padding = (len(content) + 8).to_bytes(4) + b"free" + content
        file.seek(0, os.SEEK_END)
        file.write(padding)


def _tags_for_copy(tags: dict[str, str], comment: str) -> dict[str, str]:
    """FFmpeg reads an iPhone's position, make and model under Apple's names, and writes them only under its own."""
    tags = {name.removeprefix("com.apple.quicktime.").removesuffix(".ISO6709"): value for name, value in tags.items()}
    own_comments = [tags.pop(name) for name in list(tags) if name.lower() == "comment"]
    return tags | {"comment": " ".join([*own_comments, comment])}


def first_frames(path: Path) -> dict[int, Any]:
    """Decode each video stream's first frame. It tells the orientation and the colours. HDR is refused."""
    firsts = {}
    with open_video(path) as video:
        streams = {stream.index: stream for stream in video.streams.video if is_footage(stream)}
        for stream in streams.values():
            check_size(stream.codec_context.width, stream.codec_context.height)
        for packet in video.demux(list(streams.values())) if streams else ():
            if packet.stream.index not in firsts and (frame := next(decoded(iter([packet])), None)):
                firsts[packet.stream.index] = frame
                if len(firsts) == len(streams):
                    break
        if not firsts:
            raise InputError("the video has no frames")
        for first in firsts.values():
            refuse_hdr(first)
    return dict(sorted(firsts.items()))


class _VideoTrack:
    """One video stream on its way to the output."""

    def __init__(self, out: Any, old: Any, first: Any, change: Change) -> None:
        old.codec_context.thread_type = "AUTO"
        self._out, self.change, self.clock = out, change, _FrameClock(old, old.container.format.name == "avi")
        self.new = _add_encoded_stream(out, old, first)

    def write(self, original: Any, changed: Future[Image]) -> None:
        """Wait for the changed picture, and encode it with the timing of the original frame."""
        frame = frame_for(self.new.codec_context, changed.result())
        frame.pts, frame.time_base, frame.duration = original.pts, original.time_base, original.duration
        self._out.mux(self.new.encode(frame))


def _add_encoded_stream(out: Any, old: Any, first: Any) -> Any:
    check_size(first.width, first.height)
    name, options = codec = VP9 if out.format.name == "webm" else H264
    if codec is H264 and first.height % 4 == 0 and (field := _FIRST_FIELD.get(old.codec_context.field_order)):
        options = options | {"x264-params": f"{field}=1"}
    new = out.add_stream(name, old.average_rate or old.guessed_rate, options, width=first.width, height=first.height)
    describe_pictures(new.codec_context, first)
    new.time_base = new.codec_context.time_base = old.time_base
    new.codec_context.thread_type = "AUTO"
    if old.sample_aspect_ratio:
        new.codec_context.sample_aspect_ratio = old.sample_aspect_ratio
    if matrix := first.side_data.get("DISPLAYMATRIX"):
        new.set_display_matrix(struct.unpack("9i", bytes(matrix)))
    copy_description(old, new)
    return new


class _FrameClock:
    """The source of each frame's timestamp. AVI stores only the decoding order, and a raw stream has no times."""

    def __init__(self, stream: Any, decoding_order: bool) -> None:
        rate = stream.guessed_rate or stream.average_rate or 25
        self._step, self._decoding_order = max(round(1 / (rate * stream.time_base)), 1), decoding_order
        self._last: int | None = None

    def time_of(self, frame: Any) -> int:
        """Return the next frame's timestamp, in the stream's time base. Each is later than the one before."""
        stated = frame.dts if self._decoding_order else frame.pts
        if stated is None:
            stated = 0 if self._last is None else self._last + self._step
        if self._last is not None and stated < self._last - _FRAMES_OUT_OF_ORDER * self._step:
            raise InputError("its clock starts again midway, as in files that were joined; give each part on its own")
        self._last = int(stated if self._last is None else max(stated, self._last + 1))
        return self._last
