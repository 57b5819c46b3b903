"""Noise samples from files."""

from pathlib import Path

from torchse.audio.faults import about
from torchse.audio.reading import reading
from torchse.enhancers.base import NOISE_SECONDS
from torchse.errors import InputError
from torchse.recording.cleaner import Cleaner

Span = tuple[float, float]


def with_noise_from(
    cleaner: Cleaner, path: Path, span: Span | None = None, name: object = None
) -> tuple[Cleaner, int]:
    """Add a file, or a span of it in seconds, as the noise sample. Also return the file's rate."""
    start, stop = span or (0, NOISE_SECONDS)
    with reading(path, name) as source:
        rate = source.header.sample_rate
        sample = source.span(round(start * rate), round(min(stop, start + NOISE_SECONDS) * rate))
    with about(source.name):
        if not sample.numel():
            raise InputError(f"it ends before the noise sample at {start:g}:{stop:g} s")
        cleaner = cleaner.with_noise(sample, rate)
        cleaner.model.blocks(cleaner.noise)  # the model's own objections, while the file can be named
    return cleaner, rate
