"""`torchse.enhance`: tensors, NumPy arrays and lists, of any layout, rate and sample type."""

import os
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cache
from numbers import Real
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from torchse import presets
from torchse.audio import pcm
from torchse.audio.header import Header
from torchse.enhancers.adapter import as_enhancer
from torchse.enhancers.base import Enhancer
from torchse.enhancers.streaming import without_autocast
from torchse.errors import InputError, require_time_last
from torchse.files import PathLike
from torchse.recording import batches
from torchse.recording.cleaner import Cleaner
from torchse.recording.pieces import Piece, Recording

Audio = TypeVar("Audio", bound=Tensor | np.ndarray | Sequence[Any])


@torch.no_grad()
def enhance(
    noisy: Audio,
    sample_rate: int | Sequence[int],
    model: PathLike | nn.Module = "default",
    noise: Tensor | np.ndarray | Sequence[Any] | None = None,
    max_attenuation: float | None = None,
    *,
    channel_dim: int | None = None,
    channels: str | None = None,
    device: torch.device | str | None = None,
) -> Audio:
    """Clean speech of any length, at any rate. The same type, shape, dtype and device come back.

    Args:
        noisy: a tensor, a NumPy array or a list of numbers `(..., time)`: floats at any level, or integers,
            which are kept from clipping. Or a list of those, of unequal lengths, which share batches.
        sample_rate: in Hz, from 4000 to 384000. A list of signals may have a list of rates.
        model: a bundled name, which is loaded once; a model file; or any module from `(batch, time)` to
            `(batch, time)` at its `sample_rate` attribute, or else 16 kHz. It is left in its own mode.
        noise: a sample of the noise alone, at `sample_rate` and at any level: 0.1 s or more. It is one for
            all, or has the input's leading axes, or is a list with one for each item.
        max_attenuation: the most, in dB, that is taken away. `None` leaves it to the model.
        channel_dim: an axis that holds the channels of one recording. Other axes are independent.
        channels: channels share a gain so far as they carry the same voice (`auto`), always (`linked`) or
            never (`apart`). If this is given without `channel_dim`, they are the axis before time.
        device: where the model runs. Without it, a module runs where it is, and a name or a file where the
            samples are. A module that is elsewhere is copied, not moved.

    No gradient flows through this function: for that, call the module that `torchse.load` gives.

    >>> enhance(np.zeros((2, 44100), np.int16), 44100, "wiener", channel_dim=0).dtype
    dtype('int16')
    >>> [len(clean) for clean in enhance([np.ones(8000), [0.5] * 300], 16000, nn.Tanh(), device="cpu")]
    [8000, 300]
    """
    several = _holds_signals(noisy)
    given: list[Any] = list(noisy) if several else [noisy]
    names = [f"item {index}" for index in range(len(given))] if several else ["the input"]
    rates = _rates(sample_rate, len(given))
    if channel_dim is None and channels is not None:
        channel_dim = -2 if any(np.ndim(_array(item, "the input")) > 1 for item in given) else None
    items = [_Item(*each, channel_dim) for each in zip(given, names, rates, strict=True)]
    if several and items:
        require_time_last((len(items), max(item.signals.shape[-1] for item in items)), "the input")

    home = items[0].signals.device if items else torch.device("cpu")
    cleaner = Cleaner(_model(model, device, home), max_attenuation, channels or "auto")
    noises = [noise] * len(items)
    if several and noise is not None and _holds_signals(noise):
        if len(noises := list(noise)) != len(items):
            raise InputError(f"there are {len(items)} signals and {len(noises)} noise samples")
    elif noise is not None and len(set(rates)) > 1:
        raise InputError("one noise sample needs all items at one rate, which is taken as its own")
    with without_autocast(home):
        _clean(items, noises, cleaner)
    results = [item.result() for item in items]
    if isinstance(noisy, np.ndarray) and several:
        return np.fromiter(results, object, len(results))  # type: ignore[return-value]
    return (tuple(results) if isinstance(noisy, tuple) else results) if several else results[0]  # type: ignore[return-value]


def _clean(items: list["_Item"], noises: list[Any], cleaner: Cleaner) -> None:
    """Fill in each item's output."""
    outputs: dict[Recording, Tensor] = {}
    informed: dict[int, Cleaner] = {id(None): cleaner}  # items with the same noise sample share batches

    def pieces() -> Iterator[Piece]:
        by_length = sorted(zip(items, noises, strict=True), key=lambda pair: -pair[0].signals.shape[-1])
        for item, noise in by_length:
            rate, samples = item.header.sample_rate, None
            if id(noise) not in informed:
                sample = _as_floats(_array(noise, "the noise sample"), "the noise sample")
                if sample.ndim > 1 and sample.shape[:-1] == item.signals.shape[:-1]:
                    samples = item.recordings(sample)
                else:
                    informed[id(noise)] = cleaner.with_noise(torch.atleast_2d(sample).flatten(0, -2), rate)
            for signals, output in zip(*map(item.recordings, (item.signals, item.clean)), strict=True):
                own = cleaner.with_noise(next(samples), rate) if samples else informed[id(noise)]
                recording = own.recording(item.header, item.ceiling)
                outputs[recording] = output
                yield from recording.pieces([signals])

    for piece, block in batches.cleaned(pieces(), cleaner.batch_samples()):
        output = outputs.pop(piece.recording) if piece.last else outputs[piece.recording]
        output[:, piece.start : piece.start + block.shape[-1]] = block


