"""Integer samples."""

import numpy as np


def quantise(samples: np.ndarray, bits: int) -> np.ndarray:
    """The nearest signed integers of `bits` bits, still as floats. Beyond full scale they saturate."""
    scale = 2.0 ** (bits - 1)
    scaled = np.multiply(samples, scale, dtype=np.float64 if bits > 24 else None)
    top = min(scale - 1, np.nextafter(scale, 0))  # float64 cannot hold 2 ** 63 - 1
    return np.rint(scaled, out=scaled).clip(-scale, top, out=scaled)


def stored(frames: np.ndarray, bits: int) -> np.ndarray:
    """`(time, channels)` as integers of `bits` bits at the top of an int16 or int32, for an encoder."""
    width = 16 if bits <= 16 else 32
    steps = np.empty(frames.shape, f"int{width}")
    for channel, samples in enumerate(frames.T):  # three times as fast as NumPy's transposing copy
        steps[:, channel] = quantise(samples, bits)
    return steps if bits == width else np.left_shift(steps, width - bits, out=steps)


def ceiling(bits: int) -> float:
    """The largest magnitude that stays clear of the top step of `bits` bits."""
    return min(1 - 2.0 ** (2 - bits), 0.999)
