"""The transform for kornia."""

import os
from typing import Any

from uwsynth.core.extras import needing

with needing("kornia", "uwsynth.transforms.kornia"):
    import torch
    from kornia.augmentation import IntensityAugmentationBase2D
    from kornia.color import rgb_to_grayscale
    from torch import Tensor

from uwsynth.core.randomness import stable_hash
from uwsynth.core.scene import Intrinsics
from uwsynth.core.streams import stream_name
from uwsynth.nn.augment import check_batch, render_pairs, renders_with_numba
from uwsynth.nn.images import UnitRangeCheck
from uwsynth.nn.numba_batch import photograph_frames
from uwsynth.prepare.objects import find_objects
from uwsynth.recipes.draws import OVERSHOOT, RecipeSource, checked_probability, is_chosen, transform_recipe

__all__ = ["RandomUnderwater"]


class RandomUnderwater(IntensityAugmentationBase2D):  # type: ignore[misc]
    """A kornia augmentation that puts photos under random water, on their own device. It needs no depth.

    Boxes, masks and keypoints pass through it unchanged. Kornia does not show them to an augmentation of colours, so
    by default the whole frame is kept in sight. Gradients reach the photos.

    Args:
        recipe: A recipe without a `size`, or the name or file of one.
        p: The probability that a photo is changed, from 0 to 1.
        seed: The seed of the draws. By default they come from PyTorch's generator, as kornia's own do.
        labelled: Whether the photos may have labelled objects. If so, there is no open water, and the water is thinned
            until a small object would show even at the farthest point.
        same_on_batch: Whether all photos of a batch get the same water.
        keepdim: Whether a single (3, height, width) photo comes back without a batch axis.

    Raises:
        SettingError: The recipe is not valid, or `p` is not a probability.

    Example:
        >>> import kornia.augmentation as K
        >>> import torch
        >>> from uwsynth.transforms.kornia import RandomUnderwater
        >>> pipeline = K.AugmentationSequential(K.RandomHorizontalFlip(), RandomUnderwater())
        >>> pipeline(torch.rand(2, 3, 48, 64)).shape
        torch.Size([2, 3, 48, 64])
    """

    ONNX_EXPORTABLE = False

    def __init__(
        self,
        recipe: RecipeSource = "detector",
        p: float = 0.5,
        seed: int | None = None,
        labelled: bool = True,
        same_on_batch: bool = False,
        keepdim: bool = False,
    ) -> None:
        super().__init__(p=checked_probability(p), same_on_batch=same_on_batch, keepdim=keepdim)
        self.recipe, self.seed, self.labelled = transform_recipe(recipe), seed, labelled
        self._batches_drawn, self._check_range, self._maker_pid = 0, UnitRangeCheck(OVERSHOOT), os.getpid()

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward_parameters(self, batch_shape: tuple[int, ...]) -> dict[str, Tensor]:
        """Draw the parameters of one batch. Passing them as `params=` gives the same water again.

        Args:
            batch_shape: The shape of the photos, with the batch first.

        Returns:
            Kornia's own parameters, and the (batch,) numbers `draw` that seed the recipe. They stay on the CPU.
        """
        state = int(torch.randint(2**62, (), device="cpu")) if self.seed is None else (self.seed, self._batches_drawn)
        self._batches_drawn += 1
        stream, frames = stream_name(self._maker_pid), range(batch_shape[0])
        draws = [stable_hash(state, stream, 0 if self.same_on_batch else frame) >> 1 for frame in frames]
        return {
            "draw": torch.tensor(draws, dtype=torch.int64, device="cpu"),
            "batch_prob": torch.tensor([float(is_chosen(self.p, draw)) for draw in draws], device="cpu"),
            "forward_input_shape": torch.tensor(batch_shape, device="cpu"),
        }

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def apply_transform(
        self, input: Tensor, params: dict[str, Tensor], flags: dict[str, Any], transform: Tensor | None = None
    ) -> Tensor:
        """Put the chosen photos under water.

        Args:
            input: (batch, 3 or 1, height, width) sRGB photos, as floats from 0 to 1.
            params: What `forward_parameters` returned.
            flags: Unused.
            transform: Unused.

        Returns:
            Pictures of the same shape and type.

        Raises:
            InputError: The photos have another number of channels, or do not run from 0 to 1.
        """
        if input.shape[1] == 1:
            grey: Tensor = rgb_to_grayscale(self.apply_transform(input.expand(-1, 3, -1, -1), params, flags))
            return grey
        check_batch(input)
        self._check_range(input)
        # Kornia takes every photo if p is 1, whatever parameters it is given.
        chosen = ((params["batch_prob"] > 0.5) | (self.p == 1)).tolist()
        keys = [str(draw) for draw, is_used in zip(params["draw"].tolist(), chosen, strict=True) if is_used]
        drawn = iter(self.recipe.draw_batch(0, keys, [0] * len(keys)))
        conditions = [next(drawn) if is_used else None for is_used in chosen]
        objects = [find_objects(input.shape[2:])._replace(anywhere=self.labelled)] * len(input)
        camera = Intrinsics.from_fov(input.shape[3], input.shape[2])
        if renders_with_numba(input, None, None):
            return photograph_frames(input, camera, conditions, objects).to(input.dtype)
        return render_pairs(input, None, conditions, objects, camera, None).underwater
