"""Noisy recordings with their clean versions, and training examples cut from them."""

import random as python_random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torchse.data.corpus import Corpus, Seekable, refuse
from torchse.data.cuts import random_cut, random_start
from torchse.data.seeking import length_of
from torchse.errors import InputError
from torchse.files import PathLike
from torchse.tables import manifest, pairing

DRAWS = 20  # of a cut that is digital silence, before it is taken as it is


class Pairs(Sequence[tuple[Tensor, Tensor]]):
    """Files as `(noisy, clean)` pairs of 1-D tensors at one rate, read when asked for.

    Every header is read first, and files that are empty, unreadable or unequal in length are named.

    Args:
        noisy: the noisy files.
        clean: their clean versions, in the same order and at the same rate.
        sentences: a name for what is said in each pair, so that `split` keeps its mixtures together.
            By default it is the clean file.

    >>> import tempfile
    >>> from torchse import audio
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for kind in ("noisy", "clean"):
    ...         audio.write(f"{folder}/{kind}/1.wav", torch.rand(48000) - 0.5, 48000)
    ...     noisy, clean = Pairs.from_folders(f"{folder}/noisy", f"{folder}/clean", 16000)[0]
    >>> noisy.shape
    torch.Size([16000])
    """

    def __init__(self, noisy: Corpus, clean: Corpus, sentences: Sequence[object] | None = None) -> None:
        if len(noisy) != len(clean) or noisy.sample_rate != clean.sample_rate:
            raise InputError("the noisy and the clean corpus must have as many files, at one rate")
        self.noisy, self.clean, self.sample_rate = noisy, clean, noisy.sample_rate
        self.sentences = sentences or clean.paths
        faults = []
        for index in np.flatnonzero(noisy.lengths != clean.lengths).tolist():
            paths = noisy.paths[index], clean.paths[index]
            one, other = (length_of(path, self.sample_rate, decode=True) for path in paths)
            if abs(one - other) > 1:  # resampling rounds
                faults.append(
                    f"{paths[0]} has {one:,} samples at {self.sample_rate} Hz, {paths[1]} {other:,}"
                )
            noisy.lengths[index] = clean.lengths[index] = min(one, other)
        refuse(faults)

    @classmethod
    def from_folders(cls, noisy: PathLike, clean: PathLike, sample_rate: int) -> "Pairs":
        """Two folders, as VoiceBank-DEMAND, the DNS challenge, Libri1Mix and `torchse mix` lay them out.

        Partners have one name, but for the extension, or both end in one `fileid_N`.
        """
        return cls._of(*pairing.from_folders(Path(noisy), Path(clean)), sample_rate)

    @classmethod
    def from_manifest(cls, path: PathLike, sample_rate: int) -> "Pairs":
        """A CSV file with the columns `noisy` and `clean`, whose paths start at its own folder.

        The tables of Libri1Mix and of `torchse mix` are read too.
        """
        return cls._of(*pairing.from_manifest(Path(path)), sample_rate)

    @classmethod
    def _of(cls, pairs: Sequence[tuple[Path, Path]], faults: Sequence[str], sample_rate: int) -> "Pairs":
        refuse(faults)
        noisy, clean = (Corpus(paths, sample_rate) for paths in zip(*pairs, strict=True))
        return cls(noisy, clean, manifest.sentences(clean.paths))

    def __len__(self) -> int:
        return len(self.noisy)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self.select(range(len(self))[index])
        noisy, clean = torch.from_numpy(self.read(index, 0, int(self.clean.lengths[index])))
        return noisy, clean

    def read(self, index: int, start: int, length: int) -> np.ndarray:
        """A stretch of the noisy and of the clean file, `(2, time)`, by seeking."""
        length = min(length, int(self.clean.lengths[index]) - start)
        both = [corpus.read(index, start, length) for corpus in (self.noisy, self.clean)]
        return np.stack([signal[: min(map(len, both))] for signal in both])

    def select(self, indices: Iterable[int]) -> "Pairs":
        """These pairs alone, in this order."""
        indices = list(indices)
        sentences = [self.sentences[index] for index in indices]
        return Pairs(self.noisy.select(indices), self.clean.select(indices), sentences)

    def split(self, every: int = 10) -> tuple["Pairs", "Pairs"]:
        """Pairs to train on, and one sentence in `every` to validate on. Too few serve for both."""
        numbers = {sentence: number for number, sentence in enumerate(dict.fromkeys(self.sentences), 1)}
        held = np.array([numbers[sentence] % every == 0 for sentence in self.sentences])
        if not held.any():
            return self, self
        return self.select(np.flatnonzero(~held).tolist()), self.select(np.flatnonzero(held).tolist())


def _require_indexed(dataset: Any) -> None:
    if isinstance(dataset, torch.utils.data.IterableDataset) or not hasattr(dataset, "__len__"):
        raise InputError(
            f"a data set of pairs needs a length and indexing, which {type(dataset).__name__} lacks"
        )
    if not len(dataset):
        raise InputError("the data set holds no pair to learn from")


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """A user's data set may draw from any of the global generators. They are put back afterwards."""
    python_state, numpy_state = python_random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=[]):
        for reseed in (python_random.seed, np.random.seed, torch.default_generator.manual_seed):
            reseed(seed)
        try:
            yield
        finally:
            python_random.setstate(python_state)
            np.random.set_state(numpy_state)


