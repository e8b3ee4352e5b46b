"""Checking depth maps against their photos: are they the right way up, and does a larger value mean farther?"""

from collections.abc import Sequence
from statistics import fmean

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uwsynth.core.arrays import Array, Floats, Image
from uwsynth.core.pixels.orientation import turn_upright
from uwsynth.core.pixels.size import same_aspect
from uwsynth.core.scene import SKY_FROM_M

FLIPS = {"none": 1, "vertical": 4, "horizontal": 2, "both": 3}
"""Each way to flip a depth map, as the EXIF orientation that does it."""
_SIZE, _MARGIN = (102, 70), 3
_INSIDE = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
# Agreement is in standard deviations of chance. docs/sources.md gives the rates that these limits lead to.
_CLEAR_AGREEMENT, _CLEAR_LEAD, _EXIF_LEAD = 4.0, 3.5, 1.0
_SOME_AGREEMENT, _LEAST_RECEDING, _LEAST_PLANAR = 3.0, -0.1, -0.2
_STRIP_LENGTHS = 12, 24
# A strip lies on a sloping plane if its ends differ by this much, and a line leaves little of its variance unexplained.
_LEAST_LOG_SLOPE, _MOST_UNEXPLAINED = 0.08, 0.005
_ABSTENTIONS = 30  # These are added to the number of votes, so that a few votes count for less than many.


class Evidence:
    """Measures of how well a depth map fits its photo. Only small copies of the two are kept.

    Args:
        rgb: The photo, (height, width, 3) uint8.
        depth_m: Its depth in metres, at any size, with NaN for holes.
    """

    def __init__(self, rgb: Image, depth_m: Floats) -> None:
        self._photo_edges = _edge_directions(_shrink(rgb))
        self._log_depth, self._known = _shrink_depth(depth_m)

    def agreement(self, flip: str) -> float:
        """Return how well the depth's edges follow the photo's after one of `FLIPS`, in standard deviations."""
        return _agreement(self._photo_edges, _edge_directions(turn_upright(self._log_depth, FLIPS[flip])))

    @property
    def receding(self) -> float:
        """How much depth grows toward the top, as it does on floors and above objects, from -1 to 1."""
        upward = -np.gradient(self._log_depth, axis=0)[self._known]
        return float(upward.sum() / (abs(upward).sum() + 1e-9))

    @property
    def planar(self) -> float:
        """How much straighter surfaces are in inverse depth than in depth, as planes are, from -1 to 1."""
        sides = (self._log_depth, self._known), (self._log_depth.T, self._known.T)
        votes = np.concatenate([_votes_for_depth(*side, length) for side in sides for length in _STRIP_LENGTHS])
        return float(votes.sum() / (len(votes) + _ABSTENTIONS))


def needed_flip(frames: Sequence[Evidence]) -> str | None:
    """Return the flip that makes the depth maps fit their photos, if they clearly need one."""
    if (as_stored := _pooled_agreement(frames, "none")) > _CLEAR_AGREEMENT:
        return None
    best, flip = max((_pooled_agreement(frames, flip), flip) for flip in FLIPS if flip != "none")
    return flip if best > max(_CLEAR_AGREEMENT, as_stored + _CLEAR_LEAD) else None


def looks_inverted(frames: Sequence[Evidence]) -> bool:
    """Tell whether near and far seem swapped. Both cues must agree, and the maps must fit their photos."""
    return (
        fmean(frame.receding for frame in frames) < _LEAST_RECEDING
        and fmean(frame.planar for frame in frames) < _LEAST_PLANAR / len(frames) ** 0.35
        and _pooled_agreement(frames, "none") > _SOME_AGREEMENT
    )


