"""Scores of image quality, realism and detection.

An image is a Pillow image, or a (height, width, 3) sRGB array of uint8, uint16 or floats from 0 to 1. It is scored as
8-bit sRGB. Where a metric compares two images, the reference comes second.

This package only computes numbers. `uwsynth.evaluation` reads the files and `uwsynth.report` writes the results.
"""

import importlib
import pkgutil

from uwsynth.metrics import registry
from uwsynth.metrics.detection import MeanPrecision, mean_average_precision
from uwsynth.metrics.pixel_error import mse, psnr
from uwsynth.metrics.realism import STATISTIC_GROUPS, STATISTIC_NAMES, realism_distance, realism_statistics
from uwsynth.metrics.structure import pcqi, ssim
from uwsynth.metrics.uciqe_variants import uciqe
from uwsynth.metrics.uiqm_variants import UiqmParts, uiqm, uiqm_parts
from uwsynth.metrics.white import white_angle

__all__ = [
    "STATISTIC_GROUPS",
    "STATISTIC_NAMES",
    "MeanPrecision",
    "UiqmParts",
    "mean_average_precision",
    "mse",
    "pcqi",
    "psnr",
    "realism_distance",
    "realism_statistics",
    "ssim",
    "uciqe",
    "uiqm",
    "uiqm_parts",
    "white_angle",
]


def _export_registered_metrics() -> None:
    """Import every file in this folder, and make public the metrics that they register."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    functions = {metric.function.__name__: metric.function for metric in registry.image_metrics()}
    globals().update(functions)
    __all__.extend(sorted(functions.keys() - __all__))


_export_registered_metrics()
