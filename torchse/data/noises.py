"""Noise made on demand. Each function returns `(length,)` at an RMS of 1."""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice

import numpy as np
import torch
from torch import Generator, Tensor

from torchse.data.mixing import cut, unit_rms
from torchse.errors import InputError
from torchse.transforms.stft import STFT, power

GENERATED = ("white", "speech_shaped", "babble")
SPECTRUM_RECORDINGS = 100  # enough for a long-term spectrum, however large the corpus


def _shuffled(speech: Tensor | Sequence[Tensor], generator: Generator) -> Iterator[Tensor]:
    """The recordings that are not silent, at one level, in random order."""
    recordings = list(torch.atleast_2d(speech)) if isinstance(speech, Tensor) else speech
    order = torch.randperm(len(recordings), generator=generator).tolist()
    audible = map(unit_rms, filter(torch.any, (recordings[index] for index in order)))
    if (first := next(audible, None)) is None:
        raise InputError("the speech to make noise from is silent")
    yield first
    yield from audible


def white(length: int, generator: Generator) -> Tensor:
    """White Gaussian noise."""
    return unit_rms(torch.randn(length, generator=generator))


def speech_shaped(
    speech: Tensor | Sequence[Tensor], length: int, sample_rate: int, generator: Generator
) -> Tensor:
    """Gaussian noise with the long-term spectrum of `speech`: one recording, or a sequence of them."""
    stft = STFT(2 * round(0.016 * sample_rate), window="hann")
    recordings = islice(_shuffled(speech, generator), SPECTRUM_RECORDINGS)
    spectrum = torch.stack([power(stft(recording.cpu())).sum(0) for recording in recordings]).sum(0)
    shape = np.interp(np.fft.rfftfreq(length), np.fft.rfftfreq(stft.n_fft), spectrum.numpy())
    shaped = torch.fft.rfft(white(length, generator)) * torch.from_numpy(shape).sqrt().float()
    return unit_rms(torch.fft.irfft(shaped, length))


def babble(speech: Tensor | Sequence[Tensor], length: int, generator: Generator, talkers: int = 8) -> Tensor:
    """`talkers` voices at once and at one level, each a chain of random recordings from `speech`."""
    recordings = cycle(_shuffled(speech, generator))
    voices = []
    for _ in range(talkers):
        chain = [next(recordings)]
        while sum(map(len, chain)) < 2 * length:  # so that voices start at different places
            chain.append(next(recordings))
        voices.append(unit_rms(cut(torch.cat(chain), length, generator)))
    return unit_rms(torch.stack(voices).sum(0))


def generate(
    kind: str, speech: Callable[[], Sequence[Tensor]], length: int, sample_rate: int, generator: Generator
) -> Tensor:
    """The noise of that name in `GENERATED`. `speech` is asked for only by those that are made from it."""
    if kind == "white":
        return white(length, generator)
    if kind == "babble":
        return babble(speech(), length, generator)
    return speech_shaped(speech(), length, sample_rate, generator)
