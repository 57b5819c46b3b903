"""Random cuts and capped samples of a corpus, in memory that does not follow the corpus's size."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from torchse.data.corpus import Seekable
from torchse.data.cuts import random_cut, random_start
from torchse.errors import InputError

HELD_SAMPLES = 30 * 60 * 16000  # a corpus up to this size stays in memory once it is decoded
MEASURED_CLIPS = 32  # of a lazy sequence, to estimate its duration
DRAWS = 50  # of silence in a row, before the clips are searched in order
SEARCHED_SAMPLES = 1 << 20  # at a time
PARTS = 8  # that stand for a clip that is longer than its share of a sample

log = logging.getLogger(__name__)


def folders(signals: Sequence[Any]) -> list[str]:
    """Each signal's folder, which in most corpora stands for its speaker or its type of noise."""
    return (
        [str(path.parent) for path in signals.paths] if isinstance(signals, Seekable) else [""] * len(signals)
    )


class _Clip:
    """One item of `signals`, whose stretches are float32 arrays. Of a file, no more is read."""

    def __init__(self, signals: Sequence[Any], index: int, what: str) -> None:
        self.signals, self.index, self.what = signals, index, what
        if isinstance(signals, Seekable):
            self.length = int(signals.lengths[index])
            return
        self.samples = torch.as_tensor(signals[index]).detach()
        if self.samples.ndim != 1:
            raise InputError(
                f"{what} must hold 1-D signals, but item {index} has the shape {tuple(self.samples.shape)}"
            )
        self.length = len(self.samples)

    def read(self, start: int, length: int) -> np.ndarray:
        if isinstance(self.signals, Seekable):
            return self.signals.read(self.index, start, min(length, self.length - start))
        stretch = self.samples[start : start + length].to("cpu", torch.float32, copy=True).numpy()
        if not np.isfinite(stretch).all():
            raise InputError(f"item {self.index} of the {self.what} holds NaN or infinite samples")
        return stretch


class _Held(Seekable):
    """A small corpus, whose files are decoded once: it is cut from many times over."""

    def __init__(self, corpus: Seekable) -> None:
        self.corpus, self.paths, self.sample_rate = corpus, corpus.paths, corpus.sample_rate
        self.decoded: dict[int, np.ndarray] = {}

    @property
    def lengths(self) -> np.ndarray:
        return self.corpus.lengths

    def __getitem__(self, index: Any) -> Any:
        if index not in self.decoded:
            starts = range(0, length := int(self.lengths[index]), SEARCHED_SAMPLES)
            parts = [self.corpus.read(index, at, min(SEARCHED_SAMPLES, length - at)) for at in starts]
            self.decoded[index] = np.concatenate(parts)
        return self.decoded[index]

    def read(self, index: int, start: int, length: int) -> np.ndarray:
        return self[index][start : start + length].copy()


def _silent(what: str) -> InputError:
    return InputError(f"the {what} is silent: there is nothing to learn from")


