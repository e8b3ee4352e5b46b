"""Tell what a live source or destination is, and name it without its secrets."""

import errno
import os
import re
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from uwsynth.errors import InputError, SettingError, unknown
from uwsynth.io.video import CONTAINERS

_STANDARD_INPUT, _STANDARD_OUTPUT = ("-", "/dev/stdin"), ("-", "/dev/stdout")
_CAMERA_PREFIX = "camera:"
# Windows has one letter before the colon. One slash is enough, so that a mistyped address is not shown as a file.
_ADDRESS = re.compile(r"(?P<scheme>[a-z][a-z0-9+]+):[/\\]+(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
_LOGIN_WITHOUT_SCHEME = re.compile(r"[^/\\:]{2,}:.*@", re.DOTALL)
_HOST = re.compile(r"([^/?#]*@)?(?P<host>([\w.-]*|\[[\da-f:]+\])(:\d+)?)(?P<tail>[/?#][^@]*)?", re.IGNORECASE)
_READ_SCHEMES = "http", "https", "rtmp", "rtmps", "rtp", "rtsp", "rtsps", "srt", "tcp", "udp"
_CONTAINER_BY_SCHEME = {
    "rtmp": "flv",
    "rtmps": "flv",
    "rtp": "rtp_mpegts",
    "rtsp": "rtsp",
    "srt": "mpegts",
    "tcp": "mpegts",
    "udp": "mpegts",
}
_RECORDINGS = CONTAINERS | {".ts": "mpegts"}


class Kind(Enum):
    """The kinds of place that video comes from or goes to."""

    FILE = auto()
    PIPE = auto()
    CAMERA = auto()
    STREAM = auto()


@dataclass(frozen=True)
class Endpoint:
    """A place that FFmpeg can open."""

    name: str
    """What messages call it. An address keeps only its scheme, host and port."""
    kind: Kind
    url: str = field(repr=False)
    """What FFmpeg opens. It may hold a password."""
    container: str | None = None
    """FFmpeg's name for its format or device. None leaves a source's format to be found from its content."""

    @property
    def scheme(self) -> str:
        """Return FFmpeg's name for the protocol, such as "rtsp" or "file"."""
        return self.url.partition(":")[0]

    @property
    def tls_options(self) -> dict[str, str]:
        """Return the options that make FFmpeg check the server's certificate, or none if there is no TLS."""
        return {"tls_verify": "1"} if self.scheme in ("https", "rtmps", "rtsps") else {}


def is_live_source(text: str) -> bool:
    """Tell whether an input is a pipe, a camera or a stream, and not a file, a folder or a pattern."""
    return is_live_destination(text) or text.startswith(_CAMERA_PREFIX) or text.lower().endswith(".sdp")


def is_live_destination(text: str) -> bool:
    """Tell whether an output is a pipe or a stream, and not a file or a folder."""
    return text in _STANDARD_INPUT + _STANDARD_OUTPUT or is_address(text) or _is_special_file(text)


def is_address(text: str) -> bool:
    """Tell whether text is a stream's address, even a mistyped one, and not the name of a file."""
    return bool(_ADDRESS.match(text) or _LOGIN_WITHOUT_SCHEME.match(text)) and not os.path.lexists(text)


def find_source(text: str) -> Endpoint:
    """Return the place that `text` names as an input. Raise SettingError or InputError if it cannot be one."""
    if text in _STANDARD_INPUT:
        return Endpoint("standard input", _kind_of_standard(0, "pipe a video into it"), "fd:")
    if text.startswith(_CAMERA_PREFIX):
        return _camera(text)
    if is_address(text):
        return _address(text, dict.fromkeys(_READ_SCHEMES))
    path = Path(text)
    if _is_camera_device(path):
        return Endpoint(text, Kind.CAMERA, text, "v4l2")
    if not path.exists() or path.is_dir():
        raise InputError(f"{text}: there is no such video file, pipe or camera")
    if path.suffix.lower() == ".sdp":
        return Endpoint(text, Kind.STREAM, f"file:{text}", "sdp")
    return Endpoint(text, Kind.FILE if path.is_file() else Kind.PIPE, f"file:{text}")


def find_destination(text: str) -> Endpoint:
    """Return the place that `text` names as an output. Raise SettingError if it cannot be one."""
    if text in _STANDARD_OUTPUT:
        return Endpoint("standard output", _kind_of_standard(1, "pipe it into a player"), "pipe:1", "mpegts")
    if is_address(text):
        return _address(text, _CONTAINER_BY_SCHEME)
    path = Path(text)
    if text.startswith(_CAMERA_PREFIX) or _is_camera_device(path):
        raise SettingError(f"{text}: video cannot be written to a camera; name a pipe, a stream or a file")
    if _is_special_file(text):
        return Endpoint(text, Kind.PIPE, f"file:{text}", "mpegts")
    if path.is_dir() or path.suffix.lower() not in _RECORDINGS:
        raise SettingError(f"{text}: live video is recorded to one file; end its name in {', '.join(_RECORDINGS)}")
    if os.path.lexists(path):
        raise SettingError(f"{text} exists, and a recording replaces nothing; choose another name")
    return Endpoint(text, Kind.FILE, f"file:{text}", _RECORDINGS[path.suffix.lower()])


@contextmanager
def hiding_secrets(endpoint: Endpoint, timeout_s: float) -> Iterator[None]:
    """Turn the block's errors into an InputError with the endpoint's name, because FFmpeg's own quote the address."""
    import av

    try:
        yield
    except InputError as error:
        raise InputError(f"{endpoint.name}: {error}") from None
    except (av.ExitError, TimeoutError):
        raise InputError(f"{endpoint.name}: no answer for {timeout_s:g} s; check it, or raise `timeout_s`") from None
    except (av.InvalidDataError, av.EOFError):
        hint = "; a pipe needs a format such as MPEG-TS or Matroska, not MP4" if endpoint.kind is Kind.PIPE else ""
        raise InputError(f"{endpoint.name}: it has no video, or the video is of an unknown kind{hint}") from None
    except (av.FFmpegError, OSError) as error:
        hint = "; its certificate may not be trusted" if endpoint.tls_options and error.errno == errno.EIO else ""
        raise InputError(f"{endpoint.name}: {error.strerror}{hint}") from None


def _kind_of_standard(descriptor: int, advice: str) -> Kind:
    if os.isatty(descriptor):
        raise SettingError(f"standard {('input', 'output')[descriptor]} is a terminal; {advice}")
    return Kind.FILE if stat.S_ISREG(os.fstat(descriptor).st_mode) else Kind.PIPE


def _is_special_file(text: str) -> bool:
    path = Path(text)
    return path.is_fifo() or path.is_char_device() or path.is_socket() or _is_camera_device(path)


def _is_camera_device(path: Path) -> bool:
    return bool(re.fullmatch(r"/dev/video\d+", os.path.realpath(path)))


def _address(text: str, containers: Mapping[str, str | None]) -> Endpoint:
    if not (address := _ADDRESS.match(text)):
        raise SettingError("an address needs a scheme before it, such as rtsp://")
    scheme, rest = address["scheme"].lower(), address["rest"]
    if scheme not in containers:
        raise unknown("kind of stream", scheme, containers)
    # A path or a query may hold a key as well. Where the host is in doubt, it could be part of a password.
    parts = _HOST.fullmatch(rest)
    shown = parts["host"] + ("/..." if parts["tail"] else "") if parts else "..."
    return Endpoint(f"{scheme}://{shown}", Kind.STREAM, f"{scheme}://{rest}", containers[scheme])


def _camera(text: str) -> Endpoint:
    """Return a camera by its number or its name, for the capture interface of this system."""
    which = text.removeprefix(_CAMERA_PREFIX)
    interfaces = {"darwin": ("avfoundation", f"{which}:none"), "win32": ("dshow", f"video={which}")}
    interface, device = interfaces.get(sys.platform, ("v4l2", f"/dev/video{which}"))
    return Endpoint(text, Kind.CAMERA, device, interface)
