"""Audio files to samples, whole or in blocks."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from torchse.audio import flac, layouts, links, metadata, ogg, riff, sndfile
from torchse.audio.faults import Faults, about
from torchse.audio.header import Header, Survey
from torchse.errors import InputError
from torchse.files import PathLike

Decoding = tuple[Header, Iterator[np.ndarray]]


class Source(NamedTuple):
    """An open file, which is read once from start to end."""

    name: object
    header: Header
    pieces: Iterator[np.ndarray]
    """Each `(time, channels)`, of floats or of int16."""
    faults: Faults

    def blocks(self, frames: float) -> Iterator[Tensor]:
        """Blocks `(channels, time)` of at least `frames`, but for the last, in a dtype that loses nothing."""
        held: list[np.ndarray] = []
        count, empty = 0, True
        with about(self.name):
            for piece in self.pieces:
                if piece.dtype != np.int16 and not np.isfinite(piece).all():
                    raise InputError("holds NaN or infinite samples")
                held.append(piece)
                count, empty = count + len(piece), empty and not len(piece)
                if count >= frames:
                    block, held, count = _joined(held, self.header.dtype), [], 0
                    yield block
            if empty:
                raise InputError("holds no samples")
        if count:
            yield _joined(held, self.header.dtype)

    def span(self, start: int, stop: int) -> Tensor:
        """The samples from `start` to `stop`, as far as the file has them."""
        parts, position = [], 0
        for block in self.blocks(self.header.sample_rate):
            parts.append(block[:, max(start - position, 0) : stop - position].clone())
            position += block.shape[-1]
            if position >= stop:
                break
        return torch.cat(parts, -1)


def _joined(pieces: list[np.ndarray], dtype: str) -> Tensor:
    block, done = np.empty((pieces[0].shape[1], sum(map(len, pieces))), dtype), 0
    for piece in pieces:
        part = block[:, done : (done := done + len(piece))]
        part[...] = piece.T
        if piece.dtype == np.int16:
            part *= 2.0**-15
    return torch.from_numpy(block)


@contextmanager
def reading(path: PathLike, name: object = None, track: int = 0, warn: bool = True) -> Iterator[Source]:
    """Open a sound track, counted from 0. The content picks the decoder, since extensions are often wrong.

    If `warn`, the faults that were met are logged at the end.
    """
    path, name, faults = Path(path), name or path, Faults()
    with ExitStack() as stack:
        with about(name):
            if not path.is_file():
                raise InputError("not a regular file" if path.exists() else "no such file")
            file = stack.enter_context(path.open("rb", buffering=0))
            if not (magic := file.read(4)):
                raise InputError("the file is empty")
            source = Source(name, *_decoding(stack, file, magic, track, faults), faults)
        yield source
    if warn and str(faults):
        logging.getLogger("torchse.audio").warning("%s: %s", name, faults)


def _decoding(stack: ExitStack, file: BinaryIO, magic: bytes, track: int, faults: Faults) -> Decoding:
    survey, first = metadata.survey(file, magic), links.Link(file)
    later: Iterable[links.Link] = ()
    if magic == ogg.MAGIC:
        first = ogg.OggLink(file)
        later = first.later()
    elif magic == flac.MAGIC:
        later = links.starting_with(file, flac.START, 1)
    elif survey.joined_at:
        later = links.starting_with(file, riff.START, survey.joined_at)
    elif links.is_joined_mp4(file):
        raise InputError("is several MP4 files joined end to end, of which only the first would play")
    decoding = None
    if magic in sndfile.MAGIC and not survey.unfinished and not track:
        with suppress(sndfile.UnknownError):
            decoding = _plain(stack, file, magic, survey)
    if decoding is None:
        from torchse.audio import ffmpeg

        decoding = stack.enter_context(ffmpeg.decoding(first, survey, faults, track))
    header, pieces = decoding
    if survey.joined_at:
        header = replace(header, frames=None)
    return header, chain(pieces, _following(later, header, faults, track))


def _plain(stack: ExitStack, file: BinaryIO, magic: bytes, survey: Survey) -> Decoding:
    """By libsndfile, which is faster but knows nothing of loudspeakers."""
    file.seek(0)
    header, pieces = stack.enter_context(sndfile.decoding(file, survey))
    if header.channels <= 2:
        return header, pieces
    if magic in riff.MAGIC:
        mask = int.from_bytes(survey.native.get("WAVEX", b""), "little")
        return replace(header, layout=layouts.from_mask(mask, header.channels)), pieces
    from torchse.audio import ffmpeg

    position = file.tell()  # libsndfile shares it
    stored = ffmpeg.speakers(file)
    file.seek(position)
    layout = layouts.in_order(stored) if len(stored) == header.channels else ()
    return replace(header, layout=layout), (piece[:, layouts.moved(stored, layout)] for piece in pieces)


def _following(later: Iterable[links.Link], like: Header, faults: Faults, track: int) -> Iterator[np.ndarray]:
    for link in later:
        from torchse.audio import ffmpeg

        yield from ffmpeg.following(link, like, faults, track)


def count_tracks(path: Path) -> int:
    """How many sound tracks a file has. A bad file counts as one, which fails when it is read."""
    from torchse.audio import ffmpeg

    with suppress(InputError, OSError):
        if path.is_file():
            with path.open("rb") as file, ffmpeg.opened(links.Link(file)) as container:
                return len(ffmpeg.sound_tracks(container)) or 1
    return 1


def read(path: PathLike) -> tuple[Tensor, int]:
    """The first sound track of the file at `path`, as float32 `(channels, time)`, and its rate in Hz.

    It reads all that FFmpeg decodes, to a full scale of 1. Channels are in WAV's order, a video's sound
    starts with its picture, and silence stands where sound is missing. Damage is logged as a warning.

    >>> import tempfile
    >>> from torchse import audio
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     audio.write(f"{folder}/a.wav", torch.full((2,), 0.5), 8000)
    ...     read(f"{folder}/a.wav")
    (tensor([[0.5000, 0.5000]]), 8000)
    """
    with reading(path) as source:
        (samples,) = source.blocks(float("inf"))
        return samples.float(), source.header.sample_rate
