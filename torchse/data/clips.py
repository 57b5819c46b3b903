"""Recordings in mono, for the commands that mix, score and play them."""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from torchse.audio.mono import mono_blocks
from torchse.audio.reading import reading
from torchse.data.seeking import read_stretch
from torchse.errors import InputError

LONGEST_HOURS = 2
HELD_SAMPLES = 1 << 22


def read_clip(path: Path, sample_rate: int | None = None) -> tuple[Tensor, int]:
    """As `audio.read_mono`, at `sample_rate` or else the file's own, with that rate. Hours are refused."""
    with reading(path) as source:
        rate = sample_rate or source.header.sample_rate
        too_long = InputError(f"{path}: is longer than {LONGEST_HOURS} hours; split it")
        if (source.header.frames or 0) > LONGEST_HOURS * 3600 * source.header.sample_rate:
            raise too_long
        blocks = [torch.zeros(0)]
        for block in mono_blocks(source, rate):
            blocks.append(block)
            if sum(map(len, blocks)) > LONGEST_HOURS * 3600 * rate:
                raise too_long
    return torch.cat(blocks), rate


class Track:
    """A file of any length in mono, at `sample_rate` or else its own. It is sliced like a 1-D tensor.

    It is decoded once to measure it. A short one is then held, and a long one is read again when wanted.
    """

    def __init__(self, path: Path, sample_rate: int | None = None) -> None:
        self.path, self.length, self.peak = path, 0, 0.0
        self.loudest = 0
        """Where the `peak` is."""
        held = [torch.zeros(0)]
        with reading(path) as source:
            self.sample_rate = sample_rate or source.header.sample_rate
            for block in mono_blocks(source, self.sample_rate):
                peak, place = block.abs().max(0)
                if peak > self.peak:
                    self.peak, self.loudest = float(peak), self.length + int(place)
                self.length += len(block)
                held = [*held, block] if self.length <= HELD_SAMPLES else []
        self.held = torch.cat(held) if held else None

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice) -> Tensor:
        if self.held is not None:
            return self.held[span]
        start, stop, _ = span.indices(self.length)
        stretch = torch.from_numpy(read_stretch(self.path, self.sample_rate, start, stop - start))
        return torch.nn.functional.pad(stretch, (0, stop - start - len(stretch)))  # timestamps may round

    def blocks(self) -> Iterator[Tensor]:
        if self.held is not None:
            yield self.held
            return
        with reading(self.path) as source:
            yield from mono_blocks(source, self.sample_rate)
