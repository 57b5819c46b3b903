"""A folder of noisy and clean pairs, made from folders of speech and noise."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Generator, Tensor

from torchse import audio
from torchse.data import noises
from torchse.data.clips import read_clip
from torchse.data.mixing import mix
from torchse.errors import InputError, unknown
from torchse.tables.manifest import Entry
from torchse.tables.names import labels, listing, stem

GENERATED = ("white", "speech_shaped", "babble")
CEILING = 0.99
SHAPED_SECONDS = 60
NOISES_KEPT = 8  # decoded, since sentence after sentence is cut from the same long file
LONGEST_NAME = 255  # in bytes, on common file systems


class _Readable(Sequence[Tensor]):
    """Recordings to make noise from. One that cannot be read is silence, which the generators pass over."""

    def __init__(self, paths: Sequence[Path], sample_rate: int) -> None:
        self.paths, self.sample_rate = paths, sample_rate

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        try:
            return read_clip(self.paths[index], self.sample_rate)[0]
        except (InputError, OSError):
            return torch.zeros(1)


class Mixer:
    """Mixes each speech file with each noise at each SNR, into `output/clean` and `output/noisy`.

    A noise is a name from `GENERATED`, a file, or a folder from which each sentence draws a file. A sentence
    keeps its cut of the noise at every SNR. `warn` hears of each noise file that cannot be used.
    """

    def __init__(
        self,
        speech: Path,
        noise: Sequence[str],
        snrs: Sequence[float],
        output: Path,
        *,
        seed: int,
        sample_rate: int | None,
        warn: Callable[[str], None],
    ) -> None:
        self.snrs, self.seed, self.sample_rate, self.warn = list(dict.fromkeys(snrs)), seed, sample_rate, warn
        self.folders = output / "clean", output / "noisy"
        self.generated = [name for name in GENERATED if name in noise]
        recorded = [Path(name) for name in noise if name not in GENERATED]
        for source in recorded:
            if not source.exists() and source.name == source.stem == str(source):
                raise unknown("noise or folder", source.name, GENERATED)
        for source in (speech, *recorded):
            if any(source.resolve().is_relative_to(folder.resolve()) for folder in self.folders):
                raise InputError(f"{source} is an input, and lies where the mixtures would be written")
        self.speech = listing(speech, [*self.folders, *recorded])
        self.recorded = {
            name: listing(source, [*self.folders, speech]) for name, source in labels(recorded).items()
        }
        self._stems = Counter(stem(name).casefold() for name in self.speech)
        self._tags = {name: stem(name).replace("/", "-") for name in (*self.generated, *self.recorded)}
        if len({tag.casefold() for tag in self._tags.values()}) < len(self.generated) + len(self.recorded):
            raise InputError(f"two of the noises {', '.join(noise)} have one name: rename one")
        self._shaped: dict[int, Tensor] = {}
        self._unusable: set[Path] = set()
        self._read_noise = lru_cache(NOISES_KEPT)(read_clip)

    def _generator(self, *keys: str) -> Generator:
        """Seeded by name, so that a draw does not depend on which other files there are."""
        return Generator().manual_seed(zlib.crc32(ascii((self.seed, *keys)).encode()))

    def _generate(self, kind: str, own: str, length: int, rate: int, generator: Generator) -> Tensor:
        if kind == "white":
            return noises.white(length, generator)
        if kind == "babble":
            others = [path for name, path in self.speech.items() if name != own] or [self.speech[own]]
            return noises.babble(_Readable(others, rate), length, generator)
        if rate not in self._shaped:
            voices = _Readable(list(self.speech.values()), rate)
            self._shaped[rate] = noises.speech_shaped(voices, SHAPED_SECONDS * rate, rate, self._generator())
        return self._shaped[rate]

    def _draw(self, source: str, rate: int, generator: Generator) -> tuple[str, Tensor]:
        files = list(self.recorded[source].items())
        for name, path in (
            files[index] for index in torch.randperm(len(files), generator=generator).tolist()
        ):
            if path in self._unusable:
                continue
            try:
                if (noise := self._read_noise(path, rate)[0]).any():
                    return name, noise
                self.warn(f"{path}: the noise is silent")
            except (InputError, OSError) as error:
                self.warn(str(error))
            self._unusable.add(path)
        raise InputError(f"{source}: holds no noise that can be used")

    def _file(self, name: str, source: str, snr: float) -> str:
        base = stem(name) if self._stems[stem(name).casefold()] == 1 else name
        return f"{base}_{self._tags[source]}_{snr:g}dB.wav"

    def read(self, name: str) -> tuple[Tensor, int]:
        """A speech file that can be mixed, in mono at the mixtures' rate."""
        files = (Path(self._file(name, source, snr)) for source in self._tags for snr in self.snrs)
        if any(len(os.fsencode(file.name)) > LONGEST_NAME for file in files):
            raise InputError(f"{self.speech[name]}: the name is too long to take the noise's and the SNR")
        speech, rate = read_clip(self.speech[name], self.sample_rate)
        if not speech.any():
            raise InputError(f"{self.speech[name]}: the speech is silent")
        return speech, rate

    def write(self, name: str, speech: Tensor, rate: int) -> Iterator[Entry]:
        """Write the mixtures of one speech file, and yield each one's entry when it is on disk."""
        for source in self._tags:
            generator = self._generator(name, source)
            if source in self.generated:
                file, noise = "", self._generate(source, name, len(speech), rate, generator)
            else:
                file, noise = self._draw(source, rate, generator)
            kind = stem(file.partition("/")[0]) or source
            _, at_zero = mix(speech, noise, 0, rate, generator)
            for snr in self.snrs:
                pair = torch.stack([speech, speech + at_zero * 10 ** (-snr / 20)])
                gain = min(1.0, CEILING / float(pair.abs().max()))
                entry = Entry(self._file(name, source, snr), name, kind, file, snr, round(gain, 6), self.seed)
                for folder, signal in zip(self.folders, gain * pair, strict=True):
                    audio.write(folder / entry.file, signal, rate, "PCM_24")
                yield entry
