"""`torchse live --pipe`: raw PCM from standard input to standard output, as it comes."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from torchse.errors import InputError

if TYPE_CHECKING:
    from torchse.enhancers.streams import LiveStream

MOST_BYTES = 1 << 20  # in one read, which returns what there is
HEADER_BYTES = 4
CONTAINERS = {b"RIFF": "WAV", b"RF64": "WAV", b"FORM": "AIFF", b"fLaC": "FLAC", b"OggS": "Ogg", b".snd": "AU"}


def decode(data: bytes, encoding: str) -> np.ndarray:
    """Little-endian samples, such as `s16le`, as float32 at a full scale of 1."""
    if encoding == "f32le":
        return np.frombuffer(data, "<f4")
    width = int(encoding[1:3]) // 8
    wide = np.zeros((len(data) // width, 4), np.uint8)
    wide[:, -width:] = np.frombuffer(data, np.uint8).reshape(-1, width)
    return wide.view("<i4")[:, 0].astype(np.float32) / 2**31


def encode(samples: np.ndarray, encoding: str) -> bytes:
    """The reverse of `decode`, for `(time, channels)`. Integers saturate."""
    from torchse.audio.pcm import quantise

    if encoding == "f32le":
        return samples.astype("<f4").tobytes()
    bits = int(encoding[1:3])
    return (
        quantise(samples.ravel(), bits).astype("<i4").view(np.uint8).reshape(-1, 4)[:, : bits // 8].tobytes()
    )


def run(start: Callable[[], "LiveStream"], channels: int, encoding: str) -> None:
    """Write as many samples as are read, lined up with them."""
    for name, end in (("input", sys.stdin), ("output", sys.stdout)):
        if end is None or end.isatty():
            raise InputError(f"--pipe needs a pipe or a file as standard {name}")
    stream, frame_bytes = start(), channels * int(encoding[1:3]) // 8
    stream.feed(
        np.zeros((channels, 0), np.float32)
    )  # or a first block of a few samples would look transposed
    data = sys.stdin.buffer.read(HEADER_BYTES)
    if data in CONTAINERS:
        raise InputError(
            f"the input is {CONTAINERS[data]}, not raw samples: send raw PCM, or use torchse enhance"
        )
    with suppress(BrokenPipeError):  # the reader has had enough
        while True:
            whole = len(data) - len(data) % frame_bytes
            block = decode(data[:whole], encoding).reshape(-1, channels).T
            _write(encode(stream.feed(block).numpy().T, encoding))
            more = sys.stdin.buffer.read1(MOST_BYTES)  # type: ignore[union-attr]
            data = data[whole:] + more
            if not more:
                break
        _write(encode(stream.flush().numpy().T, encoding))
        if data:
            raise InputError("the input ended in the middle of a sample: check --format and --channels")


def _write(data: bytes) -> None:
    """With no buffer, so that nothing is late, or left to write to a reader that has gone."""
    while data:
        data = data[os.write(sys.stdout.fileno(), data) :]
