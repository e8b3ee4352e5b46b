"""The uneven light of a batch, as tensors. `uwsynth.effects.light` has its formulas and sources."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, pad

from uwsynth.core.scene import Intrinsics
from uwsynth.effects import light
from uwsynth.effects.caustics import caustic_tile
from uwsynth.effects.fields import grid_points
from uwsynth.effects.surfaces import OFFSETS_CELLS, REACH_CELLS, SMOOTHING_CELLS, inverse_depth, inward_normal, slope
from uwsynth.nn.devices import send
from uwsynth.nn.images import resize
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import Optics


class Light(NamedTuple):
    """The uneven light of a batch: lamps, caustics and the brighter water above."""

    values: light.Lighting
    """Each picture's lamps and sun."""
    lamps: Optics | None
    """The range tables of the lamps' light, or None if no picture has a lamp."""
    tile: Tensor | None
    """The repeating pattern of the caustics, or None if no picture has any."""
    needs_normals: bool
    """Whether any picture's light depends on which way a surface faces."""
    y: Tensor
    """The rows of the coarse grid, in pixels."""
    x: Tensor
    """Its columns."""

    @classmethod
    def of(
        cls, batch: Sequence[Conditions], cameras: Sequence[Intrinsics], shape: Sequence[int], device: torch.device
    ) -> "Light":
        """Work out the light on the CPU and send it to a device. The arguments are those of `Water.of`."""
        values, lamps = light.plan_lighting(batch, cameras, shape), None
        if any(each.lamp_power for each in batch):
            lamps = Optics(*(send(part.astype(np.float32), device) for part in light.lamp_optics(batch, values)))
        y, x = (send(points, device) for points in grid_points(*shape[-2:]))
        tile = send(caustic_tile(), device) if any(each.caustics for each in batch) else None
        needs_normals = any(map(light.needs_normals, batch))
        return cls(light.Lighting(*send(np.array(values), device)), lamps, tile, needs_normals, y, x)

    def maps(self, range_m: Tensor) -> Tensor:
        """Return the (batch, 4, height, width) gains, which are found on the coarse grid and then enlarged."""
        y, x = self.y.round(), self.x.round()
        coarse = range_m[:, 0, y.long(), x.long()]
        normal = self._normals(y, x, coarse) if self.needs_normals else light.FACING_THE_CAMERA
        return resize(self.gains(self.y, self.x, coarse, normal), range_m.shape[2:])

    def gains(self, y: Tensor, x: Tensor, range_m: Tensor, normal: Sequence[Any] = light.FACING_THE_CAMERA) -> Tensor:
        """Return `effects.light.gains` for the sun, its veil, the lamps and their veil, stacked on axis 1."""
        has_caustics, has_lamps = self.tile is not None, self.lamps is not None
        return torch.stack(
            light.gains(self.values, (y, x, range_m), normal, self.tile, has_caustics, has_lamps, torch), 1
        )

    def _normals(self, y: Tensor, x: Tensor, range_m: Tensor) -> Sequence[Tensor]:
        """Return the x, y and z of the inward normals of `effects.surfaces`, from the ranges on the grid."""
        (rows, columns), values, border = range_m.shape[1:], self.values, (REACH_CELLS, REACH_CELLS)
        across, down = light.picture_coordinates(values, y, x)
        inverse = inverse_depth(across, down, range_m)
        wide, tall = pad(inverse, border), pad(inverse, (0, 0, *border))
        slope_x = slope([wide[:, :, at : at + columns] for at in OFFSETS_CELLS], values.cell_rad)
        slope_y = slope([tall[:, at : at + rows] for at in OFFSETS_CELLS], values.cell_rad * values.fx / values.fy)
        rough = torch.stack(inward_normal(slope_x, slope_y, across, down, torch), 1)
        return avg_pool2d(pad(rough, [SMOOTHING_CELLS // 2] * 4, "replicate"), SMOOTHING_CELLS, 1).unbind(1)
