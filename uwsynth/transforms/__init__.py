"""Underwater augmentation for photos that have no depth. This package does not import PyTorch.

`uwsynth.transforms.albumentations` and `uwsynth.transforms.kornia` have the forms for those two libraries.
"""

from uwsynth.cpu.photo import MIN_VISIBILITY
from uwsynth.transforms.functional import put_underwater
from uwsynth.transforms.plain import Underwater

__all__ = ["MIN_VISIBILITY", "Underwater", "put_underwater"]
