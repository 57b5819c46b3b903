"""A stretch of an audio file in mono, at a cost that follows the stretch and not the file."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile
import soxr

from torchse.audio.faults import about
from torchse.audio.links import Link
from torchse.audio.reading import reading

# libsndfile is the quickest to seek, but in MP3 it gives wrong samples and prints errors.
SNDFILE = (".wav", ".flac", ".aif", ".aiff", ".rf64", ".w64", ".sph", ".ogg", ".opus")
MARGIN_SECONDS = 0.04  # on each side of a stretch, for the resampler's filter
LEAD_IN_SECONDS = 1  # a lossy decoder needs the frames before those that are wanted
# Up to here a lossy file is decoded from its start. Matroska is, for longer: its timestamps are to 1 ms only.
NEAR_SECONDS, MATROSKA_NEAR_SECONDS = 3, 30
MATROSKA = (".webm", ".mkv", ".mka")


def length_of(path: Path, sample_rate: int, *, decode: bool = False) -> int:
    """A file's number of samples at `sample_rate`. A lossy header only estimates it; `decode` counts."""
    with reading(path) as source:
        rate, frames = source.header.sample_rate, source.header.frames
        if decode or not frames:
            frames = sum(block.shape[-1] for block in source.blocks(10 * rate))
    return max((2 * frames * sample_rate + rate) // (2 * rate), 1)


def read_stretch(path: Path, sample_rate: int, start: int, length: int) -> np.ndarray:
    """`audio.read_mono(path, sample_rate)[start : start + length]`, as a float32 array."""
    if path.suffix.lower() in SNDFILE:
        with suppress(soundfile.LibsndfileError), soundfile.SoundFile(bytes(path)) as sound:
            span = _Span(sound.samplerate, sample_rate, start, length)
            sound.seek(span.first)
            samples = sound.read(span.stop - span.first, "float32", always_2d=True)
            stretch = span.resampled(samples[:, 0] if sound.channels == 1 else samples.mean(1))
            if len(stretch) == length and sound.format != "MP3" and np.isfinite(stretch).all():
                return stretch
    with reading(path) as source:  # which also says what is wrong with a file that failed above
        rate = source.header.sample_rate
        near = MATROSKA_NEAR_SECONDS if path.suffix.lower() in MATROSKA else NEAR_SECONDS
        if start <= near * sample_rate:
            pieces = _numbered(block.numpy().mean(0) for block in source.blocks(rate))
            return _Span(rate, sample_rate, start, length).gather(pieces)
    return _read_far(path, source.header.start, sample_rate, start, length)


class _Span:
    """The samples `first` to `stop` at a file's own rate, from which a stretch at another is made."""

    def __init__(self, own_rate: int, rate: int, start: int, length: int) -> None:
        self.own_rate, self.rate, self.length = own_rate, rate, length
        margin = 0 if own_rate == rate else math.ceil(MARGIN_SECONDS * rate)
        period = rate // math.gcd(own_rate, rate)  # the two rates' samples coincide this often
        begin = max(start - margin, 0) // period * period
        self.first, self.skip = begin * own_rate // rate, start - begin
        self.stop = -(-(start + length + margin) * own_rate // rate)

    def resampled(self, samples: np.ndarray) -> np.ndarray:
        if self.own_rate != self.rate:
            samples = soxr.resample(samples, self.own_rate, self.rate)
        return samples[self.skip : self.skip + self.length]

    def gather(self, pieces: Iterable[tuple[int, np.ndarray]]) -> np.ndarray:
        """The stretch, from mono pieces and the positions at which they start."""
        samples, end = np.zeros(self.stop - self.first, np.float32), 0
        for position, piece in pieces:
            wanted = piece[max(self.first - position, 0) : max(self.stop - position, 0)]
            if len(wanted):
                end = max(position - self.first, 0) + len(wanted)
                samples[end - len(wanted) : end] = wanted
            if position + len(piece) >= self.stop:
                break
        return self.resampled(samples[:end])


def _numbered(pieces: Iterable[np.ndarray], position: int = 0) -> Iterator[tuple[int, np.ndarray]]:
    for piece in pieces:
        yield position, piece
        position += len(piece)


def _read_far(path: Path, origin: float, sample_rate: int, start: int, length: int) -> np.ndarray:
    """By timestamps from `origin` on, and at the decoder's rate: for Opus, 48 kHz whatever the file says."""
    import av

    from torchse.audio import ffmpeg

    def pieces(rate: int) -> Iterator[tuple[int, np.ndarray]]:
        wanted = origin + start / sample_rate - MARGIN_SECONDS
        container.seek(int((wanted - LEAD_IN_SECONDS) / (stream.time_base or 1)), stream=stream)
        planar, position = av.AudioResampler("fltp"), None
        for frame in container.decode(stream):
            # The first frames after a seek may be stamped before the decoder's own delay is taken off.
            if position is None or frame.time < wanted - LEAD_IN_SECONDS / 2:
                position = round((frame.time - origin) * rate)
            for piece in planar.resample(frame):
                yield position, piece.to_ndarray().mean(0)
                position += piece.samples

    with (
        about(path),
        path.open("rb") as file,
        ffmpeg.opened(Link(file)) as container,
        ffmpeg.refusing("damaged or cut off"),
    ):
        stream = ffmpeg.sound_tracks(container)[0]
        opening = next(container.decode(stream))
        if container.format.name in ffmpeg.UNSTAMPED:  # the count starts before the encoder's delay
            origin = opening.time or 0
        return _Span(opening.sample_rate, sample_rate, start, length).gather(pieces(opening.sample_rate))
