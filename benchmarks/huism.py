"""How near HUISM's renders of unseen scenes come to the half of a site that it never saw, beside `fit` alone.

Usage: huism.py SITE [ROW ...], where SITE is a folder or a video of the real data, such as ruie/blue.
"""

import sys

import cv2
import numpy as np
from measure import real_data
from runs import SEEDS, print_row, site_halves, trained

import uwsynth as uw
from uwsynth.io.images import read_photo
from uwsynth.metrics import realism_distance, realism_statistics
from uwsynth.metrics.realism import STATISTIC_GROUPS
from uwsynth.nn.renderer import TorchRenderer
from uwsynth.train import LearnedWater

STEPS = 300
# Each row's changes to the small preset. All start from the recipe `field`.
ROWS = {
    "all three": {},
    "physics alone": {"without": ["cnn"]},
    "CNN alone": {"without": ["absorption", "scatter"]},
    "CNN and absorption": {"without": ["scatter"]},
    "CNN and scatter": {"without": ["absorption"]},
}


def moved_px(first: np.ndarray, second: np.ndarray) -> float:
    """The largest shift of any quarter of the picture."""
    grey = [image.mean(2) for image in (first, second)]
    quarters = [[part for half in np.array_split(each, 2) for part in np.array_split(half, 2, 1)] for each in grey]
    return max(np.hypot(*cv2.phaseCorrelate(*pair)[0]) for pair in zip(*quarters, strict=True))


def score(recipe: uw.Recipe, renderer: TorchRenderer | None) -> dict[str, float]:
    statistics, shifts = [], []
    for scene in scenes:
        conditions = recipe.draw(0, scene.key)
        pair = next(renderer(scene, [conditions])) if renderer else uw.render(scene, conditions)
        statistics.append(realism_statistics(pair.underwater))
        shifts.append(moved_px(pair.underwater, pair.clear))
    made, sharpness = np.array(statistics), STATISTIC_GROUPS["sharpness"]
    return {
        "realism": realism_distance(made, unseen),
        "sharpness": realism_distance(made[:, sharpness], unseen[:, sharpness]),
        "median shift px": float(np.median(shifts)),
    }


def train_and_score(row: str, seed: int) -> dict[str, float]:
    recipe = uw.fit_recipe(seen, seed=seed) if row == "fit" else uw.Recipe()
    if row not in ROWS:
        return score(recipe, None)
    method = LearnedWater(real_data() / "nyu/train", seen, recipe=recipe, seed=seed, steps=STEPS, **ROWS[row])
    return score(recipe, TorchRenderer.open("auto", trained(f"huism {site} {row}", method)))


if __name__ == "__main__":
    site = sys.argv[1]
    seen, other_half = site_halves(site)
    unseen = np.array([realism_statistics(read_photo(path)) for path in other_half.iterdir()])
    scenes = list(uw.open_source(real_data() / "nyu/test"))
    for row in sys.argv[2:] or ("field", "fit", *ROWS):
        print_row(row, (train_and_score(row, seed) for seed in SEEDS))
