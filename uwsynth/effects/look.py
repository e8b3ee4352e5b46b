"""The natural look: a target with the scene's own colours and detail, in the light of the underwater picture.

This model is the project's own. Its functions take NumPy arrays or PyTorch tensors, as `xp` says.
"""

from math import log
from typing import Any

GRID_PX = 64
"""The side of the shrunk pictures on which the look is worked out."""
TAIL_FRACTION = 0.005
"""A channel's darkest and brightest values are the means of this fraction of its pixels."""
# These two floors on a channel's span keep a channel that is nearly empty from being stretched into noise.
_LEAST_SPAN, _LEAST_RELATIVE_SPAN = 0.2, 0.5
_BLACK, _LEAST_MEAN = -0.035, 0.28
_SCENE_LIGHT, _SCENE_COLOUR, _PICTURE_COLOUR = 0.35, 0.8, 0.2
_KEPT_EXPONENT = 2.1
_DETAIL_SIGMA_PX, _RIDGE = 3.0, 0.03**2


def stretching(low: Any, high: Any, xp: Any) -> tuple[Any, Any]:
    """Return the gain and the offset that stretch each channel to run from 0 to 1, as auto-levels does.

    The gain is 5 at most, and at most twice that of the widest channel. A channel that cannot fill the range keeps
    the ratio of the room below it to the room above it.

    Args:
        low: The (batch, 3, 1, 1) darkest value of each channel, from 0 to 1.
        high: The brightest values.
        xp: `numpy` or `torch`.

    Returns:
        Two (batch, 3, 1, 1) arrays.
    """
    span = high - low
    gain = 1 / xp.maximum(span, _LEAST_RELATIVE_SPAN * xp.amax(span, 1)[:, None]).clip(min=_LEAST_SPAN)
    return gain, (1 - gain * span) * low / (1.0001 - span) - gain * low


def natural_transform(underwater: Any, scene: Any, xp: Any) -> tuple[Any, Any]:
    """Return the smooth gain and offset that give a clear scene the natural look of its underwater picture.

    U is the stretched underwater picture, and S the stretched scene. Each is split into its grey Y, the mean of the
    channels, and its colour C, the rest. C(U) is taken no redder than the scene, as stretching a faint red channel
    invents reds::

        N = 0.65 Y(U) + 0.35 Y(S) + 0.2 C(U) + 0.8 C(S)      with a gamma that lifts its mean to 0.28 if it is less
        look = N + k (underwater - N)                        k = s^2.1

    s is the span of the underwater picture's weakest channel, so a picture that lost little stays more as it is.
    The gain is the local slope of the look against the scene, and the offset makes up the rest. At full size they
    give the scene's fine detail, without the picture's noise or blur.

    Args:
        underwater: (batch, 3, GRID_PX, GRID_PX) sRGB from 0 to 1.
        scene: The clear scenes, of the same shape.
        xp: `numpy` or `torch`.

    Returns:
        The (batch, 1, GRID_PX, GRID_PX) gain, and the (batch, 3, GRID_PX, GRID_PX) offset.
    """
    (picture, spans), (colours, _) = stretched(underwater, xp), stretched(scene, xp)
    picture = _BLACK + (1 - _BLACK) * picture
    picture_grey, scene_grey = _grey(picture), _grey(colours)
    most_red = picture[:, 1] + (colours[:, 0] - colours[:, 1]).clip(min=0)
    water = xp.minimum(picture, xp.stack([most_red, picture[:, 1], picture[:, 2]], 1))
    look = picture_grey + _SCENE_LIGHT * (scene_grey - picture_grey)
    look = (look + _PICTURE_COLOUR * (water - _grey(water)) + _SCENE_COLOUR * (colours - scene_grey)).clip(1e-4, 1)
    mean = look.mean((1, 2, 3)).clip(0.03, _LEAST_MEAN).reshape(-1, 1, 1, 1)
    look = look ** (log(_LEAST_MEAN) / xp.log(mean))
    kept = xp.amin(spans, 1)[:, None].clip(1e-4, 1) ** _KEPT_EXPONENT
    look = look + kept * (underwater - look)
    gain = _local_slope(_grey(scene), _grey(look), xp)
    return gain, look - gain * scene


def stretched(pictures: Any, xp: Any) -> tuple[Any, Any]:
    """Return (batch, 3, height, width) pictures after `stretching`, and the (batch, 3, 1, 1) span of each channel."""
    ordered = xp.sort(pictures.reshape(len(pictures), 3, 1, 1, -1))
    ordered = getattr(ordered, "values", ordered)  # PyTorch returns the indices too.
    tail = max(int(TAIL_FRACTION * ordered.shape[-1]), 1)
    low, high = ordered[..., :tail].mean(-1), ordered[..., -tail:].mean(-1)
    gain, offset = stretching(low, high, xp)
    return (gain * pictures + offset).clip(0, 1), high - low


def _grey(pictures: Any) -> Any:
    return pictures.mean(1)[:, None]


def _local_slope(before: Any, after: Any, xp: Any) -> Any:
    """Return the slope of a regression in a Gaussian window round each pixel. It tends to 1 where `before` is flat."""
    places = xp.arange(GRID_PX, dtype=before.dtype, device=before.device) / _DETAIL_SIGMA_PX
    # The floor keeps the weights out of the slow, subnormal range of floats.
    weights = xp.exp((-0.5 * (places[:, None] - places) ** 2).clip(min=-20))
    weights = weights / weights.sum(1)[:, None]

    def mean(planes: Any) -> Any:
        return weights @ planes @ weights.T

    centre = mean(before)
    covariance, variance = mean(before * after) - centre * mean(after), mean(before * before) - centre**2
    return mean(((covariance + _RIDGE) / (variance + _RIDGE)).clip(min=0))