def sample_clips(
    signals: Sequence[Tensor], samples: int, seed: int = 0, what: str = "speech", *, quiet: bool = False
) -> dict[int, Tensor]:
    """Signals by their index, on the CPU and scaled to an RMS of 1, of at most `samples` in all.

    Folders take turns. A signal longer than its share gives evenly spaced cuts; silent ones are left out.
    If there is no room for everything, a logged warning says how much was taken, unless `quiet`.
    """
    if not len(signals):
        raise _silent(what)
    names, turns = folders(signals), Counter[str]()
    order: list[tuple[int, int, int]] = []
    for index in np.random.default_rng(seed).permutation(len(signals)).tolist():
        turns[names[index]] += 1
        order.append((turns[names[index]], len(order), index))
    share, left = samples // min(len(signals), 16), samples
    clips, whole = {}, 0
    for _, _, index in sorted(order):
        source = _Clip(signals, index, what)
        if source.length > (room := min(share, left)):
            step = -(-source.length // PARTS)
            parts = [source.read(start, room // PARTS) for start in range(0, source.length, step)]
        else:
            parts, whole = [source.read(0, source.length)], whole + 1
        clip = torch.from_numpy(np.concatenate(parts))
        if (level := clip.double().square().mean().sqrt()) > 0:
            clips[index] = (clip / level).float()
            left -= len(clip)
        if left < max(share // 64, 8):
            break
    if not clips:
        raise _silent(what)
    if whole < len(signals) and not quiet:
        amount = _amount(signals, samples - left)
        log.warning(f"This fit samples the {what}: {amount}, from {len(clips):,} of {len(signals):,} clips")
    return clips


def _amount(signals: Sequence[Tensor], used: int) -> str:
    if not isinstance(signals, Seekable):
        return f"{used:,} samples"
    minute = 60 * signals.sample_rate
    return f"{used / minute:,.1f} of {signals.lengths.sum() / minute:,.1f} minutes"


class Pool:
    """Clips to cut from at random. A cut depends on the generator alone, and keeps its clip's level.

    In a `Corpus`, a folder is drawn by the square root of its duration, so that no speaker or type of noise
    swamps the rest, and a clip within it by its duration. A lazy sequence of another kind does not tell its
    durations, so each of its clips is as likely as any other.

    Args:
        clips: 1-D tensors or arrays, as a `Corpus`, a list or any lazy sequence. Only cuts are read.
        what: the clips' name in errors.

    >>> pool, random = Pool([np.ones(100), np.zeros(900)]), np.random.default_rng(0)
    >>> pool.samples, len(pool.draw(300, random)), len(pool.cut(300, random))
    (1000, 100, 300)
    """

    def __init__(self, clips: Sequence[Any], what: str = "speech") -> None:
        self.clips, self.what, count = clips, what, len(clips)
        if isinstance(clips, Seekable):
            lengths = clips.lengths
            self.clips = _Held(clips) if lengths.sum() <= HELD_SAMPLES else clips
        elif isinstance(clips, list | tuple | Tensor | np.ndarray) or count <= MEASURED_CLIPS:
            lengths = np.array([_Clip(clips, index, what).length for index in range(count)])
        else:
            measured = np.linspace(0, count - 1, MEASURED_CLIPS, dtype=int).tolist()
            lengths = np.full(count, np.mean([_Clip(clips, index, what).length for index in measured]))
        self.samples = int(lengths.sum())
        """The length of all the clips together, which for a lazy sequence is an estimate."""
        if not self.samples:
            raise _silent(what)
        folder = np.unique(folders(clips), return_inverse=True)[1]
        weights = np.cumsum(lengths / np.sqrt(np.bincount(folder, lengths).clip(1))[folder])
        self.edges = weights / weights[-1]

    @classmethod
    def of(cls, signals: Sequence[Tensor], what: str = "speech") -> "Pool":
        """A pool from which a first cut is drawn, so that a silent corpus is refused at once."""
        pool = cls(signals, what)
        pool.draw(SEARCHED_SAMPLES // 64, np.random.default_rng(0))
        return pool

    def draw(self, length: int, random: Generator) -> np.ndarray:
        """`length` samples of one clip, or all of a shorter one, in float32. It is never digital silence."""
        for _ in range(DRAWS):
            clip = _Clip(self.clips, int(np.searchsorted(self.edges, random.random(), "right")), self.what)
            stretch = clip.read(random_start(max(clip.length, length), length, random.integers), length)
            if stretch.any():
                return stretch
        return self._search(length, random)

    def cut(self, length: int, random: Generator) -> np.ndarray:
        """As `draw`, but a clip that is too short is looped to `length`, from a random place."""
        return random_cut(self.draw(length, random), length, random)

    def _search(self, length: int, random: Generator) -> np.ndarray:
        for index in random.permutation(len(self.clips)).tolist():
            clip = _Clip(self.clips, index, self.what)
            for start in range(0, clip.length, SEARCHED_SAMPLES):
                if (sounding := clip.read(start, SEARCHED_SAMPLES) != 0).any():
                    return clip.read(
                        min(start + int(sounding.argmax()), max(clip.length - length, 0)), length
                    )
        raise _silent(self.what)
