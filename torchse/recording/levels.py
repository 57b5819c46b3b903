"""How loud a recording was, and how much of it the model took."""

import math
from dataclasses import dataclass

from torch import Tensor

MOST_DECIBELS = 10  # speech in noise as loud as itself loses about 4
HIGHEST_SNR = 60.0


def peak(signals: Tensor) -> float:
    lowest, highest = signals.aminmax()
    return float(highest.maximum(-lowest))


def inner(first: Tensor, second: Tensor) -> float:
    """The sum of the products of two `(channels, time)`. Row by row, a slice needs no copy."""
    return sum(float(one @ other) for one, other in zip(first, second, strict=True))


@dataclass(frozen=True)
class Levels:
    """Sums of squares over all channels, which add up from piece to piece."""

    samples: int = 0
    heard: float = 0
    kept: float = 0
    noise: float = 0
    speech: float = 0

    def __add__(self, other: "Levels") -> "Levels":
        return Levels(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def before(self) -> float:
        """The input's RMS level in dBFS."""
        return _decibels(self.heard / max(self.samples, 1))

    @property
    def after(self) -> float:
        """The cleaned sound's RMS level in dBFS."""
        return _decibels(self.kept / max(self.samples, 1))

    @property
    def snr(self) -> float:
        """What the model takes for speech over what it takes for noise, within ±60 dB. NaN if unknown."""
        ratio = _decibels(self.speech) - _decibels(self.noise)
        return math.copysign(HIGHEST_SNR, ratio) if abs(ratio) > HIGHEST_SNR else ratio

    @property
    def lost_most(self) -> bool:
        """Whether so little is left that someone should listen."""
        return self.after < self.before - MOST_DECIBELS


def _decibels(ratio: float) -> float:
    return 10 * math.log10(ratio) if ratio > 0 else -math.inf
