"""Enhancing stills and video, and exporting an enhancer. The bundled enhancer needs no PyTorch."""

from uwsynth.enhance.baselines import load_baseline
from uwsynth.enhance.enhancer import Enhancer
from uwsynth.enhance.export import export_onnx
from uwsynth.enhance.files import Enhanced, enhance_files
from uwsynth.enhance.frames import FrameEnhancer
from uwsynth.enhance.live import Streamed, enhance_live
from uwsynth.enhance.loading import load_enhancer

__all__ = [
    "Enhanced",
    "Enhancer",
    "FrameEnhancer",
    "Streamed",
    "enhance_files",
    "enhance_live",
    "export_onnx",
    "load_baseline",
    "load_enhancer",
]
