"""Noise samples from files."""

from pathlib import Path

from torchse.audio.faults import about
from torchse.audio.reading import reading
from torchse.enhancers.base import NOISE_SECONDS
from torchse.errors import InputError
from torchse.recording.cleaner import Cleaner
from torchse.recording.pieces import Span


def with_noise_from(
    cleaner: Cleaner, path: Path, span: Span | None = None, name: object = None, track: int = 0
) -> Cleaner:
    """Add a file's sound track, or a span of it in seconds, as the noise sample."""
    start, stop = span or (0, NOISE_SECONDS)
    with reading(path, name, track, warn=span is None) as source:
        rate = source.header.sample_rate
        sample = source.span(round(start * rate), round(min(stop, start + NOISE_SECONDS) * rate))
    with about(source.name):
        if not sample.numel():
            raise InputError(f"it ends before the noise sample at {start:g}:{stop:g} s")
        return cleaner.with_noise(sample, rate)
