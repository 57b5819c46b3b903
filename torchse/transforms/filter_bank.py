"""One level of the dual-tree transform, as matrix products on blocks of samples."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from torchse.products import product
from torchse.transforms.wavelet_filters import pytorch_wavelets

BLOCK = 8  # coefficients of each band that one row of a product gives or takes


def _tree_responses(filters: Tensor, block: int) -> tuple[Tensor, Tensor]:
    banks, spare = pytorch_wavelets().dwt.lowlevel, filters.shape[-1] // 2 - 1
    samples = torch.eye(2 * (block + spare), dtype=filters.dtype)[:, None, None]
    coefficients = torch.eye(block + spare, dtype=filters.dtype)[:, None, None]
    low, high = filters.flip(-1)
    analysis = banks.afb1d(samples, low, high, mode="zero")[:, :, 0, spare : spare + block].transpose(0, 1)
    silent = torch.zeros_like(coefficients)
    synthesis = [banks.sfb1d(*bands, low, high) for bands in ((coefficients, silent), (silent, coefficients))]
    return analysis, torch.stack(synthesis)[:, :, 0, 0]


def responses(filters: Tensor, block: int) -> tuple[Tensor, Tensor]:
    """What pytorch_wavelets' filter banks make of each sample, and each coefficient, of one block.

    They are `(trees, low or high, samples, block)` and `(trees, low or high, coefficients, 2 * block)`.
    """
    analysis, synthesis = zip(*(_tree_responses(tree, block) for tree in filters), strict=True)
    return torch.stack(analysis), torch.stack(synthesis)


def in_two_floats(exact: Tensor) -> Tensor:
    """Two float32 parts, whose sum is exact in float64 whatever a module that holds them was cast to."""
    return torch.stack([exact, exact - exact.float()]).float()


def _windows(signal: Tensor, size: int, hop: int, lead: int, count: int) -> Tensor:
    """`count` windows of each signal `(..., n, trees)`, as the rows of a matrix. Outside it are zeros."""
    trees, after = signal.shape[-1], (count - 1) * hop + size - lead - signal.shape[-2]
    flat = pad(signal.flatten(-2), (lead * trees, after * trees))
    return flat.unfold(-1, size * trees, hop * trees).contiguous().flatten(0, -2)


class FilterBank(nn.Module):
    """Signals `(..., n, trees)` to their low and high halves, each `(..., (n + taps - 1) // 2, trees)`.

    `filters` are orthonormal, `(trees, low or high, taps)`, in float64. With `fan_out`, all trees take
    one signal `(..., n, 1)`, and the inverse is their mean. The signal is zero outside itself and every
    coefficient that it touches is kept, so padding changes none.

    A convolution with so few channels is several times slower than these products.
    """

    def __init__(self, filters: Tensor, *, fan_out: bool = False) -> None:
        super().__init__()
        self.trees, _, self.taps = filters.shape
        self.inputs = 1 if fan_out else self.trees
        analysis, synthesis = responses(filters, BLOCK)
        routes = torch.ones(1, self.trees) if fan_out else torch.eye(self.trees)
        analysis = torch.einsum("tbnk,it->bnikt", analysis, routes.double())
        synthesis = torch.einsum("tbkn,it->bktni", synthesis, (routes / routes.sum(1, keepdim=True)).double())
        self.analysis: Tensor
        self.synthesis: Tensor
        for name, exact in (("analysis", analysis), ("synthesis", synthesis)):
            self.register_buffer(name, in_two_floats(exact.flatten(3).flatten(1, 2)), persistent=False)

    def forward(self, signal: Tensor) -> tuple[Tensor, Tensor]:
        size, lead = (signal.shape[-2] + self.taps - 1) // 2, self.taps - 2
        count = max(-(-size // BLOCK), 1)
        windows = _windows(signal, 2 * BLOCK + lead, 2 * BLOCK, lead, count)
        low, high = (
            product(windows, matrix).view(*signal.shape[:-2], count * BLOCK, self.trees)[..., :size, :]
            for matrix in self.analysis.to(signal).sum(0)
        )
        return low, high

    def inverse(self, low: Tensor, high: Tensor, length: int) -> Tensor:
        count = max(-(-length // (2 * BLOCK)), 1)
        from_low, from_high = (
            product(_windows(band, BLOCK + self.taps // 2 - 1, BLOCK, 0, count), matrix)
            for band, matrix in zip((low, high), self.synthesis.to(low).sum(0), strict=True)
        )
        return from_low.add_(from_high).view(*low.shape[:-2], count * 2 * BLOCK, self.inputs)[..., :length, :]
