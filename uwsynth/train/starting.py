"""Starting a run from the weights of an existing model, which the setting `init` names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from uwsynth.enhance.bundled import MODEL as BUNDLED_MODEL
from uwsynth.errors import CorpusError, InputError, SettingError
from uwsynth.nn.model_file import MODEL_NAME, file_hash, read_tensors
from uwsynth.train.method import Method

# These arguments of a network follow from the run's crop, data and `network`. The model decides all the others.
_ARGUMENTS_OF_THE_RUN = ("working_px", "crop_px", "side_px", "recipe", "classes", "codes", "call")


def prepare_networks(method: Method[Any], run: Path, begun: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """Give a method's parts the shape and the weights that they start with.

    A run that resumes needs only the shape, which its checkpoint records. So the model may have moved since.

    Args:
        method: The method, whose parts are replaced or changed in place.
        run: The run's folder, for messages.
        begun: The description in the run's checkpoint, or None if the run has taken no step.

    Returns:
        What the run's files record under "init": the model's hash, and the arguments of each part that it gave.
        It is None for a run that starts from random weights.

    Raises:
        InputError: The model is missing or damaged, or is of another kind than the method trains.
        SettingError: A setting asks for another shape than the model has.
        CorpusError: The run has begun from other weights.
    """
    path = _model_path(method.settings.init) if method.settings.init else None
    if begun is None:
        return _start(method, path) if path else None
    record: dict[str, Any] | None = begun.get("init")
    if path and (record is None or (path.is_file() and file_hash(path) != record["model"])):
        raise CorpusError(
            f"{run} has begun from other weights than those of {path}; "
            "leave out `init` to resume it, or choose another folder"
        )
    # Another method's run is refused later, with the other settings.
    if record and begun["method"] == method.name:
        for part, config in record["parts"].items():
            _reshape(method, part, config)
    return record


def _model_path(init: str | Path) -> Path:
    if init == "bundled":
        return BUNDLED_MODEL
    return Path(init) / MODEL_NAME if Path(init).is_dir() else Path(init)


def _start(method: Method[Any], path: Path) -> dict[str, Any]:
    """Load each part that the model has. HEGAN, for example, may start from a file that holds only HUISM."""
    configs = {}
    for part in _shared_parts(method, path):
        given = method.load_start(path, part)
        _reshape(method, part, given.config)
        network: Any = method.parts[part]
        network.load_state_dict(method.adapt_weights(part, given))
        configs[part] = network.config
    return {"model": file_hash(path), "parts": configs}


def _shared_parts(method: Method[Any], path: Path) -> list[str]:
    """Return the parts that both the method and the model have, after checking their architectures."""
    if path.suffix.lower() != ".safetensors" and path.is_file():
        raise InputError(f"{path}: `init` takes bundled, a run's folder, or the {MODEL_NAME} of a run")
    _, description = read_tensors(path, header_only=True)
    if "parts" not in description:
        raise InputError(f"{path}: this is a checkpoint; give `init` the run's folder or its {MODEL_NAME}")
    held = {part: config.get("architecture") for part, config in description["parts"].items()}
    wanted = {part: getattr(network, "architecture", None) for part, network in method.parts.items()}
    shared = [part for part in wanted if part in held]
    if not shared or any(held[part] != wanted[part] for part in shared):
        name = "the bundled model" if path == BUNDLED_MODEL else path
        fix = f"train it with `uwsynth train {description['method']}`, or " if "method" in description else ""
        raise InputError(
            f"{name}: its network is {' and '.join(map(str, held.values()))}, but {method.name} trains "
            f"{' and '.join(map(str, wanted.values()))}; {fix}give `init` a model of that kind"
        )
    return shared


def _reshape(method: Method[Any], part: str, given: Mapping[str, Any]) -> None:
    """Build a part again with the model's arguments, such as its widths, if they are not the preset's."""
    network: Any = method.parts[part]
    config = {**given, **{name: value for name, value in network.config.items() if name in _ARGUMENTS_OF_THE_RUN}}
    for name, value in network.config.items():
        if config.get(name) != value and (setting := _setting_that_asks_for(method, part, name)):
            raise SettingError(
                f"the model of `init` has {name} = {config.get(name)}, but `{setting}` asks for {value}; "
                f"leave out `{setting}`, or start from a model that was trained with it"
            )
    if config != network.config:
        method.parts[part] = type(network)(**config)


def _setting_that_asks_for(method: Method[Any], part: str, argument: str) -> str | None:
    """Return the setting by which the user chose one argument of a network, or None if a preset chose it."""
    settings = vars(method.settings)
    if argument in settings.get("without", ()):
        return "without"
    name = next((name for name in (f"{part}_{argument}", argument) if name in settings), None)
    is_chosen = name and all(getattr(preset, name) != settings[name] for preset in method.presets.values())
    return name if is_chosen else None
