"""The lag and the frames/s of live video, through the pipes of the `enhance` command.

A real clip is fed at 30 frames/s as H.264 in MPEG-TS. The lag runs from the moment that a frame is due to be sent to
the moment that its result starts to come out.

Usage: live.py [OPTION OF ENHANCE ...]
"""

import io
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from itertools import cycle, islice
from typing import IO

import av
import numpy as np
from measure import COMMAND, print_machine, real_data

RATE, FRAMES, SETTLING_FRAMES = 30, 360, 150
PACKET_BYTES, TICKS_PER_S = 188, 90_000


def as_a_camera_sends(name: str) -> list[bytes]:
    """The bytes of each frame. A camera does not reorder frames."""
    sent, chunks = io.BytesIO(), []
    with (
        av.open(real_data() / "footage" / name) as clip,
        av.open(sent, "w", "mpegts", container_options={"flush_packets": "1"}) as out,
    ):
        frames = list(islice(clip.decode(video=0), 2 * RATE))
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(RATE)}
        stream = out.add_stream("libx264", RATE, options, width=frames[0].width, height=frames[0].height)
        for number, frame in enumerate(islice(cycle(frames), FRAMES)):
            frame.pts, frame.time_base, frame.pict_type = number, 1 / stream.codec_context.framerate, 0
            out.mux(stream.encode(frame))
            chunks.append(sent.getvalue())
            sent.truncate(sent.seek(0))
    return chunks


def feed(pipe: IO[bytes], chunks: list[bytes], start_s: float, step_s: float) -> None:
    with pipe:
        for number, chunk in enumerate(chunks):
            time.sleep(max(start_s + number * step_s - time.monotonic(), 0))
            pipe.write(chunk)
            pipe.flush()


def arrivals(pipe: IO[bytes]) -> Iterator[tuple[int, float]]:
    """Each frame's number and when it came. FFmpeg's own reader would hold a frame until it saw the next."""
    while packet := pipe.read(PACKET_BYTES):
        if packet[1] & 0x40 and (at := packet.find(b"\0\0\1\xe0")) > 0:
            stamp = int.from_bytes(packet[at + 9 : at + 14])
            ticks = (stamp >> 33 & 7) << 30 | (stamp >> 17 & 0x7FFF) << 15 | stamp >> 1 & 0x7FFF
            yield round(ticks * RATE / TICKS_PER_S), time.monotonic()


def run(chunks: list[bytes], step_s: float, *options: str) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the frames after the settling, and the seconds from the start to each one's result."""
    command = [*COMMAND, "enhance", "-", "-o", "-", *options, *sys.argv[1:]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        start_s = time.monotonic()
        threading.Thread(target=feed, args=(process.stdin, chunks, start_s, step_s)).start()
        numbers, times_s = np.array([each for each in arrivals(process.stdout) if each[0] >= SETTLING_FRAMES]).T
    return numbers, times_s - start_s


if __name__ == "__main__":
    print_machine()
    for name in ("rov.mp4", "reef.mp4", "green.mp4"):
        chunks = as_a_camera_sends(name)
        numbers, times_s = run(chunks, 1 / RATE)
        median, high = np.percentile(1000 * (times_s - numbers / RATE), [50, 95])
        kept = len(numbers) / (FRAMES - SETTLING_FRAMES)
        _, unpaced_s = run(chunks, 0, "--keep-frames")
        print(
            f"{name}: lag {median:.0f} ms, 95% under {high:.0f} ms, {kept:.0%} of frames kept;",
            f"at most {(len(unpaced_s) - 1) / np.ptp(unpaced_s):.0f} frames/s",
            flush=True,
        )
