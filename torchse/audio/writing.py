"""Samples to audio files, which appear whole or not at all."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from torchse.audio import formats, layouts, metadata, sndfile
from torchse.audio.faults import about
from torchse.audio.header import Header
from torchse.errors import InputError
from torchse.files import PathLike, replacing


class Sink(NamedTuple):
    """A sound track that is being written."""

    name: object
    encode: Callable[[np.ndarray], None]

    def write(self, block: Tensor) -> None:
        """Append `(channels, time)`. An integer format saturates at full scale."""
        frames = block.detach().cpu().to(torch.promote_types(block.dtype, torch.float32)).numpy().T
        with about(self.name):
            if not np.isfinite(frames).all():
                raise InputError("the samples to write hold NaN or infinite values")
            if len(frames):
                self.encode(frames)


@contextmanager
def writing_tracks(
    path: Path,
    tracks: Mapping[int, Header],
    source: Path | None,
    notes: list[str],
    place: AbstractContextManager[Path],
) -> Iterator[list[Sink]]:
    """Open a file in the format that its extension names, with a sink for each of `tracks`.

    Args:
        tracks: the header of each, by its number in `source`. Several need one of `formats.SEVERAL_TRACKS`.
        source: a file whose picture, subtitles, chapters and other sound tracks such a format takes over.
        notes: gets a clause for each thing that the format cannot hold.
        place: yields the hidden file to write, and then puts it in its place, as `files.replacing` does.
    """
    with ExitStack() as renaming, ExitStack() as encoder:
        with about(path):
            targets = {number: (formats.encoding(path, like), like) for number, like in tracks.items()}
            target, like = next(iter(targets.values()))
            partial = renaming.enter_context(place)
            if target.codec:
                from torchse.audio import muxing

                encoders = encoder.enter_context(muxing.encoding(partial, targets, source, notes))
            else:
                encoders = [encoder.enter_context(sndfile.encoding(partial, target, like))]
        if target.format == "OGG" and not layouts.is_usual(like.layout):
            notes.append(f"Ogg has no layout {'+'.join(like.layout)}: the channels keep only their order")
        yield [Sink(path, encode) for encode in encoders]
        with about(path):
            encoder.close()
            metadata.restore(
                partial, like, target.format.upper() if target.format == "flac" else target.format
            )
            with partial.open("r+b", buffering=0) as file:
                os.fsync(file.fileno())  # or a power cut could leave an empty file for the earlier one
        renaming.close()


@contextmanager
def writing(path: PathLike, like: Header) -> Iterator[Sink]:
    """Open a file in the format that its extension names, and otherwise as `like` describes."""
    with writing_tracks(Path(path), {0: like}, None, [], replacing(path)) as (sink,):
        yield sink


def write(path: PathLike, samples: Tensor, sample_rate: int, subtype: str = "PCM_16") -> None:
    """Write an audio file, whole or not at all.

    Args:
        path: its extension picks the format, such as `.wav`, `.flac`, `.mp3`, `.ogg`, `.opus` or `.m4a`.
        samples: `(time,)` or `(channels, time)`, with a full scale of 1, at which integer formats saturate.
        sample_rate: in Hz.
        subtype: libsndfile's name of a sample format, such as `"PCM_24"` or `"FLOAT"`. A format that lacks
            it gets the nearest that it has.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write(f"{folder}/silence.flac", torch.zeros(2, 16000), 16000, "PCM_24")
    ...     os.listdir(folder)
    ['silence.flac']
    """
    block = torch.atleast_2d(torch.as_tensor(samples))
    with about(path):
        header = Header(sample_rate, len(block), block.shape[-1], subtype=subtype)
    with writing(path, header) as sink:
        sink.write(block)
