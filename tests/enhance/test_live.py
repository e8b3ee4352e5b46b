"""Live video, through pipes and through servers that the tests run on loopback."""

import base64
import io
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import av
import numpy as np
import pytest
from helpers import texture

from uwsynth.enhance import FrameEnhancer, enhance_files, enhance_live, live, load_baseline, load_enhancer
from uwsynth.enhance.baselines import Baseline
from uwsynth.enhance.steadying import Steadier
from uwsynth.errors import InputError, SettingError
from uwsynth.io.live import reading
from uwsynth.io.live.endpoints import Endpoint, Kind, find_source
from uwsynth.io.live.handover import Handover

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these use named pipes and signals")
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="other systems word this error differently")
COMMAND = [sys.executable, "-m", "uwsynth_cli", "enhance"]
UNCHANGED = load_baseline("grey-world", strength=0)
MURKY = (texture() * [0.2, 0.4, 0.4] + [10, 80, 70]).astype(np.uint8)
# Only a test that has failed waits this long.
PATIENCE_S = 60


def numbered(count):
    return [np.full((48, 64, 3), 40 + 5 * number, np.uint8) for number in range(count)]


def encode(pictures, step_ms=2000, container="matroska", rotation=0, has_sound=False):
    """By default the frames are so far apart that none can be late."""
    content = io.BytesIO()
    with av.open(content, "w", container) as out:
        # FFmpeg reads 2 KiB to tell the format, which is more than these tiny frames have.
        out.metadata["padding"] = "x" * (4096 if container == "matroska" else 0)
        options = {"crf": "5", "tune": "zerolatency", "g": "1"}
        video = out.add_stream("libx264", 25, options, width=64, height=48, time_base=Fraction(1, 1000))
        video.set_display_rotation(rotation)
        if has_sound:
            out.add_stream("aac", 8000, layout="mono")
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = number * step_ms, Fraction(1, 1000)
            out.mux(video.encode(frame))
    return content.getvalue()


def decode(content, **options):
    with av.open(io.BytesIO(content) if isinstance(content, bytes) else content, **options) as video:
        return list(video.decode(video=0))


def numbers(frames):
    return [round((frame.to_ndarray(format="rgb24").mean() - 39) / 5) for frame in frames]


@pytest.fixture
def background():
    """Run a function on a thread that cannot keep a failed test from ending."""

    def start(function, *arguments):
        future = Future()

        def run():
            try:
                future.set_result(function(*arguments))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future

    return start


@pytest.fixture
def fifo(tmp_path):
    def make(name):
        os.mkfifo(tmp_path / name)
        return tmp_path / name

    return make


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.settimeout(PATIENCE_S)
        yield listening


def host_of(bound):
    return "{}:{}".format(*bound.getsockname())


def send_all(server, content, then=None):
    with server.accept()[0] as connection:
        connection.sendall(content)
        if then:
            then.wait(PATIENCE_S)


def receive_all(server):
    with server.accept()[0] as connection, connection.makefile("rb") as stream:
        return stream.read()


@contextmanager
def running(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A shell's background job ignores Ctrl+C, and would pass that on.
    hear_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, *map(str, arguments)], bufsize=0, preexec_fn=hear_interrupts, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_frame_enhancer_steadies_and_starts_afresh():
    enhancer, steadier = load_enhancer(), Steadier()
    frames, enhance = [MURKY, MURKY + 2, MURKY + 1], FrameEnhancer()
    results = list(map(enhance, frames))
    assert np.array_equal(results, [enhancer.enhance_array(frame, steadier) for frame in frames])
    assert not np.array_equal(results[1], enhancer(frames[1]))
    assert np.array_equal(enhance(MURKY[:40]), enhancer(MURKY[:40]))
    enhance.reset()
    assert np.array_equal(enhance(MURKY[:40] + 2), enhancer(MURKY[:40] + 2))


def test_from_standard_input_to_standard_output():
    done = subprocess.run([*COMMAND, "-", "-o", "-"], input=encode([MURKY] * 6), capture_output=True, check=True)
    assert done.stderr == b"standard output: 6 frames enhanced\n"
    # MPEG-TS is packets of 188 bytes that each start with G, so any other output would show.
    assert (len(done.stdout) % 188, set(done.stdout[::188])) == (0, {ord("G")})
    frames, expected = decode(done.stdout), load_enhancer()(MURKY).astype(int)
    assert [frame.time - frames[0].time for frame in frames] == [0, 2, 4, 6, 8, 10]
    assert np.abs(frames[-1].to_ndarray(format="rgb24") - expected).mean() < np.abs(MURKY - expected).mean() / 3


