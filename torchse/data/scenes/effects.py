"""Random changes to a training signal: speed, equalisation, rooms and level."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from torchse.data.sampling import Pool


def unit(signal: np.ndarray) -> np.ndarray:
    """At an RMS of 1, unless silent."""
    return signal * np.float32((np.square(signal).mean() + 1e-12) ** -0.5)


def gain(decibels: np.ndarray | float) -> np.ndarray:
    return np.exp(np.asarray(decibels, np.float32) * np.float32(np.log(10) / 20))


def wander(length: int, knots: int, depth: float, random: Generator) -> np.ndarray:
    """A gain that moves between `knots` random levels, with a spread of `depth` dB."""
    levels = gain(random.normal(0, depth, knots))
    ramp = np.linspace(0, 1, -(-length // (knots - 1)), dtype=np.float32)
    return (levels[:-1, None] + np.diff(levels)[:, None] * ramp).ravel()[:length]


class Effects:
    """Filters for signals of one length. They act on spectra, so a chain costs one transform each way."""

    ROOMS = 48

    def __init__(self, length: int, sample_rate: int, random: Generator) -> None:
        self.length, self.sample_rate = length, sample_rate
        self.hertz = fft.rfftfreq(length, 1 / sample_rate).astype(np.float32)
        self.grid = np.linspace(np.log2(20), np.log2(sample_rate / 2), 512)  # octaves
        self.on_grid = np.searchsorted(self.grid, np.log2(self.hertz.clip(20))).clip(max=511)
        self.rooms = [self._room(random) for _ in range(self.ROOMS)]

    def spectrum(self, pool: Pool, stretch: float, random: Generator) -> np.ndarray:
        """The spectrum of a cut from `pool`, played up to `stretch` times faster or slower."""
        size = fft.next_fast_len(int(self.length * stretch ** random.uniform(-1, 1)), real=True)
        source = fft.rfft(pool.cut(size, random))[: len(self.hertz)]
        spectrum = np.zeros(len(self.hertz), np.complex64)
        spectrum[: len(source)] = source
        return spectrum

    def signal(self, spectrum: np.ndarray) -> np.ndarray:
        return unit(fft.irfft(spectrum, self.length))

    def equaliser(self, depth: float, tilt: float, random: Generator) -> np.ndarray:
        """A response with bumps of about `depth` dB and a slope of `tilt` dB an octave."""
        knots = np.linspace(self.grid[0], self.grid[-1], random.integers(4, 16))
        bumps = np.interp(self.grid, knots, random.normal(0, depth, len(knots)))
        return gain(bumps + tilt * (self.grid - 10))[self.on_grid]

    def band(self, low: float, high: float) -> np.ndarray:
        """A band-pass with a gentle lower edge and a steep upper one."""
        hertz = 2**self.grid
        return ((1 + (low / hertz) ** 8) * (1 + (hertz / high) ** 100)).astype(float)[self.on_grid] ** -0.5

    def room(self, random: Generator) -> np.ndarray:
        return self.rooms[random.integers(self.ROOMS)]

    def _room(self, random: Generator) -> np.ndarray:
        """The direct path and a tail of decaying noise, which dies sooner at high frequencies."""
        seconds = np.arange(self.length) / self.sample_rate
        decay = gain(-60 * np.minimum(seconds / random.uniform(0.12, 0.8), 3))
        tail = random.standard_normal(self.length) * decay * (seconds > random.uniform(0.002, 0.015))
        low = 1 / (1 + (self.hertz / 2000) ** 2)
        response = low * fft.rfft(tail) + (1 - low) * fft.rfft(tail * decay**0.5)
        return (1 + response / np.linalg.norm(tail) * gain(random.uniform(-18, 2))).astype(np.complex64)
