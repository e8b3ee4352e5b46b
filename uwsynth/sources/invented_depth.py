"""Depth for photos that have none, made only when it is asked for."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2

from uwsynth.core.arrays import Floats, Image
from uwsynth.core.boxes import Boxes
from uwsynth.core.colour import IMAGENET_DEVIATION, IMAGENET_MEAN
from uwsynth.core.extras import needing
from uwsynth.errors import UwsynthError, unknown
from uwsynth.prepare.procedural_depth import relative_depth_grid, stretch_grid

METHODS = ("procedural", "estimate")
DEFAULT_MODEL = "depth-anything/Depth-Anything-V2-Small-hf"
_GRID_SIDE = 96
_MODEL_SIDE, _MODEL_PATCH = 518, 14


@dataclass(frozen=True)
class InventedDepth:
    """A way to make depth up. A corpus stores these fields."""

    method: str
    """"procedural" for a random slope, or "estimate" for a depth network."""
    seed: int = 0
    """The seed of procedural depth."""
    model: str = ""
    """The network: a name on the Hugging Face Hub, or a folder relative to the source that starts with "."."""
    follows_boxes: bool = False
    """Whether procedural depth puts each labelled object at one range, in front of its background."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown("kind of depth", self.method, METHODS)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that a corpus stores. `follows_boxes` is among them only if it is set."""
        return {name: value for name, value in asdict(self).items() if value is not False}

    def make(self, root: Path, rgb: Image, key: str, boxes: Boxes | None) -> tuple[Floats, str]:
        """Make a depth map for a photo.

        Args:
            root: The source's folder.
            rgb: The photo, (height, width, 3) uint8.
            key: The scene's key, which decides its procedural depth together with the seed.
            boxes: The photo's labelled objects, if it has any.

        Returns:
            A (height, width) float32 map, and its unit: "relative", "inverse" or "m".
        """
        if self.method == "procedural":
            corners_px = boxes.corners_px if boxes and self.follows_boxes else None
            values, unit = relative_depth_grid(rgb.shape, self.seed, key, corners_px, _GRID_SIDE), "relative"
        else:
            values, unit = _estimate(str(root / self.model) if self.model.startswith(".") else self.model, rgb)
        return stretch_grid(values, rgb.shape), unit


def _estimate(model_name: str, rgb: Image) -> tuple[Floats, str]:
    """Run Depth Anything on a photo, and return its output and the output's unit."""
    model = _load(model_name)
    import torch

    scale = min(_MODEL_SIDE / min(rgb.shape[:2]), 3 * _MODEL_SIDE / max(rgb.shape[:2]))
    # The network takes whole patches.
    size = [max(round(side * scale / _MODEL_PATCH), 1) * _MODEL_PATCH for side in rgb.shape[1::-1]]
    resized = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    pixels = (torch.from_numpy(resized) / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_DEVIATION)
    # The number of threads changes the rounding, and a corpus must not depend on it.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            values = model(pixel_values=pixels.permute(2, 0, 1)[None]).predicted_depth[0].float().numpy()
    finally:
        torch.set_num_threads(threads)
    return values, "m" if getattr(model.config, "depth_estimation_type", None) == "metric" else "inverse"


@lru_cache(maxsize=1)
def _load(name: str) -> Any:
    with needing("depth", "`depth='estimate'`"):
        import torch  # noqa: F401
        import transformers
    transformers.utils.logging.disable_progress_bar()
    try:
        model = transformers.AutoModelForDepthEstimation.from_pretrained(name, use_safetensors=True)
    except Exception as error:  # The hub, the network and the weights each raise their own kinds.
        cause = str(error).strip().partition("\n")[0]
        raise UwsynthError(f"{name}: the depth model did not load; give `depth_model` its folder ({cause})") from None
    if model.config.model_type != "depth_anything":
        raise UwsynthError(f"{name}: this is a {model.config.model_type} model, not Depth Anything")
    return model.float().eval()