class _Item:
    """One array as `(..., channels, time)` floats, with room for its output."""

    def __init__(self, given: Any, name: str, sample_rate: int, channel_dim: int | None) -> None:
        self.array, self.listed = _array(given, name), isinstance(given, list | tuple)
        self.signals, self.channel_dim = _as_floats(self.array, name), channel_dim
        shape = tuple(self.signals.shape)
        if channel_dim is not None and channel_dim not in (*range(-len(shape), -1), *range(len(shape) - 1)):
            raise InputError(f"channel_dim={channel_dim} is no axis before time in {name}, {shape}")
        self.header = Header(sample_rate, 1 if channel_dim is None else max(shape[channel_dim], 1))
        integers = _integers(self.array)
        self.ceiling = pcm.ceiling(integers.bits) if integers else None
        self.clean = self.signals.new_empty(shape)

    def recordings(self, like: Tensor) -> Iterator[Tensor]:
        """Views `(channels, time)`, one for each recording, of a tensor with this item's leading axes."""
        moved = like.unsqueeze(-2) if self.channel_dim is None else like.movedim(self.channel_dim, -2)
        return (moved[index] for index in np.ndindex(*moved.shape[:-2]) if self.signals.numel())

    def result(self) -> Any:
        result = _like(self.clean, self.array)
        return result.tolist() if self.listed else result


def _holds_signals(noisy: Any) -> bool:
    """Whether this is several signals. `datasets` gives them as a list, or as an array of objects."""
    if isinstance(noisy, np.ndarray):
        return noisy.dtype == object and noisy.ndim == 1
    if not isinstance(noisy, list | tuple):
        return False
    return not noisy or not (isinstance(noisy[0], Real) or getattr(noisy[0], "ndim", 1) == 0)


def _array(given: Any, name: str) -> Any:
    """A list of numbers as an array of floats. Anything else is left to be checked."""
    if not isinstance(given, list | tuple):
        return given
    try:
        return np.array(given, np.float64)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{name} must hold numbers alone, in rows of one length") from None


def _rates(sample_rate: Any, count: int) -> list[int]:
    rates = list(sample_rate) if np.ndim(sample_rate) else [sample_rate] * count
    if len(rates) != count:
        raise InputError(f"there are {count} signals and {len(rates)} sample rates")
    for rate in rates:
        if rate is None or not float(rate).is_integer():
            raise InputError(f"the sample rate must be a whole number of Hz, not {rate}")
    return [int(rate) for rate in rates]


def _model(model: PathLike | nn.Module, device: torch.device | str | None, home: torch.device) -> Enhancer:
    if device is not None:
        try:
            home = torch.empty(0, device=device).device  # "cuda" gets its number
        except (RuntimeError, AssertionError, TypeError) as error:
            raise InputError(f"device={device!r} cannot be used: {str(error).splitlines()[0]}") from None
    if isinstance(model, nn.Module):
        enhancer = as_enhancer(model)
        return enhancer if device is None or enhancer.anchor.device == home else deepcopy(enhancer).to(home)
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"model must be a name, a file or an nn.Module, not {model!r}")
    return _bundled(model, home) if model in _names() else presets.load(model).to(home)


_names = cache(presets.names)


@cache
def _bundled(name: str, device: torch.device) -> Enhancer:
    with torch.inference_mode(False):  # the cached model outlives the caller's mode
        return presets.load(name).to(device)


def _integers(array: Tensor | np.ndarray) -> np.iinfo | torch.iinfo | None:
    if isinstance(array, Tensor):
        return None if array.is_floating_point() else torch.iinfo(array.dtype)
    return None if array.dtype.kind == "f" else np.iinfo(array.dtype)


def _as_floats(array: Tensor | np.ndarray, name: str) -> Tensor:
    """Checked samples as a tensor of at least single precision, with integers' full scale at 1."""
    if isinstance(array, np.ndarray) and array.dtype.kind in "fiu":
        wide = np.promote_types(array.dtype, np.float32).itemsize > 4
        signals = torch.from_numpy(np.require(array, np.float64 if wide else np.float32, ["C", "W"]))
    elif isinstance(array, Tensor) and not array.is_complex() and array.dtype != torch.bool:
        wide = array.element_size() > (4 if array.is_floating_point() else 2)
        signals = array.detach().cpu() if wide and array.is_mps else array.detach()  # mps has no float64
        signals = signals.to(torch.float64 if wide else torch.float32)
    else:
        kind = getattr(array, "dtype", type(array).__name__)
        raise InputError(f"{name} must be a tensor, an array or a list of floats or integers, not {kind}")
    if not array.ndim:
        raise InputError(f"{name} has no time axis")
    require_time_last(array.shape, name)
    if integers := _integers(array):
        return signals / 2.0 ** (integers.bits - 1) - int(integers.min == 0)
    if signals.numel() and not torch.stack(signals.aminmax()).isfinite().all():
        raise InputError(f"{name} holds NaN or infinite samples")
    return signals


def _like(signals: Tensor, array: Tensor | np.ndarray) -> Tensor | np.ndarray:
    """The inverse of `_as_floats`."""
    if integers := _integers(array):
        steps = pcm.quantise(signals.cpu().numpy(), integers.bits)
        signals = torch.from_numpy(steps + 2.0 ** (integers.bits - 1) if integers.min == 0 else steps)
    if isinstance(array, Tensor):
        return signals.to(array.dtype).to(array.device)
    return np.ascontiguousarray(signals.numpy(), array.dtype)
