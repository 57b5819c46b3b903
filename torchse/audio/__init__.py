"""Audio files in and out, and resampling. Samples are tensors `(channels, time)` with a full scale of 1."""

from torchse.audio.folders import find
from torchse.audio.mono import read_mono
from torchse.audio.reading import read
from torchse.audio.resampling import resample
from torchse.audio.writing import write

__all__ = ["find", "read", "read_mono", "resample", "write"]
