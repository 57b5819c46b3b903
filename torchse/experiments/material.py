"""What the methods hear: noise to learn from, and the test mixtures."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from torchse import audio
from torchse.data.corpus import Corpus
from torchse.data.mixing import mix, seeded, unit_rms
from torchse.data.noises import GENERATED, generate
from torchse.digests import digest
from torchse.errors import InputError, unknown
from torchse.experiments import speech
from torchse.experiments.config import Experiment
from torchse.experiments.speech import Sentence
from torchse.tables.names import stem


class Mixture(NamedTuple):
    """A sentence in a noise. `at_zero` is that noise at 0 dB, and `digest` stands for both signals."""

    sentence: Sentence
    noise: str
    snr: float
    clean: Tensor
    at_zero: Tensor
    digest: str

    @property
    def added(self) -> Tensor:
        return self.at_zero * 10 ** (-self.snr / 20)

    @property
    def noisy(self) -> Tensor:
        return self.clean + self.added


class Material:
    """Reads and mixes it all at once, so that a fault in the data shows before any training."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.speech = experiment, speech.choose(experiment)
        train, test = experiment.train, experiment.test
        clips = {name: self._clips(name) for name in dict.fromkeys([*train.noises, *test.noises])}
        halves = {name: [_halves(clip, name) for clip in clips[name]] for name in train.noises}
        self.training_noise = {
            name: torch.cat([unit_rms(first) for first, _ in pairs]) for name, pairs in halves.items()
        }
        clips |= {name: [second for _, second in pairs] for name, pairs in halves.items()}
        self.mixtures = [
            mixture
            for place, name in enumerate(test.noises)
            for sentence in self._turn(place)
            for mixture in self._mixtures(sentence, name, clips[name])
        ]

    def _clips(self, name: str) -> list[Tensor]:
        """The recordings of a noise, `noise_seconds` in all at most."""
        rate = self.experiment.sample_rate
        room = round(self.experiment.noise_seconds * rate)
        if name in GENERATED:
            return [generate(name, self._talkers, room, rate, seeded(self.experiment.seed, name))]
        clips = []
        for path in Corpus(self._source(name), rate).paths:
            clips.append(audio.read_mono(path, rate)[:room])
            if not clips[-1].any():
                raise InputError(f"{path}: the noise is silent")
            if (room := room - len(clips[-1])) < rate:
                break
        return clips

    def _talkers(self) -> Corpus:
        paths = self.experiment.data.talkers or self.speech.training("all", self.speech.test[0])
        return Corpus(paths, self.experiment.sample_rate)

    def _source(self, name: str) -> Path:
        """The folder or file of that name in `data.noise`. A file's extension may be left out."""
        if not self.experiment.data.noise:
            raise InputError(f"name the folder that holds the noise '{name}' with data.noise=FOLDER")
        root = Path(self.experiment.data.noise)
        if (root / name).exists():
            return root / name
        files = {stem(path.relative_to(root).as_posix()): path for path in audio.find(root)}
        if (plain := Path(name).as_posix()) not in files:
            nearby = [*files, *(file.partition("/")[0] for file in files), *GENERATED]
            raise InputError(f"{root}: {unknown('noise', plain, nearby)}")
        return files[plain]

    def _turn(self, place: int) -> list[Sentence]:
        """The sentences of one noise. If it gets only some, the noises start at even steps through them."""
        test, sentences = self.experiment.test, self.speech.test
        start = place * len(sentences) // len(test.noises)
        return (sentences[start:] + sentences[:start])[: test.per_noise]

    def _mixtures(self, sentence: Sentence, noise: str, clips: list[Tensor]) -> Iterator[Mixture]:
        rate, generator = self.experiment.sample_rate, seeded(self.experiment.seed, sentence.name, noise)
        clean = torch.cat(list(Corpus(sentence.paths, rate)))
        clean = clean[: round(min(self.experiment.test.seconds * rate, len(clean)))].clone()
        if not clean.any():
            raise InputError(f"{sentence.paths[0]}: the speech is silent")
        clip = clips[int(torch.randint(len(clips), (), generator=generator))]
        _, at_zero = mix(clean, clip, 0, rate, generator)
        both = digest(clean, at_zero, rate)
        return (Mixture(sentence, noise, snr, clean, at_zero, both) for snr in self.experiment.snrs)


def _halves(clip: Tensor, name: str) -> tuple[Tensor, Tensor]:
    """A part to learn from and a part to test on. Silence that pads the clip belongs to neither."""
    sounding = clip.nonzero()
    first, second = clip[sounding[0] : sounding[-1] + 1].tensor_split(2)
    if not len(second):
        raise InputError(f"a recording of the noise '{name}' is too short to halve")
    return first, second