def align(layer: Array, rgb: Image, orientation: int) -> Array:
    """Turn a depth map or mask as EXIF turned its photo, unless its shape or its edges show that it is upright.

    Args:
        layer: The depth map or mask as it is stored, at any size.
        rgb: The upright photo, (height, width, 3) uint8.
        orientation: The EXIF orientation, from 1 to 8, with which the photo was stored.

    Returns:
        The upright layer.
    """
    if orientation == 1:
        return layer
    turned = turn_upright(layer, orientation)
    fits_upright, fits_turned = (same_aspect(rgb.shape, each.shape) for each in (layer, turned))
    if fits_upright and fits_turned:
        photo = _edge_directions(_shrink(rgb))
        as_stored = _agreement(photo, _edge_directions(_shrink(layer)))
        as_turned = _agreement(photo, _edge_directions(_shrink(turned)))
        return layer if as_stored - as_turned > _EXIF_LEAD else turned
    return turned if fits_turned else layer


def _pooled_agreement(frames: Sequence[Evidence], flip: str) -> float:
    """Return the mean agreement, raised only a little for more frames, since the frames of a clip are alike."""
    return fmean(frame.agreement(flip) for frame in frames) * float(len(frames) ** 0.15)


def _shrink(image: Array) -> Floats:
    stride = max(min(image.shape[:2]) // (3 * _SIZE[1]), 1)
    values = np.nan_to_num(image[::stride, ::stride].astype(np.float32), posinf=0, neginf=0)
    return np.asarray(cv2.resize(values, _SIZE, interpolation=cv2.INTER_AREA), np.float32)


def _shrink_depth(depth_m: Floats) -> tuple[Floats, Array]:
    """Return the small map's logarithm, with holes filled from their nearest pixel, and where it is measured."""
    stride = max(min(depth_m.shape) // (2 * _SIZE[1]), 1)
    depth_m = depth_m[::stride, ::stride]
    valid = depth_m < SKY_FROM_M
    valid_fraction = _shrink(valid)
    log_depth = _shrink(np.log(np.where(valid, depth_m, 1))) / np.maximum(valid_fraction, 1e-6)
    known = valid_fraction > 0.02
    if known.any() and not known.all():
        _, nearest = cv2.distanceTransformWithLabels(
            (~known).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        log_depth = log_depth[known][np.asarray(nearest, np.int32) - 1]
    inner = np.zeros_like(known)
    inner[_INSIDE] = cv2.erode(known.view(np.uint8), np.ones((3, 3)))[_INSIDE]
    return np.asarray(log_depth, np.float32), inner


def _edge_directions(image: Array) -> Array:
    """Return the spectrum of each pixel's edge direction, as a doubled angle so that an edge's sign does not count."""
    down, across = np.gradient(np.atleast_3d(image).astype(np.float64), axis=(0, 1))
    edges = (np.asarray(across + 1j * down) ** 2).sum(2)[_INSIDE]
    return np.fft.fft2(edges / (abs(edges) + 1e-12) ** 0.75)


def _agreement(first: Array, second: Array) -> float:
    """Return how far the correlation of two edge fields stands out from that of all their shifts against each other."""
    correlations = np.fft.ifft2(first * second.conj()).real
    return float((correlations[0, 0] - correlations.mean()) / (correlations.std() + 1e-6))


def _votes_for_depth(log_depth: Floats, known: Array, length: int) -> Array:
    """Return a vote for each vertical strip of this length that lies on a sloping plane.

    It is 1 if a line fits the strip's inverse depth better than its depth, and otherwise -1.
    """
    strips, measured = (sliding_window_view(each, length, axis=0)[::2, ::2] for each in (log_depth, known))
    strips = strips[(measured.mean(-1) > 0.9) & (abs(strips[..., 0] - strips[..., -1]) > _LEAST_LOG_SLOPE)]
    line = np.linspace(-1, 1, length)
    values = np.exp([-strips, strips], dtype=np.float64)
    values -= values.mean(-1, keepdims=True)
    # The fraction of each strip's variance that a straight line leaves unexplained.
    in_inverse, in_depth = 1 - (values @ line) ** 2 / ((values**2).sum(-1) * (line @ line))
    return np.asarray(np.sign(in_depth - in_inverse)[np.minimum(in_inverse, in_depth) < _MOST_UNEXPLAINED])
