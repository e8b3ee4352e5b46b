"""Reading a video's pictures, and changing them while its timing and its sound are kept."""

import struct
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from uwsynth.arrays import Image
from uwsynth.errors import InputError, naming, needing
from uwsynth.io.files import replacing
from uwsynth.scene import check_size

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
VIDEO_SUFFIXES = frozenset(
    {*CONTAINERS, ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".wmv", ".asf", ".mxf", ".h264", ".h265"}
)
_H264 = "libx264", {"crf": "17", "preset": "veryfast"}
_VP9 = "libvpx-vp9", {"crf": "20", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
_FRAMES_IN_FLIGHT, _FRAMES_OUT_OF_ORDER = 4, 8
# FFmpeg's numbers for the PQ and HLG curves, and for the field orders that show the top or the bottom first.
_HDR_CURVES, _FIRST_FIELD = (16, 18), {2: "tff", 3: "bff", 4: "tff", 5: "bff"}
_COLOUR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")


def video_comment(path: Path) -> str:
    """Empty for a file that is no video."""
    try:
        with _opened(path) as video:
            return " ".join(value for name, value in video.metadata.items() if name.lower() == "comment")
    except InputError:
        return ""


def sample_frames(path: Path, most: int) -> Iterator[Image]:
    """Frames spread evenly over a video: at least half of `most`, if it has that many."""
    with _opened(path) as video:
        stream = video.streams.best("video")
        packets = [packet.is_keyframe for packet in video.demux(stream) if packet.size]
    keys_only = sum(packets) >= most / 2
    with _opened(path) as video:
        stream = video.streams.best("video")
        check_size(stream.codec_context.width, stream.codec_context.height)
        stream.codec_context.thread_type = "AUTO"
        frames = _decoded(each for each in video.demux(stream) if each.is_keyframe or not (keys_only and each.size))
        for frame in islice(frames, 0, None, max(-(-(sum(packets) if keys_only else len(packets)) // most), 1)):
            yield frame.to_ndarray(format="rgb24")


def _decoded(packets: Iterator[Any]) -> Iterator[Any]:
    import av

    for packet in packets:
        with suppress(av.InvalidDataError):
            yield from packet.decode()


def convert_video(
    source: Path, target: Path, change: Callable[[Image], Image], comment: str, progress: Callable[[int, int], object]
) -> int:
    """`change` gets the frames in order. Decoding, changing and encoding overlap. Returns the damaged packets."""
    with _opened(source) as video, replacing(target) as partial, partial.open("wb") as file:
        import av

        with (
            av.open(file, "w", CONTAINERS[target.suffix.lower()]) as out,
            ThreadPoolExecutor(1) as changer,
            ThreadPoolExecutor(1) as encoder,
        ):
            old, done, damaged = video.streams.best("video"), 0, 0
            old.thread_type = "AUTO"
            out.metadata.update(video.metadata, comment=f"{video.metadata.get('comment', '')} {comment}".strip())
            new = _picture_stream(out, old, _VP9 if target.suffix.lower() == ".webm" else _H264)
            sounds = {stream.index: _carry_sound(out, stream, target) for stream in video.streams.audio}
            clock = _Clock(old, video.format.name == "avi")
            writing: deque[Future[None]] = deque()
            # The header is written with the first packet, and needs the first frame's orientation.
            early: list[Any] = []
            for packet in video.demux(old, *video.streams.audio):
                damaged += packet.is_corrupt
                try:
                    frames = packet.decode() if packet.stream.type == "video" else ()
                    if packet.stream.type == "audio":
                        early += sounds[packet.stream.index](packet)
                except av.InvalidDataError:
                    damaged, frames = damaged + (not packet.is_corrupt), ()
                for frame in frames:
                    if not done and (matrix := frame.side_data.get("DISPLAYMATRIX")):
                        new.set_display_matrix(struct.unpack("9i", bytes(matrix)))
                    frame.pts = clock.time_of(frame)
                    changed = changer.submit(change, frame.to_ndarray(format="rgb24"))
                    writing.append(encoder.submit(_write, out, new, frame, changed, early))
                    early, done = [], done + 1
                    progress(done, max(old.frames, done))
                while len(writing) > _FRAMES_IN_FLIGHT:
                    writing.popleft().result()
            for future in writing:
                future.result()
            if not done:
                raise InputError("the video has no frames")
            out.mux([*new.encode(), *early])
    return damaged


class _Clock:
    """Each frame's time. AVI stores only the order of decoding, and a raw stream no times at all."""

    def __init__(self, stream: Any, decoding_order: bool) -> None:
        rate = stream.guessed_rate or stream.average_rate or 25
        self._step, self._decoding_order = max(round(1 / (rate * stream.time_base)), 1), decoding_order
        self._last: int | None = None

    def time_of(self, frame: Any) -> int:
        stated = frame.dts if self._decoding_order else frame.pts
        if stated is None:
            stated = 0 if self._last is None else self._last + self._step
        if self._last is not None and stated < self._last - _FRAMES_OUT_OF_ORDER * self._step:
            raise InputError("its clock starts again midway, as in files that were joined; enhance each part")
        self._last = int(stated if self._last is None else max(stated, self._last + 1))
        return self._last


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with needing("video", f"{path}: reading video"):
        import av
    with naming(path):
        try:
            with path.open("rb") as file, av.open(file, "r") as video:
                if not video.streams.video:
                    raise InputError("there is no picture in it")
                yield video
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            raise InputError(f"the video is truncated, damaged or of an unknown kind ({error.strerror})") from None


def _picture_stream(out: Any, old: Any, codec: tuple[str, dict[str, str]]) -> Any:
    check_size(old.width, old.height)
    if old.codec_context.color_trc in _HDR_CURVES:
        raise InputError("this is HDR video, and enhancers take standard range; convert it first")
    first = _FIRST_FIELD.get(old.codec_context.field_order) if codec is _H264 and old.height % 4 == 0 else None
    options = codec[1] | ({"x264-params": f"{first}=1"} if first else {})
    new = out.add_stream(codec[0], old.average_rate or old.guessed_rate, options, width=old.width, height=old.height)
    # Halved colour planes need even sides.
    new.pix_fmt = "yuv444p" if old.width % 2 or old.height % 2 else "yuv420p"
    new.time_base = new.codec_context.time_base = old.time_base
    new.thread_type = "AUTO"
    if old.sample_aspect_ratio:
        new.codec_context.sample_aspect_ratio = old.sample_aspect_ratio
    if not (old.format and old.format.is_rgb):
        for tag in _COLOUR_TAGS:
            setattr(new.codec_context, tag, getattr(old.codec_context, tag))
    return new


def _carry_sound(out: Any, stream: Any, target: Path) -> Callable[[Any], list[Any]]:
    """From a packet to those to write. Sound that Matroska cannot hold becomes FLAC, which loses nothing."""
    try:
        # MP4 finds out only at the end that it cannot describe unnamed channels.
        if (
            out.format.name == "mp4"
            and stream.name.startswith("pcm")
            and "channels" in stream.codec_context.layout.name
        ):
            raise ValueError
        copy = out.add_stream_from_template(stream)
    except ValueError:
        if target.suffix.lower() != ".mkv":
            raise InputError(f"{target.suffix} cannot hold its {stream.name} sound; write a .mkv file") from None
        flac = out.add_stream("flac", stream.rate, layout=stream.layout.name, format="s32")
        return lambda packet: [
            each for frame in (*packet.decode(), *[None] * (not packet.size)) for each in flac.encode(frame)
        ]

    def copied(packet: Any) -> list[Any]:
        if packet.dts is None or packet.is_corrupt:
            return []
        packet.decode()  # It raises on damage, which would otherwise stop the writing.
        packet.stream = copy
        return [packet]

    return copied


def _write(out: Any, stream: Any, original: Any, changed: Future[Image], sound: list[Any]) -> None:
    codec = stream.codec_context
    frame = type(original).from_ndarray(changed.result(), "rgb24")
    frame = frame.reformat(
        codec.width, codec.height, codec.pix_fmt, dst_colorspace=_matrix(codec), dst_color_range=codec.color_range
    )
    frame.pts, frame.time_base, frame.duration = original.pts, original.time_base, original.duration
    out.mux([*stream.encode(frame), *sound])


def _matrix(codec: Any) -> str:
    return {1: "ITU709", 9: "BT2020"}.get(codec.colorspace, "ITU601")
