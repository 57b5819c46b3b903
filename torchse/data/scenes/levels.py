"""Levels, and how they change within a scene."""

import numpy as np
from numpy.random import Generator


def rms(signal: np.ndarray) -> np.float32:
    """Never quite zero."""
    return np.float32(np.sqrt(np.square(signal).mean() + 1e-20))


def unit(signal: np.ndarray) -> np.ndarray:
    """At an RMS of 1, unless silent."""
    return signal / rms(signal)


def gain(decibels: np.ndarray | float) -> np.ndarray:
    return np.exp(np.asarray(decibels, np.float32) * np.float32(np.log(10) / 20))


def wander(length: int, knots: int, depth: float, random: Generator) -> np.ndarray:
    """A gain that moves between `knots` random levels, with a spread of `depth` dB."""
    levels = gain(random.normal(0, depth, knots))
    ramp = np.linspace(0, 1, -(-length // (knots - 1)), dtype=np.float32)
    return (levels[:-1, None] + np.diff(levels)[:, None] * ramp).ravel()[:length]


def episode(length: int, ramp: int, random: Generator) -> np.ndarray:
    """1 for the first part of a scene, its last or a middle one, and 0 for the rest."""
    one, other = np.sort(random.uniform(0.15, 0.7, 2)) * length
    start, stop = [(-ramp, other), (-ramp, other), (length - other, 2 * length), (one, other + ramp)][
        random.integers(4)
    ]
    time = np.arange(length, dtype=np.float32)
    return (np.minimum(time - np.float32(start), np.float32(stop) - time) / ramp).clip(0, 1)
