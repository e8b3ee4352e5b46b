"""Giving a batch of clear scenes the natural look. `uwsynth.effects.look` has the formula."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from uwsynth.effects.look import GRID_PX, natural_transform
from uwsynth.nn.devices import send
from uwsynth.nn.images import resize
from uwsynth.water.conditions import Conditions


def with_looks(clear: Tensor, underwater: Tensor, batch: Sequence[Conditions]) -> Tensor:
    """Return each clear picture in the look that its conditions ask for. Both are (batch, 3, height, width) sRGB."""
    is_natural = np.array([conditions.look == "natural" for conditions in batch])
    if not is_natural.any():
        return clear
    small = (functional.adaptive_avg_pool2d(each, GRID_PX) for each in (underwater, clear))
    gain, offset = (resize(each, clear.shape[2:]) for each in natural_transform(next(small), next(small), torch))
    return torch.where(send(is_natural, clear.device)[:, None, None, None], (gain * clear + offset).clamp(0, 1), clear)