def _item(dataset: Any, index: int, seed: int) -> np.ndarray:
    """A pair of a user's data set, `(2, time)`."""
    with _seeded(seed):
        item = dataset[index]
    try:
        pair = (item["noisy"], item["clean"]) if isinstance(item, Mapping) else (item[0], item[1])
        noisy, clean = (torch.as_tensor(signal).detach().cpu().float().squeeze() for signal in pair)
    except (LookupError, TypeError, ValueError, RuntimeError):
        raise InputError(
            f"item {index} of the data set must be (noisy, clean) signals, or a mapping with those keys"
        ) from None
    if noisy.ndim != 1 or noisy.shape != clean.shape or not len(noisy):
        raise InputError(
            f"item {index} of the data set must be two mono signals of one length,"
            f" but has the shapes {tuple(noisy.shape)} and {tuple(clean.shape)}"
        )
    if not np.isfinite(both := np.stack([noisy.numpy(), clean.numpy()])).all():
        raise InputError(f"item {index} of the data set holds NaN or infinite samples")
    return both


def _stretch(pair: np.ndarray, start: int, length: int) -> np.ndarray:
    return pair[:, start : start + length]


class Examples(torch.utils.data.Dataset[tuple[Tensor, Tensor]]):
    """Endless `(noisy, clean)` cuts of one length, each `(length,)`. A cut depends on its number alone.

    Each epoch of `per_epoch` numbers visits every pair, in an order of its own, and cuts it at a random
    place. A pair of files is visited once for each `length` that it holds. A short pair is looped.

    Args:
        pairs: `Pairs`, or any data set with a length whose items are `(noisy, clean)` or mappings with
            those keys, as tensors or arrays `(time,)` or `(1, time)`.
        length: the number of samples in a cut.
        seed: picks the orders and the places.

    >>> clean = torch.randn(5, 300)
    >>> examples = Examples(torch.utils.data.TensorDataset(clean + 1, clean), length=100)
    >>> noisy, clean = examples[12345]
    >>> noisy.shape, torch.allclose(noisy, clean + 1)
    (torch.Size([100]), True)
    """

    def __init__(self, pairs: Any, length: int, seed: int = 0) -> None:
        _require_indexed(pairs)
        self.pairs, self.length, self.seed = pairs, length, seed
        visits = np.ones(len(pairs), np.int64)
        if isinstance(pairs, Pairs):
            visits = np.maximum(np.round(pairs.clean.lengths / length).astype(np.int64), 1)
        self.edges = np.cumsum(visits)
        self.per_epoch = int(self.edges[-1])
        self._epoch, self._order = -1, self.edges[:0]
        self[0]  # so that a data set of the wrong kind is refused here, and not in a worker

    def __getitem__(self, number: int) -> tuple[Tensor, Tensor]:
        epoch, place = divmod(number, self.per_epoch)
        if epoch != self._epoch:
            self._epoch, self._order = (
                epoch,
                np.random.default_rng([self.seed, 0, epoch]).permutation(self.per_epoch),
            )
        index = int(np.searchsorted(self.edges, self._order[place], "right"))
        random = np.random.default_rng([self.seed, 1, number])
        noisy, clean = torch.tensor(random_cut(self._cut(index, random).T, self.length, random).T.copy())
        return noisy, clean

    def _cut(self, index: int, random: np.random.Generator) -> np.ndarray:
        if isinstance(self.pairs, Pairs):
            have, read = self.pairs.clean.lengths[index], partial(self.pairs.read, index)
        else:
            whole = _item(self.pairs, index, int(random.integers(1 << 32)))
            have, read = whole.shape[-1], partial(_stretch, whole)
        for _ in range(DRAWS if have > self.length else 1):
            cut = read(random_start(max(have, self.length), self.length, random.integers), self.length)
            if cut.any():
                break
        return cut if cut.size else np.zeros((2, self.length), np.float32)


class _FileNoise(Seekable):
    def __init__(self, pairs: Pairs) -> None:
        self.pairs, self.paths, self.sample_rate = pairs, pairs.noisy.paths, pairs.sample_rate

    @property
    def lengths(self) -> np.ndarray:
        return self.pairs.clean.lengths

    def read(self, index: int, start: int, length: int) -> np.ndarray:
        return np.subtract(*self.pairs.read(index, start, length))

    def __getitem__(self, index: Any) -> Any:
        return torch.sub(*self.pairs[index])


class _Side(Sequence[Tensor]):
    def __init__(self, dataset: Any, noise: bool) -> None:
        self.dataset, self.noise = dataset, noise

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: Any) -> Any:
        index = range(len(self))[index]
        noisy, clean = torch.from_numpy(_item(self.dataset, index, index))
        return noisy - clean if self.noise else clean


def speech_and_noise(pairs: Any) -> tuple[Sequence[Tensor], Sequence[Tensor]]:
    """The clean signals of `Pairs` or of any data set of pairs, and what the noisy ones add to them.

    Both are lazy. They serve the methods that learn from speech and noise apart.
    """
    if isinstance(pairs, Pairs):
        return pairs.clean, _FileNoise(pairs)
    _require_indexed(pairs)
    return _Side(pairs, noise=False), _Side(pairs, noise=True)
