"""The sparse speech dictionary that both forms of SWDL have."""

import torch
from torch import Tensor

from torchse.errors import InputError

MOST_VALUES = 1 << 24


def empty_dictionary(bins: int, atoms: int) -> Tensor:
    """`(bins, atoms)`, for learning or loading to fill with non-negative columns of unit norm."""
    if bins * atoms > MOST_VALUES:
        raise InputError(f"a dictionary may hold {MOST_VALUES} values: lower atoms or frame_seconds")
    return torch.zeros(bins, atoms)
