import os
from pathlib import Path

import pytest
from helpers import disturbed, make_source
from uwsynth_cli.main import main

os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("UWSYNTH_TEST_DATA")):
        pytest.skip("UWSYNTH_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def source(tmp_path):
    return make_source(tmp_path / "scenes")


@pytest.fixture
def command(capsys):
    """Run `uwsynth` in this process, and return (status, stdout, stderr). A wrong command line has status 2."""

    def run(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory):
    """Random stand-ins for VGG16 and ResNet-18 in one file, so that these tests need no download."""
    import safetensors.torch
    import torch

    from uwsynth.nn.networks.pretrained import ResNet18, Vgg

    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("pretrained") / "weights.safetensors"
    safetensors.torch.save_file(Vgg("conv2_2").state_dict() | ResNet18().state_dict(), path)
    return path


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A file with an HDAGAN enhancer and a HUISM, both of random weights."""
    import torch

    import uwsynth as uw
    from uwsynth.nn.model_file import save_model
    from uwsynth.nn.networks.hdagan import HdaganGenerator
    from uwsynth.nn.networks.huism import Huism

    torch.manual_seed(0)
    path, recipe = tmp_path_factory.mktemp("model") / "model.safetensors", uw.Recipe(water_types=["5C"], noise=0.01)
    parts = {"enhancer": HdaganGenerator(32, (8, 16)), "huism": Huism(32, 4, recipe.to_dict(), crop_px=64)}
    save_model(path, {name: disturbed(part, 0.02) for name, part in parts.items()}, {})
    return path
