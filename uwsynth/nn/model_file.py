"""Model files, which are safetensors files with a description of what they hold. Nothing is ever unpickled."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from uwsynth.errors import InputError, SettingError
from uwsynth.io.files import replacing
from uwsynth.nn.networks.user import UserNetwork
from uwsynth.nn.registry import Network, registered_networks
from uwsynth.nn.user_code import ModuleSource

__all__ = ["Loaded", "load_model", "save_model"]

# Format 1 serves every network as a colour transform, and format 2 serves a `PixelNetwork`'s own pixels and has the
# compact network that starts from auto-levels. A file gets the lowest format that describes it, so that
# as many releases as possible read it.
TRANSFORM_FORMAT, PIXEL_FORMAT = 1, 2
MODEL_NAME = "model.safetensors"


class Loaded(NamedTuple):
    """One network from a model file."""

    network: Any
    """The network, frozen, in evaluation mode and on the CPU."""
    description: dict[str, Any]
    """What the file says about all its parts and about how they were trained."""
    path: Path
    """The file that was read."""


def load_model(path: str | Path, part: str, network: ModuleSource | None = None) -> Loaded:
    """Load one network from a model file.

    Args:
        path: A model file, or the folder of a training run.
        part: What the network is for: "enhancer", "huism" or "detector".
        network: For a model of `uwsynth train network`, your own module, as `OwnNetwork` takes it.

    Returns:
        The network, with the file's description and path.

    Raises:
        InputError: The file is missing or damaged, has no such part, or has an architecture that is not registered.
    """
    path = _model_path(path)
    tensors, description = read_tensors(path)
    if part not in (parts := description.get("parts", {})):
        held = f"only {' and '.join(parts)}" if parts else f"and is a checkpoint; use the run's {MODEL_NAME}"
        raise InputError(f"{path}: holds no {part}, {held}")
    known = registered_networks()
    try:
        config = dict(parts[part])
        if (architecture := config.pop("architecture")) not in known:
            raise InputError(
                f"{path}: its {part} has the architecture {architecture!r}, which is none of "
                f"{', '.join(sorted(known))}; upgrade uwsynth, or define that network's class before loading it"
            )
        if architecture == UserNetwork.architecture:
            built: Network = UserNetwork.restore(path, config, below(part, tensors), network)
        elif network is not None:
            raise SettingError(f"{path}: its {part} is a {architecture}, and no module of yours; leave out `network`")
        else:
            built = _build(known[architecture], config, below(part, tensors))
    except (InputError, SettingError):
        raise
    except (KeyError, TypeError, ValueError, RuntimeError):
        raise InputError(f"{path}: its {part} is damaged, or needs a later release of uwsynth") from None
    if not all(tensor.isfinite().all() for tensor in built.parameters()):
        raise InputError(f"{path}: some weights are not finite")
    if description["format_version"] == TRANSFORM_FORMAT:
        built.generates_pixels = False
    return Loaded(built.float().eval().requires_grad_(False), description, path)


def held_parts(path: str | Path) -> list[str]:
    """Return what the networks in a model file or a run's folder are for, such as "detector". No tensor is read."""
    return list(read_tensors(_model_path(path), header_only=True)[1].get("parts", {}))


def _model_path(path: str | Path) -> Path:
    path = Path(path) / MODEL_NAME if Path(path).is_dir() else Path(path)
    if path.suffix.lower() == ".onnx":
        raise InputError(f"{path}: an ONNX file can only be run; give the run's folder or its {MODEL_NAME}")
    return path


def _build(kind: type[Network], config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Network:
    """Build on the meta device first, which is quick and claims no memory for sizes that a damaged file states."""
    for device in ("meta", "cpu"):
        with torch.device(device), torch.random.fork_rng(devices=[]):
            network = kind(**config)
        network.load_state_dict(weights, assign=True)
        # A constant that is not among the weights has no value on the meta device.
        attributes = (value for module in network.modules() for value in vars(module).values())
        if not any(isinstance(value, Tensor) and value.is_meta for value in (*network.buffers(), *attributes)):
            break
    return network


def save_model(path: str | Path, parts: Mapping[str, Any], description: Mapping[str, Any]) -> None:
    """Write networks to a model file, which appears whole or not at all.

    Args:
        path: The file to write. It replaces any file of that name.
        parts: Each network by what it is for: "enhancer", "huism" or "detector".
        description: JSON values to store with them, such as the training settings.

    Raises:
        SettingError: A network's class has not registered an architecture, so the file could not be loaded.
    """
    listed = {}
    for part, network in parts.items():
        if getattr(network, "architecture", None) is None:
            name = type(network).__name__
            raise SettingError(f"{name} names no architecture; declare it as class {name}(Network, architecture=...)")
        listed[part] = {"architecture": network.architecture, **network.config}
        if isinstance(network, UserNetwork):
            listed[part]["response"] = network.response()
    header = {"parts": listed, **description, "format_version": format_of(parts.values())}
    write_tensors(Path(path), torch.nn.ModuleDict(parts).state_dict(), header)


def format_of(networks: Iterable[Any]) -> int:
    """Return the number of the lowest format that describes these networks."""
    is_new = (getattr(each, name, False) for each in networks for name in ("generates_pixels", "stretched"))
    return PIXEL_FORMAT if any(is_new) else TRANSFORM_FORMAT


def write_tensors(path: Path, tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> None:
    """Write named tensors and a JSON description. The file is either whole and flushed to disk, or unchanged."""
    metadata = {"uwsynth": json.dumps({"format_version": TRANSFORM_FORMAT, **description})}
    copies = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()
    }
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(safetensors.torch.save(copies, metadata))
        file.flush()
        os.fsync(file.fileno())


def read_tensors(path: Path, header_only: bool = False) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the tensors and the description that `write_tensors` wrote. With `header_only`, no tensor is read."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safetensors.safe_open(path, "pt") as file:
            description = json.loads(file.metadata()["uwsynth"])
            if (version := description["format_version"]) not in (TRANSFORM_FORMAT, PIXEL_FORMAT):
                raise InputError(f"{path}: format {version} is not one that this release reads; upgrade uwsynth")
            names = [] if header_only else file.keys()
            return {name: file.get_tensor(name).clone() for name in names}, description
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: truncated, damaged or not written by `uwsynth train`") from None


def below(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the tensors whose names start with `prefix` and a dot, with that start removed from their names."""
    start = f"{prefix}."
    return {name.removeprefix(start): tensor for name, tensor in tensors.items() if name.startswith(start)}


def file_hash(path: Path) -> str:
    """Return "sha256:" and the file's hash, which is how corpora and runs record the model that they used."""
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
