"""The clips on which `benchmarks.quality` scores a system. The same folders always give the same clips."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from scipy.signal import fftconvolve
from torch import Tensor

from torchse import audio
from torchse.data.mixing import mix
from torchse.errors import InputError

RATE = 16000
MIXTURE_SNRS, ROOM_SNR = (0, 5, 10, 15, 20), 25


class Clip(NamedTuple):
    name: str
    noisy: Tensor
    clean: Tensor | None
    rate: int = RATE


def _files(folder: Path) -> list[Path]:
    if files := audio.find(folder):
        return files
    raise InputError(f"{folder}: holds no audio")


def _in_turn(folder: Path) -> Iterator[list[Path]]:
    """The files of each subfolder (a speaker, or a kind of noise) in a new order, round and round."""
    files, generator = _files(folder), torch.Generator().manual_seed(0)
    groups = [[file for file in files if file.parent == each] for each in sorted({f.parent for f in files})]
    for group in itertools.cycle(groups):
        yield [group[index] for index in torch.randperm(len(group), generator=generator)]


def _talks(speech: Path, seconds: float) -> Iterator[tuple[str, Tensor]]:
    for files in _in_turn(speech):
        talk, sentences = torch.zeros(0), itertools.cycle(files)
        while len(talk) < seconds * RATE:
            talk = torch.cat([talk, audio.read_mono(next(sentences), RATE)])
        yield files[0].stem, talk[: round(seconds * RATE)]


def _in_noise(name: str, heard: Tensor, dry: Tensor, noise: Path, snr: float, seed: int) -> Clip:
    noisy, _ = mix(heard, audio.read_mono(noise, RATE), snr, RATE, torch.Generator().manual_seed(seed))
    gain = 0.5 / noisy.abs().max()
    return Clip(f"{name}, {noise.parent.name}, {snr} dB", noisy * gain, dry * gain)


def recordings(folder: Path) -> Iterator[Clip]:
    """Each file as it is, at its own rate, with no reference."""
    for file in _files(folder):
        samples, rate = audio.read(file)
        yield Clip(file.stem, samples.mean(0), None, rate)


def pairs(clean: Path, noisy: Path) -> Iterator[Clip]:
    """Each noisy file at its own rate, with the clean one of the same name."""
    for file in _files(noisy):
        samples, rate = audio.read(file)
        yield Clip(file.stem, samples.mean(0), audio.read_mono(clean / file.relative_to(noisy), rate), rate)


def mixtures(speech: Path, noise: Path, seconds: float) -> Iterator[Clip]:
    """Without end: the speakers, the kinds of noise and the SNRs each take turns."""
    scenes = zip(_talks(speech, seconds), _in_turn(noise), itertools.cycle(MIXTURE_SNRS))
    for seed, ((name, talk), noises, snr) in enumerate(scenes):
        yield _in_noise(name, talk, talk, noises[0], snr, seed)


def rooms(speech: Path, noise: Path, responses: Path, seconds: float) -> Iterator[Clip]:
    """A talk in each room, with a little noise. The reference is dry, and in line with the direct sound."""
    scenes = zip(_files(responses), _talks(speech, seconds), _in_turn(noise), strict=False)
    for seed, (file, (_, talk), noises) in enumerate(scenes):
        response = audio.read_mono(file, RATE)
        direct = int((response.abs() >= response.abs().max() / 2).nonzero()[0])
        wet = torch.from_numpy(fftconvolve(talk.numpy(), (response / response.norm()).numpy()))
        yield _in_noise(file.stem, wet[direct : direct + len(talk)], talk, noises[0], ROOM_SNR, seed)
