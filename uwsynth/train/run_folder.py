"""A run's folder: its checkpoint, its model, its logs and its sample sheets."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch
from filelock import FileLock, Timeout
from torch import Tensor

import uwsynth
from uwsynth.corpus.manifest import differences
from uwsynth.errors import CorpusError
from uwsynth.io.files import write_bytes
from uwsynth.io.images import encode_image
from uwsynth.nn.images import to_images
from uwsynth.nn.model_file import MODEL_NAME, format_of, read_tensors, save_model, write_tensors
from uwsynth.train.events import event_writer
from uwsynth.train.learner import Learner

CHECKPOINT_NAME = "checkpoint.safetensors"
_SHEET_COLUMNS = 8
# The keys of a description under which a message looks for the single value that differs.
_NESTED_KEYS = ("training", "data", "train", "corpus", "recipe", "renderer")
# Format 1 stores these settings under other keys than their names.
_STORED_KEYS = {
    "beta1": "momentum",
    "cpu_bfloat16": "wide",
    "decay_start": "flat_share",
    "enhancer_lr_scale": "enhancer_pace",
    "identity_fraction": "dry_share",
}


class Progress(NamedTuple):
    """How far a run has come."""

    step: int = 0
    """The number of steps that the checkpoint has taken."""
    best_step: int = 0
    """The step at which the model file was written."""
    best_scores: Mapping[str, float] = {}
    """That model's validation scores."""


def begun_run(path: Path) -> dict[str, Any] | None:
    """Return the description in the checkpoint of a run's folder, or None if no run has taken a step there."""
    if not (path / CHECKPOINT_NAME).exists():
        return None
    _, header = read_tensors(path / CHECKPOINT_NAME, header_only=True)
    return header if header.get("progress", {}).get("step") else None


class RunFolder:
    """Reads and writes the files of one learner's run.

    Args:
        path: The run's folder.
        learner: What is trained there.
        start: The record of the model that the run starts from, as `prepare_networks` returns it.
    """

    def __init__(self, path: Path, learner: Learner, start: Mapping[str, Any] | None = None) -> None:
        self.path, self.learner = path, learner
        self._checkpoint = path / CHECKPOINT_NAME
        method = learner.method
        settings = {_STORED_KEYS.get(name, name): value for name, value in asdict(method.settings).items()}
        del settings["init"]  # A path may change, so `start` stands for it.
        # The round trip turns tuples into lists, so that this can be compared with a stored description.
        self._description = json.loads(json.dumps({"method": method.name, "training": settings, "data": method.data}))
        self._format = format_of(method.parts.values())
        if start:
            self._description["init"] = start

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Lock the folder for the one process that writes, and start a run in it if it has none.

        Raises:
            CorpusError: The folder holds other files or another run, or a process is training in it.
        """
        for name in (MODEL_NAME, "samples"):
            if (self.path / name).exists() and not self._checkpoint.exists():
                raise CorpusError(f"{self.path / name} exists and is no part of a run; choose another folder")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock", timeout=0).acquire()
        except Timeout:
            raise CorpusError(f"{self.path}: another run is training here; wait for it to end") from None
        with lock:
            for leftover in self.path.glob(".*.partial"):
                leftover.unlink()
            # A run that never got past its first checkpoint has nothing to lose.
            if not self._checkpoint.exists() or not self._read_header()[1].step:
                self.save_checkpoint(Progress())
            with event_writer(self.path / "logs", self._checked_progress().step + 1) as self._events:
                yield

    def restore(self) -> Progress:
        """Load the checkpoint into the learner, and return its progress."""
        progress = self._checked_progress()
        tensors, stored = read_tensors(self._checkpoint)
        self.learner.restore(tensors)
        # Without checksums, the best score may be of other validation data, so the model is scored again.
        if "content" not in stored["data"] and (self.path / MODEL_NAME).exists():
            kept = deepcopy(self.learner.averaged)
            kept.load_state_dict(read_tensors(self.path / MODEL_NAME)[0])
            with torch.no_grad():
                return progress._replace(best_scores=self.learner.method.validate(kept))
        return progress

    def save_checkpoint(self, progress: Progress) -> None:
        """Write all that resuming needs."""
        header = self._description | {"progress": progress._asdict(), "format_version": self._format}
        write_tensors(self._checkpoint, self.learner.state(), header)

    def save_model(self, step: int, scores: Mapping[str, float]) -> None:
        """Write the averaged weights as the run's model, with their step and their validation scores."""
        description = self._description | {"step": step, "scores": scores, "release": uwsynth.__version__}
        save_model(self.path / MODEL_NAME, dict(self.learner.averaged.items()), description)

    def save_sheet(self, step: int, rows: Sequence[Tensor]) -> None:
        """Write a sample sheet as a PNG file and to the log. Each row is a batch of RGB or grey pictures."""
        strips = [torch.cat(list(row[:_SHEET_COLUMNS].float()), 2).expand(3, -1, -1) for row in rows]
        sheet = to_images(torch.cat(strips, 1))
        (self.path / "samples").mkdir(exist_ok=True)
        write_bytes(self.path / "samples" / f"{step:07}.png", encode_image(sheet, "png"))
        self._events.add_image("samples", sheet, step, dataformats="HWC")

    def log(self, step: int, group: str, values: Mapping[str, float]) -> None:
        """Log each value for TensorBoard, as "group/name"."""
        for name, value in values.items():
            self._events.add_scalar(f"{group}/{name}", value, step)

    def _checked_progress(self) -> Progress:
        """Return the checkpoint's progress, if its run has this learner's settings and data."""
        header, progress = self._read_header()
        if header["method"] == self.learner.method.name and header["format_version"] < self._format:
            raise CorpusError(
                f"{self.path} was begun by an earlier release, and {header['method']} now trains another network, "
                "so it cannot resume; its model still works, and `init` can start a new run from it"
            )
        stored = {name: header[name] for name in self._description}
        data = self._description["data"]
        # The number of steps may change, but not to fewer than the run has taken.
        stored["training"]["steps"] = max(self.learner.method.settings.steps, progress.step)
        # Release 0.1.0 kept no checksums, and validated on the test split too. `restore` scores its model again.
        lacks_checksums = "content" not in stored["data"]
        if lacks_checksums:
            stored["data"] |= {"content": data["content"], "val": data["val"]}
        # The checksums are compared last, because any other difference makes a clearer message.
        stored_content, stored["data"]["content"] = stored["data"]["content"], data["content"]
        for key, old, new in differences(stored, self._description, _NESTED_KEYS):
            name = next((name for name, stored_key in _STORED_KEYS.items() if stored_key == key), key)
            may_have_leaked = lacks_checksums and key == "fingerprint"
            why = " (release 0.1.0 may have trained it on scenes that are held out now)" if may_have_leaked else ""
            raise CorpusError(
                f"{self.path} was trained with {name} = {old}, not {new}{why}; resume it with the same settings "
                "and data or, if a release has changed those, start from its model with `init` in another folder"
            )
        for files, _, _ in differences(stored_content, data["content"], ()):
            raise CorpusError(
                f"{self.path}: the content of the {files} files has changed since this run began, so its scores "
                "no longer apply; restore the files, or choose another folder"
            )
        return progress

    def _read_header(self) -> tuple[dict[str, Any], Progress]:
        _, header = read_tensors(self._checkpoint, header_only=True)
        if not header.keys() >= {"progress", *self._description}:
            raise CorpusError(f"{self._checkpoint}: this is a model, not a checkpoint; choose another folder")
        return header, Progress(**header["progress"])
