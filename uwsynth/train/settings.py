"""The numbers that decide a run, and the descriptions of those that a user may choose."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from uwsynth.errors import SettingError, unknown

_WARM_UP_STEPS = 20


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings that every method has. A method adds its own in a subclass, and a preset is an instance of that.

    A run stores its settings as JSON, and resumes only with the same ones, apart from `steps` and `init`.
    """

    steps: int
    """The number of optimiser steps."""
    batch: int
    """The number of samples in a step, over all processes."""
    crop: int
    """The side of a square sample, in pixels."""
    learning_rate: float
    """Adam's highest learning rate, which is reached after 20 steps of warm-up."""
    beta1: float = 0.5
    """The decay rate of Adam's first moment."""
    decay_start: float = 0.3
    """The fraction of the steps after which the learning rate falls linearly to zero."""
    cpu_bfloat16: bool = False
    """Whether to use mixed precision on a CPU that has bfloat16. It is faster only for wide layers."""
    seed: int = 0
    """Decides the first weights, the order of the samples and their water."""
    init: str | Path | None = None
    """The weights to start from: a model file, a run's folder, or "bundled". None starts from random weights."""

    def __post_init__(self) -> None:
        for name in ("steps", "batch", "crop", "learning_rate"):
            if not 0 < getattr(self, name) < 2**31:
                raise SettingError(f"`{name}` is {getattr(self, name)}; it must be above 0")

    def learning_rate_at(self, step: int) -> float:
        """Return the learning rate of one step.

        Args:
            step: The step's number, from 0.

        Returns:
            `learning_rate`, reduced during the warm-up and the decay.
        """
        warm_up = (step + 1) / _WARM_UP_STEPS
        decay = (1 - step / self.steps) / max(1 - self.decay_start, 1e-9)
        return self.learning_rate * min(warm_up, decay, 1)

    def check_crop(self, multiple: int, minimum: int) -> None:
        """Raise `SettingError` if the network cannot take this crop.

        Args:
            multiple: The crop must be a multiple of this many pixels.
            minimum: The smallest crop, in pixels.
        """
        if self.crop % multiple or self.crop < minimum:
            raise SettingError(f"`crop` is {self.crop}; this network needs a multiple of {multiple}, from {minimum}")


class Option(NamedTuple):
    """A parameter of one method that its command offers too. If it is not given, the method's default applies."""

    name: str
    """A field of the method's settings, or another keyword that its `from_files` takes."""
    help: str
    """What it does, in one sentence."""
    parse: Callable[[str], Any] = str
    """Turns text into the value, as `int`, `float` and `Path` do. `bool` makes a switch that takes no text."""
    placeholder: str | None = None
    """The word that stands for the value in the help, such as "DIR"."""
    is_list: bool = False
    """Whether the value is a list, each item of which `parse` reads."""
    choices: Sequence[str] = ()
    """The only words that are allowed, if there are few."""
    required: bool = False
    """Whether the method cannot do without it."""


def choose_preset[AnySettings: Settings](
    presets: Mapping[str, AnySettings], name: str, changes: Mapping[str, Any]
) -> AnySettings:
    """Return the preset of this name with some fields replaced. A change to None keeps the preset's value."""
    if name not in presets:
        raise unknown("preset", name, presets)
    preset = presets[name]
    for field in changes:
        if field not in vars(preset):
            raise unknown("setting", field, vars(preset))
    return replace(preset, **{field: value for field, value in changes.items() if value is not None})