class Stalling(Baseline):
    """Stops on the first frame of the video until it is let go."""

    def __init__(self, let_go):
        super().__init__("grey-world", False, 0)
        self.let_go = let_go

    def generate_bytes(self, rgb):
        assert rgb.shape != (48, 64, 3) or self.let_go()
        return rgb


def test_a_stalled_enhancer_goes_on_with_the_newest_frame(monkeypatch, server, background, tmp_path):
    readers = []
    monkeypatch.setattr(live, "Reader", lambda *given: readers.append(reading.Reader(*given)) or readers[0])
    enhancer = Stalling(lambda: readers[0].join(PATIENCE_S) or readers[0].frames.is_closed)
    background(send_all, server, encode(numbered(30), step_ms=1))
    done = enhance_live(enhancer, f"tcp://{host_of(server)}", tmp_path / "out.mkv")
    frames = decode(tmp_path / "out.mkv")
    assert (numbers(frames)[-1], frames[-1].time) == (29, pytest.approx(0.029))
    assert (done.written, done.dropped) == (len(frames), 30 - len(frames))
    assert len(frames) <= 2


@pytest.mark.parametrize(("name", "keep_frames"), [("out.mp4", False), ("out.mov", False), ("pipe", True)])
def test_no_frame_is_dropped_if_none_has_to_be(fifo, background, tmp_path, name, keep_frames):
    source, out = fifo("in"), fifo(name) if name == "pipe" else tmp_path / "new" / name
    background(source.write_bytes, encode(numbered(30), step_ms=1))
    piped = background(out.read_bytes) if name == "pipe" else None
    done = enhance_live(Stalling(lambda: not time.sleep(0.003)), source, out, keep_frames=keep_frames)
    assert (done.written, done.dropped, done.problems) == (30, 0, [])
    assert numbers(decode(piped.result(PATIENCE_S) if piped else out)) == list(range(30))


def test_the_handover_holds_one_item():
    handover = Handover()
    assert [handover.put(item, deadline_s=0) for item in "abc"] == [None, "a", "b"]
    handover.close()
    handover.put("d")
    assert [handover.take(), handover.take()] == ["c", None]


def test_times_rise_through_breaks_in_the_clock():
    timeline = reading.Timeline(0.04)
    stated = [700, 700.1, 0, 0.5, None, 3, 9000, 9000.02]
    assert list(map(timeline.place, stated)) == pytest.approx([0, 0.1, 0.14, 0.64, 0.68, 0.72, 0.76, 0.78])


def test_jitter_in_the_clock_does_not_add_up():
    timeline = reading.Timeline(0.04)
    assert list(map(timeline.place, [5, 5.1, 5.08, 5.1, 5.2])) == pytest.approx([0, 0.1, 0.101, 0.102, 0.2])


def test_raw_frames_are_read_when_their_format_is_named(fifo, background, tmp_path):
    source, options = fifo("in"), {"f": "rawvideo", "video_size": "64x48", "pixel_format": "rgb24", "framerate": "10"}
    background(source.write_bytes, np.stack(numbered(4)).tobytes())
    enhance_live(UNCHANGED, source, tmp_path / "out.mkv", input_options=options)
    frames = decode(tmp_path / "out.mkv")
    assert (numbers(frames), frames[-1].time) == ([0, 1, 2, 3], pytest.approx(0.3))


