"""The strength of an enhancer, from the untouched picture to the model's result."""

import pickle

import numpy as np
import pytest
from helpers import texture

from uwsynth.enhance import load_enhancer
from uwsynth.enhance.steadying import Steadier
from uwsynth.errors import SettingError
from uwsynth.nn.images import from_images, to_images

PHOTO = (texture() * [0.2, 0.4, 0.3] + [20, 90, 70]).astype(np.uint8)


def on_tensor(enhancer, photo):
    return to_images(enhancer(from_images(photo)[None]))[0]


@pytest.mark.parametrize("kind", ["bundled", "pixels", "fast"])
def test_zero_leaves_arrays_tensors_and_video_untouched(model, kind):
    enhancer, steadier = (
        load_enhancer(None if kind == "bundled" else model, fast=kind == "fast", strength=0),
        Steadier(),
    )
    assert np.array_equal(on_tensor(enhancer, PHOTO), PHOTO)
    for frame in (PHOTO, PHOTO + 5, PHOTO[::-1]):
        assert np.array_equal(enhancer.enhance_array(frame, steadier), frame)


@pytest.mark.parametrize("fast", [False, True])
def test_a_model_with_one_look_blends_to_its_result(model, fast):
    whole, part = load_enhancer(model, fast=fast)(PHOTO), load_enhancer(model, fast=fast, strength=0.25)
    assert np.array_equal(load_enhancer(model, fast=fast, strength=1)(PHOTO), whole)
    assert np.abs(whole.astype(int) - PHOTO).mean() > 4
    for enhanced in (part(PHOTO), on_tensor(part, PHOTO)):
        assert np.abs(enhanced - (0.75 * PHOTO + 0.25 * whole)).mean() < 0.6


def test_an_export_holds_its_strength_and_an_onnx_file_takes_one(command, tmp_path):
    out = tmp_path / "a.onnx"
    assert command("export", "-o", out, "--strength", 0.35)[0] == 0
    expected = load_enhancer(strength=0.35)(PHOTO).astype(int)
    assert np.abs(load_enhancer(out)(PHOTO) - expected).mean() < 1
    halved = pickle.loads(pickle.dumps(load_enhancer(out, strength=0.5)))
    assert np.abs(halved(PHOTO) - (expected + PHOTO) / 2).mean() < 1
    assert halved.fingerprint() != load_enhancer(out).fingerprint()


def test_each_strength_has_its_own_fingerprint(model):
    for path in (None, model):
        assert len({load_enhancer(path, strength=each).fingerprint() for each in (0, 0.5, 0.9, 1, 1.0)}) == 4
    bundled = load_enhancer(strength=0.5)
    assert pickle.loads(pickle.dumps(bundled)).fingerprint() == bundled.fingerprint()


@pytest.mark.parametrize("strength", [-0.1, 1.5, 70, float("nan"), "high"])
def test_a_strength_outside_0_to_1_is_refused(strength):
    with pytest.raises(SettingError, match="`strength`"):
        load_enhancer(strength=strength)
