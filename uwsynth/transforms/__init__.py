"""Underwater augmentation for photos that have no depth. This package does not import PyTorch."""

from uwsynth.cpu.photo import MIN_VISIBILITY
from uwsynth.transforms.functional import put_underwater

__all__ = ["MIN_VISIBILITY", "put_underwater"]
