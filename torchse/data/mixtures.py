"""A folder of noisy and clean pairs, made from folders of speech and noise."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Generator, Tensor

from torchse.audio.header import Header
from torchse.audio.writing import writing
from torchse.data.clips import HELD_SAMPLES, Track
from torchse.data.corpus import Corpus
from torchse.data.cuts import looped
from torchse.data.level import level_of_blocks
from torchse.data.mixing import seeded, sounding_start
from torchse.data.noises import GENERATED, generate
from torchse.data.sampling import sample_clips
from torchse.errors import InputError, unknown
from torchse.tables.manifest import Entry
from torchse.tables.names import labels, listing, stem

CEILING = 0.99
SHAPED_SECONDS = 60
MADE_SAMPLES = 1 << 21  # of white noise and babble, which are looped under longer speech
NOISES_KEPT = 8  # decoded, since sentence after sentence is cut from the same long file
LONGEST_NAME = 255  # in bytes, on common file systems


class _Readable(Sequence[Tensor]):
    """Recordings to make noise from. One that cannot be read is silence, which the generators pass over."""

    def __init__(self, paths: Sequence[Path], sample_rate: int) -> None:
        self.paths, self.sample_rate = paths, sample_rate

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        path = self.paths[index]
        try:
            voice = Corpus(path, self.sample_rate)
            if voice.lengths[0] <= HELD_SAMPLES:
                return voice[0]
            return sample_clips(voice, HELD_SAMPLES, quiet=True)[0]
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
        self._read_noise = lru_cache(NOISES_KEPT)(Track)

    def _generate(self, kind: str, own: str, length: int, rate: int, generator: Generator) -> Tensor:
        def voices(but: str | None = None) -> _Readable:
            return _Readable(
                [path for name, path in self.speech.items() if name != but] or [self.speech[own]], rate
            )

        if kind != "speech_shaped":
            return generate(kind, lambda: voices(but=own), min(length, MADE_SAMPLES), rate, generator)
        if rate not in self._shaped:  # it reads many files, so all sentences are cut from one
            self._shaped[rate] = generate(kind, voices, SHAPED_SECONDS * rate, rate, seeded(self.seed))
        return self._shaped[rate]

    def _draw(self, source: str, rate: int, generator: Generator) -> tuple[str, Track]:
        files = list(self.recorded[source].items())
        for name, path in (
            files[index] for index in torch.randperm(len(files), generator=generator).tolist()
        ):
            if path in self._unusable:
                continue
            try:
                if (noise := self._read_noise(path, rate)).peak:
                    return name, noise
                self.warn(f"{path}: the noise is silent")
            except (InputError, OSError) as error:
                self.warn(str(error))
            self._unusable.add(path)
        raise InputError(f"{source}: holds no noise that can be used")

    def _file(self, name: str, source: str, snr: float) -> str:
        base = stem(name) if self._stems[stem(name).casefold()] == 1 else name
        return f"{base}_{self._tags[source]}_{snr:g}dB.wav"

    def read(self, name: str) -> Track:
        """A speech file that can be mixed, in mono at the mixtures' rate."""
        files = (Path(self._file(name, source, snr)) for source in self._tags for snr in self.snrs)
        if any(len(os.fsencode(file.name)) > LONGEST_NAME for file in files):
            raise InputError(f"{self.speech[name]}: the name is too long to take the noise's and the SNR")
        if not (speech := Track(self.speech[name], self.sample_rate)).peak:
            raise InputError(f"{self.speech[name]}: the speech is silent")
        return speech

    def write(self, name: str, speech: Track) -> Iterator[Entry]:
        """Write the mixtures of one speech file, and yield each one's entry when it is on disk."""
        rate = speech.sample_rate
        level = level_of_blocks(lambda: (block.numpy() for block in speech.blocks()), rate)
        noise: Tensor | Track
        for source in self._tags:
            generator = seeded(self.seed, name, source)
            if source in self.generated:
                file, noise = "", self._generate(source, name, len(speech), rate, generator)
            else:
                file, noise = self._draw(source, rate, generator)
            kind = stem(file.partition("/")[0]) or source
            mixture = _Mixture(speech, level, noise, sounding_start(noise, len(speech), generator))
            for snr in self.snrs:
                gain = min(1.0, CEILING / max(float(pair.abs().max()) for pair in mixture.pairs(snr)))
                entry = Entry(self._file(name, source, snr), name, kind, file, snr, round(gain, 6), self.seed)
                blocks = (gain * pair for pair in mixture.pairs(snr))
                _write_pair([folder / entry.file for folder in self.folders], blocks, rate, len(speech))
                yield entry


def _write_pair(paths: Sequence[Path], blocks: Iterator[Tensor], rate: int, length: int) -> None:
    """Write the rows of `blocks` to the two `paths`. If that is stopped, neither is left alone."""
    new = [path for path in paths if not path.exists()]
    try:
        with ExitStack() as stack:
            sinks = [
                stack.enter_context(writing(path, Header(rate, 1, length, subtype="PCM_24")))
                for path in paths
            ]
            for pair in blocks:
                for sink, signal in zip(sinks, pair, strict=True):
                    sink.write(signal[None])
    except BaseException:
        for path in new:
            with suppress(OSError):
                path.unlink()
        raise


class _Mixture:
    """Speech of an active `level` in dB, and a noise from `start` on, gone through in blocks."""

    def __init__(self, speech: Track, level: float, noise: Tensor | Track, start: int) -> None:
        self.speech, self.noise, self.start = speech, noise, start
        starts = range(0, len(speech), HELD_SAMPLES)
        cuts = (looped(noise, start + at, min(HELD_SAMPLES, len(speech) - at)) for at in starts)
        power = sum(float(cut.double().square().sum()) for cut in cuts) / len(speech)
        self.to_zero_db = 10 ** (level / 20) / math.sqrt(power)

    def pairs(self, snr: float) -> Iterator[Tensor]:
        """Blocks `(clean or noisy, time)`."""
        at = self.start
        for block in self.speech.blocks():
            added = looped(self.noise, at, len(block)) * (self.to_zero_db * 10 ** (-snr / 20))
            yield torch.stack([block, block + added])
            at += len(block)
