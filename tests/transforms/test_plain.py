import random
import subprocess
import sys

import cv2
import numpy as np
import PIL.Image
import pytest
import torch
from helpers import texture

import uwsynth as uw
from uwsynth.transforms import Underwater


def first(photo, **options):
    return Underwater(p=1, seed=3, **options)(photo)


def test_p_is_the_share_that_changes_and_each_call_draws_anew():
    rgb, underwater = texture(height=8, width=8), Underwater(p=0.3, seed=0)
    changed = [result.tobytes() for result in map(underwater, [rgb] * 300) if result is not rgb]
    assert 70 <= len(set(changed)) == len(changed) <= 110
    assert Underwater(p=0)(rgb) is rgb


def test_without_a_seed_it_follows_pythons():
    def run(seed):
        random.seed(seed)
        return Underwater(p=1)(texture()).tobytes()

    assert run(0) == run(0) != run(1)


@pytest.mark.parametrize(("dtype", "white"), [(np.float32, 1), (np.float64, 1), (np.float16, 1), (np.uint16, 65535)])
def test_each_type_gets_the_same_water(dtype, white):
    result = first((texture() * (white / 255)).round(6).astype(dtype))
    assert result.dtype == dtype
    np.testing.assert_allclose(result.astype(float) * (255 / white), first(texture()), atol=0.1)


def test_bgr_alpha_grey_and_pillow_get_the_same_water():
    rgb = texture(height=31, width=45)
    expected, grey = first(rgb), rgb[..., 1]
    assert np.array_equal(first(rgb[..., ::-1], bgr=True), expected[..., ::-1])
    assert np.array_equal(first(np.dstack([rgb[..., ::-1], grey]), bgr=True), np.dstack([expected[..., ::-1], grey]))
    assert np.array_equal(first(PIL.Image.fromarray(rgb), bgr=True), expected)
    in_grey = cv2.cvtColor(first(np.dstack([grey] * 3)), cv2.COLOR_RGB2GRAY)
    assert np.array_equal(first(grey), in_grey)
    assert np.array_equal(first(grey[..., None]), in_grey[..., None])
    modes = [first(PIL.Image.fromarray(rgb).convert(mode)).mode for mode in ("L", "RGBA", "P", "CMYK")]
    assert modes == ["L", "RGBA", "RGB", "RGB"]


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (129, 131)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_odd_sizes_with_labels(shape, dtype):
    photo, underwater = np.ones((*shape, 3), dtype), Underwater(uw.Recipe("detector", open_water=0.3), p=1)
    assert underwater(photo, boxes=[[0, 0, 1, 1]], mask=np.eye(*shape, dtype=bool)).shape == photo.shape


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: first(texture().astype(np.float32)), "divide by 255"),
        (lambda: first(np.full((8, 8, 3), np.nan)), "run from 0 to 1"),
        (lambda: first(texture().transpose(2, 0, 1)), "channels last"),
        (lambda: first(texture().astype(int)), "not int64"),
        (lambda: first(torch.zeros(3, 8, 8)), "RandomUnderwater"),
        (lambda: Underwater(p=1)(texture(), boxes=[[0, 1, 2, 3, 4]]), r"\(N, 4\)"),
        (lambda: Underwater(p=50), "probability"),
        (lambda: Underwater(0.5), "`recipe`"),
        (lambda: Underwater(uw.Recipe(size=64)), "take `size` out"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(uw.UwsynthError, match=cause):
        call()


def test_it_does_not_import_pytorch():
    program = "import sys, numpy, uwsynth.transforms as t; t.Underwater(p=1)(numpy.zeros((8, 8), 'u1'))"
    subprocess.run([sys.executable, "-c", f"{program}; assert 'torch' not in sys.modules"], check=True)
