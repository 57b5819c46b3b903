"""The auto-regressive moving average of Chen and Bilmes."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from torchse.errors import InputError

MAX_ORDER = 16
BLOCK = 64  # outputs that one row of a product gives
NEGLIGIBLE = 1e-18


class ARMA(nn.Module):
    """`y[t] = (y[t-m] + ... + y[t-1] + x[t] + ... + x[t+m]) / (2m + 1)` along the last axis, for order m.

    It starts from rest, and `x` is zero past its end. Neighbours are `stride` apart: filtering a
    sequence at a stride of its frames' hop is filtering those frames along time, at a fraction of the cost.

    Args:
        order: m, in neighbours on each side. At 0, nothing changes.
        stride: the samples from one neighbour to the next.

    >>> ARMA(1)(torch.tensor([0.0, 9.0, 0.0, 0.0])).round(decimals=2)
    tensor([3.0000, 4.0000, 1.3300, 0.4400])
    """

    def __init__(self, order: int = 2, *, stride: int = 1) -> None:
        super().__init__()
        if not 0 <= order <= MAX_ORDER or stride < 1:
            raise InputError(
                f"ARMA takes an order of 0 to {MAX_ORDER} and a stride from 1, not {order} and {stride}"
            )
        self.order, self.stride = order, stride
        # The recursion is unrolled until its response is below rounding, so it needs no loop over time.
        response = [1.0]
        while order and sum(response[-order:]) > NEGLIGIBLE:
            response.append(sum(response[-order:]) / (2 * order + 1))
        self.response = tuple(tap / (2 * order + 1) for tap in response)

    def forward(self, x: Tensor) -> Tensor:
        if not self.order:
            return x
        length, memory = x.shape[-1], len(self.response) - 1
        blocks = max(-(-length // (self.stride * BLOCK)), 1)
        x = pad(x, (0, (blocks * BLOCK + self.order) * self.stride - length))
        ahead = x.unflatten(-1, (-1, self.stride)).mT.unfold(-1, self.order + 1, 1).sum(-1)
        taps = torch.tensor(self.response[::-1], dtype=x.dtype, device=x.device)
        toeplitz = pad(taps, (BLOCK - 1, BLOCK - 1)).unfold(0, BLOCK, 1).flip(1)
        y = pad(ahead, (memory, 0)).unfold(-1, memory + BLOCK, BLOCK) @ toeplitz
        return y.flatten(-2).mT.flatten(-2)[..., :length]
