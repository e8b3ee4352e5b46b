"""Decode a live source, and drop the frames that its consumer is too slow for."""

import errno
import threading
import time
from collections.abc import Iterator, Mapping
from math import inf
from typing import Any, NamedTuple

from uwsynth.core.pixels.size import check_size
from uwsynth.errors import InputError
from uwsynth.io.live.endpoints import Endpoint, Kind, hiding_secrets
from uwsynth.io.live.handover import Handover
from uwsynth.io.tracks import is_footage
from uwsynth.io.video_encoding import refuse_hdr

# FFmpeg would study a source for seconds, and all that it holds back meanwhile is delay.
_QUICK_START = {"analyzeduration": "300000", "fpsprobesize": "0"}
_OPTIONS_BY_SCHEME = {"udp": {"buffer_size": str(8 << 20), "overrun_nonfatal": "1"}}
_OPTIONS_BY_CONTAINER = {"sdp": {"protocol_whitelist": "file,udp,rtp"}, "avfoundation": {"framerate": "30"}}
_USUAL_RATE, _HIGHEST_RATE = 25, 240
# A step further back or forward than these is a break in the source's clock.
_JITTER_S, _LONGEST_STEP_S = 0.5, 10
# A recording counts in milliseconds.
_SHORTEST_STEP_S = 0.001
# A source may have a backlog when reading starts, so each dropped frame moves the deadlines this much of it earlier.
_CATCHING_UP = 0.8
# A pipe may hold a stored video, which should lose nothing just because the first frames take longer.
_PIPE_GRACE_S = 0.3


class LiveFrame(NamedTuple):
    """A decoded frame with what its encoder needs to know."""

    decoded: Any
    """PyAV's frame."""
    time_s: float
    """Its time since the first frame. Each is later than the one before."""
    rate: Any
    """The source's usual number of frames in a second, as a fraction."""
    pixel_aspect: Any
    """A pixel's width over its height, as a fraction, if the source states it."""


