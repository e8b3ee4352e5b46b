"""GAN losses: the papers' logistic ones, and the least-squares one. Each returns a scalar."""

from torch import Tensor
from torch.nn import functional


def logistic_generator_loss(fake_logits: Tensor) -> Tensor:
    """Return the non-saturating loss, -log D(fake), from a discriminator's logits of any shape."""
    return functional.softplus(-fake_logits.float()).mean()


def logistic_critic_loss(real_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """Return a discriminator's binary cross-entropy, from its logits for real and for generated pictures."""
    return (functional.softplus(-real_logits.float()).mean() + functional.softplus(fake_logits.float()).mean()) / 2


def least_squares_loss(scores: Tensor, target: float) -> Tensor:
    """Return the mean squared distance of a discriminator's scores from a target: 1 for real, or 0 for generated."""
    return (scores.float() - target).square().mean()
