"""How the learning rate changes over a run."""

import math

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from torchse.errors import InputError, unknown

SHAPES = {"linear": lambda left: left, "cosine": lambda left: (1 - math.cos(math.pi * left)) / 2}


def warm_up_and_decay(
    optimizer: Optimizer, steps: int, warm_up: float = 0.03, decay: float = 0.7, shape: str = "linear"
) -> LambdaLR:
    """A learning rate that rises, stays flat, and falls to zero.

    Args:
        optimizer: whose learning rates are the flat ones.
        steps: of the optimiser, in the whole run.
        warm_up, decay: the shares of the run that the rise and the fall take.
        shape: of the fall, "linear" or "cosine".

    >>> import torch
    >>> schedule = warm_up_and_decay(torch.optim.SGD([torch.zeros(1)], lr=1.0), steps=100, warm_up=0.04)
    >>> schedule.get_last_lr()
    [0.25]
    """
    if shape not in SHAPES:
        raise unknown("shape of decay", shape, SHAPES)
    if not (0 <= warm_up <= 1 and 0 <= decay <= 1):
        raise InputError(f"warm_up and decay are shares of the run, from 0 to 1, not {warm_up} and {decay}")

    def factor(step: int) -> float:
        left = min((steps - step) / max(decay * steps, 1), 1)
        return min((step + 1) / max(warm_up * steps, 1), SHAPES[shape](left))

    return LambdaLR(optimizer, factor)
