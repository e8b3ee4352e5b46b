import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import EXAMPLES, example, load, mean_lab

import uwsynth as uw
from uwsynth.cpu.finishing import through_jpeg
from uwsynth.data import StoredPairs
from uwsynth.enhance import load_enhancer
from uwsynth.enhance.bundled import MODEL, TRANSFORM
from uwsynth.evaluation.white_points import read_white_points
from uwsynth.io.images import read_photo
from uwsynth.metrics import psnr, ssim, white_angle
from uwsynth.nn.images import from_images, to_images
from uwsynth.prepare.border import find_bars


def test_it_runs_with_no_model_named_no_torch_and_no_telemetry(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from uwsynth_cli.main import main; sys.exit(main())"
    arguments = [sys.executable, "-c", script, "enhance", EXAMPLES / "rgb", "-o", tmp_path]
    (home := tmp_path / "home").mkdir()
    subprocess.run(arguments, check=True, env={"HOME": str(home), "PYTHONPATH": os.environ.get("PYTHONPATH", "")})
    assert not list(home.rglob("Microsoft"))
    assert load(tmp_path / "desk.jpg").shape == (480, 640, 3)
    said = subprocess.run([*arguments, "--model", MODEL], capture_output=True, text=True).stderr
    assert "needs torch; run pip install" in said


def test_its_two_files_are_small_and_are_one_model():
    assert MODEL.stat().st_size + TRANSFORM.stat().st_size < 3e6
    enhancer, photo = load_enhancer(), uw.render(example(), uw.Recipe(water_types="3C").draw()).underwater
    assert np.abs(enhancer(photo).astype(int) - to_images(enhancer(from_images(photo)[None]))[0]).mean() < 1


def test_a_good_photo_comes_through():
    enhancer = load_enhancer()
    decibels = [psnr(enhancer(scene.rgb), scene.rgb) for scene in uw.open_source(EXAMPLES)]
    assert min(decibels) > 33
    assert np.median(decibels) > 50


@pytest.mark.parametrize("strength", [None, 1])
@pytest.mark.parametrize("colour", [(3, 5, 6), (10, 90, 140), (60, 130, 90)])
def test_an_empty_frames_noise_is_not_blown_up(colour, strength):
    frame = (colour + np.random.default_rng(0).normal(0, 4, (240, 320, 3))).clip(0, 255).astype(np.uint8)
    assert np.abs(load_enhancer(strength=strength)(frame).astype(int) - frame).max() <= 1


def test_empty_water_stays_empty_under_a_fall_of_light():
    down, across = np.mgrid[-1:1:240j, -1:1:320j]
    light = np.array([10, 90, 130]) * (1 - 0.3 * down - 0.15 * across**2)[..., None]
    frame = (light + np.random.default_rng(0).normal(0, 4, light.shape)).clip(0, 255).astype(np.uint8)
    assert np.abs(load_enhancer()(frame).astype(int) - frame).max() <= 1


def test_the_strength_runs_through_the_natural_look_to_the_neutral_one():
    pair = uw.render(example(), uw.Recipe(water_types="II", size="320x").draw())
    results = [load_enhancer(strength=strength)(pair.underwater) for strength in (0, 0.35, 0.7, 1)]
    assert np.array_equal(results[2], load_enhancer()(pair.underwater))
    assert (np.diff([np.hypot(*mean_lab(each)[1:]) for each in results]) < 0).all()
    on_tensor = to_images(load_enhancer(strength=1)(from_images(pair.underwater)[None]))[0]
    assert np.abs(results[3].astype(int) - on_tensor).mean() < 1


@pytest.mark.parametrize(("strength", "most_degrees"), [(None, 9), (1, 3)])
def test_real_white_boards_and_no_pink_sand_or_red_rocks(real_data, strength, most_degrees):
    enhancer, points = load_enhancer(strength=strength), read_white_points(real_data / "charts/white.csv")
    results = {name: enhancer(read_photo(real_data / "charts" / name)) for name in {each.photo for each in points}}
    assert np.mean([white_angle(results[each.photo], *each.pixel) for each in points]) < most_degrees
    for result in results.values():
        green_red = cv2.cvtColor(result[::16, ::16] / np.float32(255), cv2.COLOR_RGB2Lab)[..., 1]
        assert np.percentile(green_red, 95) < 10


@pytest.mark.parametrize("seed", range(6))
def test_blue_water_does_not_turn_purple(seed):
    photo = uw.render(example(), uw.Recipe("reef", open_water=0.6, size="320x").draw(seed)).underwater
    red, green, blue = load_enhancer()(photo)[:20].mean((0, 1))
    assert red < green + 3 < blue + 30
    assert mean_lab(photo[:20])[2] < 0


@pytest.mark.parametrize(("name", "least_psnr", "least_ssim"), [("lsui", 24.3, 0.93), ("euvp", 19.5, 0.68)])
def test_real_photos(real_data, name, least_psnr, least_ssim):
    enhancer, pairs = load_enhancer(), StoredPairs(real_data / name)
    enhanced = [(enhancer(raw), clear) for raw, clear in (pairs.images(at, 0) for at in range(len(pairs)))]
    assert np.mean([psnr(*pair) for pair in enhanced]) > least_psnr
    assert np.mean([ssim(*pair) for pair in enhanced]) > least_ssim


@pytest.mark.parametrize("exposure", [0.005, 0.02])
def test_dim_footage_is_lit_and_balanced(exposure):
    photo = uw.render(example(), uw.Recipe(water_types="3C", exposure=exposure, noise=0.002).draw()).underwater
    lightness, green_red, _ = mean_lab(load_enhancer()(photo))
    assert lightness > mean_lab(photo)[0] + 12
    assert abs(green_red) < 10


@pytest.mark.parametrize("quality", [None, 60])
def test_bars_and_a_strip_of_text_are_left_out_and_left_alone(quality):
    photo = uw.render(example(), uw.Recipe(water_types="3C", size="400x300").draw()).underwater
    framed = cv2.copyMakeBorder(photo, 0, 22, 67, 66, cv2.BORDER_CONSTANT)
    cv2.putText(framed, "DEPTH 12.4 m  HDG 270  14:02:11", (70, 316), 0, 0.5, (255, 255, 255))
    framed = through_jpeg(framed, quality) if quality else framed
    enhanced = load_enhancer()(framed)
    assert psnr(enhanced[:300, 67:467], load_enhancer()(framed[:300, 67:467])) > 32
    assert np.array_equal(enhanced[303:], framed[303:])
    assert np.array_equal(enhanced[:, :64], framed[:, :64])


def test_the_dark_round_a_lamp_is_no_bar():
    recipe = uw.Recipe("deep-rov", lamp_cone_deg=20, size="320x")
    assert not any(any(find_bars(uw.render(example(), recipe.draw(seed)).underwater)) for seed in range(12))


def test_levels_to_255_in_a_tensor_are_refused():
    with pytest.raises(uw.UwsynthError, match="divide by 255"):
        load_enhancer()(255 * from_images(example().rgb)[None])
