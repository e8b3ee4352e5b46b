"""What the loop and the command need from a training method."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from uwsynth.core.extras import needing
from uwsynth.train.settings import Option, Settings

if TYPE_CHECKING:
    import torch
    from torch import Tensor, nn

    from uwsynth.data.inputs import Inputs
    from uwsynth.recipes.recipe import Recipe
    from uwsynth.sources.source import Source

Batch = dict[str, Any]
"""One step's samples, on the device. Pictures are (batch, 3, crop, crop) sRGB floats from 0 to 1."""
Losses = dict[str, "torch.Tensor"]
"""Scalar losses by name. They are weighted already: the loop logs each one, and minimises their sum."""


class Method[AnySettings: Settings](ABC):
    """A way of training: its data, its networks and its losses.

    A subclass in `uwsynth/train/methods/` that sets `name` becomes a command, which the first line of its docstring
    describes. Its constructor takes `preset` and changes to the settings as keywords. For an enhancer that learns
    from pairs, extend `PairedMethod` instead.

    Args:
        settings: The run's settings. Their seed is given to PyTorch here, so make the networks afterwards.
        load: Turns sample numbers into a batch, whose pictures are still (batch, crop, crop, 3) uint8 tensors.
            It runs in worker processes, so it must be picklable, and must depend on the numbers alone.
        data: A description of the data, for JSON. It has "train", "val" and "content", as in `PairedMethod`.
    """

    name: ClassVar[str]
    """The command's name, which the run's files store too."""
    presets: Mapping[str, AnySettings]
    """Whole sets of settings by name. The default is "small"."""
    options: ClassVar[Sequence[Option]] = ()
    """The options that this class adds to those of its base classes."""
    data_help: ClassVar[str]
    """What the method's data is, as a noun phrase."""
    lower_is_better = False
    """Whether the first score of `validate` is an error or a distance."""

    def __init__(self, settings: AnySettings, load: Callable[[Sequence[int]], Batch], data: dict[str, Any]) -> None:
        with needing("torch", "training"):
            import torch

        self.settings, self.load, self.data = settings, load, data
        self.parts = torch.nn.ModuleDict()
        """The networks of the model file, named for their use: "enhancer", "huism" or "detector"."""
        self.critics = torch.nn.ModuleDict()
        """The discriminators, which are trained against the parts."""
        self.frozen = torch.nn.ModuleDict()
        """The networks that only compute losses. They are neither trained nor saved."""
        self.modules = torch.nn.ModuleDict({"parts": self.parts, "critics": self.critics, "frozen": self.frozen})
        """All that moves to the device. Add any other state that a checkpoint must hold."""
        self.lr_scales: dict[str, float] = {}
        """Factors on the learning rate, by the name of a part or a critic."""
        torch.manual_seed(settings.seed % 2**64)

    @classmethod
    def from_files(
        cls,
        data: str | Path,
        *,
        val: str | Path | None = None,
        recipe: Recipe | str | Path | None = None,
        recipe_changes: Mapping[str, Any] | None = None,
        source_options: Mapping[str, Any] | None = None,
        seed: int = 0,
        on_scenes: Callable[[Path, Source], object] | None = None,
        **options: Any,
    ) -> Self:
        """Make the method from files and folders, exactly as its command does.

        docs/training.md says which datasets they become, and what is held out.

        Args:
            data: What to train on. The class's `data_help` says what this may be.
            val: What chooses the best model. By default, the val split of `data` does.
            recipe: The water for scenes that are rendered on the fly. None takes the method's default.
            recipe_changes: Values that replace the recipe's, such as `{"water_types": ["3C"]}`.
            source_options: Keywords for `open_source`, such as `{"depth_unit": "mm"}`.
            seed: Decides the first weights, the samples and any made-up depth.
            on_scenes: Is called with the path and the source, when `data` or `val` is opened as scenes.
            **options: `preset`, changes to its settings such as `steps` or `init`, and the method's own `options`.

        Returns:
            The method, ready for `train`.

        Raises:
            InputError: The files cannot be used.
            SettingError: A setting is wrong, or does not apply to this data.
        """
        from uwsynth.data.inputs import Inputs

        inputs = Inputs(
            data=Path(data),
            val=Path(val) if val else None,
            recipe=recipe,
            recipe_changes=recipe_changes or {},
            source_options=source_options or {},
            seed=seed,
            on_scenes=on_scenes,
        )
        arguments: dict[str, Any] = cls.open_inputs(inputs, **options) | {"seed": seed}
        return cls(**arguments)

    @classmethod
    def all_options(cls) -> list[Option]:
        """Return the options of this class and of its base classes."""
        declared = (option for kind in reversed(cls.__mro__) for option in vars(kind).get("options", ()))
        return list({option.name: option for option in declared}.values())

    @classmethod
    @abstractmethod
    def open_inputs(cls, inputs: Inputs, **options: Any) -> dict[str, Any]:
        """Open the datasets for `from_files`.

        Args:
            inputs: The paths, and how to read them.
            **options: The other keywords of `from_files`.

        Returns:
            The constructor's arguments: the datasets, and the options that were not used to open them.
        """

    def check_resumable(self, model: Path) -> None:  # noqa: B027  (Most methods have nothing to check.)
        """Raise an error if this method may not go on with a run, although its settings and data are the same.

        Args:
            model: The run's model file.
        """

    def load_start(self, model: Path, part: str) -> Any:
        """Load the network that one part starts from, if the setting `init` names a model.

        Args:
            model: The model file.
            part: The part's name, such as "enhancer".

        Returns:
            The stored network.
        """
        from uwsynth.nn.model_file import load_model

        return load_model(model, part).network

    def adapt_weights(self, part: str, given: Any) -> dict[str, Tensor]:
        """Make a part's first weights from a stored network. A method overrides this if a layer depends on its data.

        Args:
            part: The part's name. The part has the stored network's shape already, apart from such layers.
            given: The stored network.

        Returns:
            The part's whole state dict.
        """
        return dict(given.state_dict())

    @abstractmethod
    def losses(self, batch: Batch) -> Losses:
        """Compute the losses that train `parts`.

        Args:
            batch: One step's samples. Whatever is added to it is there for `critic_losses`.

        Returns:
            The weighted scalar losses, by the names under which they are logged.
        """

    def critic_losses(self, batch: Batch) -> Losses:
        """Compute the losses that train `critics`. This is called after `losses`, if there are critics.

        Args:
            batch: The same batch that `losses` had.

        Returns:
            The weighted scalar losses, by the names under which they are logged.
        """
        return {}

    @abstractmethod
    def validate(self, parts: nn.ModuleDict) -> dict[str, float]:
        """Score the networks on the held-out data.

        Args:
            parts: A copy of `self.parts` with the averaged weights.

        Returns:
            The scores by name, of which the first chooses the best model. It is empty without held-out data.
        """

    @abstractmethod
    def samples(self, parts: nn.ModuleDict, batch: Batch) -> Sequence[Tensor]:
        """Make the pictures of a sample sheet.

        Args:
            parts: A copy of `self.parts` with the averaged weights.
            batch: The latest step's samples.

        Returns:
            The sheet's rows, each (batch, 3 or 1, crop, crop) from 0 to 1.
        """
