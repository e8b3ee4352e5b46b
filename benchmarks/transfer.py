"""What each recipe teaches: one small network and one budget, scored on real photos beside classical correction.

Usage: transfer.py [STEPS] [ROW ...]
"""

import sys
from functools import partial

import numpy as np
from measure import real_data
from runs import SEEDS, print_row, score_on_photos, trained

import uwsynth as uw
from uwsynth.data import RenderedPairs
from uwsynth.enhance import load_enhancer
from uwsynth.train import CompactEnhancer

FIELD = uw.Recipe().to_dict()


def enhancer_with_fields(*names: str) -> uw.Recipe:
    return uw.Recipe("enhancer", **{name: FIELD.get(name, getattr(uw.Conditions, name, None)) for name in names})


ROWS = {
    **{name: uw.Recipe(name) for name in ("uwcnn", "plain", "field", "reef", "harbour", "deep-rov", "enhancer")},
    "no open water": enhancer_with_fields("open_water"),
    "field's colours": enhancer_with_fields("water_types", "relative_camera_depth", "white_balance"),
    "field's thickness": enhancer_with_fields("optical_thickness"),
    "field's contrast": enhancer_with_fields("contrast"),
    "field's level_mean": enhancer_with_fields("level_mean"),
    "uneven light": uw.Recipe("enhancer", surface_glow={"uniform": [0, 2]}, vignetting={"uniform": [0, 0.4]}),
}


def grey_world_and_stretch(photo: np.ndarray) -> np.ndarray:
    means = photo.mean((0, 1)) + 1e-6
    balanced = photo * (means.mean() / means)
    low, high = np.percentile(balanced, [0.5, 99.5], (0, 1))
    return np.rint(255 * ((balanced - low) / (high - low + 1e-6)).clip(0, 1)).astype(np.uint8)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 800
    sources = (
        uw.open_source(real_data() / "nyu/train"),
        uw.open_source(real_data() / "aquarium/train", depth="procedural"),
    )
    for name, enhance in (("untouched", np.copy), ("classical", grey_world_and_stretch), ("bundled", load_enhancer())):
        print_row(name, [score_on_photos(enhance)])
    for name in sys.argv[2:] or ROWS:
        pairs = [partial(RenderedPairs, source, ROWS[name], shows_water=source is sources[1]) for source in sources]
        methods = (CompactEnhancer(pairs, steps=steps, seed=seed) for seed in SEEDS)
        print_row(name, (score_on_photos(load_enhancer(trained(f"transfer {name}", each))) for each in methods))
