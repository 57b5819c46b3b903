"""Decoding and encoding with libsndfile: it reads the plain lossless formats, and writes Ogg and MP3 too."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from torchse.audio import flac, formats, layouts, metadata, pcm, riff
from torchse.audio.header import Header, Survey
from torchse.errors import InputError

MAGIC = (*riff.MAGIC, flac.MAGIC, b"RIFX", b"riff", b"FORM", b"NIST", b"caff", b".snd")
TAGS = ("title", "artist", "album", "date", "genre", "tracknumber", "comment", "copyright", "license")
COMPRESSION = {formats.MP3: 0.2, formats.VORBIS: 0.3, formats.OPUS: 0.7}  # V2, q7, 81 kbit/s a channel
UNKNOWN_LENGTH = 2**63 - 1
READ_SAMPLES = 1 << 18
WRITE_FRAMES = 1 << 16  # the Vorbis encoder puts a whole call's samples on the stack


class UnknownError(InputError):
    """libsndfile cannot open the file, which FFmpeg may."""


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Or soundfile would seek after each block, which is slow, and an error in FLAC from a pipe."""
        return False

    def flush(self) -> None:
        """soundfile would wait for the disk as it closes, before the header has its final sizes."""


@contextmanager
def decoding(file: BinaryIO, survey: Survey) -> Iterator[tuple[Header, Iterator[np.ndarray]]]:
    """The header of an unbuffered file, and its samples in pieces `(time, channels)`."""
    try:
        sound = _Sequential(os.dup(file.fileno()))
    except soundfile.LibsndfileError as error:
        raise UnknownError(error.error_string) from None
    with sound:
        frames = None if sound.frames == UNKNOWN_LENGTH else sound.frames
        tags = sound.copy_metadata()
        header = Header(
            sound.samplerate, sound.channels, frames, sound.format, sound.subtype, tags, survey.native
        )
        yield header, _pieces(sound, header)


def _pieces(sound: soundfile.SoundFile, header: Header) -> Iterator[np.ndarray]:
    size = min(READ_SAMPLES // header.channels, header.frames or READ_SAMPLES)
    dtype = "int16" if header.subtype == "PCM_16" else header.dtype  # its own conversion is slow
    done = 0
    try:
        while done != header.frames and len(piece := sound.read(size, dtype, always_2d=True)):
            done += len(piece)
            yield piece
    except soundfile.LibsndfileError as error:
        raise InputError(f"damaged or cut off ({error.error_string})") from None
    if header.format == "FLAC" and done < (header.frames or 0):
        raise InputError(f"cut off: it holds {done} of its {header.frames} samples")


@contextmanager
def encoding(path: Path, target: formats.Encoding, like: Header) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends samples `(time, channels)` to a new file."""
    kept, bits = metadata.kept(like, target.format), formats.INTEGERS.get(target.subtype)
    stored = layouts.VORBIS.get(like.channels, ()) if target.format == "OGG" else ()
    order = layouts.moved(layouts.usual(like.channels), stored)
    with path.open("w+b", buffering=0) as file:
        with _explaining(file):
            sound = _Sequential(
                os.dup(file.fileno()),
                "w",
                like.sample_rate,
                like.channels,
                target.subtype,
                format=target.format,
                compression_level=COMPRESSION.get(target.subtype),
            )

        def write(frames: np.ndarray) -> None:
            with _explaining(file):
                for start in range(0, len(frames), WRITE_FRAMES):
                    part = frames[start : start + WRITE_FRAMES, order]
                    # libsndfile's own conversion to integers rounds down, and wraps µ-law.
                    sound.write(pcm.stored(part, bits) if bits else part)

        try:
            if target.format in formats.TAGGED and not kept:
                for name in TAGS:
                    if like.tags.get(name):
                        setattr(sound, name, like.tags[name])
            yield write
        finally:
            with _explaining(file):
                sound.close()
        size = _require_room(file)
    if target.format in ("WAV", "WAVEX", "AIFF") and size + len(kept) >= 1 << 32:
        raise InputError(f"too long for {target.format}, which holds 4 GiB: use .rf64 or .flac")


@contextmanager
def _explaining(file: BinaryIO) -> Iterator[None]:
    try:
        yield
    except (soundfile.LibsndfileError, AssertionError) as error:  # soundfile asserts that a write was whole
        _require_room(file)
        raise InputError(f"cannot be written ({error})") from None


def _require_room(file: BinaryIO) -> int:
    """Return the file's size, or raise the system's error if it cannot grow.

    libsndfile does not say why a write failed, and says nothing of one that fails as it closes.
    """
    size = file.seek(0, os.SEEK_END)
    file.write(b"\0")
    return file.truncate(size)
