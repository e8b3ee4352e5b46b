"""Train the small detector on aquarium photos with each augmentation, and score it on real photos of the sea.

Usage: detector_augmentation.py [AUGMENTATION ...]. They are none, jitter, the name of a recipe, and the name of a set
in sea-fish, which stands for a recipe that is fitted to that set's photos without their labels.
"""

import sys
from functools import partial

import cv2
import numpy as np
import torch
from measure import real_data
from runs import RUNS, SEEDS, print_row, trained

import uwsynth as uw
from uwsynth.core.randomness import uniform
from uwsynth.data.labelled import open_labelled
from uwsynth.enhance import load_baseline
from uwsynth.io.labels.annotation import Annotation
from uwsynth.io.labels.predictions import select_objects
from uwsynth.metrics import mean_average_precision
from uwsynth.nn.images import from_images
from uwsynth.nn.model_file import load_model
from uwsynth.prepare.framing import resize_photo
from uwsynth.train import Detector

STEPS, FISH = 500, ("fish", "shark", "stingray")
SETS = {"DeepFish": "sea-fish/deepfish", "SUIM": "sea-fish/suim", "aquarium": "aquarium/test"}
# Ultralytics' defaults for hue, saturation and value.
JITTER_STRENGTHS = 0.015, 0.7, 0.4


def jittered(photo: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    (hue, saturation, value), levels = (2 * drawn - 1) * JITTER_STRENGTHS, np.arange(256.0)
    curves = np.stack([(levels + 180 * hue) % 180, levels * (1 + saturation), levels * (1 + value)], 1)
    changed = cv2.LUT(cv2.cvtColor(photo, cv2.COLOR_RGB2HSV), curves.clip(0, 255).astype(np.uint8)[None])
    return cv2.cvtColor(changed, cv2.COLOR_HSV2RGB)


def load_jittered(load, seed: int, numbers):
    """Jitter half of the samples, as a recipe changes half."""
    batch = load(numbers)
    for photo, number in zip(batch["photos"].numpy(), numbers, strict=True):
        if (drawn := uniform(4, seed, number, "jitter"))[0] < 0.5:
            photo[:] = jittered(photo, drawn[1:])
    return batch


def method_for(augmentation: str, seed: int) -> Detector:
    recipe = None if augmentation in ("none", "jitter") else augmentation
    if (site := real_data() / "sea-fish" / augmentation).is_dir():
        recipe = RUNS / f"{augmentation}.toml"
        if not recipe.exists():
            recipe.write_text(uw.fit_recipe(site / "images").to_toml())
    aquarium = real_data() / "aquarium"
    method = Detector.from_files(aquarium / "train", val=aquarium / "test", recipe=recipe, steps=STEPS, seed=seed)
    if augmentation == "jitter":
        method.load = partial(load_jittered, method.load, seed)
    return method


@torch.no_grad()
def fish_precision(ssd, folder: str, enhance=None) -> float:
    """AP at IoU 0.5. A box's score is the sum of its scores as a fish, a shark and a ray."""
    photos, found, true = open_labelled(real_data() / folder), {}, {}
    columns = [ssd.classes.index(name) for name in FISH]
    for index in range(len(photos)):
        photo, boxes = photos.whole(index)
        square = resize_photo(enhance(photo) if enhance else photo, ssd.side_px, ssd.side_px)
        corners, scores = (each[0].numpy() for each in ssd.scored_boxes(from_images(square)[None]))
        size, fish = photo.shape[1::-1], boxes[np.isin(np.take(photos.classes, boxes.classes), FISH)]
        found[str(index)] = select_objects(corners, scores[:, columns].sum(1, keepdims=True), ["fish"], size)
        count = len(fish)
        true[str(index)] = Annotation(fish.corners_px / (size * 2), ("fish",) * count, np.ones(count), fish.crowd, size)
    return mean_average_precision(found, true).map50


def score(ssd, enhance=None) -> dict[str, float]:
    return {name: fish_precision(ssd, folder, enhance) for name, folder in SETS.items()}


if __name__ == "__main__":
    RUNS.mkdir(parents=True, exist_ok=True)
    for augmentation in sys.argv[1:] or ("none", "jitter", "detector", "deepfish"):
        models = [trained(f"detector {augmentation}", method_for(augmentation, seed)) for seed in SEEDS]
        detectors = [load_model(model, "detector").network for model in models]
        print_row(augmentation, map(score, detectors))
        if augmentation == "none":
            print_row("none, on auto-levelled photos", (score(ssd, load_baseline("auto-levels")) for ssd in detectors))
