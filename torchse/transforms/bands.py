"""Bins pooled into bands that widen with frequency."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from torchse.errors import InputError


def triangles(centres: Tensor | Sequence[float], bins: int) -> Tensor:
    """`(len(centres), bins)`: weights that are 1 at a band's centre, and 0 from its neighbours' on.

    `centres` rise, and are in bins. The outer bands fall to 0 one bin past their centres.

    >>> triangles([0, 2], 3)
    tensor([[1.0000, 0.5000, 0.0000],
            [0.0000, 0.5000, 1.0000]])
    """
    places = torch.as_tensor(centres, dtype=torch.float32)
    edges = torch.cat([places[:1] - 1, places, places[-1:] + 1])[:, None]
    ramps = ((torch.arange(bins) - edges[:-1]) / edges.diff(dim=0)).clamp(0, 1)
    return ramps[:-1] - ramps[1:]


class Bands(nn.Module):
    """Values `(..., bins)` to their weighted means `(..., count)` under overlapping triangles.

    Args:
        bins: how many values come in.
        resolution: bins up to this one are bands of their own. Above it, a band's width is its centre
            over `resolution`.

    >>> Bands(9, resolution=2)(torch.ones(9))
    tensor([1., 1., 1., 1., 1., 1., 1.])
    """

    def __init__(self, bins: int, resolution: int) -> None:
        super().__init__()
        if bins < 1 or resolution < 1:
            raise InputError(f"bins and resolution must be 1 or more, not {bins} and {resolution}")
        centres = [0.0]
        while centres[-1] < bins - 1:
            centres.append(min(centres[-1] + max(centres[-1] / resolution, 1), bins - 1))
        self.count = len(centres)
        self.shapes: Tensor
        self.register_buffer("shapes", triangles(centres, bins), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return values @ (self.shapes / self.shapes.sum(1, keepdim=True)).T

    def inverse(self, bands: Tensor) -> Tensor:
        """`(..., bins)`: linear interpolation between the bands' centres."""
        return bands @ self.shapes
