"""Impulse responses of rooms, and the drier ones that a model is to leave."""

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from torchse.data.scenes.levels import gain

DIRECT_SECONDS = 0.0025
EARLY_SECONDS, DRY_SECONDS = 0.016, 0.12  # a target keeps the first, and loses 60 dB in the second
LONGEST_SECONDS = 1.5


def simulated(sample_rate: int, random: Generator) -> np.ndarray:
    """The direct path and a tail of decaying noise, which dies sooner at high frequencies."""
    reverberation = random.uniform(0.12, 1.0)
    seconds = np.arange(int(reverberation * sample_rate)) / sample_rate
    decay = gain(-60 * seconds / reverberation)
    tail = random.standard_normal(len(seconds)) * decay * (seconds > random.uniform(0.002, 0.015))
    pole = np.exp(-2 * np.pi * random.uniform(1000, 5000) / sample_rate)
    low = lfilter([1 - pole], [1, -pole], tail)
    response = (low + (tail - low) * decay**0.5) / np.linalg.norm(tail) * gain(random.uniform(-16, 4))
    response[0] = 1
    return response.astype(np.float32)


def moved(response: np.ndarray, sample_rate: int, random: Generator) -> np.ndarray:
    """A measured response as if from nearer or farther, with no delay before the direct sound."""
    strongest = np.abs(response)
    start = max(int((strongest > 0.3 * strongest.max()).argmax()) - sample_rate // 2000, 0)
    response = response[start : start + int(LONGEST_SECONDS * sample_rate)].copy()
    response[int(DIRECT_SECONDS * sample_rate) :] *= gain(random.uniform(-6, 7))
    return response


def dried(response: np.ndarray, sample_rate: int) -> np.ndarray:
    """The response without its late reverberation."""
    early = response[: int((EARLY_SECONDS + DRY_SECONDS) * sample_rate)]
    late = np.maximum(np.arange(len(early)) / sample_rate - EARLY_SECONDS, 0)
    return early * gain(-60 * late / DRY_SECONDS)
