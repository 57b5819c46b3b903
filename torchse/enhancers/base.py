"""What all enhancers share: shapes, padding, segments, the attenuation limit and saving."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from torchse.enhancers.learner import Learner
from torchse.enhancers.settings import setting
from torchse.enhancers.streaming import (
    BlockProcessor,
    Segments,
    Stream,
    block_samples,
    require_floats,
    within,
)
from torchse.errors import InputError, require_time_last
from torchse.products import arithmetic

SHORTEST_NOISE_SECONDS = 0.1
NOISE_SECONDS = 60  # of a longer noise sample, only the start is used


def peak(signals: Tensor) -> Tensor:
    """The largest magnitude of each signal, `(..., 1)`, or 1 where it is silent."""
    largest = signals.detach().abs().amax(-1, keepdim=True)
    return largest.where(largest > 0, 1)


def groups(lengths: Sequence[int], samples: int) -> Iterator[list[int]]:
    """Indices of items of like length, longest first, about `samples` to a group once they are padded."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        count = max(samples // max(lengths[order[start]], 1), 1)
        yield order[start : start + count]
        start += count


class Enhancer(Learner):
    """A method at one sample rate. A subclass writes `denoise`, and `learn` if it has weights.

    Settings:
        sample_rate: the rate of the signals that the module takes.
        max_attenuation: the most, in dB, that is taken away. That share of the input is mixed back in.
    """

    max_attenuation: float = setting(math.inf, 0, math.inf)

    uses_noise_sample: ClassVar[bool] = True
    """If not, `enhance` and the command refuse one."""
    group_blocks: ClassVar[int] = 1
    """The items of a batch are run together in groups of this many blocks."""

    def at_rate(self, sample_rate: int) -> Self:
        """The same model at another rate, if the method runs at any. Otherwise the model itself."""
        return self

    def denoise(self, noisy: Tensor, lengths: Tensor, noise: Tensor | None) -> Tensor:
        """Clean segments `(batch, time)`, which peak at 1 or are silent, and are zero past their `lengths`.

        `noise` is a sample `(time,)` of the noise alone. Its level says nothing about the segments'.
        """
        raise NotImplementedError

    def processor(self, noise: Tensor | None, **extras: Any) -> BlockProcessor:
        """The block-by-block form of the method, which `forward` runs."""

        def at_any_level(noisy: Tensor, lengths: Tensor) -> Tensor:
            scale = peak(noisy)
            return self.denoise(noisy / scale, lengths, noise) * scale

        return Segments(at_any_level, self.sample_rate)

    def forward(
        self,
        noisy: Tensor,
        lengths: Tensor | Sequence[int] | None = None,
        noise: Tensor | None = None,
        max_attenuation: float | None = None,
        **extras: Tensor,
    ) -> Tensor:
        """Clean `(..., time)` at `sample_rate`. Output past an item's length in `lengths` `(...)` is zero.

        `extras` are a method's own inputs, each `(..., n)`: a row for each item, or one for all.
        """
        require_time_last(require_floats(noisy).shape, "the input")
        if not noisy.numel():
            return noisy.clone()
        noise = None if noise is None else torch.as_tensor(noise)
        shape, time = noisy.shape[:-1], noisy.shape[-1]
        signals = noisy.reshape(-1, time).to(self.anchor.dtype)
        extras = {name: rows.expand(*shape, -1).reshape(len(signals), -1) for name, rows in extras.items()}
        widths = [time] * len(signals)
        if lengths is not None:
            lengths = torch.as_tensor(lengths, device=noisy.device).flatten().clamp(0, time)
            if len(lengths) != len(signals):
                raise InputError(f"there are {len(signals)} signals and {len(lengths)} lengths")
            if lengths.device.type == "cpu":  # skip the padding where looking at the lengths costs no wait
                widths = lengths.tolist()

        clean = torch.zeros_like(signals)
        for group in groups(widths, self.group_blocks * block_samples(noisy.device)):
            rows = slice(group[0], group[-1] + 1) if group == list(range(group[0], group[-1] + 1)) else group
            width = widths[group[0]]
            stream = self.blocks(
                noise, max_attenuation, **{name: extra[rows] for name, extra in extras.items()}
            )
            with arithmetic(noisy, noise, *extras.values(), *self.parameters(), *self.buffers()):
                if lengths is None:
                    done = stream.whole(signals[rows], None)
                else:
                    inside = within(lengths[rows], width)
                    done = stream.whole(signals[rows, :width].where(inside, 0), lengths[rows]) * inside
            clean[rows, :width] = done
        return clean.reshape(noisy.shape).to(noisy.dtype)

    def blocks(
        self, noise: Tensor | None = None, max_attenuation: float | None = None, **extras: Any
    ) -> Stream:
        """`forward` for a signal that comes in blocks. It may hold back a minute or more."""
        return self._stream(self.processor(self._noise_sample(noise), **extras), max_attenuation)

    def stream(self, noise: Tensor | None = None, max_attenuation: float | None = None) -> Stream:
        """A live stream with `feed` and `flush`, which holds back one frame."""
        raise InputError(f"{type(self).__name__} cannot stream: it needs to look ahead")

    def _stream(self, processor: BlockProcessor, max_attenuation: float | None) -> Stream:
        self._require_fitted()
        limit = self.max_attenuation if max_attenuation is None else max_attenuation
        if not limit >= 0:
            raise InputError(f"max_attenuation must be 0 dB or more, not {limit}")
        return Stream(processor, floor=10 ** (-limit / 20), like=self.anchor)

    def _noise_sample(self, noise: Tensor | None) -> Tensor | None:
        if noise is None:
            return None
        sample = torch.as_tensor(noise).flatten()[: NOISE_SECONDS * self.sample_rate].to(self.anchor)
        if len(sample) < SHORTEST_NOISE_SECONDS * self.sample_rate:
            raise InputError(f"the noise sample is too short: it needs at least {SHORTEST_NOISE_SECONDS} s")
        return sample / peak(sample)
