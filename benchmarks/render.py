"""Time `uw.render` beside the baseline's formula, on one thread, with the scene prepared."""

import time

import cv2
import numpy as np
from baseline import synthesise
from measure import EXAMPLES, print_machine, side_by_side

import uwsynth as uw

SIZES = ((64, 64), (256, 256), (640, 480), (1920, 1080), (6000, 4000))
EVERY_EFFECT = {"lamp_power": 0.3, "caustics": 0.5, "open_water": 0.3, "motion_blur": 0.006}


def compare(name: str, recipe: uw.Recipe, width: int, height: int) -> None:
    photo = uw.read_scene(EXAMPLES / "rgb/playroom.jpg", EXAMPLES / "depth/playroom.png")
    filled = uw.render(photo, uw.Conditions()).range_m
    rgb, depth_m = (cv2.resize(image, (width, height)) for image in (photo.rgb, filled))
    scene, range_m = uw.Scene(rgb, depth_m), depth_m.astype(np.float64)
    large = width > 2000
    draws = 1 if large else 8
    batch = recipe.draw_batch(0, ["playroom"] * draws, range(draws))

    def theirs() -> None:
        for _ in batch:
            synthesise(rgb, range_m)

    def ours() -> None:
        for conditions in batch:
            uw.render(scene, conditions)

    baseline_ms, uwsynth_ms = (
        ms / draws for ms in side_by_side(theirs, ours, rounds=3 if large else 15, clock=time.thread_time)
    )
    print(
        f"{name}, {width}x{height}: baseline {baseline_ms:.2f} ms,",
        f"uwsynth {uwsynth_ms:.2f} ms, {baseline_ms / uwsynth_ms:.1f}x",
    )


if __name__ == "__main__":
    print_machine()
    cv2.setNumThreads(1)
    for size in SIZES:
        compare("field", uw.Recipe(), *size)
    for size in SIZES[1:]:
        compare("every effect", uw.Recipe("harbour", **EVERY_EFFECT), *size)
