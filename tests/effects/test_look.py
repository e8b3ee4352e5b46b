"""The natural look of a pair's clear side, and the tone curves that the `natural` recipe adds."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from helpers import example, load, records, slope, texture

import uwsynth as uw
from uwsynth.effects.tone import tone_curves
from uwsynth.metrics import psnr
from uwsynth.nn import RandomUnderwater
from uwsynth.nn.images import from_images, to_images

GREEN = uw.Recipe(water_types="3C", size="384x256", noise=0, look="natural").draw()


def fine_detail(rgb):
    return rgb - cv2.GaussianBlur(rgb.astype(np.float32), (0, 0), 1.5)


def cast(rgb):
    return np.ptp(rgb.mean((0, 1)))


def test_it_changes_the_clear_side_alone():
    natural, plain = uw.render(example(), GREEN), uw.render(example(), replace(GREEN, look="scene"))
    assert np.array_equal(natural.underwater, plain.underwater)
    assert np.array_equal(natural.neutral, plain.clear)
    assert plain.neutral is plain.clear
    assert 15 < psnr(natural.clear, plain.clear) < 35
    assert [uw.Recipe(name).draw().look for name in ("field", "enhancer", "natural")] == ["scene", "scene", "natural"]


def test_it_has_full_contrast_and_little_cast_in_the_pictures_own_light():
    even, vignetted = (uw.render(example(), replace(GREEN, vignetting=amount)) for amount in (0, 0.8))
    assert np.ptp(np.percentile(even.clear, (0.5, 99.5))) > 210
    assert cast(even.clear) < 0.3 * cast(even.underwater)
    assert vignetted.clear[:40, :60].mean() < 0.85 * even.clear[:40, :60].mean()


def test_its_detail_is_the_scenes_without_noise_or_blur():
    pair = uw.render(example(), replace(GREEN, noise=0.05, motion_blur=0.01))
    target, scene, picture = (fine_detail(each).ravel() for each in (pair.clear, pair.neutral, pair.underwater))
    assert np.corrcoef(target, scene)[0, 1] > 0.95
    assert np.corrcoef(picture, scene)[0, 1] < 0.5


@pytest.mark.parametrize("shape", [(1, 1), (9, 700), (48, 64)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_scene_of_any_shape_stays_blank(shape, level):
    scene = uw.Scene(np.full((*shape, 3), level, np.uint8), np.full(shape, 2.0))
    dry = uw.Conditions(look="natural", absorption_scale=0, scattering_scale=0)
    assert np.ptp(uw.render(scene, dry).clear, (0, 1)).max() <= 1


@pytest.mark.parametrize("fuse", [None, False])
def test_both_back_ends_give_each_sample_its_own_look(fuse):
    scene = uw.Scene(texture(0, 96, 160), slope(96, 160))
    batch = [uw.Conditions(exposure=0.2, look=look) for look in ("natural", "scene")]
    rgb, depth_m = from_images(scene.rgb).repeat(2, 1, 1, 1), torch.tensor(scene.depth_m).expand(2, -1, -1)
    natural, plain = to_images(RandomUnderwater(fuse=fuse)(rgb, depth_m, batch).clear)
    assert np.array_equal(plain, scene.rgb)
    assert np.abs(natural.astype(int) - uw.render(scene, batch[0]).clear).mean() < 1


def test_a_corpus_holds_each_variants_own_target_and_renders_again(source, tmp_path):
    uw.build_corpus(uw.open_source(source), tmp_path / "out", uw.Recipe("natural", open_water=0), variants=2)
    lines = records(tmp_path / "out")[:2]
    stored = [load(tmp_path / "out" / line["clear_file_name"]) for line in lines]
    assert not np.array_equal(*stored)
    for line, clear in zip(lines, stored, strict=True):
        assert np.array_equal(uw.render_again(line, source).clear, clear)


def test_tone_curves_rise_and_stay_in_range():
    assert np.allclose(tone_curves(uw.Conditions()), np.linspace(0, 1, 256))
    curves = np.array([tone_curves(uw.Conditions(tone_curves=1, pattern_seed=seed)) for seed in range(200)])
    assert (np.diff(curves) >= 0).all()
    assert 0 <= curves.min() < curves.max() <= 1
