"""When a fused Triton kernel stands in for the plain torch form.

The kernels have not been run on a GPU, so they are used only with `TORCHSE_FUSED=1` in the environment.
"""

import os
from importlib.util import find_spec

import torch
from torch import Tensor

from torchse.errors import InputError
from torchse.products import tracked

MOST_ATOMS = 256  # with more, a tile of activations no longer fits the registers


def fuses(*inputs: Tensor, atoms: int = 1) -> bool:
    """Whether kernels are asked for and can take these inputs: float32 on CUDA, with no gradient wanted."""
    if os.environ.get("TORCHSE_FUSED") != "1" or tracked(*inputs) or atoms > MOST_ATOMS:
        return False
    interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    if not all(x.dtype == torch.float32 and x.numel() and (x.is_cuda or interpreted) for x in inputs):
        return False
    if find_spec("triton") is None:
        raise InputError("TORCHSE_FUSED=1 needs the triton package: install it, or unset the variable")
    return True
