"""The sparse speech dictionary that both forms of SWDL have."""

import torch
from torch import Tensor

from torchse.errors import InputError

MOST_VALUES = 1 << 24


def empty_dictionary(bins: int, count: int) -> Tensor:
    """`(bins, count)`, with random non-negative columns of unit norm, until it is learned or loaded."""
    if bins * count > MOST_VALUES:
        raise InputError(f"a dictionary may hold {MOST_VALUES} values: lower atoms or frame_seconds")
    atoms = torch.rand(bins, count, generator=torch.Generator().manual_seed(0)) ** 4
    return atoms / atoms.norm(dim=0)
