"""Networks trained on ImageNet, from the Hugging Face Hub or from a file."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from uwsynth.core.extras import needing
from uwsynth.errors import InputError, UwsynthError
from uwsynth.nn.networks.layers import conv, imagenet_normalised
from uwsynth.nn.networks.winograd import WinogradConv

VGG16, RESNET18 = "timm/vgg16.tv_in1k", "timm/resnet18.a1_in1k"
_WEIGHTS_NAME = "model.safetensors"
# Each stage's channels and its number of convolutions.
_VGG_STAGES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
# Each convolution's index in the published weights, whose keys are `features.N`.
VGG_LAYERS = {"conv2_2": 7, "conv3_3": 14, "conv4_3": 21, "conv5_2": 26, "conv5_3": 28}


def load_pretrained(network: nn.Module, source: str | Path, option: str) -> None:
    """Load published weights into a network. Only the tensors that the network has are read.

    Args:
        network: A `Vgg` or a `ResNet18`.
        source: A safetensors file, or a model's name on the Hugging Face Hub.
        option: The name of the caller's parameter that gives `source`, for messages.

    Raises:
        UwsynthError: There is no such file and the download failed, or the weights do not fit.
    """
    path = Path(source)
    if not path.is_file():
        with needing("torch", "downloading pretrained weights"):
            from huggingface_hub import hf_hub_download, try_to_load_from_cache
        try:
            # Published weights do not change, so a copy in the cache needs no network.
            cached = try_to_load_from_cache(str(source), _WEIGHTS_NAME)
            path = Path(cached if isinstance(cached, str) else hf_hub_download(str(source), _WEIGHTS_NAME))
        except Exception as error:  # The hub and the network each raise their own kinds.
            cause = str(error).strip().partition("\n")[0]
            raise UwsynthError(
                f"{source}: no such file, and no download; give {option} the weights ({cause})"
            ) from None
    try:
        with safe_open(path, "pt") as file:
            network.load_state_dict({name: file.get_tensor(name) for name in network.state_dict()})
    except (SafetensorError, RuntimeError):
        raise InputError(f"{path}: not the safetensors weights that {option} takes") from None


class Vgg(nn.Module):
    """VGG16 (Simonyan and Zisserman, 2015), as far as the activation of `layer`, which is a key of `VGG_LAYERS`."""

    def __init__(self, layer: str) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        inputs = 3
        for channels, count in _VGG_STAGES:
            for _ in range(count):
                layers += [WinogradConv(inputs, channels), nn.ReLU(inplace=True)]
                inputs = channels
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers[: VGG_LAYERS[layer] + 2])

    def forward(self, rgb: Tensor) -> Tensor:
        """Return that layer's features for (batch, 3, height, width) sRGB from 0 to 1."""
        features: Tensor = self.features(imagenet_normalised(rgb))
        return features


class _FixedNorm(nn.Module):
    """Batch norm that keeps ImageNet's statistics, which small batches of another kind of picture would spoil."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(channels)), nn.Parameter(torch.zeros(channels))
        self.register_buffer("running_mean", torch.zeros(channels))
        self.register_buffer("running_var", torch.ones(channels))

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias)


class _ResidualBlock(nn.Module):
    """ResNet's basic block, ``relu(f(x) + x)``. It halves the size if it doubles the channels."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = (
            conv(inputs, outputs, 3, stride, bias=False) if stride > 1 else WinogradConv(inputs, outputs, False)
        )
        self.bn1 = _FixedNorm(outputs)
        self.conv2, self.bn2 = WinogradConv(outputs, outputs, bias=False), _FixedNorm(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend([conv(inputs, outputs, 1, stride, bias=False), _FixedNorm(outputs)])

    def forward(self, x: Tensor) -> Tensor:
        added: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)
        return added.relu()


class ResNet18(nn.Module):
    """ResNet-18 (He et al., 2016) without its classifier. The layers' names are those of the published weights."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(3, 64, 7, 2, bias=False), _FixedNorm(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_ResidualBlock(max(width // 2, 64), width), _ResidualBlock(width, width))
            for width in (64, 128, 256, 512)
        )

    def forward(self, rgb: Tensor) -> list[Tensor]:
        """Return the features at strides 8, 16 and 32 for (batch, 3, height, width) sRGB from 0 to 1."""
        entry = nn.functional.max_pool2d(self.bn1(self.conv1(imagenet_normalised(rgb))).relu(), 3, 2, 1)
        fine = self.layer2(self.layer1(entry))
        middle = self.layer3(fine)
        return [fine, middle, self.layer4(middle)]
