"""What the scripts that train share. Runs are kept under UWSYNTH_RUNS, so a script reuses those that ended."""

import os
import shutil
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import PIL.Image
from measure import real_data

from uwsynth.data import StoredPairs
from uwsynth.io.video import sample_frames
from uwsynth.metrics import psnr, ssim
from uwsynth.train import train
from uwsynth.train.method import Method

RUNS = Path(os.environ.get("UWSYNTH_RUNS", "runs"))
SEEDS = tuple(map(int, os.environ.get("UWSYNTH_SEEDS", "0,1").split(",")))
LSUI_TUNED_ON, VIDEO_FRAMES = 50, 100


def trained(name: str, method: Method) -> Path:
    """The last step's model: choosing the best would tune on the held-out data."""
    settings = method.settings
    folder = "".join(letter if letter.isalnum() else "-" for letter in f"{name} {settings.steps} {settings.seed}")
    return train(method, RUNS / folder, save_every=settings.steps).model


def site_halves(name: str) -> list[Path]:
    """Two folders of alternate files, or of alternate frames from a sample of a video's."""
    site, halves = real_data() / name, [RUNS / name / half for half in ("even", "odd")]
    if all(half.exists() for half in halves):
        return halves
    for half in halves:
        half.mkdir(parents=True, exist_ok=True)
    if site.is_file():
        for number, frame in enumerate(sample_frames(site, VIDEO_FRAMES)):
            PIL.Image.fromarray(frame).save(halves[number % 2] / f"{number:03}.png")
    else:
        for number, path in enumerate(sorted(site.iterdir())):
            shutil.copyfile(path, halves[number % 2] / path.name)
    return halves


def score_on_photos(enhance: Callable[[np.ndarray], np.ndarray]) -> dict[str, float]:
    scores = {}
    for name in ("lsui", "euvp"):
        pairs = StoredPairs(real_data() / name)
        enhanced = [(enhance(raw), clear) for raw, clear in (pairs.images(at, 0) for at in range(len(pairs)))]
        decibels = [psnr(*pair) for pair in enhanced]
        scores[f"{name} dB"] = statistics.fmean(decibels)
        if name == "lsui":
            scores["files 050 on, dB"] = statistics.fmean(decibels[LSUI_TUNED_ON:])
            scores["lsui SSIM"] = statistics.fmean(ssim(*pair) for pair in enhanced)
    return scores


def print_row(name: str, seeds: Iterable[dict[str, float]]) -> None:
    """Each figure's mean, and half of its span over the seeds."""
    rows = list(seeds)
    print(f"{name:28}", *(f"{key} {_spread([row[key] for row in rows])} |" for key in rows[0]), flush=True)


def _spread(values: Sequence[float]) -> str:
    digits = 2 if max(values) > 1 else 3
    half = f" ± {(max(values) - min(values)) / 2:.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):.{digits}f}{half}"
