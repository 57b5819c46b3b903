"""Random changes to a training signal: speed, equalisation, rooms and codecs."""

from collections.abc import Callable
from io import BytesIO

import numpy as np
import soundfile
from numpy.random import Generator
from scipy import fft

from torchse.data.scenes import rooms
from torchse.data.scenes.levels import gain, unit

Source = Callable[[int, Generator], np.ndarray]
"""Gives a new random signal of the length that is asked for."""

CODECS = (("OGG", "OPUS"), ("OGG", "OPUS"), ("OGG", "VORBIS"), ("WAV", "ULAW"), ("WAV", "IMA_ADPCM"))


class Effects:
    """Filters for signals of one length. They act on spectra, so a chain costs one transform each way."""

    def __init__(self, length: int, sample_rate: int) -> None:
        self.length, self.sample_rate = fft.next_fast_len(length, real=True), sample_rate
        self.hertz = fft.rfftfreq(self.length, 1 / sample_rate).astype(np.float32)
        self.grid = np.linspace(np.log2(20), np.log2(sample_rate / 2), 512)  # octaves
        self.on_grid = np.searchsorted(self.grid, np.log2(self.hertz.clip(20))).clip(max=511)

    def spectrum(self, source: Source, stretch: float, random: Generator) -> np.ndarray:
        """The spectrum of a signal from `source`, played up to `stretch` times faster or slower."""
        size = fft.next_fast_len(int(self.length * stretch ** random.uniform(-1, 1)), real=True)
        played = fft.rfft(unit(source(size, random)))[: len(self.hertz)]
        spectrum = np.zeros(len(self.hertz), np.complex64)
        spectrum[: len(played)] = played
        return spectrum

    def signal(self, spectrum: np.ndarray) -> np.ndarray:
        return fft.irfft(spectrum, self.length)

    def equaliser(self, depth: float, tilt: float, random: Generator) -> np.ndarray:
        """A response with bumps of about `depth` dB and a slope of `tilt` dB an octave."""
        knots = np.linspace(self.grid[0], self.grid[-1], random.integers(4, 16))
        bumps = np.interp(self.grid, knots, random.normal(0, depth, len(knots)))
        return gain(bumps + tilt * (self.grid - 10))[self.on_grid]

    def band(self, low: float, high: float) -> np.ndarray:
        """A band-pass with a gentle lower edge and a steep upper one."""
        hertz = 2**self.grid
        response = ((1 + (low / hertz) ** 8) * (1 + np.minimum(hertz / high, 1.4) ** 100)) ** -0.5
        return response.astype(np.float32)[self.on_grid]

    def response(self, impulse: np.ndarray) -> np.ndarray:
        return fft.rfft(impulse, self.length)

    def room(self, random: Generator) -> np.ndarray:
        return self.response(rooms.simulated(self.sample_rate, random))


def coded(signal: np.ndarray, sample_rate: int, random: Generator) -> np.ndarray:
    """After a lossy codec, with the same level and timing."""
    container, codec = CODECS[random.integers(len(CODECS))]
    quality = random.uniform(0.8, 0.97) if container == "OGG" else None
    scale, file = np.float32(2 * np.abs(signal).max() + 1e-20), BytesIO()
    rate = 16000 if sample_rate < 32000 else 48000  # Opus knows few rates
    soundfile.write(file, signal / scale, rate, codec, format=container, compression_level=quality)
    file.seek(0)
    return soundfile.read(file, len(signal), dtype="float32", fill_value=0)[0] * scale
