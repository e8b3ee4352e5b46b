from fractions import Fraction

import av
import numpy as np
import pytest
from helpers import texture

from uwsynth.enhance import load_enhancer
from uwsynth.enhance.steadying import Steadier
from uwsynth.io.video import sample_frames

TIMES_MS = [0, 40, 80, 200, 240, 250, 400, 440]


def make_video(path, height=48, width=64, rotation=0):
    """Of uneven timing, with a tone."""
    with av.open(path, "w") as out:
        video = out.add_stream("libx264", 25, {"crf": "10"}, width=width, height=height, pix_fmt="yuv444p")
        video.time_base = video.codec_context.time_base = Fraction(1, 1000)
        video.set_display_rotation(rotation)
        audio = out.add_stream("aac", 8000, layout="mono")
        for time_ms in TIMES_MS:
            frame = av.VideoFrame.from_ndarray(texture(0, height, width), "rgb24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            out.mux(video.encode(frame))
        tone = av.AudioFrame.from_ndarray(np.sin(np.arange(4000, dtype=np.float32))[None], "fltp", "mono")
        tone.sample_rate, tone.pts = 8000, 0
        out.mux([*audio.encode(tone), *audio.encode(), *video.encode()])
    return path


def read_video(path):
    with av.open(path) as video:
        frames = list(video.decode(video=0))
    with av.open(path) as video:
        return frames, [bytes(packet) for packet in video.demux(audio=0)]


@pytest.mark.parametrize(("name", "shape", "rotation"), [("a.mp4", (48, 64), 90), ("a.mkv", (47, 63), 0)])
def test_timing_sound_size_and_rotation_are_kept(command, model, tmp_path, name, shape, rotation):
    source = make_video(tmp_path / name, *shape, rotation)
    for _ in range(2):
        assert command("enhance", source, "-o", tmp_path / "out", "--model", model)[0] == 0
    (before, sound), (after, sound_after) = read_video(source), read_video(tmp_path / "out" / name)
    assert [frame.time for frame in after] == pytest.approx([frame.time for frame in before], abs=1e-3)
    assert (len(after), after[0].rotation, sound_after) == (len(TIMES_MS), rotation, sound)
    expected = load_enhancer(model)(before[0].to_ndarray(format="rgb24"))
    assert np.abs(after[0].to_ndarray(format="rgb24").astype(int) - expected).mean() < 7


def test_a_cut_video_is_named_and_leaves_nothing(command, model, tmp_path):
    source = make_video(tmp_path / "a.mp4")
    source.write_bytes(source.read_bytes()[:1500])
    status, _, said = command("enhance", source, "-o", tmp_path / "out", "--model", model)
    assert (status, "a.mp4: the video is truncated" in said) == (1, True)
    assert not list((tmp_path / "out").iterdir())


def test_steadying_removes_flicker_and_forgets_at_a_cut(model):
    enhancer, steadier, random = load_enhancer(model), Steadier(), np.random.default_rng(0)
    frames = [(texture() + random.integers(-3, 4, 3)).astype(np.uint8) for _ in range(30)]
    steady, alone = ([enhancer.enhance_array(frame, each) for frame in frames] for each in (steadier, None))
    flicker = [np.diff(np.mean(clip, (1, 2)), axis=0).std() for clip in (steady, alone)]
    assert flicker[0] < 0.3 * flicker[1]
    other = texture(3) // 3
    assert np.abs(enhancer.enhance_array(other, steadier).astype(int) - enhancer(other)).max() <= 1


def make_plain_video(path, sound=None, options=None, prepare=lambda stream: None):
    with av.open(path, "w") as out:
        video = out.add_stream("libx264", 25, options or {}, width=64, height=48)
        prepare(video)
        if sound:
            audio = out.add_stream(sound, 48000, layout="stereo", format="s16")
            tone = av.AudioFrame.from_ndarray((np.arange(48000) % 999).astype(np.int16)[None], "s16", "stereo")
            tone.sample_rate, tone.pts = 48000, 0
            out.mux([*audio.encode(tone), *audio.encode()])
        for number in range(20):
            out.mux(video.encode(av.VideoFrame.from_ndarray(np.roll(texture(), number, 1), "rgb24")))
        out.mux(video.encode())
    return path


def enhanced_frames(command, source, out):
    assert command("enhance", source, "-o", out)[0] == 0
    with av.open(out) as video:
        return list(video.decode(video=0))


def test_avi_with_b_frames(command, tmp_path):
    frames = enhanced_frames(command, make_plain_video(tmp_path / "a.avi", options={"bf": "3"}), tmp_path / "a.mkv")
    assert np.diff([frame.time for frame in frames]) == pytest.approx([0.04] * 19)


def test_a_camcorders_fields_and_sound_are_kept(command, tmp_path):
    source = make_plain_video(tmp_path / "a.m2ts", "pcm_bluray", {"x264-params": "tff=1"})
    assert enhanced_frames(command, source, tmp_path / "a.mkv")[0].interlaced_frame
    with av.open(tmp_path / "a.mkv") as video:
        samples = np.hstack([frame.to_ndarray()[0] for frame in video.decode(audio=0)])
    assert np.array_equal(samples >> 16, np.arange(48000) % 999)


def test_a_mirrored_clip_stays_mirrored(command, tmp_path):
    source = make_plain_video(tmp_path / "a.mp4", prepare=lambda stream: stream.set_display_rotation(0, hflip=True))
    matrix = enhanced_frames(command, source, tmp_path / "b.mp4")[0].side_data["DISPLAYMATRIX"]
    assert np.sign(np.frombuffer(bytes(matrix), np.int32)[[0, 4]]).tolist() == [-1, 1]


def test_hdr_is_refused(command, tmp_path):
    source = make_plain_video(tmp_path / "a.mp4", prepare=lambda stream: setattr(stream.codec_context, "color_trc", 18))
    status, _, said = command("enhance", source, "-o", tmp_path / "b.mp4")
    assert (status, "a.mp4: this is HDR" in said) == (1, True)


@pytest.mark.parametrize("keys_every", [1, 4, 250])
@pytest.mark.parametrize("name", ["a.mp4", "a.h264"])
def test_sampled_frames_span_the_video(command, tmp_path, name, keys_every):
    with av.open(tmp_path / name, "w") as out:
        video = out.add_stream("libx264", 25, {"g": str(keys_every), "sc_threshold": "0"}, width=64, height=48)
        for level in range(0, 240, 4):
            out.mux(video.encode(av.VideoFrame.from_ndarray(np.full((48, 64, 3), level, np.uint8), "rgb24")))
        out.mux(video.encode())
    levels = [frame.mean() for frame in sample_frames(tmp_path / name, 10)]
    assert 5 <= len(levels) <= 10
    assert levels[0] < 10 < 200 < levels[-1]
    assert command("enhance", tmp_path / name, "-o", tmp_path / "out.mkv")[0] == 0
    assert len(list(sample_frames(tmp_path / "out.mkv", 1000))) == 60


def test_bars_stay_through_a_dark_moment_and_go_with_a_cut():
    steadier, framed = Steadier(), np.pad(texture(), ((8, 8), (0, 0), (0, 0)))
    assert [steadier.bars_of(frame).top for frame in (framed, framed // 12, texture(0, 64, 64))] == [8, 8, 0]
