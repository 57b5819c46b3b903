"""The benchmarks' audio, all made from the bundled example: a synthetic voice in generated noise."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from torchse import audio
from torchse.audio.header import Header
from torchse.audio.writing import writing

RATE = 16000
EXAMPLES = Path(__file__).parents[1] / "examples" / "audio"


class Workload(NamedTuple):
    """Clean and noisy 1-D signals at `RATE`, in pairs."""

    name: str
    clean: list[Tensor]
    noisy: list[Tensor]

    @property
    def lengths(self) -> list[int]:
        return [len(signal) for signal in self.noisy]

    @property
    def seconds(self) -> float:
        return sum(self.lengths) / RATE

    def files(self, parent: Path, kind: str = "noisy") -> Path:
        """A folder of the `clean` or the `noisy` signals as 16-bit WAV files, which is written once."""
        folder = parent / f"{self.name} {sum(self.lengths)}" / kind
        if not folder.exists():
            for index, signal in enumerate(getattr(self, kind)):
                audio.write(folder / f"{index:04}.wav", signal, RATE)
        return folder


@cache
def _example() -> Tensor:
    return torch.stack([audio.read_mono(EXAMPLES / f"{kind}.flac", RATE) for kind in ("clean", "noisy")])


def pair(seconds: float, start: int = RATE // 4) -> Tensor:
    """`(clean or noisy, time)`: the example, looped from the sample `start`."""
    length, example = round(seconds * RATE), _example().roll(-start, -1)
    return example.tile(-(-length // example.shape[-1]))[:, :length].clone()


def recorded(folder: Path | None, samples: int) -> Tensor:
    """The files of `folder` in a row, until there are that many samples. With none, the noisy example."""
    clips: list[Tensor] = []
    for file in audio.find(folder) if folder else [EXAMPLES / "noisy.flac"]:
        if sum(map(len, clips)) < samples:
            clips.append(audio.read_mono(file, RATE))
    return torch.cat(clips)


def duration(seconds: float) -> str:
    size, unit = (3600, "h") if seconds >= 3600 else (60, "min") if seconds > 60 else (1, "s")
    return f"{seconds / size:g} {unit}"


def single(seconds: float) -> Workload:
    return Workload(duration(seconds), *([signal] for signal in pair(seconds)))


def clips(count: int, shortest: float = 1, longest: float = 3) -> Workload:
    """Clips whose lengths in seconds are spread evenly, in random order."""
    generator = torch.Generator().manual_seed(0)
    lengths = torch.linspace(shortest, longest, count)[torch.randperm(count, generator=generator)]
    starts = torch.randint(_example().shape[-1], (count,), generator=generator)
    pairs = map(pair, lengths.tolist(), starts.tolist())
    return Workload(f"{count} clips", *map(list, zip(*pairs, strict=True)))


@cache
def workloads(smoke: bool) -> tuple[Workload, Workload, Workload]:
    """A short clip, a batch of mixed lengths, and a long recording."""
    return (single(0.5), clips(2, 0.5, 0.6), single(0.7)) if smoke else (single(10), clips(64), single(120))


def padded(signals: Sequence[Tensor], device: torch.device) -> Tensor:
    """`(batch, time)` on `device`."""
    return pad_sequence(list(signals), batch_first=True).to(device)


def write_stereo(path: Path, seconds: int, rate: int) -> None:
    """The noisy example, panned and looped, as a 16-bit file that is never whole in memory."""
    loop = audio.resample(_example()[1], RATE, rate) * torch.tensor([[1.0], [0.7]])
    with writing(path, Header(rate, 2, seconds * rate, subtype="PCM_16")) as sink:
        for start in range(0, seconds * rate, loop.shape[-1]):
            sink.write(loop[:, : seconds * rate - start])
