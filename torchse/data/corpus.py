"""Folders of audio as a lazy sequence of signals."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np
from torch import Tensor

from torchse import audio
from torchse.data.seeking import length_of, read_stretch
from torchse.errors import InputError
from torchse.files import PathLike

FAULTS_NAMED = 5


def refuse(faults: Sequence[str]) -> None:
    """Raise one error that names the first few of `faults`, if there are any."""
    if faults:
        more = f"; and {len(faults) - FAULTS_NAMED} more" if len(faults) > FAULTS_NAMED else ""
        raise InputError("; ".join(faults[:FAULTS_NAMED]) + more)


class Seekable(Sequence[Tensor]):
    """Signals on disk, of which any stretch can be read without the rest."""

    sample_rate: int
    paths: list[Path]

    @property
    @abstractmethod
    def lengths(self) -> np.ndarray:
        """Each signal's number of samples."""

    @abstractmethod
    def read(self, index: int, start: int, length: int) -> np.ndarray:
        """`length` samples of a signal from `start` on, as far as it has them, in float32."""

    def __len__(self) -> int:
        return len(self.paths)


class Corpus(Seekable):
    """The audio in a file or folder, or in several, as 1-D tensors at one rate, read when asked for.

    `corpus[index]` is a whole file, as the mean of its channels. `read` takes a stretch by seeking, so
    its memory does not follow the file's length.

    Args:
        sources: a file or a folder, which is searched to any depth, or several of them.
        sample_rate: the rate in Hz that every file is brought to.

    >>> import tempfile, torch
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     audio.write(f"{folder}/anna/1.wav", torch.zeros(96000), 48000)
    ...     corpus = Corpus(folder, 16000)
    ...     corpus.lengths.tolist(), corpus[0].shape, corpus.read(0, 8000, 160).shape
    ([32000], torch.Size([32000]), (160,))
    """

    def __init__(self, sources: PathLike | Iterable[PathLike], sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self.paths = []
        for source in map(
            Path, sources if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
        ):
            if not source.exists():
                raise InputError(f"{source}: no such file or folder")
            found = audio.find(source) if source.is_dir() else [source]
            if not found:
                raise InputError(f"{source}: holds no audio files")
            self.paths += found

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each file's number of samples at `sample_rate`, by its header, which is read once."""
        lengths, faults = np.zeros(len(self), np.int64), []
        for index, path in enumerate(self.paths):
            try:
                lengths[index] = length_of(path, self.sample_rate)
            except InputError as error:
                faults.append(str(error))
            except OSError as error:
                faults.append(f"{path}: {error.strerror}")
        refuse(faults)
        return lengths

    def check(self) -> "Corpus":
        """Raise an `InputError` that names the files that are empty or cannot be opened."""
        _ = self.lengths
        return self

    def read(self, index: int, start: int, length: int) -> np.ndarray:
        """`length` samples of a file from `start` on, as far as it has them, in float32."""
        return read_stretch(self.paths[index], self.sample_rate, start, length)

    def select(self, indices: Iterable[int]) -> "Corpus":
        """The corpus of these files alone, in this order."""
        indices, part = list(indices), copy.copy(self)
        part.paths = [self.paths[index] for index in indices]
        if "lengths" in vars(self):
            part.lengths = self.lengths[indices]
        return part

    @overload
    def __getitem__(self, index: int) -> Tensor: ...
    @overload
    def __getitem__(self, index: slice) -> "Corpus": ...
    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.select(range(len(self))[index])
        return audio.read_mono(self.paths[index], self.sample_rate)
