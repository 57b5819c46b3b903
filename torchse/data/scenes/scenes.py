"""Training mixtures made on the fly."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from torchse.data.sampling import Pool
from torchse.data.scenes import rooms as acoustics
from torchse.data.scenes import synthetic
from torchse.data.scenes.effects import Effects, Source, coded
from torchse.data.scenes.levels import episode, gain, rms, unit, wander
from torchse.data.scenes.stock import Stock
from torchse.data.scenes.voices import revoiced

# Shares of the scenes.
REVOICED, IN_A_ROOM, WITH_AN_EPISODE, WITH_A_SAMPLE = 0.17, 0.42, 0.2, 0.25


class Scene(NamedTuple):
    """Signals `(time,)`, or `(batch, time)` as tensors."""

    noisy: np.ndarray
    clean: np.ndarray
    sample: np.ndarray  # the second of noise before the mixture, at another level; zeros for none
    level: np.ndarray  # 1, or more in a loud episode: a loss should divide the signals by it


class Batch(NamedTuple):
    noisy: Tensor
    clean: Tensor
    sample: Tensor
    level: Tensor


class Scenes:
    """Speech in noise, with all that happens to both on the way. A scene depends on its number alone.

    Args:
        speech: clean 1-D signals at `sample_rate`, in Hz.
        noise: recorded noise. Without it, all noise is made up.
        rooms: measured impulse responses. Without them, all rooms are simulated.
        seconds: a scene's duration, which is rounded up to a size that transforms quickly.
        recorded: the share of noise sources that are drawn from `noise`.
        seed: other seeds give other scenes.

    >>> Scenes([torch.randn(16000)], None, 16000, seconds=1).batch(range(2)).noisy.shape
    torch.Size([2, 16000])
    """

    def __init__(
        self,
        speech: Sequence[Tensor],
        noise: Sequence[Tensor] | None,
        sample_rate: int,
        *,
        rooms: Sequence[Tensor] | None = None,
        seconds: float = 3.0,
        recorded: float = 0.55,
        seed: int = 0,
    ) -> None:
        self.seed, self.sample_rate, self.rooms = seed, sample_rate, rooms
        self.on_speech = Effects(int(seconds * sample_rate), sample_rate)
        self.length = self.on_speech.length
        self.on_noise = Effects(self.length + sample_rate, sample_rate)
        self.speech = Pool.of(speech, what="speech")
        self.noise = None if noise is None else Pool.of(noise, what="noise")
        self.recorded = 0 if noise is None else recorded

        long = Effects(3 * self.on_noise.length // 2, sample_rate)

        def stock(name: str, make: Callable[[Effects, Generator], np.ndarray], renewal: int = 300) -> Stock:
            return Stock(name, partial(make, long), renewal, seed)

        self.voices = Stock("voices", self._voice, 50, seed)
        self.responses = Stock("rooms", self._response, 12, seed)
        self.steady, self.treble = stock("steady", synthetic.coloured), stock("treble", synthetic.treble)
        self.made_up = [
            *[stock("crowds", partial(synthetic.crowd, self.speech.cut), 150)] * 5,
            *[self.steady] * 3,
            *[stock("clatter", synthetic.clatter)] * 2,
            stock("crunch", synthetic.crunch),
            stock("hum", synthetic.hum),
            stock("notes", synthetic.notes),
        ]

    def batch(self, numbers: Sequence[int]) -> Batch:
        parts = zip(*map(self.scene, numbers), strict=True)
        return Batch(*(torch.from_numpy(np.stack(part)) for part in parts))

    def scene(self, number: int) -> Scene:
        random = np.random.default_rng([self.seed, number])
        channel, unusual = self._channel(random), random.random() < REVOICED
        heard, clean = self._speech(number, unusual, channel, random)
        noise = self._noise(number, channel, random)
        sample, noise = noise[: self.sample_rate] * (random.random() < WITH_A_SAMPLE), noise[-self.length :]
        if sample.any() and random.random() < 0.15:  # a sample of some other noise
            sample = self._noise(number, channel, random)[: self.sample_rate]
        if random.random() < 0.08:  # the noise changes
            later = self._noise(number, channel, random)[: self.length]
            noise = noise * gain(random.uniform(-20, 0)) + later * self._episode(random)

        draw = random.random() * (0.4 if unusual or heard is not clean else 1)  # those are often quiet
        snr = 120 if draw < 0.045 else random.uniform(22, 48) if draw < 0.11 else random.uniform(-6, 22)
        if random.random() < 0.012:  # noise alone
            heard, clean, snr = 0 * heard, 0 * clean, 10
        noise, level = unit(noise) * gain(-snr), np.ones_like(clean)
        if random.random() < WITH_AN_EPISODE:  # a louder turn, a louder scene, or a machine in place of both
            during, kind = self._episode(random), random.random()
            level += during * (gain(random.uniform(5, 40)) - 1)
            if kind < 0.75:
                heard, clean, noise = heard * level, clean * level, noise * (level if kind < 0.3 else 1)
            else:
                heard, clean = heard * (1 - during), clean * (1 - during)
                noise = noise + self._noise(number, channel, random)[: self.length] * (level - 1)

        noisy = heard + noise
        if (draw := random.random()) < 0.03:  # clipping and codecs, which a model is to bear, not mend
            limit = np.abs(noisy).max() * np.float32(random.uniform(0.3, 0.9))
            noisy, clean = noisy.clip(-limit, limit), clean.clip(-limit, limit)
        elif draw < 0.05:
            noisy = coded(noisy, self.sample_rate, random)
        return Scene(*(part.astype(np.float32, copy=False) for part in (noisy, clean, sample, level)))

    def _episode(self, random: Generator) -> np.ndarray:
        return episode(self.length, self.sample_rate // 50, random)

    def _channel(self, random: Generator) -> tuple[float, float] | None:
        """The band of a telephone, or of a codec or a lower rate that cuts the top."""
        if (draw := random.random()) < 0.03:
            return 300, 3500
        if draw < 0.08:
            return random.uniform(20, 150), random.uniform(3800, 7500)
        return (20, random.uniform(7500, 22000)) if draw < 0.35 and self.sample_rate > 16000 else None

    def _speech(
        self, number: int, unusual: bool, channel: tuple[float, float] | None, random: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The speech as it is heard, at an RMS of 1, and as it should be left: without late echoes."""
        effects = self.on_speech
        turn = partial(_drawn, self.voices, number) if unusual else self.speech.draw
        spectrum = effects.spectrum(partial(self._talk, turn), 1.18 if random.random() < 0.6 else 1, random)
        spectrum *= effects.equaliser(random.uniform(0, 4), random.normal(-0.2, 1.2), random)
        if channel:
            spectrum *= effects.band(*channel)
        elif self.sample_rate > 16000 and random.random() < 0.1:  # noise came later than a low rate
            spectrum *= effects.band(20, random.uniform(7500, 12000))
        if random.random() > IN_A_ROOM:
            clean = unit(effects.signal(spectrum))
            return clean, clean
        room = self.responses.clip(number, random)
        responses = room, acoustics.dried(room, self.sample_rate)
        heard, clean = (effects.signal(spectrum * effects.response(each)) for each in responses)
        return heard / rms(heard), clean / rms(heard)

    def _talk(self, turn: Source, length: int, random: Generator) -> np.ndarray:
        """Turns with pauses between. Read speech has few, and recordings often start with one."""
        track, ramp = np.zeros(length, np.float32), self.sample_rate // 100
        done = int(length * random.uniform(0.03, 0.3)) if random.random() < 0.4 else 0
        while done < 0.85 * length:
            most = int((length - done) * (random.uniform(0.35, 0.7) if random.random() < 0.2 else 1)) + 1
            # Its level is set over a long stretch, or a pause alone would be made as loud as speech.
            piece = _stretch(unit(turn(length, random)), min(most, length - done), random)
            place = track[done : done + len(piece)]
            place += piece * gain(random.normal(0, 2.5)) * random.choice([-1, 1])
            fade = np.linspace(0, 1, min(ramp, len(piece)), dtype=np.float32)
            place[len(piece) - len(fade) :] *= fade[::-1]
            if done:
                place[: len(fade)] *= fade
            done += len(piece) + int(length * 0.25 * random.random() ** 3)
        return track * wander(length, 4, 4, random) if random.random() < 0.2 else track

    def _noise(self, number: int, channel: tuple[float, float] | None, random: Generator) -> np.ndarray:
        effects = self.on_noise

        def part(source: Source, depth: float, tilt: float, decibels: float) -> np.ndarray:
            spectrum = effects.spectrum(source, 1.25, random) * effects.equaliser(depth, tilt, random)
            return spectrum * (gain(decibels) / rms(spectrum.view(np.float32)))

        spectrum = np.zeros(len(effects.hertz), np.complex64)
        for _ in range(random.choice([1, 2, 3], p=[0.45, 0.4, 0.15])):
            source: Source = partial(_drawn, self.made_up[random.integers(len(self.made_up))], number)
            if self.noise and random.random() < self.recorded:
                source = self.noise.cut
            spectrum += part(source, random.uniform(0, 5), random.normal(-0.7, 2), random.uniform(-12, 0))
        if random.random() < 0.3:  # rooms and vehicles rumble
            spectrum += part(
                partial(_drawn, self.steady, number), 3, random.uniform(-9, -3), random.uniform(-12, 6)
            )
        if random.random() < (0.35 if self.sample_rate > 16000 else 0.03):
            spectrum *= gain(-random.choice([0, 0, 15, 70]))
            spectrum += part(partial(_drawn, self.treble, number), 1, 0, random.uniform(-20, 0))
        if random.random() < 0.1:
            spectrum *= effects.response(self.responses.clip(number, random))
        if channel:
            spectrum *= effects.band(*channel)
        noise = unit(effects.signal(spectrum))
        return (
            noise * wander(len(noise), int(random.integers(3, 12)), 4, random)
            if random.random() < 0.25
            else noise
        )

    def _voice(self, random: Generator) -> np.ndarray:
        return revoiced(self.speech.draw(self.length, random), self.sample_rate, random)

    def _response(self, random: Generator) -> np.ndarray:
        if self.rooms is None or random.random() < 0.3:
            return acoustics.simulated(self.sample_rate, random)
        measured = np.asarray(self.rooms[int(random.integers(len(self.rooms)))], np.float32)
        return acoustics.moved(measured, self.sample_rate, random)


def _drawn(stock: Stock, scene: int, length: int, random: Generator) -> np.ndarray:
    return _stretch(stock.clip(scene, random), length, random)


def _stretch(clip: np.ndarray, length: int, random: Generator) -> np.ndarray:
    """At most `length` samples."""
    start = random.integers(max(len(clip) - length, 0) + 1)
    return clip[start : start + length]
