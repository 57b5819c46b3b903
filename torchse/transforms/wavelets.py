"""The dual-tree complex wavelet transform, its packet form, and the real wavelet packet transform."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from torchse.errors import InputError
from torchse.transforms.filter_bank import FilterBank
from torchse.transforms.packet_bank import BLOCK, PacketBank
from torchse.transforms.wavelet_filters import dual_filters, real_filters

MAX_LEVELS = 16
CACHED_SAMPLES, PACKET_SAMPLES = 1 << 18, 1 << 19

Count = TypeVar("Count", int, Tensor)


def _checked_levels(levels: int) -> int:
    if not 1 <= levels <= MAX_LEVELS:
        raise InputError(f"levels must be between 1 and {MAX_LEVELS}, not {levels}")
    return levels


def _one_tree(signal: Tensor) -> Tensor:
    if not signal.is_floating_point() or signal.ndim == 0:
        raise InputError(
            f"a signal is real floating-point (..., time), not {signal.dtype} {tuple(signal.shape)}"
        )
    return signal[..., None]


def _pairs(band: Tensor) -> Tensor:
    if not band.is_complex():
        raise InputError(f"the bands of a dual tree are complex, not {band.dtype}")
    return torch.view_as_real(band.resolve_conj())


def _rows_like(part: Tensor, rows: int) -> Tensor:
    """Room for `rows` rows. NumPy asks for huge pages, which spares a large batch most page faults."""
    if part.is_cpu and len(part) < rows and part.dtype is torch.float32:
        return torch.from_numpy(np.empty((rows, *part.shape[1:]), np.float32))
    return part.new_empty(rows, *part.shape[1:])


def _by_rows(work: Callable[..., list[Tensor]], inputs: list[Tensor], samples: int) -> list[Tensor]:
    """`work` on tensors `(..., n, trees)`, a few rows at a time, so that all levels run in a CPU's cache."""
    batch, row = inputs[0].shape[:-2], inputs[0].shape[-2:].numel()
    step = max(samples // max(row, 1) if inputs[0].is_cpu else batch.numel(), 1)
    groups = (tensor.reshape(batch.numel(), *tensor.shape[-2:]).split(step) for tensor in inputs)
    outputs: list[Tensor] = []
    for index, group in enumerate(zip(*groups, strict=True)):
        parts = work(*group)
        outputs = outputs or [_rows_like(part, batch.numel()) for part in parts]
        for output, part in zip(outputs, parts, strict=True):
            output[index * step : (index + 1) * step] = part
    return [output.view(*batch, *output.shape[1:]) for output in outputs]


class DTCWT(nn.Module):
    """Signals `(..., time)` to `levels + 1` complex bands `(..., n)`: the finest first, the low-pass last.

    The real part is tree a and the imaginary part tree b. The first level has Farras' filters, and
    the others Kingsbury's `qshift`. Each tree is orthonormal. The signal is zero outside itself, so a
    band holds a few coefficients more than its share, and padding changes none of them. After Selesnick,
    Baraniuk and Kingsbury, "The dual-tree complex wavelet transform" (2005).

    Args:
        levels: how many times the lowest band is halved.
        qshift: `qshift_06`, `qshift_a` to `qshift_d`, or `qshift_32`, which have from 10 to 32 taps.

    >>> dtcwt = DTCWT(levels=3)
    >>> signal = torch.randn(1000)
    >>> [len(band) for band in dtcwt(signal)]
    [504, 256, 132, 132]
    >>> torch.allclose(dtcwt.inverse(dtcwt(signal), 1000), signal, atol=1e-5)
    True
    """

    def __init__(self, levels: int = 3, *, qshift: str = "qshift_a") -> None:
        super().__init__()
        self.levels = _checked_levels(levels)
        self.first = FilterBank(dual_filters("farras"), fan_out=True)
        self.later = FilterBank(dual_filters(qshift))

    def forward(self, signal: Tensor) -> list[Tensor]:
        return [
            torch.view_as_complex(band)
            for band in _by_rows(self._analyse, [_one_tree(signal)], CACHED_SAMPLES)
        ]

    def inverse(self, bands: Sequence[Tensor], length: int) -> Tensor:
        if len(bands) != self.levels + 1:
            raise InputError(f"{self.levels} levels have {self.levels + 1} bands, not {len(bands)}")
        return _by_rows(partial(self._synthesise, length), [_pairs(band) for band in bands], CACHED_SAMPLES)[
            0
        ][..., 0]

    def _analyse(self, low: Tensor) -> list[Tensor]:
        bands = []
        for level in range(self.levels):
            low, high = (self.later if level else self.first)(low)
            bands.append(high)
        return [*bands, low]

    def _synthesise(self, length: int, *bands: Tensor) -> list[Tensor]:
        low = bands[-1]
        for level in reversed(range(1, self.levels)):
            low = self.later.inverse(low, bands[level], bands[level - 1].shape[-2])
        return [self.first.inverse(low, bands[0], length)]


class DWPT(nn.Module):
    """Signals `(..., time)` to `2 ** levels` real bands of equal width, `(..., bands, n)`, the lowest first.

    The signal is zero outside itself, so padding changes no coefficient.

    Args:
        levels: how many times every band is halved.
        wavelet: an orthonormal one of PyWavelets, or a q-shift filter such as `qshift_32`.

    >>> dwpt = DWPT(levels=3, wavelet="db16")
    >>> signal = torch.randn(1000)
    >>> dwpt(signal).shape
    torch.Size([8, 152])
    >>> torch.allclose(dwpt.inverse(dwpt(signal), 1000), signal, atol=1e-5)
    True
    """

    def __init__(self, levels: int = 3, *, wavelet: str = "db16") -> None:
        super().__init__()
        self.levels = _checked_levels(levels)
        first, later = self._first_filters(wavelet), real_filters(wavelet)
        self.first, self.later = PacketBank(first), PacketBank(later)
        # Decimating a high half mirrors it, so a tree's leaves lie in the order of a Gray code.
        bands = torch.arange(1 << levels)[:, None]
        leaves = (bands ^ (bands >> 1)) + (torch.arange(len(first)) << levels)
        self.order: Tensor
        self.register_buffer("order", leaves.flatten(), persistent=False)

    def forward(self, signal: Tensor) -> Tensor:
        return self._bands(signal)[..., 0]

    def inverse(self, bands: Tensor, length: int) -> Tensor:
        """The signals `(..., length)` of bands `(..., bands, n)`."""
        return self._signal(bands[..., None], length)

    def size(self, length: Count) -> Count:
        """How many coefficients of each band a signal of `length` samples touches."""
        for level in range(self.levels):
            length = (length + (self.later if level else self.first).taps - 1) // 2
        return length

    @property
    def lead(self) -> int:
        """The number of coefficients before the signal's start, if the filters are nearly symmetric."""
        return round((self.later.taps / 2 - 1) * (1 - 0.5**self.levels))

    def _first_filters(self, wavelet: str) -> Tensor:
        return real_filters(wavelet)

    def _bands(self, signal: Tensor) -> Tensor:
        """`(..., bands, n, trees)`. In memory, the bands of one moment lie together, as a spectrum's do."""
        (leaves,) = _by_rows(self._analyse, [_one_tree(signal)], PACKET_SAMPLES)
        return leaves.unflatten(-1, (1 << self.levels, self.first.trees)).transpose(-2, -3)

    def _signal(self, bands: Tensor, length: int) -> Tensor:
        count = 1 << self.levels
        if bands.ndim < 3 or bands.shape[-3] != count:
            raise InputError(f"{self.levels} levels have {count} bands, not {tuple(bands.shape[:-1])}")
        leaves, at_once = bands.transpose(-2, -3).flatten(-2), PACKET_SAMPLES * self.first.trees
        return _by_rows(partial(self._synthesise, length), [leaves], at_once)[0][..., 0]

    def _blocks(self, length: int) -> list[int]:
        """How many blocks hold a signal, and then each level's nodes."""
        leads = [self.first.lead] + [self.later.lead] * (self.levels - 1)
        counts = [max(-(-length // BLOCK), 1)]
        for lead in leads:
            counts.append(-(-(counts[-1] + lead) // 2))
        return counts

    def _analyse(self, signals: Tensor) -> list[Tensor]:
        rows, length, _ = signals.shape
        if not rows:
            return [signals.new_zeros(0, self.size(length), len(self.order))]
        nodes = self.first(_in_blocks(signals, self._blocks(length)[0])[:, :, 0])
        for _ in range(1, self.levels):
            nodes = self._split(nodes, rows)
        leaves = nodes.unflatten(1, (rows, -1)).index_select(2, self.order)
        return [leaves.permute(1, 0, 3, 2).flatten(1, 2)[:, : self.size(length)]]

    def _synthesise(self, length: int, leaves: Tensor) -> list[Tensor]:
        if not (rows := len(leaves)):
            return [leaves.new_zeros(0, length, 1)]
        *counts, last = self._blocks(length)
        nodes = _in_blocks(leaves, last).index_select(2, self.order.argsort()).flatten(1, 2)
        for count in reversed(counts[1:]):
            nodes = self._merge(nodes, count, rows)
        return [self.first.inverse(nodes, counts[0]).transpose(0, 1).flatten(1)[:, :length, None]]

    def _split(self, nodes: Tensor, rows: int) -> Tensor:
        """A level after the first. The nodes lie by signal, of which there are `rows`, then by tree."""
        return self.later(nodes)

    def _merge(self, halves: Tensor, blocks: int, rows: int) -> Tensor:
        return self.later.inverse(halves, blocks)


def _in_blocks(values: Tensor, count: int) -> Tensor:
    """`(rows, n, width)` as `(count, rows, width, BLOCK)`."""
    padded = pad(values, (0, 0, 0, count * BLOCK - values.shape[1]))
    return padded.unflatten(1, (count, BLOCK)).permute(1, 0, 3, 2).contiguous()


class DTCWPT(DWPT):
    """The packet form of the DTCWT: `(..., time)` to complex `(..., 2 ** levels, n)`, the lowest band first.

    The trees must differ only until they are a Hilbert pair: by one sample at the first level, then by
    the q-shift filters down the low-pass side of each half. All other nodes share tree a's filters. After
    Bayram and Selesnick, "On the dual-tree complex wavelet packet and M-band transforms" (2008).

    Args:
        levels: how many times every band is halved.
        qshift: which of Kingsbury's filters, as for `DTCWT`.

    >>> packets = DTCWPT(levels=5)
    >>> signal = torch.randn(1000)
    >>> torch.allclose(packets.inverse(packets(signal), 1000), signal, atol=1e-5)
    True
    """

    def __init__(self, levels: int = 3, *, qshift: str = "qshift_32") -> None:
        filters = dual_filters(qshift)
        super().__init__(levels, wavelet=qshift)
        self.tree_b = PacketBank(filters[1:])

    def forward(self, signal: Tensor) -> Tensor:
        return torch.view_as_complex(self._bands(signal))

    def inverse(self, bands: Tensor, length: int) -> Tensor:
        return self._signal(_pairs(bands), length)

    def _first_filters(self, wavelet: str) -> Tensor:
        return torch.cat([pad(real_filters(wavelet), delay) for delay in ((1, 1), (2, 0))])

    def _split(self, nodes: Tensor, rows: int) -> Tensor:
        halves = self.later(nodes)
        lowest = _lowest_of_b(halves, rows, 2)
        lowest.copy_(self.tree_b(_lowest_of_b(nodes, rows, 1).flatten(1, 3)).view(lowest.shape))
        return halves

    def _merge(self, halves: Tensor, blocks: int, rows: int) -> Tensor:
        nodes = self.later.inverse(halves, blocks)
        lowest = _lowest_of_b(nodes, rows, 1)
        lowest.copy_(
            self.tree_b.inverse(_lowest_of_b(halves, rows, 2).flatten(1, 3), blocks).view(lowest.shape)
        )
        return nodes


def _lowest_of_b(nodes: Tensor, rows: int, count: int) -> Tensor:
    """A view of the `count` lowest nodes in each half of tree b."""
    return nodes.unflatten(1, (rows, 2, 2, -1))[:, :, 1, :, :count]
