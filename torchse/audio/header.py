"""What a file says about its samples, and the limits on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from torchse.errors import MAX_CHANNELS, InputError

LOWEST_RATE, HIGHEST_RATE = 4000, 384000
MAX_KEPT_BYTES = 1 << 24  # of tags and pictures


class Survey(NamedTuple):
    """What is learned from a file before it is decoded."""

    native: Mapping[str, bytes]
    unfinished: bool = False
    """Whether samples go on past the declared length, as when the recorder died."""
    unkept: tuple[str, ...] = ()
    """What the file holds that `native` does not, in words."""
    joined_at: int | None = None
    """The byte at which a second file starts."""


@dataclass(frozen=True)
class Header:
    """All that is needed to write a file like the one that was read. Names are its decoder's."""

    sample_rate: int
    channels: int
    frames: int | None = None
    """The declared length, which some formats lack and others only estimate."""
    format: str | None = None
    subtype: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    native: Mapping[str, bytes] = field(default_factory=dict)
    """The metadata as it was stored, under the name of the format that can take it back."""
    layout: tuple[str, ...] = ()
    """The loudspeaker of each channel, if there are more than two and the file says."""
    codec: str | None = None
    """FFmpeg's name for it, if FFmpeg decodes the file."""
    start: float = 0
    """The first sample's timestamp in its container, in seconds."""
    tracks: int = 1
    """How many sound tracks the file has."""

    @property
    def dtype(self) -> str:
        """The narrowest floats that lose nothing of the samples."""
        return "float64" if self.subtype in ("PCM_32", "DOUBLE") else "float32"

    def __post_init__(self) -> None:
        if not LOWEST_RATE <= self.sample_rate <= HIGHEST_RATE:
            raise InputError(
                f"the sample rate must be from {LOWEST_RATE} to {HIGHEST_RATE} Hz, not {self.sample_rate}"
            )
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise InputError(f"there must be from 1 to {MAX_CHANNELS} channels, not {self.channels}")
