"""The base of the methods that train an enhancer on (underwater, clear) pairs."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from uwsynth.train.method import Batch, Method
from uwsynth.train.settings import Option, Settings, choose_preset

if TYPE_CHECKING:
    from torch import Tensor, nn

    from uwsynth.data.base import MakePairs, Pairs
    from uwsynth.data.inputs import Inputs


class PairedMethod[AnySettings: Settings](Method[AnySettings]):
    """A method that trains an enhancer on pairs, and keeps the one with the best PSNR.

    A subclass sets `name` and `presets`, and defines `make_networks` and `losses`. Its batches hold the pictures
    "underwater", "clear" and "neutral", which is "clear" again unless `two_looks` is set. If its settings have an
    `identity_fraction`, that fraction of the samples have one good photo on both sides, which teaches the enhancer to
    leave such photos alone.

    Args:
        pairs: Makes the dataset when it is called with `crop` and `seed`, as `partial(StoredPairs, "corpus")` does.
            Of a list of these, the datasets give samples in turn.
        preset: The name of one of `presets`.
        val: The pairs that choose the best model. Their scenes are not trained on. None keeps the latest model.
        **changes: Values that replace the preset's, such as `steps=500`.
    """

    data_help = "a corpus, a paired folder, or RGB-D scenes to render on the fly"
    options: ClassVar[Sequence[Option]] = (
        Option("photos", "Take every second sample from these clear photos, which need no depth.", Path, "DIR"),
    )

    def __init__(
        self, pairs: MakePairs | Sequence[MakePairs], preset: str = "small", val: Pairs | None = None, **changes: Any
    ) -> None:
        from uwsynth.sources.splits import describe_content
        from uwsynth.train.scores import checked_val

        settings = choose_preset(self.presets, preset, changes)
        val_part = val.part if val else None
        makers = pairs if isinstance(pairs, Sequence) else [pairs]
        datasets = [make(crop=settings.crop, seed=settings.seed).leave_out(val_part) for make in makers]
        data = {
            "train": [dataset.describe() for dataset in datasets],
            "val": val.describe() if val else None,
            "content": describe_content([dataset.part for dataset in datasets], val_part),
        }
        super().__init__(settings, self.make_loader(datasets, settings), data)
        self.val = checked_val(val)
        self.two_looks = all(dataset.two_looks for dataset in datasets)
        self.make_networks()

    def make_loader(self, datasets: Sequence[Pairs], settings: AnySettings) -> Callable[[Sequence[int]], Batch]:
        """Return what turns sample numbers into a batch. Override this if a batch needs more than pairs.

        Args:
            datasets: The datasets to train on, which give samples in turn.
            settings: The run's settings.

        Returns:
            A picklable function, as `Method` takes it for `load`.
        """
        from uwsynth.train.batches import load_pairs

        return partial(load_pairs, datasets, getattr(settings, "identity_fraction", 0))

    @abstractmethod
    def make_networks(self) -> None:
        """Set `self.parts["enhancer"]`, and add any critics and frozen networks, as `self.settings` says."""

    @classmethod
    def open_inputs(cls, inputs: Inputs, photos: str | Path | None = None, **options: Any) -> dict[str, Any]:
        """Open the pairs to train on and to validate on.

        Args:
            inputs: The paths, and how to read them.
            photos: A folder of clear photos with no depth, which give every second sample.
            **options: The other keywords of `from_files`.

        Returns:
            The constructor's arguments.
        """
        pairs, val = inputs.open_pairs(photos)
        return {"pairs": pairs, "val": val, **options}

    def validate(self, parts: nn.ModuleDict) -> dict[str, float]:
        from uwsynth.train.scores import score_enhancer

        return score_enhancer(parts["enhancer"], self.val)

    def samples(self, parts: nn.ModuleDict, batch: Batch) -> list[Tensor]:
        return [batch["underwater"], parts["enhancer"](batch["underwater"]), batch["clear"]]
