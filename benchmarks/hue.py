"""Whether a surface keeps its colour through a clip: patches are tracked in real footage, and their results compared.

Usage: hue.py [MODEL ...]. Each cell has the patches' median and 90th percentile of the hue's swing in degrees, and
then the same for the drift in CIELAB's a and b.
"""

import sys
from collections.abc import Callable

import av
import cv2
import numpy as np
from measure import real_data

from uwsynth.enhance import FrameEnhancer, load_baseline, load_enhancer

CLIPS = "reef", "green", "rov"
WIDTH, PATCH_PX, CORNERS, LOST_PX = 640, 15, 150, 1.0
NEW_TRACKS_EVERY, LEAST_FRAMES, MOST_FRAMES = 60, 30, 300
# A patch that is nearly grey has no hue to keep.
LEAST_CHROMA = 8

Track = tuple[int, np.ndarray]
"""The number of a patch's first frame, and its (frames, 2) centres."""


def read_clip(name: str) -> list[np.ndarray]:
    with av.open(real_data() / f"footage/{name}.mp4") as clip:
        stream = clip.streams.video[0]
        height = round(WIDTH * stream.codec_context.height / stream.codec_context.width)
        return [frame.to_ndarray(width=WIDTH, height=height, format="rgb24") for frame in clip.decode(stream)]


def track_patches(frames: list[np.ndarray]) -> list[Track]:
    """Follow corners by Lucas-Kanade flow, each until tracking it backwards no longer finds its last place."""
    greys = [cv2.equalizeHist(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)) for frame in frames]
    limits, tracks = np.array(greys[0].shape[::-1]) - PATCH_PX, []
    for first in range(0, len(greys) - LEAST_FRAMES, NEW_TRACKS_EVERY):
        path = [cv2.goodFeaturesToTrack(greys[first], CORNERS, 0.02, PATCH_PX)[:, 0]]
        alive, lengths = np.ones(len(path[0]), bool), np.ones(len(path[0]), int)
        for before, after in zip(greys[first:], greys[first + 1 : first + MOST_FRAMES], strict=False):
            moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, path[-1], None)
            back = cv2.calcOpticalFlowPyrLK(after, before, moved, None)[0]
            alive &= (found[:, 0] > 0) & (np.linalg.norm(back - path[-1], axis=1) < LOST_PX)
            alive &= ((moved > PATCH_PX) & (moved < limits)).all(1)
            if not alive.any():
                break
            lengths += alive
            path.append(moved)
        centres = np.stack(path, 1)
        tracks += [(first, own[:count]) for own, count in zip(centres, lengths, strict=True) if count >= LEAST_FRAMES]
    return tracks


def steadiness(enhance: Callable[[np.ndarray], np.ndarray], frames: list[np.ndarray], tracks: list[Track]) -> str:
    """A patch's swing spans the 5th to the 95th percentile of its hue. Its drift is its RMS distance from its mean."""
    smoothed = [cv2.blur(enhance(frame), (PATCH_PX, PATCH_PX)) for frame in frames]
    swings, drifts = [], []
    for first, centres in tracks:
        colours = [smoothed[number][y, x] for number, (x, y) in enumerate(centres.round().astype(int), first)]
        _, a, b = cv2.cvtColor(np.array([colours]) / np.float32(255), cv2.COLOR_RGB2Lab)[0].T
        colour = a + 1j * b
        drifts.append(colour.std())
        if abs(colour.mean()) >= LEAST_CHROMA:
            swings.append(np.ptp(np.percentile(np.angle(colour / colour.mean(), deg=True), (5, 95))))
    hue = "{:.0f}, {:.0f}".format(*np.percentile(swings, (50, 90))) if swings else "grey"
    return "{}; {:.1f}, {:.1f}".format(hue, *np.percentile(drifts, (50, 90)))


if __name__ == "__main__":
    enhancers = {
        "untouched": load_enhancer(strength=0),
        "auto-levels": load_baseline("auto-levels"),
        "bundled": load_enhancer(),
        "bundled, strength 1": load_enhancer(strength=1),
        **{model: load_enhancer(model, fast=True) for model in sys.argv[1:]},
    }
    for clip in CLIPS:
        frames = read_clip(clip)
        tracks = track_patches(frames)
        print(f"{clip}: {len(tracks)} patches")
        for name, enhancer in enhancers.items():
            print(f"  {name:24}", steadiness(FrameEnhancer(enhancer), frames, tracks), flush=True)
