"""Speech plus noise at a chosen signal-to-noise ratio."""

import zlib

import torch
from torch import Generator, Tensor

from torchse.data.clips import HELD_SAMPLES, Track
from torchse.data.cuts import looped, random_start
from torchse.data.level import active_level
from torchse.errors import InputError


def seeded(seed: int, *names: str) -> Generator:
    """A generator for the draws of one named thing, which then do not depend on what else is drawn."""
    return Generator().manual_seed(zlib.crc32(ascii((seed, *names)).encode()))


def sounding_start(noise: Tensor | Track, length: int, generator: Generator) -> int:
    """Where a random cut of `length` starts. One that would be digital silence moves to the peak."""
    start = random_start(len(noise), length, lambda count: torch.randint(count, (), generator=generator))
    stretches = (
        noise[at : min(at + HELD_SAMPLES, start + length)]
        for at in range(start, start + length, HELD_SAMPLES)
    )
    if len(noise) < length or any(stretch.any() for stretch in stretches):
        return start
    return min(noise.loudest if isinstance(noise, Track) else int(noise.abs().argmax()), len(noise) - length)


def cut(signal: Tensor, length: int, generator: Generator) -> Tensor:
    """A random stretch of a 1-D `signal`, which is looped if it is short. It is never digital silence."""
    if not signal.any():
        raise InputError("the noise is silent")
    return looped(signal, sounding_start(signal, length, generator), length).clone()


def unit_rms(signal: Tensor) -> Tensor:
    """`signal` at an RMS of 1."""
    return signal / signal.square().mean(-1, keepdim=True).sqrt()


def mix(
    speech: Tensor, noise: Tensor, snr: float, sample_rate: int, generator: Generator
) -> tuple[Tensor, Tensor]:
    """Add a random cut of `noise` to `speech`, both 1-D. Returns the mixture and the noise that is in it.

    `snr` is the speech's active level (ITU-T P.56) over the noise's power, in dB. The speech keeps its
    level, so the mixture may pass full scale.
    """
    level = active_level(speech, sample_rate)
    if not level.isfinite():
        raise InputError("the speech is silent or not finite")
    scaled = unit_rms(cut(noise, len(speech), generator).to(speech)) * 10 ** ((level - snr) / 20)
    return speech + scaled, scaled
