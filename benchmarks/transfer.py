"""What the pairs teach about real photos. Networks are trained on NYU frames and aquarium photos.

Usage:
    transfer.py enhancers [MODEL ...]     the bundled enhancer and any models, beside the classical methods
    transfer.py recipes STEPS [ROW ...]   the compact enhancer, trained with each recipe
    transfer.py hdagan STEPS [ROW ...]    HDAGAN, trained on a stored corpus of each recipe
"""

import statistics
import sys
from collections.abc import Callable
from functools import cache, partial

import numpy as np
from baselines import SETS, at_256, board_angle, pairs_of
from measure import real_data
from runs import RUNS, SEEDS, print_row, trained

import uwsynth as uw
from uwsynth.data import RenderedPairs, StoredPairs
from uwsynth.enhance import load_baseline, load_enhancer
from uwsynth.enhance.baselines import BASELINES
from uwsynth.metrics import psnr
from uwsynth.train import CompactEnhancer, Hdagan

ROWS = {
    **{name: uw.Recipe(name) for name in ("plain", "field", "enhancer", "natural")},
    "no tone curves": uw.Recipe("natural", tone_curves=0),
    "no water": uw.Recipe("natural", absorption_scale=0, scattering_scale=0, open_water=0),
}
CORPUS_VARIANTS, CORPUS_SIZE = 8, "256x"
real_pairs = cache(pairs_of)


def score(enhance: Callable[[np.ndarray], np.ndarray], boards: bool = True) -> dict[str, float]:
    """Each set's mean PSNR, the percentage of lsui-mixed that loses over 1 dB, and the white boards' mean angle."""
    gained, scores = {}, {}
    for name in SETS:
        pairs = real_pairs(name)
        before, after = ([psnr(at_256(each(raw)), clear) for raw, clear in pairs] for each in (np.copy, enhance))
        scores[name], gained[name] = statistics.fmean(after), np.subtract(after, before)
    scores["% worse"] = 100 * np.mean(gained["lsui-mixed"] < -1)
    return scores | ({"boards": board_angle(enhance)} if boards else {})


def sources() -> tuple[uw.Source, uw.Source]:
    photos = uw.open_source(real_data() / "aquarium/train", depth="procedural", labels="none", dry=False)
    return uw.open_source(real_data() / "nyu/train"), photos


def enhancers(*models: str) -> None:
    rows = {
        "untouched": np.copy,
        **{name: load_baseline(name) for name in BASELINES},
        "bundled": load_enhancer(),
        "bundled, strength 1": load_enhancer(strength=1),
        **{model: load_enhancer(model) for model in models},
    }
    for name, enhance in rows.items():
        print_row(name, [score(enhance)])


def recipes(steps: str, *rows: str) -> None:
    rooms, photos = sources()
    for name in rows or ROWS:
        pairs = [partial(RenderedPairs, each, ROWS[name], shows_water=each is photos) for each in (rooms, photos)]
        methods = (CompactEnhancer(pairs, steps=int(steps), seed=seed) for seed in SEEDS)
        print_row(name, (score(load_enhancer(trained(f"transfer {name}", each))) for each in methods))


def hdagan(steps: str, *rows: str) -> None:
    for name in rows or ("enhancer", "natural"):
        recipe, pairs = uw.Recipe(ROWS[name].to_dict(), size=CORPUS_SIZE), []
        for number, source in enumerate(sources()):
            corpus = RUNS / f"transfer-corpus-{name}-{number}"
            uw.build_corpus(source, corpus, recipe, variants=CORPUS_VARIANTS)
            pairs.append(partial(StoredPairs, corpus))
        methods = (Hdagan(pairs, steps=int(steps), seed=seed) for seed in SEEDS)
        models = (load_enhancer(trained(f"transfer hdagan {name}", each)) for each in methods)
        print_row(name, (score(model, boards=False) for model in models))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (enhancers, recipes, hdagan)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
