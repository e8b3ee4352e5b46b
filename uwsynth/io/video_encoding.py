"""Encode RGB pictures as video that states its colours, for files and for live streams."""

from typing import Any

from uwsynth.core.arrays import Image
from uwsynth.errors import InputError
from uwsynth.io.video import BT601_NTSC, BT601_PAL, BT709, UNSPECIFIED, usual_matrix

Encoder = tuple[str, dict[str, str]]
"""FFmpeg's name for an encoder, and its options."""

H264: Encoder = "libx264", {"crf": "17", "preset": "veryfast"}
VP9: Encoder = "libvpx-vp9", {"crf": "20", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
# FFmpeg's numbers for the PQ and HLG curves.
_HDR_CURVES = 16, 18
# The matrices that can be written, from their numbers to PyAV's names.
_MATRICES = {BT709: "ITU709", 4: "FCC", BT601_PAL: "ITU601", BT601_NTSC: "ITU601", 7: "SMPTE240M", 9: "BT2020"}
_SD_PRIMARIES = {576: BT601_PAL, 480: BT601_NTSC, 486: BT601_NTSC}
_LIMITED_RANGE, _FULL_RANGE = 1, 2


def refuse_hdr(frame: Any) -> None:
    """Raise InputError if a decoded frame has a high dynamic range, which 8-bit sRGB cannot hold."""
    if frame.color_trc in _HDR_CURVES:
        raise InputError("this is HDR video, and the networks take standard range; convert it first")


def describe_pictures(codec: Any, first: Any) -> None:
    """Set the pixel format and the colour tags of an encoder whose size is set, from the input's first frame.

    What the input states is kept. Where it states nothing, the encoder states what players assume for it.
    """
    # 4:2:0 chroma subsampling needs an even width and height.
    codec.pix_fmt = "yuv444p" if codec.width % 2 or codec.height % 2 else "yuv420p"
    is_stated = first.colorspace in _MATRICES and not first.format.is_rgb
    codec.colorspace = first.colorspace if is_stated else usual_matrix(first.width, first.height)
    codec.color_range = _FULL_RANGE if is_stated and first.color_range == _FULL_RANGE else _LIMITED_RANGE
    usual_primaries = BT709 if codec.colorspace == BT709 else _SD_PRIMARIES.get(first.height, BT709)
    codec.color_primaries = usual_primaries if first.color_primaries in (0, UNSPECIFIED) else first.color_primaries
    codec.color_trc = BT709 if first.color_trc in (0, UNSPECIFIED) else first.color_trc


def frame_for(codec: Any, rgb: Image) -> Any:
    """Return a (height, width, 3) uint8 picture as a frame with an encoder's size, pixel format and colours."""
    import av

    colours = {"dst_colorspace": _MATRICES[codec.colorspace], "dst_color_range": codec.color_range}
    return av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(codec.width, codec.height, codec.pix_fmt, **colours)
