"""Photos and other rasters, decoded and encoded."""

import io
import math
import threading
import tokenize
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from uwsynth.arrays import Array, Image
from uwsynth.errors import InputError, naming
from uwsynth.io.files import read_bytes
from uwsynth.scene import MAX_PIXELS, as_rgb, check_size

PHOTO_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".ppm", ".pgm", ".bmp", ".webp"})
IMAGE_FORMATS = ("png", "jpg")
JPEG_QUALITY = 95
# For each EXIF orientation: whether to swap the axes, then to flip the rows and the columns.
TURNS = dict(enumerate([(0, 0, 0), (0, 0, 1), (0, 1, 1), (0, 1, 0), (1, 0, 0), (1, 0, 1), (1, 1, 1), (1, 1, 0)], 1))
# Two threads that swap the process's warning filters at once may leave the wrong ones.
_FILTERS = threading.Lock()
_ORIENTATION_TAG = 0x0112
_UNREADABLE = "the image is truncated, damaged or in a format that cannot be read"


def read_photo(path: Path) -> Image:
    """8-bit RGB, upright as its EXIF orientation says."""
    return read_oriented_photo(path)[0]


def read_oriented_photo(path: Path) -> tuple[Image, int]:
    """The upright photo, and the EXIF orientation that turned it."""
    return decode_photo(read_bytes(path), path)


def decode_photo(content: bytes, name: object) -> tuple[Image, int]:
    with naming(name):
        stored, orientation = _decode(content, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
        # OpenCV turns a TIFF itself.
        return as_rgb(stored if content.startswith((b"II", b"MM")) else turn_upright(stored, orientation)), orientation


def turn_upright(stored: Array, orientation: int) -> Array:
    swap, flip_rows, flip_columns = TURNS[orientation]
    return (stored.swapaxes(0, 1) if swap else stored)[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]


def read_raster(path: Path) -> Array:
    """The stored values, unchanged."""
    content = read_bytes(path)
    with naming(path):
        return _decode(content, cv2.IMREAD_UNCHANGED)[0]


def is_single_channel(path: Path) -> bool:
    """From the header alone. False for a file that is no image."""
    try:
        with PIL.Image.open(path) as header:
            return header.mode != "P" and len(header.getbands()) == 1
    except (OSError, ValueError, PIL.Image.DecompressionBombError):
        return False


def _decode(content: bytes, flags: int) -> tuple[Array, int]:
    if not content:
        raise InputError("the file is empty")
    if content.startswith(np.lib.format.MAGIC_PREFIX):
        return _decode_npy(content), 1
    orientation = _check_header(content)
    try:
        # Unlike imread, imdecode refuses a truncated JPEG.
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error:
        image = None
    if image is None:
        raise InputError(_UNREADABLE)
    return image, orientation


def _check_header(content: bytes) -> int:
    """Returns the EXIF orientation."""
    try:
        with open_with_pillow(content) as header:
            has_exif = "exif" in header.info or header.format == "TIFF"
            orientation = header.getexif().get(_ORIENTATION_TAG) if has_exif else 1
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError):
        return 1  # OpenCV reads more kinds of TIFF, and has a limit of its own.
    return orientation if orientation in TURNS else 1


@contextmanager
def open_with_pillow(content: bytes) -> Iterator[PIL.Image.Image]:
    """An image whose size is within the limit, not yet decoded."""
    try:
        with _FILTERS, warnings.catch_warnings(action="ignore"), PIL.Image.open(io.BytesIO(content)) as image:
            check_size(*image.size)
            yield image
    except PIL.Image.DecompressionBombError:
        raise InputError(f"the image is past the limit of {MAX_PIXELS // 10**6} megapixels") from None


def read_with_pillow(path: Path) -> tuple[Array, list[int] | None]:
    """The stored values and any palette, which OpenCV would apply."""
    content = read_bytes(path)
    with naming(path):
        try:
            with open_with_pillow(content) as image:
                return np.asarray(image), image.getpalette() if image.mode == "P" else None
        except InputError:
            raise
        except (OSError, ValueError, SyntaxError):
            raise InputError(_UNREADABLE) from None


def _decode_npy(content: bytes) -> Array:
    stream = io.BytesIO(content)
    try:
        major, _ = np.lib.format.read_magic(stream)
        read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        shape, fortran, dtype = read_header(stream)
        # A view of the bytes, so a false header cannot claim memory.
        array = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
    except (ValueError, SyntaxError, OverflowError, tokenize.TokenError):
        raise InputError("the NPY file is truncated or damaged, or holds no plain array") from None
    if dtype.kind not in "biuf":
        raise InputError(f"the NPY file holds {dtype}, not numbers")
    return array.reshape(shape, order="F" if fortran else "C")


def encode_image(rgb: Image, image_format: str) -> bytes:
    if image_format == "png":
        import fpng  # Only writers need it.

        # Its binding refuses a read-only array.
        return bytes(fpng.from_ndarray(np.require(rgb, requirements=("C", "W"))))
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_SAMPLING_FACTOR]
    options.append(cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
    done, encoded = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)
    if not done:
        raise InputError("the picture is too large for JPEG; use PNG")
    return encoded.tobytes()


def signed(content: bytes, signature: bytes) -> bytes:
    """A PNG or JPEG with a comment near its start."""
    if content.startswith(b"\x89PNG"):
        chunk = b"tEXtSoftware\0" + signature
        return content[:33] + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + content[33:]
    end = 4 + int.from_bytes(content[4:6])
    return content[:end] + b"\xff\xfe" + (len(signature) + 2).to_bytes(2) + signature + content[end:]


def encode_npy(array: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()
