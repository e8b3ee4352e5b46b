"""Set the effect recipes beside real footage, and time them beside the default recipe."""

from functools import partial

import cv2
import numpy as np
from hue import read_clip
from measure import print_machine, real_data, side_by_side
from realism import distance_text, read_scenes, statistics_of

import uwsynth as uw
from uwsynth.core.colour import LUMINANCE, decode_srgb

CLIPS = {"deep-rov": "rov", "reef": "reef"}
TIMED = "field", "reef", "harbour", "deep-rov"
FRAMES, DRAWS = 24, 12


def light_of(picture: np.ndarray) -> tuple[float, float]:
    """Return the mean linear luminance, and that of the corners as a fraction of the middle ninth's."""
    light = decode_srgb(cv2.resize(picture, (64, 48), interpolation=cv2.INTER_AREA) / 255) @ LUMINANCE
    # Medians ignore burnt-in text.
    corners = [np.median(light[::down, ::across][:6, :8]) for down in (1, -1) for across in (1, -1)]
    return light.mean(), np.mean(corners) / np.median(light[16:32, 21:43])


def light_text(pictures: list[np.ndarray]) -> str:
    """Format the median of `light_of` over some pictures, with the corners' 10th and 90th percentiles."""
    (_, low), (mean, corners), (_, high) = np.percentile([light_of(each) for each in pictures], [10, 50, 90], axis=0)
    return f"luminance {mean:.2f}, corners {corners:.2f} ({low:.2f} to {high:.2f})"


def render_all(scene: uw.Scene, batch: list[uw.Conditions]) -> None:
    for conditions in batch:
        uw.render(scene, conditions)


if __name__ == "__main__":
    print_machine()
    cv2.setNumThreads(1)
    scenes = read_scenes(real_data() / "nyu/test")
    for name, clip in CLIPS.items():
        frames, recipe = read_clip(clip), uw.Recipe(name)
        real = frames[:: len(frames) // FRAMES]
        rendered = [uw.render(scene, recipe.draw(0, scene.key)).underwater for scene in scenes]
        print(f"{clip}.mp4: {light_text(real)}")
        print(f"{name}: {light_text(rendered)}, distance {distance_text(statistics_of(rendered), statistics_of(real))}")

    batches = [uw.Recipe(name, size="640x480").draw_batch(0, [""] * DRAWS, range(DRAWS)) for name in TIMED]
    times_ms = side_by_side(*(partial(render_all, scenes[0], batch) for batch in batches))
    for name, total_ms in zip(TIMED, times_ms, strict=True):
        print(f"{name}: {total_ms / DRAWS:.2f} ms, {total_ms / times_ms[0]:.2f}x")
