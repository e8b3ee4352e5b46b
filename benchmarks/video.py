"""Frames per second of `enhance` on a 1080p clip, with H.264 decoding and encoding.

Usage: video.py [MODEL]. The default is the bundled enhancer; another model is served as with --fast.
"""

import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from measure import EXAMPLES, print_machine

import uwsynth as uw
from uwsynth.enhance import enhance_files, load_enhancer

FRAMES, ROUNDS = 120, 3


def write_panning_clip(path: Path) -> None:
    scene = uw.read_scene(EXAMPLES / "rgb/desk.jpg", EXAMPLES / "depth/desk.png")
    frame = cv2.resize(uw.render(scene, uw.Recipe().draw()).underwater, (1920, 1080))
    with av.open(path, "w") as out:
        stream = out.add_stream("libx264", Fraction(30), {"preset": "veryfast"}, width=1920, height=1080)
        for number in range(FRAMES):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(frame, 3 * number, 1), "rgb24")))
        out.mux(stream.encode())


if __name__ == "__main__":
    print_machine()
    enhancer = load_enhancer(sys.argv[1], fast=True) if sys.argv[1:] else load_enhancer()
    with tempfile.TemporaryDirectory() as folder:
        write_panning_clip(clip := Path(folder, "clip.mp4"))
        for number in range(ROUNDS):
            start, start_cpu = time.perf_counter(), time.process_time()
            enhance_files(enhancer, clip, Path(folder, str(number)))
            rate, cpu_ms = FRAMES / (time.perf_counter() - start), 1000 * (time.process_time() - start_cpu) / FRAMES
            print(f"{rate:.1f} frames/s, {cpu_ms:.1f} ms of CPU time a frame", flush=True)
