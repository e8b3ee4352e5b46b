"""Drying a photo from its histograms."""

import cv2
import numpy as np
import pytest
from helpers import example, slope, texture

import uwsynth as uw
from uwsynth.prepare.drying import dry


def chroma(photo):
    return np.hypot(*cv2.cvtColor(photo / np.float32(255), cv2.COLOR_RGB2Lab)[..., 1:].transpose(2, 0, 1))


def through_water(gains, veil):
    return (cv2.resize(example().rgb, (160, 120)) * gains + veil).astype(np.uint8)


@pytest.mark.parametrize(
    ("gains", "veil"),
    [([0.3, 0.5, 0.5], [10, 90, 100]), ([0.2, 0.4, 0.2], [20, 90, 30]), ([0.05, 0.15, 0.2], 0)],
    ids=["blue", "green", "dark"],
)
def test_a_dried_photo_is_neutral_and_bright(gains, veil):
    dried = dry(through_water(gains, veil))
    assert dried.mean((0, 1)) / 255 == pytest.approx([0.46] * 3, abs=0.03)
    assert np.ptp(np.percentile(dried, [1, 99])) > 150


def test_an_empty_red_channel_gives_neither_noise_nor_colour():
    photo = through_water([0, 0.4, 0.7], [0, 20, 60])
    noisy = photo.copy()
    noisy[..., 0] = np.random.default_rng(0).integers(0, 4, photo.shape[:2])
    assert (dry(noisy).astype(int) - dry(photo)).std() < noisy[..., 0].std()
    assert chroma(dry(noisy)).max() < 3


def test_a_photo_in_clear_water_keeps_its_colours():
    photo = through_water(1, 0)
    assert chroma(dry(through_water([0.75, 0.8, 0.85], 20))).mean() > 0.8 * chroma(photo - photo.min((0, 1))).mean()


def test_an_orange_subject_does_not_turn_grey():
    photo = np.full((48, 64, 3), (20, 50, 10), np.uint8)
    photo[8:40] = np.linspace((200, 40, 0), (255, 120, 20), 64)
    assert chroma(dry(photo)[8:40]).mean() > 0.4 * chroma(photo[8:40]).mean()


@pytest.mark.parametrize("colour", [(0, 0, 0), (0, 80, 200), (255, 255, 255)])
def test_a_flat_photo_stays_flat(colour):
    assert np.ptp(dry(np.full((8, 8, 3), colour, np.uint8))) == 0


@pytest.mark.parametrize("level", [False, True])
def test_conditions_dry_the_clear_picture(level):
    photo = (texture() * [0.2, 0.7, 0.9]).astype(np.uint8)
    pair = uw.render(uw.Scene(photo, slope()), uw.Conditions(dry=True, level=level, level_mean=0.4))
    assert np.array_equal(pair.clear, dry(photo, 0.4))


@pytest.mark.parametrize("grey", [0, 114, 255])
def test_padding_does_not_change_how_a_photo_is_dried(grey):
    photo = (example("desk").rgb[::4, ::4] * [0.2, 0.4, 0.4] + [20, 70, 80]).astype(np.uint8)
    padded = np.pad(photo, ((30, 30), (0, 10), (0, 0)), constant_values=grey)
    assert np.abs(dry(padded)[30:-30, :-10].astype(int) - dry(photo)).mean() < 2
