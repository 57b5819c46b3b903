"""Made-up noise of the kinds that recorded collections are short of."""

import numpy as np
from numpy.random import Generator
from scipy import fft

from torchse.data.scenes.effects import Effects, Source
from torchse.data.scenes.levels import gain, unit, wander


def crowd(speech: Source, effects: Effects, random: Generator) -> np.ndarray:
    """Three to sixteen talkers at different distances in a room."""
    voices = [
        effects.spectrum(speech, 1.2, random) * effects.room(random) * gain(random.uniform(-8, 0))
        for _ in range(random.integers(3, 17))
    ]
    return effects.signal(np.sum(voices, 0) * effects.room(random))


def coloured(effects: Effects, random: Generator) -> np.ndarray:
    """Gaussian noise, from white to a deep rumble."""
    tilt = random.uniform(-8, 1)
    return effects.signal(_white(effects, random) * effects.equaliser(random.uniform(0, 6), tilt, random))


def hum(effects: Effects, random: Generator) -> np.ndarray:
    """The harmonics of the mains or of a motor, over a little hiss."""
    pitch = random.choice([50, 60, 100, 120, random.uniform(20, 400)])
    harmonics = np.arange(1, random.integers(2, 40))
    lines = _lines(effects, pitch * harmonics, harmonics ** -random.uniform(0, 1.5), random)
    return lines + unit(coloured(effects, random)) * gain(random.uniform(-35, -5))


def treble(effects: Effects, random: Generator) -> np.ndarray:
    """The whine of electronics, hiss with no bottom, or both."""
    top = effects.sample_rate / 2
    pitches = random.uniform(0.15, 0.9, random.integers(1, 4)) * top
    whine = _lines(effects, pitches, np.ones(len(pitches)), random)
    above = effects.hertz / np.float32(random.uniform(0.1, 0.55) * top)
    slope = np.minimum(above, 1) ** random.choice([2, 4, 8, 60]) * effects.equaliser(2, 0, random)
    hiss = unit(effects.signal(_white(effects, random) * slope))
    return (whine, hiss, hiss, whine + hiss * gain(random.uniform(-30, 10)))[random.integers(4)]


def clatter(effects: Effects, random: Generator) -> np.ndarray:
    """Crockery, keys and steps: bursts that ring at a few frequencies."""
    track = np.zeros(effects.length, np.float32)
    seconds = np.arange(min(effects.sample_rate // 3, effects.length), dtype=np.float32) / effects.sample_rate
    for _ in range(random.integers(3, 50)):
        modes = random.uniform(0.01, 0.5, (random.integers(1, 6), 1)).astype(np.float32) * effects.sample_rate
        ring = np.sin(2 * np.pi * modes * seconds).sum(0) * np.exp(-seconds / random.uniform(0.005, 0.08))
        click = random.standard_normal(len(seconds)) * np.exp(-seconds / random.uniform(0.004, 0.03))
        start = random.integers(effects.length - len(seconds) + 1)
        track[start : start + len(seconds)] += (ring * random.random() + click) * gain(random.normal(0, 6))
    return _in_a_room(effects, track, random)


def crunch(effects: Effects, random: Generator) -> np.ndarray:
    """Wrappers, chewing and gravel: clusters of tiny cracks."""
    density = wander(effects.length, int(random.integers(10, 80)), random.uniform(8, 18), random)
    cracks = (
        random.random(effects.length) < unit(density) * 10 ** random.uniform(2, 3.7) / effects.sample_rate
    )
    track = cracks * gain(random.normal(0, 7, effects.length)) * density**0.3
    ring = np.exp(-np.arange(256) / random.uniform(3, 60)) * random.standard_normal(256)
    return _in_a_room(effects, np.convolve(track, ring.astype(np.float32), "same"), random)


def notes(effects: Effects, random: Generator) -> np.ndarray:
    """Background music: overlapping notes of steady pitch."""
    track = np.zeros(effects.length, np.float32)
    for _ in range(random.integers(8, 40)):
        size = min(int(effects.sample_rate * random.uniform(0.2, 1.5)), effects.length)
        seconds = np.arange(size, dtype=np.float32) / effects.sample_rate
        partials = np.arange(1, random.integers(2, 9), dtype=np.float32)[:, None]
        pitch = float(55 * 2 ** (random.integers(48) / 12))
        tone = (np.sin(2 * np.pi * pitch * partials * seconds) / partials ** random.uniform(0.5, 2)).sum(0)
        envelope = np.minimum(seconds / 0.01, 1) * np.linspace(1, 0, size) ** random.uniform(0.3, 4)
        start = random.integers(effects.length - size + 1)
        track[start : start + size] += tone * envelope
    return _in_a_room(effects, track * wander(effects.length, 8, 3, random), random)


def _white(effects: Effects, random: Generator) -> np.ndarray:
    return random.standard_normal(2 * len(effects.hertz), np.float32).view(np.complex64)


def _lines(effects: Effects, hertz: np.ndarray, heights: np.ndarray, random: Generator) -> np.ndarray:
    """Steady tones, each about as strong as its height, at an RMS of 1 in all."""
    spectrum = np.zeros(len(effects.hertz), np.complex64)
    bins = np.searchsorted(effects.hertz, hertz).clip(max=len(effects.hertz) - 1)
    spectrum[bins] = heights * gain(random.normal(0, 8, len(bins))) * np.exp(7j * random.random(len(bins)))
    return unit(effects.signal(spectrum))


def _in_a_room(effects: Effects, track: np.ndarray, random: Generator) -> np.ndarray:
    return effects.signal(fft.rfft(track.astype(np.float32)) * effects.room(random))
