"""The classical baselines beside the bundled enhancer: scores on real photos, and time on one thread."""

import statistics
import time
import timeit
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
from measure import print_machine, real_data

from uwsynth.enhance import load_baseline, load_enhancer
from uwsynth.enhance.baselines import BASELINES
from uwsynth.evaluation.white_points import read_white_points
from uwsynth.io.images import read_photo
from uwsynth.metrics import psnr, white_angle

SETS = "lsui", "lsui-mixed", "euvp"
SIZES = (256, 256), (1920, 1080), (6000, 4000)


def at_256(photo: np.ndarray) -> np.ndarray:
    """As `evaluate --size 256` resizes a result."""
    return np.asarray(PIL.Image.fromarray(photo).resize((256, 256), PIL.Image.Resampling.BICUBIC))


def pairs_of(name: str) -> list[tuple[np.ndarray, np.ndarray]]:
    sides = (sorted((real_data() / name / side).iterdir()) for side in ("underwater", "clear"))
    return [(read_photo(raw), at_256(read_photo(clear))) for raw, clear in zip(*sides, strict=True)]


def board_angle(enhance: Callable[[np.ndarray], np.ndarray]) -> float:
    points = read_white_points(real_data() / "charts/white.csv")
    results = {name: enhance(read_photo(real_data() / "charts" / name)) for name in {each.photo for each in points}}
    return statistics.fmean(white_angle(results[each.photo], *each.pixel) for each in points)


if __name__ == "__main__":
    print_machine()
    cv2.setNumThreads(1)
    methods = {
        "untouched": np.copy,
        "Pillow's autocontrast": lambda photo: np.asarray(PIL.ImageOps.autocontrast(PIL.Image.fromarray(photo))),
        **{name: load_baseline(name) for name in BASELINES},
        "bundled": load_enhancer(),
    }
    sets, large = list(map(pairs_of, SETS)), read_photo(real_data() / "footage/gopro.jpg")
    timed = [cv2.resize(large, size, interpolation=cv2.INTER_AREA) for size in SIZES]
    print("method", *(f"{name} dB" for name in SETS), "boards", *(f"{w}x{h} ms" for w, h in SIZES), sep=" | ")
    for name, enhance in methods.items():
        decibels = [statistics.fmean(psnr(at_256(enhance(raw)), clear) for raw, clear in pairs) for pairs in sets]
        runs = [timeit.repeat(partial(enhance, photo), timer=time.process_time, repeat=3, number=1) for photo in timed]
        figures = [board_angle(enhance), *(1000 * min(each) for each in runs)]
        print(name, *(f"{each:.2f}" for each in decibels), *(f"{each:.1f}" for each in figures), sep=" | ", flush=True)