class Reader(threading.Thread):
    """A thread that decodes a source into `frames`, and closes that at the end.

    A frame waits there until the next one is due by the source's own clock, and is then dropped. So a source that comes
    faster than it plays, such as a file in a pipe, is slowed down and loses nothing.

    Args:
        source: What to read.
        destination: The kind of place that the video goes to.
        keep_frames: Whether to wait for the consumer however long it takes.
        options: FFmpeg's options for the source. As on its command line, "f" names the format.
        timeout_s: How long a stream or a camera may be silent.
    """

    def __init__(
        self, source: Endpoint, destination: Kind, keep_frames: bool, options: Mapping[str, str], timeout_s: float
    ) -> None:
        # A read from a silent pipe cannot be interrupted, and must not keep the program alive.
        super().__init__(daemon=True)
        self._source, self._destination, self._keep_frames = source, destination, keep_frames
        self._options, self._timeout_s = options, timeout_s
        self.frames: Handover[LiveFrame] = Handover()
        self.dropped = self.damaged_packets = 0
        self.has_lost_sender = False
        self.other_tracks: list[str] = []
        self.error: Exception | None = None

    def run(self) -> None:
        """Read until the source ends or fails, or until `frames` is closed."""
        try:
            with hiding_secrets(self._source, self._timeout_s), self._open() as video:
                self._hand_over(video)
        except Exception as error:
            self.error = error
        finally:
            self.frames.close()

    def _open(self) -> Any:
        import av

        source = self._source
        options = {} if source.kind is Kind.FILE else _QUICK_START
        options = options | source.tls_options | _OPTIONS_BY_SCHEME.get(source.scheme, {})
        options |= _OPTIONS_BY_CONTAINER.get(source.container or "", {}) | dict(self._options)
        container = options.pop("f", source.container)
        if container and container not in ",".join(av.formats_available).split(","):
            raise InputError(f"FFmpeg has no format named {container!r}")
        timeout_s = self._timeout_s if source.kind in (Kind.STREAM, Kind.CAMERA) else None
        return av.open(source.url, "r", container, container_options=options, timeout=timeout_s)

    def _hand_over(self, video: Any) -> None:
        is_stored = self._source.kind is Kind.FILE or (self._source.scheme.startswith("http") and bool(video.duration))
        # A stream takes whatever it is sent, so nothing else would hold a stored video to its own speed.
        is_paced = is_stored and self._destination is Kind.STREAM
        # Nobody watches a file as it is written, and a pipe makes its writer wait.
        can_wait = is_stored or (self._source.kind is Kind.PIPE and self._destination is Kind.FILE)
        drops = not self._keep_frames and (is_paced or not can_wait)
        start_s = None
        for frame in self._decode(video, is_stored):
            if start_s is None:
                start_s = time.monotonic() + (_PIPE_GRACE_S if self._source.kind is Kind.PIPE else 0)
            due_s = start_s + frame.time_s
            if is_paced:
                time.sleep(max(due_s - time.monotonic(), 0))
            if late := self.frames.put(frame, due_s if drops else inf):
                self.dropped += 1
                start_s -= 0 if is_paced else _CATCHING_UP * (frame.time_s - late.time_s)
        if start_s is None and not self.frames.is_closed:
            raise InputError("the video has no frames")

    def _decode(self, video: Any, is_stored: bool) -> Iterator[LiveFrame]:
        import av

        if not (stream := next(filter(is_footage, video.streams.video), None)):
            raise InputError("there is no picture in it")
        self.other_tracks = [f"{each.type} track {each.index}" for each in video.streams if each is not stream]
        # Threads that work on several frames would each hold one back.
        stream.codec_context.thread_type = "AUTO" if is_stored else "SLICE"
        rate = stream.guessed_rate or stream.average_rate
        rate = rate if rate and rate <= _HIGHEST_RATE else _USUAL_RATE
        # A webcam's JPEG stream has no times, and FFmpeg would make them up at 25 frames a second.
        is_untimed = self._source.kind is Kind.STREAM and video.format.flags & av.format.Flags.no_timestamps.value
        timeline = Timeline(1 / float(rate))
        for packet in self._packets(video, stream, is_stored):
            if self.frames.is_closed:
                return
            try:
                frames = stream.decode(packet)
            except av.InvalidDataError:
                # A stream that is joined midway cannot be decoded until its next key frame.
                self.damaged_packets += timeline.has_begun
                continue
            self.damaged_packets += packet.is_corrupt
            for frame in frames:
                check_size(frame.width, frame.height)
                refuse_hdr(frame)
                time_s = timeline.place(time.monotonic() if is_untimed else frame.time)
                yield LiveFrame(frame, time_s, rate, stream.sample_aspect_ratio)

    def _packets(self, video: Any, stream: Any, is_stored: bool) -> Iterator[Any]:
        """Yield the stream's packets, and last an empty one, which makes the decoder give up what it holds."""
        import av

        packet = None
        try:
            for packet in video.demux(stream):
                yield packet
        except av.FFmpegError as error:
            # A sender ends a stream by closing it, which FFmpeg reports as a failed read or as a frame cut short.
            is_closed = error.errno == errno.EIO or isinstance(error, av.InvalidDataError)
            if packet is None or not is_closed or is_stored or self._source.kind is not Kind.STREAM:
                raise
            self.has_lost_sender = True
            yield av.Packet()


class Timeline:
    """Times that start at 0 and always rise, although a source's own may be missing, jump or start again."""

    def __init__(self, usual_step_s: float) -> None:
        self._usual_step_s = usual_step_s
        self._offset_s = inf
        self._time_s = -usual_step_s
        self.has_begun = False

    def place(self, stated_s: float | None) -> float:
        """Return the time in seconds of the next frame, given the time that the source states for it."""
        if stated_s is not None and -_JITTER_S < stated_s + self._offset_s - self._time_s <= _LONGEST_STEP_S:
            self._time_s = max(stated_s + self._offset_s, self._time_s + _SHORTEST_STEP_S)
        else:
            self._time_s += self._usual_step_s
            self._offset_s = inf if stated_s is None else self._time_s - stated_s
        self.has_begun = True
        return self._time_s
