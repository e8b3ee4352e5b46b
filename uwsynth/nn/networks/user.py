"""A user's own image-to-image module, made to take pictures of any size."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from uwsynth.core.tiles import trial_sizes
from uwsynth.errors import InputError, SettingError
from uwsynth.nn.images import shrink
from uwsynth.nn.networks.colour_transform import apply_transform, fit_transform
from uwsynth.nn.networks.pixels import PixelNetwork
from uwsynth.nn.user_code import Made, ModuleSource, failure, make_module

# Processors round differently, by much less than this quarter of an 8-bit level.
_SAME_RESPONSE = 1e-3


class UserNetwork(PixelNetwork, architecture="user"):
    """Wraps a module that turns (batch, 3, height, width) sRGB from 0 to 1 into the same.

    The sizes that the module takes are found by trial. A model file holds its weights and its name, and never its
    code, so `restore` needs the module again.

    Args:
        made: The module, which is used as it is and is not copied.
        working_px: The side of the squares that it is trained on.

    Raises:
        InputError: The module does not turn pictures into pictures of the same size.
    """

    def __init__(self, made: Made, working_px: int) -> None:
        self._name = type(made.module).__name__
        super().__init__(working_px=working_px, class_name=self._name, call=made.call)
        self.module = made.module.float().cpu()
        self.keeps_layout = True
        # In evaluation mode, a trial leaves batch norm's statistics alone.
        self.eval()
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            self.multiple = next((each for each, size in trial_sizes() if self._takes(*size)), None)
            """The number of which the sides must be multiples. It is None if the module takes only `working_px`."""
            if self.multiple is None:
                self._run(torch.rand(1, 3, working_px, working_px))
            else:
                sides = (self.multiple << doublings for doublings in range(9))
                self._smallest_px = next((side for side in sides if self._takes(side, side)), working_px)
            self.keeps_layout = not self._takes_channels_last()
        self.train()

    @classmethod
    def restore(
        cls, path: Path, config: Mapping[str, Any], weights: Mapping[str, Tensor], source: ModuleSource | None
    ) -> Self:
        """Put a model file's weights into the user's module, or into a copy if the module itself is given.

        Args:
            path: The model file, for messages.
            config: What the file says about the network.
            weights: The network's state dict.
            source: The module, or what makes it.

        Raises:
            InputError: There is no `source`, or it is another module than was trained.
        """
        fix = f"give `network` as 'FILE.py:{config['call'] or config['class_name']}'"
        fix += "" if config["call"] else ", with any arguments that it had in Python"
        if source is None:
            raise InputError(f"{path}: it holds the weights of your own module, but never any code; {fix}")
        module, call = make_module(source)
        if type(module).__name__ != config["class_name"] or (call and config["call"] not in (None, call)):
            raise InputError(f"{path}: it was not trained with {call or type(module).__name__}; {fix}")
        network = cls(Made(_copied(module) if module is source else module, call), config["working_px"])
        stored, own = (
            {name: tuple(each.shape) for name, each in state.items()} for state in (weights, network.state_dict())
        )
        for name in (name for name in stored | own if stored.get(name) != own.get(name)):
            raise InputError(
                f"{path}: its {name.removeprefix('module.')} is {stored.get(name, 'absent')}, but in this "
                f"{config['class_name']} it is {own.get(name, 'absent')}; give `network` the module as it was trained"
            )
        network.load_state_dict(weights)
        if not np.allclose(network.response(), config["response"], atol=_SAME_RESPONSE, rtol=_SAME_RESPONSE):
            raise InputError(
                f"{path}: with these weights, this {config['class_name']} gives other pictures than the one that was "
                "trained; give `network` the module with the arguments and the code that it had then"
            )
        return network

    @torch.no_grad()
    def response(self) -> list[float]:
        """Return 48 numbers that sum up the result for a fixed test picture, and so show changes to the module."""
        side = self.working_px
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            card = functional.interpolate(torch.rand(1, 3, 4, 4), (side, side)) * 0.8 + torch.rand(3, side, side) * 0.2
            result = _copied(self).cpu().eval()(card)
        return functional.adaptive_avg_pool2d(result, 4).nan_to_num().flatten().tolist()

    def check_trainable(self) -> None:
        """Raise `InputError` or `SettingError` unless the module can learn from squares of `working_px`."""
        side = self.working_px
        if self.multiple and (side % self.multiple or side < self._smallest_px):
            raise SettingError(
                f"`crop` is {side}; {self._name} needs a multiple of {self.multiple}, from {self._smallest_px}"
            )
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            copy = _copied(self)
            try:
                copy(torch.rand(2, 3, side, side)).mean().backward()
            except RuntimeError as error:
                what = f"{self._name}: expected its result to have gradients to its weights"
                raise failure(what, error) from error

    def forward(self, underwater: Tensor) -> Tensor:
        """Enhance (batch, 3, height, width) sRGB from 0 to 1, of any size. The result is not clipped."""
        height, width = underwater.shape[2:]
        if self.multiple is None:
            if self.training:
                return self._run(underwater)
            small = shrink(underwater, self.working_px)
            return apply_transform(fit_transform(small, self._run(small)), underwater)
        below, beside = (self._padded_side(side) - side for side in (height, width))
        return self._run(functional.pad(underwater, (0, beside, 0, below), "replicate"))[:, :, :height, :width]

    def generate(self, images: Tensor) -> Tensor:
        """Enhance pictures in bounded memory. A module that takes one size sees a shrunk copy, and needs no tiles."""
        return super().generate(images) if self.multiple else self.forward(images)

    def _padded_side(self, side: int) -> Any:
        multiple = self.multiple or 1
        # In this form, an export can prove that the side is a multiple.
        return torch.sym_max((side + multiple - 1) // multiple, self._smallest_px // multiple) * multiple

    def _run(self, images: Tensor) -> Tensor:
        """Return the first of the module's results that has the shape of the pictures."""
        try:
            result = self.module(images.contiguous() if self.keeps_layout else images)
        except Exception as error:
            if torch.compiler.is_compiling():
                raise
            what = f"{self._name}: expected it to take pictures as {tuple(images.shape)}, but it fails"
            raise failure(what, error) from error
        results = list(result.values()) if isinstance(result, Mapping) else result
        results = results if isinstance(results, list | tuple) else [results]
        for each in results:
            if isinstance(each, Tensor) and each.is_floating_point() and each.shape == images.shape:
                return each.float()
        given = " and ".join(
            str(tuple(each.shape) if isinstance(each, Tensor) else type(each).__name__) for each in results
        )
        raise InputError(
            f"{self._name}: expected it to turn {tuple(images.shape)} floats into the same, but it gives {given}"
        )

    def _takes(self, height: int, width: int) -> bool:
        try:
            self._run(torch.rand(1, 3, height, width))
        except InputError:
            return False
        return True

    def _takes_channels_last(self) -> bool:
        """Tell whether the module works in the faster layout, in which `Tensor.view` often fails."""
        side = max(self._padded_side(32), 32) if self.multiple else self.working_px
        try:
            copy: nn.Module = deepcopy(self.module).to(memory_format=torch.channels_last)
            copy(torch.rand(2, side, side, 3).movedim(3, 1))
        except Exception:
            return False
        return True


def _copied(module: nn.Module) -> nn.Module:
    try:
        return deepcopy(module)
    except (RuntimeError, TypeError) as error:
        raise failure("`network`: expected a module that copy.deepcopy can copy", error) from error
