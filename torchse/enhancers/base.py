"""What all enhancers share: shapes, padding, segments, noise samples and the attenuation limit."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from torchse.enhancers.explaining import with_all_settings
from torchse.enhancers.learner import Learner
from torchse.enhancers.settings import setting
from torchse.enhancers.streaming import (
    BlockProcessor,
    Frames,
    Segments,
    block_samples,
    length_mask,
    like_lengths,
    process_whole,
    without_autocast,
)
from torchse.enhancers.streams import LiveStream, Stream, as_tensor, dry_share, require_floats
from torchse.errors import InputError, require_time_last, unknown
from torchse.products import inference_unless_tracked

SHORTEST_NOISE_SECONDS = 0.1
NOISE_SECONDS = 60  # of a longer noise sample, only the start is used
LOWEST_RATE, HIGHEST_RATE = 4000, 384000  # of a model that runs at any rate


def peak(signals: Tensor) -> Tensor:
    """The largest magnitude of each signal, `(..., 1)`, or 1 where it is silent."""
    largest = signals.detach().abs().amax(-1, keepdim=True)
    return largest.where(largest > 0, 1)


class Enhancer(Learner):
    """A method at one sample rate, as a module from `(..., time)` to `(..., time)`.

    A subclass writes `denoise`, `causal` if it can stream, and `learn` if it has weights. It gets batches,
    padding, long signals and the attenuation limit from here.

    Settings:
        sample_rate: of the signals that the module takes, in Hz.
        max_attenuation: the most, in dB, that is taken away. That share of the input is mixed back in.

    >>> class Gate(Enhancer):
    ...     threshold: float = 0.1
    ...     learns = False
    ...     def denoise(self, noisy, lengths, noise):
    ...         return noisy * (noisy.abs() > self.threshold)
    >>> Gate(threshold=0.3)(torch.tensor([4.0, 1.0, 2.0]))
    tensor([4., 0., 2.])
    """

    max_attenuation: float = setting(math.inf, 0, math.inf)

    lookahead = True
    """Whether `forward` runs `denoise`, and not `causal`. A method with both makes this a setting."""
    uses_noise_sample: ClassVar[bool] = True
    """If not, `enhance` and the command refuse one."""
    noise_per_row: ClassVar[bool] = False
    """Whether `noise` may also be `(batch, time)`, with zeros for none. If not, such items run one by one."""
    extra_inputs: ClassVar[Mapping[str, int]] = {}
    """The method's own keywords, each with the power of the signal's level that it scales by."""
    group_blocks: ClassVar[int] = 1
    """The items of a batch are run together in groups of this many blocks."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__doc__ = with_all_settings(cls)

    def denoise(self, noisy: Tensor, lengths: Tensor, noise: Tensor | None) -> Tensor:
        """Clean segments `(batch, time)`, which peak at 1 or are silent, and are zero past their `lengths`.

        `noise` is a sample `(time,)` of the noise alone. Its level says nothing about the segments'.
        """
        raise NotImplementedError

    def causal(self, noise: Tensor | None) -> Frames:
        """The form of the method that needs only the past, with `noise` as in `denoise`."""
        raise InputError(f"{type(self).__name__} cannot stream: it needs to look ahead")

    def at_rate(self, sample_rate: int) -> Self:
        """The same weights at `sample_rate` Hz, if the method runs at any rate, or else the model itself."""
        return self

    def forward(
        self,
        noisy: Tensor,
        lengths: Tensor | Sequence[int] | None = None,
        noise: Tensor | None = None,
        max_attenuation: float | None = None,
        **extras: Tensor,
    ) -> Tensor:
        """Clean floating-point signals at `sample_rate`.

        Args:
            noisy: `(..., time)`. The result has its shape and dtype.
            lengths: `(...)`, in samples. Output past an item's length is zero.
            noise: a sample of the noise alone, of 0.1 s or more and at any level: `(n,)` for all items,
                or `(..., n)` with one for each. There, a row of zeros means none.
            max_attenuation: in dB, in place of the setting.
            extras: the method's `extra_inputs`, each `(..., n)`: a row for each item, or one for all.
        """
        if torch.jit.is_tracing():
            raise InputError(
                "an enhancer cannot be traced, since its steps depend on the input's shape:"
                " `torchse export` writes a graph that takes any length"
            )
        require_time_last(require_floats(noisy).shape, "the input")
        self._require_known(extras)
        dry = dry_share(self.max_attenuation if max_attenuation is None else max_attenuation)
        if not noisy.numel():
            return noisy.clone()
        shape, time = noisy.shape[:-1], noisy.shape[-1]
        signals = noisy.reshape(-1, time).to(self.anchor.dtype)
        noise = self._noise_sample(noise)
        if noise is not None and noise.ndim > 1:
            noise = _for_each_item("noise", noise, shape)
        extras = {name: _for_each_item(name, rows, shape).to(self.anchor) for name, rows in extras.items()}
        widths = [time] * len(signals)
        if lengths is not None:
            lengths = torch.as_tensor(lengths).flatten().clamp(0, time)
            if len(lengths) != len(signals):
                raise InputError(f"there are {len(signals)} signals and {len(lengths)} lengths")
            if lengths.is_cpu:  # skip the padding where looking at the lengths costs no wait
                widths = lengths.tolist()
            lengths = lengths.to(noisy.device, non_blocking=lengths.is_cpu)

        clean = torch.zeros_like(signals)
        inputs = [noisy, noise, *extras.values(), *self.parameters(), *self.buffers()]
        for rows, width, sample in self._groups(widths, noise, noisy.device):
            with inference_unless_tracked(*inputs), without_autocast(noisy.device):
                processor = self.processor(sample, **{name: extra[rows] for name, extra in extras.items()})
                if lengths is None:
                    part = signals[rows]
                    done = process_whole(processor, part, None)
                else:
                    inside = length_mask(lengths[rows], width)
                    part = signals[rows, :width].where(inside, 0)
                    done = process_whole(processor, part, lengths[rows]) * inside
            clean[rows, :width] = torch.lerp(done, part, dry) if dry else done
        return clean.reshape(noisy.shape).to(noisy.dtype)

    def processor(self, noise: Tensor | None, **extras: Any) -> BlockProcessor:
        """The block-by-block form of the method, which `forward` and `blocks` run."""
        if not self.lookahead:
            return self.causal(noise, **extras)

        def at_any_level(
            noisy: Tensor, lengths: Tensor, noise: Tensor | None = noise, **own: Tensor
        ) -> Tensor:
            scale = peak(noisy)
            own = {name: rows / scale ** self.extra_inputs[name] for name, rows in own.items()}
            return self.denoise(noisy / scale, lengths, noise, **own) * scale

        per_row = {"noise": noise} if noise is not None and noise.ndim > 1 else {}
        return Segments(at_any_level, self.sample_rate, extras | per_row)

    def blocks(
        self, noise: Tensor | None = None, max_attenuation: float | None = None, **extras: Tensor
    ) -> Stream:
        """`forward` for a signal that comes in blocks, with `feed` and `flush`. It may hold back a minute."""
        self._require_known(extras)
        rows = {name: x.reshape(-1, x.shape[-1]).to(self.anchor) for name, x in extras.items()}
        return self._start(Stream, partial(self.processor, **rows), noise, max_attenuation)

    def stream(
        self,
        noise: Tensor | None = None,
        max_attenuation: float | None = None,
        *,
        sample_rate: int | None = None,
    ) -> LiveStream:
        """A live stream with `feed` and `flush`, which holds back `latency` samples: under one frame.

        Args:
            noise, max_attenuation: as in `forward`. The stream's `max_attenuation` can change as it runs.
            sample_rate: of the blocks and of `noise`, in Hz. By default, the model's own.

        >>> import torchse
        >>> stream = torchse.load("wiener").stream(sample_rate=48000)
        >>> stream.latency, len(stream.feed(torch.randn(4800))), len(stream.flush())
        (1535, 3840, 960)
        """
        model = self
        if sample_rate is not None and sample_rate != self.sample_rate:
            if not LOWEST_RATE <= sample_rate <= HIGHEST_RATE or sample_rate % 1:
                raise InputError(
                    f"sample_rate must be a whole number of Hz from {LOWEST_RATE} to {HIGHEST_RATE},"
                    f" not {sample_rate}"
                )
            model = self.at_rate(int(sample_rate))
            if model.sample_rate != sample_rate:
                self.causal(None)  # a model that streams at no rate should say that first
                name = type(self).__name__
                raise InputError(f"this {name} runs only at {self.sample_rate} Hz, not at {sample_rate} Hz")
        return model._start(LiveStream, model.causal, noise, max_attenuation)

    def _start(
        self,
        kind: Callable[..., Any],
        form: Callable[[Tensor | None], BlockProcessor],
        noise: Tensor | None,
        max_attenuation: float | None,
    ) -> Any:
        sample = self._noise_sample(noise)
        per_row = sample is not None and sample.ndim > 1
        if per_row and not self.noise_per_row:
            raise InputError(f"in blocks, {type(self).__name__} takes one noise sample for all rows")

        def check(shape: torch.Size) -> None:
            if sample is not None and per_row and sample.shape[:-1] != shape:
                raise _misfit("noise", sample, shape)

        with torch.inference_mode(), without_autocast(self.anchor.device):
            processor = form(sample.flatten(0, -2) if sample is not None and per_row else sample)
        limit = self.max_attenuation if max_attenuation is None else max_attenuation
        return kind(processor, limit, self.sample_rate, self.anchor, check)

    def _groups(
        self, widths: list[int], noise: Tensor | None, device: torch.device
    ) -> Iterator[tuple[slice | list[int], int, Tensor | None]]:
        """The rows that run together, their width, and their noise sample."""
        per_row = noise is not None and noise.ndim > 1
        together = 1 if per_row and not self.noise_per_row else self.group_blocks * block_samples(device)
        for group in like_lengths(widths, together):
            rows = slice(group[0], group[-1] + 1) if group == list(range(group[0], group[-1] + 1)) else group
            sample = noise
            if noise is not None and per_row:
                sample = noise[rows] if self.noise_per_row else _without_padding(noise[group[0]])
            if widths[group[0]]:
                yield rows, widths[group[0]], sample

    def _require_known(self, extras: Mapping[str, Tensor]) -> None:
        for name in extras:
            if name not in self.extra_inputs:
                raise unknown("argument", name, ["lengths", "noise", "max_attenuation", *self.extra_inputs])

    def _noise_sample(self, noise: Tensor | None) -> Tensor | None:
        """At a peak of 1: `(time,)` if it is one sample, or else `(..., time)`."""
        if noise is None:
            return None
        sample = torch.atleast_1d(as_tensor(noise))
        require_time_last(sample.shape, "the noise sample")
        if sample.shape[-1] < SHORTEST_NOISE_SECONDS * self.sample_rate:
            raise InputError(f"the noise sample is too short: it needs at least {SHORTEST_NOISE_SECONDS} s")
        sample = sample[..., : NOISE_SECONDS * self.sample_rate].to(self.anchor)
        if sample.is_cpu and not sample.isfinite().all():
            raise InputError("the noise sample holds NaN or infinite values")
        sample = sample / peak(sample)
        if sample.shape[:-1].numel() > 1:
            return sample
        return sample.flatten() if not sample.is_cpu or sample.any() else None

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Under `.half()` and `.bfloat16()`, stay in float32, for the reason of `without_autocast`."""

        def at_least_single(tensor: Tensor) -> Tensor:
            moved = fn(tensor)
            narrow = moved.is_floating_point() and moved.element_size() < 4
            return tensor.to(moved.device, torch.float32) if narrow else moved

        return super()._apply(at_least_single, recurse)


def _for_each_item(name: str, values: Tensor, shape: torch.Size) -> Tensor:
    """`(..., n)` as a row for each item of a batch of that `shape`."""
    try:
        return values.expand(*shape, -1).reshape(shape.numel(), -1)
    except RuntimeError:
        raise _misfit(name, values, shape) from None


def _misfit(name: str, values: Tensor, shape: torch.Size) -> InputError:
    return InputError(
        f"{name} has the shape {tuple(values.shape)}, and the signals {(*shape, 'time')}:"
        " give one row for all, or one for each"
    )


def _without_padding(sample: Tensor) -> Tensor | None:
    """A row of noise without the zeros at its end, or None if it has nothing else."""
    sounding = sample.nonzero()
    return sample[: int(sounding[-1]) + 1] if len(sounding) else None
