"""What a caller feeds blocks to: `Stream` for a long signal, and `LiveStream` for one that is being heard."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.enhancers.streaming import BlockProcessor, Frames, Queue, without_autocast
from torchse.errors import InputError, require_time_last

FADE_SECONDS = 0.05  # that a change of `max_attenuation` takes
LARGEST_SAMPLE = 1e10  # above 32-bit integers, and far under where a frame's power overflows
SPIKE_RATIO, LOUD_SHARE = 100, 8  # a spike is 40 dB above all but the loudest eighth of its hop


def dry_share(max_attenuation: float) -> float:
    """The share of the input that is mixed back in, so that no more than so many dB are taken away."""
    if not max_attenuation >= 0:
        raise InputError(f"max_attenuation must be 0 dB or more, not {max_attenuation}")
    return 10 ** (-float(max_attenuation) / 20)


def require_floats(samples: Tensor) -> Tensor:
    if not samples.is_floating_point():
        raise InputError(f"a module takes floating-point samples, not {samples.dtype}: use torchse.enhance")
    return samples


def as_tensor(samples: Tensor | np.ndarray) -> Tensor:
    """Arrays are copied, since torch shares neither a read-only one nor a reversed one."""
    return samples if isinstance(samples, Tensor) else torch.from_numpy(np.array(samples))


def without_spikes(hops: Tensor) -> Tensor:
    """`(..., hop)` with zeros for samples that no sound has: NaN, huge, or a lone spike past full scale."""
    size = hops.abs()
    size = size.where(size <= LARGEST_SAMPLE, torch.inf)
    loud = size.topk(size.shape[-1] // LOUD_SHARE + 1, sorted=False).values.amin(-1, keepdim=True)
    return hops.where(size <= (SPIKE_RATIO * loud).clamp(1.0, LARGEST_SAMPLE), 0)


class Stream:
    """Blocks `(..., time)` in, cleaned samples out. Joined, the output lines up with the input.

    Attributes:
        sample_rate: of the blocks, in Hz.
        max_attenuation: in dB. It may be set at any time and from any thread, and fades in over 50 ms.
    """

    def __init__(
        self,
        processor: BlockProcessor,
        max_attenuation: float,
        sample_rate: int,
        like: Tensor,
        check: Callable[[torch.Size], object],
    ) -> None:
        """`check` is shown the leading axes of the first block."""
        self.processor, self.sample_rate, self.max_attenuation = processor, sample_rate, max_attenuation
        self._like, self._check, self._dry = like, check, Queue()
        self._shape: torch.Size | None = None
        self._share: float | None = None  # of the input in the last sample that went out
        self._ended = False

    @property
    def max_attenuation(self) -> float:
        return self._max_attenuation

    @max_attenuation.setter
    def max_attenuation(self, limit: float) -> None:
        self._wanted_share, self._max_attenuation = dry_share(limit), limit

    def feed(self, block: Tensor | np.ndarray) -> Tensor:
        """Take the next floating-point block, of any size, and return the samples that are ready."""
        # A copy, since drivers reuse their buffers.
        samples = require_floats(as_tensor(block)).to(self._like, copy=isinstance(block, Tensor))
        if self._shape is None and samples.ndim:
            require_time_last(samples.shape, "a block")
            self._check(samples.shape[:-1])
            self._shape = samples.shape[:-1]
        if samples.ndim == 0 or samples.shape[:-1] != self._shape:
            wanted = (*(self._shape or ()), "time")
            raise InputError(f"a block must have the shape {wanted}, not {tuple(samples.shape)}")
        return self._push(samples, last=False)

    def flush(self) -> Tensor:
        """End the stream, and return what it held back."""
        return self._push(self._like.new_zeros(*self._shape or (), 0), last=True)

    def _push(self, block: Tensor, last: bool) -> Tensor:
        if self._ended:
            raise InputError("this stream was flushed: start a new one")
        self._ended, shape = last, block.shape[:-1]
        if self._shape is None or not shape.numel():
            return block
        # With a graph, the state would keep the whole history alive.
        with torch.inference_mode(), without_autocast(block.device):
            rows = self._admit(block.reshape(shape.numel(), block.shape[-1]), last)
            if rows.shape[-1] or last:
                self._dry.put(rows)
                rows = self._limited(self.processor.push(rows, last))
        return rows.reshape(*shape, rows.shape[-1]).clone()  # the caller may want to change it in place

    def _admit(self, rows: Tensor, last: bool) -> Tensor:
        return rows

    def _limited(self, clean: Tensor) -> Tensor:
        count, wanted = clean.shape[-1], self._wanted_share
        dry = self._dry.take(count)
        if not count:
            return clean
        share, self._share = self._share, wanted
        if share is None or share == wanted:
            return torch.lerp(clean, dry, wanted) if wanted else clean
        pace = (1 if wanted > share else -1) / (FADE_SECONDS * self.sample_rate)
        low, high = sorted([share, wanted])
        self._share = min(max(share + pace * count, low), high)
        shares = share + pace * torch.arange(1, count + 1, dtype=clean.dtype, device=clean.device)
        return torch.lerp(clean, dry, shares.clamp(low, high))


class LiveStream(Stream):
    """A `Stream` that holds back one frame, and outlasts bad samples, which it takes as zero.

    Attributes:
        latency: the most samples that have gone in and not yet come out.
        hop_length: output comes this many samples at a time.
    """

    def __init__(
        self,
        frames: Frames,
        max_attenuation: float,
        sample_rate: int,
        like: Tensor,
        check: Callable[[torch.Size], object],
    ) -> None:
        super().__init__(frames, max_attenuation, sample_rate, like, check)
        self.latency, self.hop_length = frames.stft.win_length - 1, frames.stft.hop_length
        self._waiting = Queue()

    def _admit(self, rows: Tensor, last: bool) -> Tensor:
        """Whole hops, so that what counts as a spike does not depend on the size of the blocks."""
        size = self._waiting.put(rows).shape[-1]
        rows = self._waiting.take(size if last else size - size % self.hop_length)
        if not rows.shape[-1] or (rows.is_cpu and abs(rows.numpy()).max() <= 1):
            return rows
        hops = pad(rows, (0, -rows.shape[-1] % self.hop_length)).unflatten(-1, (-1, self.hop_length))
        return without_spikes(hops).flatten(-2)[:, : rows.shape[-1]]