def test_each_frame_comes_out_before_the_next_goes_in(fifo, background):
    source, out = fifo("in"), fifo("out")
    done = background(enhance_live, UNCHANGED, source, out)
    frame = b"FRAME\n" + bytes([128]) * (640 * 480 * 3 // 2)
    with source.open("wb", buffering=0) as feed:
        feed.write(b"YUV4MPEG2 W640 H480 F1:2 C420jpeg\n" + frame)
        with background(out.open, "rb", 0).result(PATIENCE_S) as result:
            for _ in range(4):
                assert background(result.read, 1 << 20).result(PATIENCE_S)
                feed.write(frame)
            feed.close()
            result.readall()
    assert done.result(PATIENCE_S).written == 5


@pytest.mark.parametrize(("name", "stop"), [("out.mp4", "SIGINT"), ("out.webm", "SIGTERM"), ("out.ts", "SIGKILL")])
def test_a_recording_that_is_stopped_can_be_played(tmp_path, name, stop):
    out = tmp_path / name
    with running("-", "-o", out, "--strength", 0) as process:
        process.stdin.write(encode(numbered(12)))
        for _ in range(20 * PATIENCE_S):
            with suppress(OSError, av.FFmpegError, IndexError):
                if len(decode(out)) > 4:
                    break
            time.sleep(0.05)
        process.send_signal(getattr(signal, stop))
        status, said = process.wait(PATIENCE_S), process.stderr.read().decode()
    found = numbers(decode(out))
    assert found == list(range(max(len(found), 5)))
    assert stop == "SIGKILL" or (status, said) == (130, f"{out}: {len(found)} frames enhanced\n")


def test_a_reader_that_closes_ends_it_cleanly():
    content = encode(numbered(30))
    with running("-", "-o", "-") as process:
        process.stdin.write(content[:-300])
        assert process.stdout.read(188)
        process.stdout.close()
        with suppress(BrokenPipeError):
            process.stdin.write(content[-300:])
        status, said = process.wait(PATIENCE_S), process.stderr.read().decode()
    assert (status, said.splitlines()[0]) == (0, "warning: standard output was closed by its reader")


def test_a_file_is_sent_upright_and_at_its_own_speed(command, server, background, monkeypatch, tmp_path):
    (tmp_path / "a.mp4").write_bytes(encode(numbered(4), container="mp4", rotation=90))
    waits_s = []
    monkeypatch.setattr(reading, "time", SimpleNamespace(monotonic=lambda: 1e12, sleep=waits_s.append))
    received = background(receive_all, server)
    assert command("enhance", tmp_path / "a.mp4", "-o", f"tcp://{host_of(server)}", "--strength", 0)[:2] == (0, "")
    frames = decode(received.result(PATIENCE_S))
    assert (numbers(frames), frames[0].width, frames[0].height, waits_s) == ([0, 1, 2, 3], 48, 64, [0, 2, 4, 6])


def test_datagrams_hold_whole_packets(fifo, background):
    source = fifo("in")
    background(source.write_bytes, encode([texture(seed) for seed in range(5)]))
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        enhance_live(UNCHANGED, source, f"udp://{host_of(receiver)}")
        receiver.setblocking(False)
        datagrams = []
        with suppress(BlockingIOError):
            while True:
                datagrams.append(receiver.recv(1 << 16))
    assert {len(each) % 188 for each in datagrams} == {0}
    assert len(decode(b"".join(datagrams))) == 5


def test_a_stream_that_falls_silent_is_an_error_and_its_recording_is_kept(command, server, background, tmp_path):
    ended = threading.Event()
    background(send_all, server, encode(numbered(20), container="mpegts", has_sound=True), ended)
    address, out = f"tcp://{host_of(server)}", tmp_path / "out.mkv"
    status, _, said = command("enhance", address, "-o", out, "--timeout", 1, "--strength", 0)
    ended.set()
    assert (status, f"{address}: no answer for 1 s; check it, or raise --timeout" in said) == (1, True), said
    assert "is without its audio track 1" in said
    assert numbers(decode(out))[:15] == list(range(15))


def test_a_stream_ends_when_its_sender_closes_it(server, background, tmp_path):
    def answer():
        with server.accept()[0] as connection:
            connection.recv(1 << 16)
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + encode(numbered(20), container="mpegts"))

    background(answer)
    done = enhance_live(UNCHANGED, address := f"http://{host_of(server)}", tmp_path / "out.mkv")
    assert (done.problems, done.notes) == ([], [f"{address} was closed by its sender"])
    assert numbers(decode(tmp_path / "out.mkv")) == list(range(20))


