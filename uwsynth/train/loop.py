"""The training loop."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import uwsynth.nn  # noqa: F401  (It says what to install if PyTorch is missing.)

# isort: split

import loky
import torch
from torch import Tensor

from uwsynth.core.randomness import stable_hash
from uwsynth.errors import SettingError, UwsynthError
from uwsynth.nn.devices import advising
from uwsynth.nn.model_file import MODEL_NAME
from uwsynth.nn.performance import compiles_well
from uwsynth.train.batches import to_device
from uwsynth.train.learner import Learner
from uwsynth.train.method import Batch, Method
from uwsynth.train.ranks import Ranks, process_group
from uwsynth.train.run_folder import Progress, RunFolder, begun_run
from uwsynth.train.starting import prepare_networks

_LOG_EVERY = 10
# Compiling takes minutes, which a short run does not win back.
_STEPS_WORTH_COMPILING = 5000
_MAX_WORKERS = 8


class Trained(NamedTuple):
    """The result of `train`."""

    model: Path
    """The model file, which holds the best averaged weights, or the latest if nothing was validated."""
    step: int
    """The step at which those weights were kept. It is 0 if none scored better than those of the setting `init`."""
    scores: Mapping[str, float]
    """Their validation scores by name, such as "psnr" in decibels. It is empty if nothing was validated."""
    steps_run: int
    """The number of steps that this call took, which is lower than the run's if it resumed."""


