"""How much of the mAP that water takes from a detector is won back by HEGAN's enhancer, and by auto-levels.

Usage: hegan.py [PERCEPTOR ...]. Each model is scored in its own HUISM's water, and in `field`, which it never saw.
"""

import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
from measure import real_data
from runs import SEEDS, print_row, score_on_photos, site_halves, trained

import uwsynth as uw
from uwsynth.data.labelled import open_labelled
from uwsynth.enhance import load_enhancer
from uwsynth.enhance.baselines.histograms import auto_levels
from uwsynth.nn.devices import choose_device
from uwsynth.nn.model_file import load_model
from uwsynth.nn.renderer import TorchRenderer
from uwsynth.train import Detector, Hegan
from uwsynth.train.methods.hegan import PERCEPTORS
from uwsynth.train.scores import score_detector

SCENES, TEST = real_data() / "nyu/train", uw.open_source(real_data() / "nyu/test")
DRAWN = [(scene, uw.Recipe().draw(0, scene.key, variant)) for scene in TEST for variant in range(3)]


@cache
def detector() -> Path:
    return trained("detector nyu", Detector(open_labelled(SCENES), crop=192, steps=500))


def mean_precision(pairs: list[uw.Pair], pictures: Iterable[np.ndarray]) -> float:
    """At IoU 0.5, on one picture for each pair."""
    ssd = load_model(detector(), "detector").network.to(choose_device())
    return score_detector(ssd, zip(pictures, (pair.boxes for pair in pairs), strict=True), TEST.classes)["mAP50"]


def score_in_water(pairs: list[uw.Pair], enhancers: dict) -> dict[str, float]:
    underwater = [pair.underwater for pair in pairs]
    clear, degraded = mean_precision(pairs, (pair.clear for pair in pairs)), mean_precision(pairs, underwater)
    scores = {"clear": clear, "degraded": degraded}
    for name, enhance in enhancers.items():
        scores[name] = mean_precision(pairs, map(enhance, underwater))
        scores[f"won back by {name}"] = (scores[name] - degraded) / (clear - degraded)
    return scores


def score_detection(model: Path) -> dict[str, float]:
    renderer, enhancers = TorchRenderer.open("auto", model), {"auto-levels": auto_levels, "DPEM": load_enhancer(model)}
    own = score_in_water([next(renderer(scene, [conditions])) for scene, conditions in DRAWN], enhancers)
    field = score_in_water([uw.render(*each) for each in DRAWN], enhancers)
    return own | {f"{name} in field": field[name] for name in ("degraded", *enhancers)}


def train_hegan(perceptor: str, seed: int, steps: int = 400) -> Path:
    method = Hegan(
        SCENES, site_halves("ruie/green")[0], detector=detector(), perceptor=perceptor, seed=seed, steps=steps
    )
    return trained(f"hegan {perceptor}", method)


if __name__ == "__main__":
    print_row("auto-levels", [score_on_photos(auto_levels)])
    for perceptor in sys.argv[1:] or PERCEPTORS:
        models = (train_hegan(perceptor, seed) for seed in SEEDS)
        print_row(perceptor, (score_detection(model) | score_on_photos(load_enhancer(model)) for model in models))
