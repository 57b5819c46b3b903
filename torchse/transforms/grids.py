"""The STFT and the packet transforms behind one interface: a grid of frames and bins, at several shifts."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from torchse.transforms.stft import STFT, power
from torchse.transforms.wavelets import DWPT


class Grid(nn.Module):
    """Signals `(..., time)` to coefficients `(..., shifts, frames, bins)` and back.

    The signal is analysed at `shifts` delays within one hop, and the inverse is the mean over them.
    That is cycle spinning: it cancels much of the aliasing that a mask causes in a decimated transform.

    Args:
        transform: an `STFT`, a `DWPT` or a `DTCWPT`.
        shifts: the number of delays. The cost grows with it.

    >>> grid = Grid(DWPT(levels=4), shifts=2)
    >>> signal = torch.randn(1000)
    >>> torch.allclose(grid.inverse(grid(signal), 1000), signal, atol=1e-5)
    True
    """

    def __init__(self, transform: STFT | DWPT, *, shifts: int = 1) -> None:
        super().__init__()
        self.transform = transform
        if isinstance(transform, STFT):
            self.hop_length, self.bins = transform.hop_length, transform.bins
            self.lead = transform.lead // (2 * transform.hop_length)
        else:
            self.hop_length = self.bins = 1 << transform.levels
            self.lead = transform.lead
        # An odd step shifts every level of a wavelet tree.
        self.delays = [shift * (self.hop_length // shifts * 3 // 4 | 1) for shift in range(shifts)]

    def forward(self, signal: Tensor) -> Tensor:
        delayed = torch.stack([pad(signal, (delay, self.delays[-1] - delay)) for delay in self.delays], -2)
        coefficients = self.transform(delayed)
        return coefficients if isinstance(self.transform, STFT) else coefficients.mT

    def inverse(self, coefficients: Tensor, length: int) -> Tensor:
        coefficients = coefficients if isinstance(self.transform, STFT) else coefficients.mT
        delayed = self.transform.inverse(coefficients, length + self.delays[-1]).unbind(-2)
        copies = [copy[..., delay : delay + length] for copy, delay in zip(delayed, self.delays, strict=True)]
        return torch.stack(copies).mean(0)

    def power(self, coefficients: Tensor) -> Tensor:
        """`(..., frames, bins)`: the mean over the shifts."""
        return (
            (power(coefficients) if coefficients.is_complex() else coefficients.square())
            .mean(-3)
            .contiguous()
        )

    def sounding(self, signal: Tensor, frames: int) -> Tensor:
        """`(..., frames, 1)`: false where a frame lies on digital silence, and holds only filters' tails."""
        before = self.lead * self.hop_length
        hops = pad(signal, (before, frames * self.hop_length - before - signal.shape[-1]))
        return hops.unflatten(-1, (frames, -1)).any(-1, keepdim=True)