def train(
    method: Method[Any],
    run: str | Path,
    *,
    device: str = "auto",
    workers: int | None = None,
    save_every: int | None = None,
    fuse: bool | None = None,
    progress: Callable[[int, int, Mapping[str, float]], object] = lambda step, steps, losses: None,
) -> Trained:
    """Train a method's networks, resuming from the folder's checkpoint if it has one.

    Under `torchrun`, the processes share each batch. docs/training.md describes the folder.

    Args:
        method: The networks, their data and their settings, such as a `CompactEnhancer`.
        run: The folder for the model, the checkpoint, the sample sheets and the logs.
        device: "cpu", "cuda", "cuda:N", or "auto" for a GPU if there is one.
        workers: The number of processes that load data; 0 loads it in this one. The default depends on the cores.
        save_every: The number of steps between validations and checkpoints. The default is a tenth of the run,
            within 50 to 1000.
        fuse: Whether to use `torch.compile`. By default, runs of 5,000 steps or more on a GPU do.
        progress: Is called every ten steps and before each checkpoint, with the step, the run's number of steps
            and the mean of each loss since the last call.

    Returns:
        The path of the model file, with its step and its scores.

    Raises:
        InputError: The model that the setting `init` names is missing, damaged or of another kind.
        CorpusError: The folder holds a run with other settings or data, or another process is training in it.
        UwsynthError: A loss became NaN, or the device's memory is full. The last checkpoint is intact.

    Example:
        >>> from uwsynth.train import CompactEnhancer, train
        >>> method = CompactEnhancer.from_files("examples/rgbd", steps=2, batch=2, crop=32)
        >>> trained = train(method, "run", device="cpu")
        >>> trained.model.name, trained.step
        ('model.safetensors', 2)
    """
    settings, model = method.settings, Path(run) / MODEL_NAME
    if save_every is None:
        save_every = min(max(settings.steps // 10, 50), 1000)
    if save_every < 1 or (workers or 0) < 0:
        raise SettingError("`save_every` must be 1 or more, and `workers=0` or more")
    with (
        process_group(device) as ranks,
        advising("train in another folder with a smaller `batch` or `crop`"),
        ExitStack() as stack,
    ):
        if settings.batch % ranks.world_size:
            raise SettingError(f"`batch` is {settings.batch}, which {ranks.world_size} processes cannot share evenly")
        if fuse is None:
            fuse = compiles_well(ranks.device) and settings.steps >= _STEPS_WORTH_COMPILING
        stack.enter_context(torch.backends.cudnn.flags(enabled=True, benchmark=True))
        start = prepare_networks(method, Path(run), begun_run(Path(run)))
        learner = Learner(method, ranks, fuse)
        folder, is_writer = RunFolder(Path(run), learner, start), ranks.rank == 0
        if is_writer:
            stack.enter_context(folder.claim())
        ranks.barrier()
        saved = folder.restore()
        if saved.step and model.exists():
            method.check_resumable(model)
        starts_from_model, lacks_model = start and not saved.step, saved.step and not model.exists()
        # Given weights are scored too, so that they stay the run's model until training improves on them.
        if is_writer and (starts_from_model or lacks_model):
            saved = _save(folder, Progress(), saved.step)
        first_step, recent_losses = saved.step, []
        for step, batch in enumerate(_batches(method, ranks, first_step, workers), first_step + 1):
            torch.manual_seed(stable_hash(settings.seed, step, ranks.rank))
            recent_losses.append(learner.step(step - 1, batch))
            saves = step % save_every == 0 or step == settings.steps
            # Reading a loss waits for the device, so it is not done at each step.
            if saves or step % _LOG_EVERY == 0:
                losses, recent_losses = _mean_losses(recent_losses, ranks), []
                if not all(map(math.isfinite, losses.values())) or (saves and not _is_finite(learner)):
                    raise UwsynthError(
                        f"{run}: the loss became NaN or infinite by step {step}, and the checkpoint of step "
                        f"{saved.step} is intact; train in another folder with a lower `learning_rate`"
                    )
                if is_writer:
                    folder.log(step, "loss", losses)
                    progress(step, settings.steps, losses)
            if saves and is_writer:
                saved = _save(folder, saved, step, batch)
    return Trained(model, saved.best_step, saved.best_scores, settings.steps - first_step)


class _BatchesByStep(torch.utils.data.Dataset[Batch | UwsynthError]):
    """This process's part of each step's batch."""

    def __init__(self, load: Callable[[Sequence[int]], Batch], batch: int, ranks: Ranks) -> None:
        self.load, self.batch, self.ranks = load, batch, ranks

    def __getitem__(self, step: int) -> Batch | UwsynthError:
        numbers = range(step * self.batch, (step + 1) * self.batch)
        try:
            return self.load(numbers[self.ranks.rank :: self.ranks.world_size])
        except UwsynthError as error:
            return error  # If a worker raised it, the DataLoader would add a traceback to its message.


def _batches(method: Method[Any], ranks: Ranks, first_step: int, workers: int | None) -> Iterator[Batch]:
    if workers is None:
        # On a CPU, the network has a better use for the cores.
        cores = loky.cpu_count() // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        workers = min(cores // 8 if ranks.device.type == "cpu" else cores - 1, _MAX_WORKERS)
    loader = torch.utils.data.DataLoader(
        _BatchesByStep(method.load, method.settings.batch, ranks),
        batch_size=None,
        sampler=range(first_step, method.settings.steps),
        num_workers=max(workers, 0),
        # Python's other ways of starting a worker run the user's script again, unless it has a main guard.
        multiprocessing_context="fork" if workers > 0 and sys.platform == "linux" else None,
        pin_memory=ranks.device.type == "cuda",
    )
    for batch in loader:
        if isinstance(batch, UwsynthError):
            raise batch
        yield to_device(batch, ranks.device)


def _mean_losses(recent: Sequence[Mapping[str, Tensor]], ranks: Ranks) -> dict[str, float]:
    means = torch.stack([torch.stack(list(losses.values())) for losses in recent]).mean(0)
    ranks.average([means])
    return dict(zip(recent[0], means.tolist(), strict=True))


def _is_finite(learner: Learner) -> bool:
    return all(tensor.isfinite().all() for tensor in learner.state().values())


@torch.no_grad()
def _save(folder: RunFolder, saved: Progress, step: int, batch: Batch | None = None) -> Progress:
    """Validate, and write the sample sheet, the model if it is the best so far, and the checkpoint."""
    folder.learner.copy_buffers()
    method, averaged = folder.learner.method, folder.learner.averaged
    scores = method.validate(averaged)
    folder.log(step, "val", scores)
    if batch:
        folder.save_sheet(step, method.samples(averaged, batch))
    saved = saved._replace(step=step)
    if _is_as_good(scores, saved.best_scores, method.lower_is_better):
        folder.save_model(step, scores)
        saved = Progress(step, step, scores)
    # The checkpoint comes last, so that a run which is killed before it does all of this again.
    folder.save_checkpoint(saved)
    return saved


def _is_as_good(scores: Mapping[str, float], best_scores: Mapping[str, float], lower_is_better: bool) -> bool:
    """Compare the first score of each. Without a best score so far, the latest model wins."""
    if not best_scores:
        return True
    new, best = next(iter(scores.values()), math.nan), next(iter(best_scores.values()))
    return new <= best if lower_is_better else new >= best
