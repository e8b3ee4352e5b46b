import kornia.augmentation as K  # noqa: N812
import numpy as np
import pytest
import torch
from helpers import texture

import uwsynth as uw
from uwsynth.nn.images import from_images
from uwsynth.transforms.kornia import RandomUnderwater


def photos(count=4):
    return from_images(np.stack([texture()] * count)).contiguous()


def test_labels_pass_through_and_the_parameters_replay():
    keys = ["input", "mask", "bbox_xyxy_edge", "keypoints_edge"]
    labels = torch.ones(4, 1, 48, 64).triu(), torch.tensor([[[8.0, 6, 24, 12]]] * 4), torch.full((4, 2, 2), 9.0)
    torch.manual_seed(0)
    pipeline = K.AugmentationSequential(K.RandomHorizontalFlip(p=1), RandomUnderwater(p=1), data_keys=keys)
    result = pipeline(photos(), *labels)
    flipped = K.AugmentationSequential(K.RandomHorizontalFlip(p=1), data_keys=keys)(photos(), *labels)
    assert [torch.equal(*both) for both in zip(result, flipped, strict=True)] == [False, True, True, True]
    assert len(result[0].unique(dim=0)) == 4
    assert torch.equal(pipeline(photos(), *labels, params=pipeline._params)[0], result[0])
    torch.testing.assert_close(pipeline.inverse(*result)[2], labels[1])


def test_p_the_seeds_and_same_on_batch():
    def run(torch_seed, **options):
        torch.manual_seed(torch_seed)
        return K.AugmentationSequential(RandomUnderwater(**options))(photos(12))

    assert torch.equal(run(0), run(0))
    assert not torch.equal(run(0), run(1))
    assert torch.equal(run(0, seed=1), run(1, seed=1))
    assert 2 <= (run(0) == photos(12)).flatten(1).all(1).sum() <= 10
    assert len(K.AugmentationSequential(RandomUnderwater(p=1), same_on_batch=True)(photos()).unique(dim=0)) == 1
    assert RandomUnderwater(p=1, keepdim=True)(photos()[0]).shape == (3, 48, 64)


def test_grey_photos_and_the_overshoot_of_bicubic_resampling_are_taken():
    grey = photos()[:, :1].round()
    pipeline = K.AugmentationSequential(K.RandomRotation((10, 10), resample="bicubic", p=1), RandomUnderwater(p=1))
    assert pipeline(grey).shape == grey.shape
    with pytest.raises(uw.UwsynthError, match="normalise afterwards"):
        pipeline(2 * grey - 1)


def test_the_frames_of_a_video_share_their_water():
    torch.manual_seed(0)
    clips = K.VideoSequential(RandomUnderwater(p=1), same_on_frame=True)(photos(6).view(2, 3, 3, 48, 64))
    assert [len(clip.unique(dim=0)) for clip in clips] == [1, 1]
    assert not torch.equal(clips[0], clips[1])


@pytest.mark.parametrize("with_gradients", [False, True])
def test_the_whole_frame_stays_in_sight_unless_there_are_no_labels(with_gradients):
    recipe = uw.Recipe("detector", optical_thickness=40, max_stretch=100, open_water=0.5, noise=0)
    stripes = torch.arange(48).div(6, rounding_mode="floor").remainder(2)[:, None].expand(4, 3, 48, 64) * 0.6 + 0.2

    def contrast_at_top(labelled):
        rgb = stripes.clone().requires_grad_(with_gradients)
        result = RandomUnderwater(recipe, p=1, seed=0, labelled=labelled)(rgb)
        assert result.requires_grad == with_gradients
        return (result[:, :, 9] - result[:, :, 3]).mean(1)

    assert contrast_at_top(True).min() > 0.02
    assert contrast_at_top(False).abs().max() < 0.01
