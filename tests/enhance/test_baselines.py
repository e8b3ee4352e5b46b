import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import EXAMPLES, contents, load, save, texture

from uwsynth.enhance import FrameEnhancer, load_baseline
from uwsynth.enhance.baselines import BASELINES
from uwsynth.errors import InputError, SettingError

SCENE = cv2.resize(load(EXAMPLES / "rgb" / "motorcycle.jpg"), (320, 240), interpolation=cv2.INTER_AREA)
MURKY = np.rint(SCENE * [0.15, 0.4, 0.35] + [10, 90, 80]).astype(np.uint8)
every_method = pytest.mark.parametrize("method", BASELINES)


def distance(first, second):
    return cv2.absdiff(first, second).mean()


@pytest.mark.parametrize("photo", [MURKY, texture(), texture(1, 3, 5)])
def test_auto_levels_stretches_numpys_percentiles(photo):
    low, high = np.percentile(photo, [0.5, 99.5], (0, 1))
    expected = 255 * ((photo - low) / (high - low)).clip(0, 1)
    assert np.abs(load_baseline("auto-levels")(photo) - expected).max() < 0.501


def test_grey_world_makes_the_means_equal():
    assert load_baseline("grey-world")(MURKY).mean((0, 1)) == pytest.approx([MURKY.mean()] * 3, abs=0.3)


def test_clahe_adds_contrast_and_keeps_the_colour():
    before, after = (cv2.cvtColor(each, cv2.COLOR_RGB2Lab) for each in (MURKY, load_baseline("clahe")(MURKY)))
    assert after[..., 0].std() > 1.5 * before[..., 0].std()
    assert distance(before[..., 1:], after[..., 1:]) < 1


def test_the_dark_channel_prior_inverts_its_own_model():
    """Every patch of the scene has a black pixel, and the open water at the top shows the veiling light."""
    scene, veil = texture(0, 240, 320), np.array([30, 170, 190])
    scene[::5, ::5] = 0
    transmission = np.full((240, 1, 1), 0.5)
    transmission[:40] = 0
    hazy = np.rint(scene * transmission + veil * (1 - transmission)).astype(np.uint8)
    assert distance(load_baseline("udcp")(hazy)[120:], scene[120:]) < 1


def test_fusion_removes_the_cast_and_adds_contrast():
    fused = load_baseline("fusion")(MURKY)
    assert np.ptp(fused.mean((0, 1))) < 3
    assert distance(fused, SCENE) < 0.8 * distance(load_baseline("grey-world")(MURKY), SCENE)


@every_method
@pytest.mark.parametrize("size", [(1, 1), (2, 700), (700, 1), (17, 33), (130, 131)])
def test_flat_pictures_stay_flat_and_keep_their_lightness(method, size):
    for colour in ((0, 0, 0), (255, 255, 255), (20, 110, 130), (1, 90, 1)):
        result = load_baseline(method)(np.full((*size, 3), colour, np.uint8))
        assert (result.shape, result.dtype, np.ptp(result, (0, 1)).max()) == ((*size, 3), np.uint8, 0)
        assert result.mean() == pytest.approx(np.mean(colour), abs=15)


@every_method
def test_the_noise_of_a_dark_frame_stays_dark(method):
    noise = np.random.default_rng(0).integers(28, 33, (120, 160, 3), np.uint8)
    assert load_baseline(method)(noise).max() < 60


@every_method
def test_black_bars_are_part_of_a_photo_and_are_left_out_of_video(method):
    enhancer, bars = load_baseline(method), ((30, 30), (0, 0), (0, 0))
    framed = np.pad(MURKY, bars)
    assert np.array_equal(enhancer(framed), BASELINES[method](framed))
    assert np.array_equal(FrameEnhancer(enhancer)(framed), np.pad(enhancer(MURKY), bars))


def test_a_tensor_gets_the_result_of_its_array():
    images = pytest.importorskip("uwsynth.nn.images")
    enhancer, framed = load_baseline("auto-levels"), np.pad(MURKY, ((30, 30), (0, 0), (0, 0)))
    assert np.array_equal(images.to_images(enhancer(images.from_images(framed[None])))[0], enhancer(framed))
    with pytest.raises(InputError, match="a batch is"):
        enhancer(images.from_images(framed))


def test_fusion_on_a_small_copy_agrees_with_fusion_on_the_whole_picture(monkeypatch):
    whole = BASELINES["fusion"](MURKY)
    monkeypatch.setitem(BASELINES["fusion"].__globals__, "_WORKING_PX", 160)
    assert 0 < distance(BASELINES["fusion"](MURKY), whole) < 0.5


@every_method
def test_a_large_picture_and_the_fast_mode_get_the_same_look(method):
    expected = load_baseline(method)(cv2.resize(MURKY, (640, 480)))
    large = load_baseline(method)(cv2.resize(MURKY, (1600, 1200)))
    assert distance(cv2.resize(large, (640, 480), interpolation=cv2.INTER_AREA), expected) < 3
    fast = load_baseline(method, fast=True)(cv2.resize(MURKY, (640, 480)))
    assert distance(fast, expected) < 0.6 * distance(cv2.resize(MURKY, (640, 480)), expected)


def test_names():
    assert load_baseline("Gray_World").fingerprint() == load_baseline("grey-world").fingerprint()
    assert len({load_baseline(name, fast).fingerprint() for name in BASELINES for fast in (False, True)}) == 10
    with pytest.raises(SettingError, match="did you mean auto-levels"):
        load_baseline("autolevels")


def test_no_baseline_needs_pytorch():
    code = (
        "import sys, numpy; from uwsynth.enhance.baselines import BASELINES, load_baseline;"
        "[load_baseline(name)(numpy.zeros((32, 32, 3), 'uint8')) for name in BASELINES];"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_command_gives_each_method_a_folder_and_resumes(command, tmp_path):
    photos, out = save(tmp_path / "photos/a.png", MURKY).parent, tmp_path / "photos/out"
    assert command("enhance", photos, "-o", out, "--method", "CLAHE,gray-world")[0] == 0
    status, printed, _ = command("enhance", photos, "-o", out, "--method", "all")
    assert (status, printed.count("skipped"), set(contents(out))) == (0, 2, {f"{name}/a.png" for name in BASELINES})
    for name in BASELINES:
        assert np.array_equal(load(out / name / "a.png"), load_baseline(name)(MURKY))
    assert command("enhance", photos, "-o", out, "--method", "clahe", "--model", "run")[0] == 1


@pytest.mark.parametrize("choice", [("--method", "auto-levels"), ()])
def test_another_strength_replaces_the_result(command, tmp_path, choice):
    photo, out, results = save(tmp_path / "a.png", MURKY), tmp_path / "out.png", []
    for strength in (0, 0.2, 0.4):
        assert command("enhance", photo, "-o", out, "--strength", strength, *choice)[0] == 0
        results.append(load(out))
    assert (distance(results[0], MURKY), distance(results[2], MURKY) > 3) == (0, True)
    assert distance(results[1], cv2.addWeighted(results[0], 0.5, results[2], 0.5, 0)) < 1
    assert "--strength" in command("enhance", photo, "-o", out, "--strength", 50, *choice)[2]
