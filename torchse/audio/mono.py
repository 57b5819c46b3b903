"""The mean of a file's channels, at any rate, in blocks or whole."""

from collections.abc import Iterator

import torch
from torch import Tensor

from torchse.audio.reading import Source, reading
from torchse.audio.resampling import Resampler
from torchse.files import PathLike

BLOCK_SAMPLES = 1 << 20  # over all channels


def mono_blocks(source: Source, sample_rate: int) -> Iterator[Tensor]:
    """An open file in float32 blocks `(time,)` at `sample_rate`. None is empty."""
    own_rate = source.header.sample_rate
    frames = BLOCK_SAMPLES * min(own_rate / sample_rate, 1 / source.header.channels)
    blocks = (block.mean(0, keepdim=True).float() for block in source.blocks(frames))
    if own_rate != sample_rate:
        blocks = _resampled(blocks, Resampler(own_rate, sample_rate, 1))  # type: ignore[assignment]
    return (block[0] for block in blocks if block.numel())


def _resampled(blocks: Iterator[Tensor], resampler: Resampler) -> Iterator[Tensor]:
    for block in blocks:
        yield resampler.push(block, False)
    yield resampler.push(torch.zeros(1, 0), True)


def read_mono(path: PathLike, sample_rate: int) -> Tensor:
    """The mean of the channels of the file at `path`, as float32 `(time,)` at `sample_rate` in Hz.

    >>> import tempfile
    >>> from torchse import audio
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     audio.write(f"{folder}/stereo.wav", torch.zeros(2, 48000), 48000)
    ...     read_mono(f"{folder}/stereo.wav", 16000).shape
    torch.Size([16000])
    """
    with reading(path) as source:
        return torch.cat([torch.zeros(0), *mono_blocks(source, sample_rate)])
