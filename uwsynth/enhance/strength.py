"""How strongly an enhancer acts, on the path from the untouched picture through each of its looks."""

from typing import Any, NamedTuple

import numpy as np

from uwsynth.core.arrays import Floats
from uwsynth.errors import SettingError
from uwsynth.water.limits import check_number

NATURAL_STRENGTH = 0.7
"""The strength at which a model with two looks gives the natural one. It is that model's default."""
_IDENTITY_PLANES = np.append(np.eye(3), np.zeros(3)).astype(np.float32)[:, None, None]


class Blend(NamedTuple):
    """The two weights that a strength stands for. Each is from 0 to 1."""

    enhanced: float = 1.0
    """The weight of the model's result. The untouched picture has the rest."""
    neutral: float = 0.0
    """The weight of the neutral look in that result. The natural look has the rest."""

    @classmethod
    def at(cls, strength: float | None, two_looks: bool = False) -> "Blend":
        """Return the weights of a strength from 0 to 1, or of a model's default strength if it is None.

        Raises:
            SettingError: The strength is not a number from 0 to 1.
        """
        if strength is None:
            return cls()
        try:
            strength = check_number(strength, (0, 1))
        except SettingError as error:
            raise SettingError(f"`strength`: {error}") from None
        if not two_looks:
            return cls(strength)
        return cls(
            min(strength / NATURAL_STRENGTH, 1.0), max((strength - NATURAL_STRENGTH) / (1 - NATURAL_STRENGTH), 0.0)
        )

    def mix_looks(self, planes: Any) -> Any:
        """Return the (batch, 12, rows, columns) transform of this blend, from planes with 12 for each look."""
        natural = planes[:, :12]
        return natural + self.neutral * (planes[:, 12:] - natural) if self.neutral else natural

    def weaken(self, planes: Floats) -> Floats:
        """Move a (12, rows, columns) colour transform toward the one that changes nothing."""
        if self.enhanced == 1:
            return planes
        return np.asarray(_IDENTITY_PLANES + self.enhanced * (planes - _IDENTITY_PLANES), np.float32)