@pytest.mark.parametrize(("password", "status"), [("s3cret", 0), ("s3cret-but-wrong", 1)])
def test_a_password_is_used_and_never_shown(command, background, tmp_path, password, status):
    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            is_known = self.headers["Authorization"] == f"Basic {base64.b64encode(b'diver:s3cret').decode()}"
            self.send_response(200 if is_known else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Length", str(len(content := encode(numbered(3)) if is_known else b"")))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Camera) as web:
        background(web.serve_forever, 0.01)
        host = host_of(web.socket)
        result = command("enhance", f"http://diver:{password}@{host}/s3cret?key=s3cret", "-o", tmp_path / "out.mkv")
        web.shutdown()
    assert (result[0], "s3cret" in str(result)) == (status, False), result
    if status:
        assert (f"http://{host}/...: Server returned 401" in result[2], list(tmp_path.iterdir())) == (True, [])
    else:
        assert (len(decode(tmp_path / "out.mkv")), b"s3cret" in (tmp_path / "out.mkv").read_bytes()) == (3, False)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://diver:s3cret@127.0.0.1:8554", "rtsp://127.0.0.1:8554"),
        ("RTSP:/diver:a@s3cret@[::1]/video", "rtsp://[::1]/..."),
        ("rtsp://diver:12/s3cret@127.0.0.1/video", "rtsp://..."),
        ("srt://127.0.0.1:9000?passphrase=a@s3cret", "srt://..."),
        ("rtsp://diver:s3cret", "rtsp://..."),
    ],
)
def test_an_address_is_named_without_its_secrets(address, name):
    source = find_source(address)
    assert (source.name, "s3cret" in repr(source)) == (name, False)


def test_calls_for_files_refuse_an_address_without_showing_it(tmp_path):
    with pytest.raises(SettingError, match=r"^only live enhancing reads a stream's address; [a-z ,]+$"):
        enhance_files(UNCHANGED, "rtsp://diver:s3cret@127.0.0.1/video", tmp_path)


def test_a_camera_is_opened_as_a_device(monkeypatch, tmp_path):
    """FFmpeg's test pattern stands in for the camera."""
    camera = Endpoint("camera:0", Kind.CAMERA, "testsrc=size=64x48:rate=1/2:duration=8", "lavfi")
    monkeypatch.setattr(live, "find_source", lambda _: camera)
    assert enhance_live(UNCHANGED, "camera:0", tmp_path / "out.mkv").written == len(decode(tmp_path / "out.mkv")) == 4
    for system, device in (("linux", "/dev/video1"), ("darwin", "1:none"), ("win32", "video=1")):
        monkeypatch.setattr(sys, "platform", system)
        assert find_source("camera:1").url == device


def test_a_pipe_with_no_video_leaves_nothing(fifo, background, tmp_path):
    source = fifo("in")
    background(source.write_bytes, b"This is no video.")
    with pytest.raises(InputError, match=r"in: it has no video.*not MP4"):
        enhance_live(UNCHANGED, source, tmp_path / "out.mkv")
    assert not (tmp_path / "out.mkv").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in -o kept.mkv", "a recording replaces nothing"),
        ("in -o results", "recorded to one file"),
        ("in -o camera:0", "cannot be written to a camera"),
        ("in kept.mkv -o out.mkv", "one input"),
        ("in -o out.mkv --method all", "one method"),
        ("in -o out.mkv --timeout 0", "--timeout is 0"),
        ("in -o out.mkv --input-option f=raw", "no format named 'raw'"),
        pytest.param("camera:99 -o out.mkv", "camera:99: No such file", marks=ON_LINUX),
        ("missing.mkv -o in", "no such video file"),
        ("rtspp://diver:s3cret@127.0.0.1/a -o out.mkv", "did you mean rtsp"),
        ("diver:s3cret@127.0.0.1/a -o out.mkv", "needs a scheme"),
        ("kept.mkv -o out.mkv --input-option a=b", "only for live video"),
    ],
)
def test_mistakes_are_named_before_anything_is_opened(command, fifo, monkeypatch, tmp_path, arguments, cause):
    monkeypatch.chdir(fifo("in").parent)
    (tmp_path / "kept.mkv").write_bytes(b"kept")
    status, printed, said = command("enhance", *arguments.split())
    assert (status, printed, cause in said, "s3cret" in said) == (1, "", True, False), said
    assert (sorted(os.listdir()), (tmp_path / "kept.mkv").read_bytes()) == (["in", "kept.mkv"], b"kept")  # noqa: PTH208
