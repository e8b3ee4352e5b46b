"""Encode frames for a pipe, a stream or a recording, and send each one at once."""

import threading
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from math import inf
from pathlib import Path
from typing import Any

from uwsynth.core.arrays import Image
from uwsynth.io.live.endpoints import Endpoint, Kind, hiding_secrets
from uwsynth.io.live.handover import Handover
from uwsynth.io.live.reading import LiveFrame
from uwsynth.io.video_encoding import H264, VP9, Encoder, describe_pictures, frame_for

_TIME_BASE = Fraction(1, 90_000)
# A viewer can join at a key frame, and a recording that is cut off is whole up to the last one.
_KEY_FRAME_EVERY_S = 1
# A stream's limit, which is 12 Mbit/s for 1080p at 30 frames a second, and the least limit.
_BITS_PER_PIXEL, _LEAST_BITS_PER_S = 0.2, 1e6
# Seven packets of MPEG-TS fill a datagram, and many players need them whole.
_DATAGRAM_BYTES = 7 * 188
_IN_FRAGMENTS = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}
_OPTIONS_BY_CONTAINER = {
    "mp4": _IN_FRAGMENTS,
    "mov": _IN_FRAGMENTS,
    "matroska": {"cluster_time_limit": "1000"},
    "webm": {"cluster_time_limit": "1000"},
    "flv": {"flvflags": "no_duration_filesize"},
    "rtsp": {"rtsp_transport": "tcp"},
}


class Writer(threading.Thread):
    """A thread that encodes what `pictures` is given, and closes that if the destination closes or fails.

    The destination is opened at the first picture, whose size the later ones are scaled to.

    Args:
        destination: Where to write.
        comment: The video's comment, in the formats that hold one.
        timeout_s: How long a stream may take to answer.
    """

    def __init__(self, destination: Endpoint, comment: str, timeout_s: float) -> None:
        # A write to a full pipe cannot be interrupted, and must not keep the program alive.
        super().__init__(daemon=True)
        self._destination, self._comment, self._timeout_s = destination, comment, timeout_s
        self.pictures: Handover[tuple[LiveFrame, Image]] = Handover()
        """Each source frame, with the upright (height, width, 3) uint8 RGB picture to write in its place."""
        self.written = 0
        self.has_lost_reader = False
        self.error: Exception | None = None

    def run(self) -> None:
        """Write until `pictures` is closed and empty, and then finish the video."""
        try:
            with hiding_secrets(self._destination, self._timeout_s):
                self._write_while_read()
        except Exception as error:
            self.error = error
        finally:
            self.pictures.close()

    def _write_while_read(self) -> None:
        try:
            if first := self.pictures.take():
                self._write_from(first)
        except (BrokenPipeError, ConnectionResetError):
            if self._destination.kind is not Kind.PIPE:
                raise
            self.has_lost_reader = True

    def _write_from(self, first: tuple[LiveFrame, Image]) -> None:
        import av

        out = self._open()
        try:
            out.metadata["comment"] = self._comment
            stream = self._add_stream(out, *first)
            last_key_s = -inf
            for source, rgb in chain([first], iter(self.pictures.take, None)):
                frame = frame_for(stream.codec_context, rgb)
                frame.pts, frame.time_base = round(source.time_s / _TIME_BASE), _TIME_BASE
                if source.time_s >= last_key_s + _KEY_FRAME_EVERY_S:
                    frame.pict_type, last_key_s = av.video.frame.PictureType.I, source.time_s
                out.mux(stream.encode(frame))
                self.written += 1
            out.mux(stream.encode())
        except BaseException:
            # Closing fails too after a failed write, and the first error is the one that says why.
            with suppress(av.FFmpegError):
                out.close()
            raise
        out.close()

    def _open(self) -> Any:
        import av

        destination, url = self._destination, self._destination.url
        if destination.kind is Kind.FILE and destination.scheme == "file":
            Path(destination.name).parent.mkdir(parents=True, exist_ok=True)
            Path(destination.name).touch(exist_ok=False)
        if destination.scheme == "udp" and "pkt_size=" not in url:
            url += f"{'&' if '?' in url else '?'}pkt_size={_DATAGRAM_BYTES}"
        options = {"flush_packets": "1"} | destination.tls_options
        options |= _OPTIONS_BY_CONTAINER.get(destination.container or "", {})
        timeout_s = self._timeout_s if destination.kind is Kind.STREAM else None
        return av.open(url, "w", destination.container, container_options=options, timeout=timeout_s)

    def _add_stream(self, out: Any, first: LiveFrame, rgb: Image) -> Any:
        height, width = rgb.shape[:2]
        name, options = self._encoder(width * height * float(first.rate))
        stream = out.add_stream(name, first.rate, options, width=width, height=height)
        stream.time_base = stream.codec_context.time_base = _TIME_BASE
        stream.codec_context.thread_type = "SLICE"
        if aspect := first.pixel_aspect:
            stream.codec_context.sample_aspect_ratio = 1 / aspect if first.decoded.rotation % 180 else aspect
        describe_pictures(stream.codec_context, first.decoded)
        return stream

    def _encoder(self, pixels_per_s: float) -> Encoder:
        """Return an encoder that gives each frame back at once, at the quality of any other video that we write."""
        if self._destination.container == "webm":
            return VP9[0], VP9[1] | {"lag-in-frames": "0"}
        options = H264[1] | {"preset": "ultrafast", "tune": "zerolatency", "forced-idr": "1"}
        if self._destination.kind is Kind.STREAM:
            bits_per_s = round(max(_BITS_PER_PIXEL * pixels_per_s, _LEAST_BITS_PER_S))
            options |= {"maxrate": str(bits_per_s), "bufsize": str(bits_per_s // 4)}
        return H264[0], options
