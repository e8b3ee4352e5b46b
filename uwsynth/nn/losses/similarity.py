"""Losses that compare two batches of pictures, each (batch, 3, height, width) from 0 to 1. Each returns a scalar."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from uwsynth.nn.images import clipped

_SSIM_WINDOW_PX = 4
_SSIM_C2 = 0.03**2
_STRUCTURE_WINDOWS_PER_SIDE = 8
_BLOTCH_CELLS_PER_SIDE, _BLOTCH_RIDGE = 16, 0.01


def rms_error(pictures: Tensor, targets: Tensor) -> Tensor:
    """Return the mean of each picture's root-mean-square error, which hard pictures dominate less than an MSE."""
    mean_squares = (pictures - targets).square().mean((1, 2, 3))
    return (mean_squares + 1e-5).sqrt().mean()


def gradient_loss(pictures: Tensor, targets: Tensor) -> Tensor:
    """Return the mean absolute error of the differences between neighbouring pixels, which ignores broad colour."""
    error = pictures - targets
    return (error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()) / 2


def structural_dissimilarity(first: Tensor, second: Tensor) -> Tensor:
    """Return 1 minus SSIM's contrast and structure term, over windows of 4 x 4 pixels that do not overlap."""
    planes = torch.cat([first, second, first * first + second * second, first * second], 1)
    first_mean, second_mean, mean_squares, mean_product = functional.avg_pool2d(planes, _SSIM_WINDOW_PX).chunk(4, 1)
    numerator = 2 * (mean_product - first_mean * second_mean) + _SSIM_C2
    denominator = mean_squares - first_mean * first_mean - second_mean * second_mean + _SSIM_C2
    return 1 - (numerator / denominator).mean()


def reconstruction_losses(pictures: Tensor, targets: Tensor, structure_weight: float) -> dict[str, Tensor]:
    """Clip the pictures, and return their RMS error as "error" and their weighted dissimilarity as "structure"."""
    pictures = clipped(pictures)
    structure = structure_weight * structural_dissimilarity(pictures, targets)
    return {"error": rms_error(pictures, targets), "structure": structure}


def structure_loss(pictures: Tensor, targets: Tensor) -> Tensor:
    """Return 1 minus the local correlation of the brightness gradients.

    It grows when an edge moves, but not when the colour or the contrast changes.
    """

    def gradients(grey: Tensor) -> Tensor:
        return torch.cat([grey.diff(dim=2)[..., 1:], grey.diff(dim=3)[:, :, 1:]], 1)

    def local_mean(planes: Tensor) -> Tensor:
        window_px = planes.shape[2] // _STRUCTURE_WINDOWS_PER_SIDE
        return functional.avg_pool2d(planes.mean(1, keepdim=True), window_px) + 1e-5

    first, second = gradients(pictures.mean(1, keepdim=True)), gradients(targets.mean(1, keepdim=True))
    correlation = local_mean(first * second) * (local_mean(first * first) * local_mean(second * second)).rsqrt()
    return 1 - correlation.mean()


def blotch_loss(pictures: Tensor, targets: Tensor) -> Tensor:
    """Return the RMS of the pictures' broad hues that no single affine map of the targets' colours explains.

    It grows with patches of colour that the scene does not have, but not with a cast or a change of saturation.
    """
    with torch.autocast(pictures.device.type, enabled=False):
        cell_px = pictures.shape[2] // _BLOTCH_CELLS_PER_SIDE
        after, before = (functional.avg_pool2d(each.float(), cell_px).flatten(2) for each in (pictures, targets))
        change = after - before
        hues, before = change - change.mean(1, keepdim=True), before - before.mean(2, keepdim=True)
        ridge = _BLOTCH_RIDGE * torch.eye(3, device=before.device)
        explained = hues @ before.mT @ torch.linalg.inv_ex(before @ before.mT + ridge).inverse @ before
        return rms_error((hues - hues.mean(2, keepdim=True))[..., None], explained[..., None])


def content_loss(
    network: nn.Module, pictures: Tensor, targets: Tensor, shrink: int = 1, relative: bool = True
) -> Tensor:
    """Return the RMS distance between a network's features of two batches (HDAGAN, Eq. 12).

    Args:
        network: A frozen network that turns pictures into features.
        pictures: The pictures to judge.
        targets: The pictures that they should equal.
        shrink: The factor by which both are shrunk first.
        relative: Whether to divide by the RMS of the targets' features, so that one weight suits any layer.
    """
    features, target_features = (network(functional.avg_pool2d(each, shrink)).float() for each in (pictures, targets))
    if relative:
        return relative_distance(features, target_features)
    return torch.sqrt(functional.mse_loss(features, target_features) + 1e-8)


def relative_distance(features: Tensor, targets: Tensor) -> Tensor:
    """Return the RMS distance between two batches of features, over the RMS of the targets."""
    features, targets = features.float(), targets.float()
    return torch.sqrt((functional.mse_loss(features, targets) + 1e-8) / (targets.square().mean() + 1e-8))
