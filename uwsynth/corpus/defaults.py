"""The renderer, the recipe and the folder that a corpus gets if the user names none."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from uwsynth.corpus.renderers import NumbaRenderer, Renderer
from uwsynth.recipes.recipe import Recipe


def choose_renderer(device: str | None = None, huism: str | Path | None = None) -> Renderer:
    """Choose the fastest back end that can render on a device.

    That is Numba on a CPU, and PyTorch on a GPU or with a HUISM model.

    Args:
        device: "cpu", "cuda" for every visible GPU, "cuda:N", or "auto" for "cuda" if there is a GPU. The default is
            "cpu", or "auto" with `huism`.
        huism: A model file or a run's folder. The renders get the look that the model has learned.

    Returns:
        The `renderer` for `build_corpus`.

    Raises:
        UwsynthError: The device or the model cannot be used, or PyTorch is needed and is not installed.

    Example:
        >>> import uwsynth as uw
        >>> uw.choose_renderer("cpu").settings
        {'back_end': 'numba'}
    """
    if not huism and (device in (None, "cpu") or (device == "auto" and not find_spec("torch"))):
        return NumbaRenderer()
    from uwsynth.nn.renderer import TorchRenderer

    renderer = TorchRenderer.open(device or "auto", huism)
    return NumbaRenderer() if renderer.device == "cpu" and not huism else renderer


def default_recipe(renderer: Renderer | None) -> str | dict[str, Any]:
    """Return the first argument for `Recipe`: the values that the renderer's model was trained with, or "field"."""
    trained_with: Recipe | None = getattr(renderer, "recipe", None)
    return trained_with.to_dict() if trained_with else "field"


def default_folder(source: Path) -> Path:
    """Return NAME-underwater, in the working folder, for a source that is a folder NAME or a file NAME.csv."""
    resolved = source.resolve()
    return Path(f"{resolved.stem if resolved.is_file() else resolved.name}-underwater")
