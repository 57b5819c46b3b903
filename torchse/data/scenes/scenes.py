"""Training mixtures made on the fly."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from scipy import fft
from torch import Tensor

from torchse.data.sampling import Pool
from torchse.data.scenes import synthetic
from torchse.data.scenes.effects import Effects, gain, unit, wander


class Scene(NamedTuple):
    """Signals `(batch, time)`. `sample` is the second of noise before the mixture, at another level."""

    noisy: Tensor
    clean: Tensor
    sample: Tensor


class Scenes:
    """Speech in noise, with all that happens to both on the way. A scene depends on its number alone.

    Args:
        noise: recorded noise. Without it, all noise is made up.
        seconds: a scene's duration, which is rounded up to a size that transforms quickly.
        pool_seconds: how much of the speech, and of the noise, to hold in memory.
        recorded: the share of noise sources that are drawn from `noise`.
    """

    def __init__(
        self,
        speech: Sequence[Tensor],
        noise: Sequence[Tensor] | None,
        sample_rate: int,
        *,
        seconds: float = 3.0,
        pool_seconds: float = 1800,
        recorded: float = 0.55,
        seed: int = 0,
    ) -> None:
        self.seed, self.sample_rate = seed, sample_rate
        self.length = fft.next_fast_len(int(seconds * sample_rate), real=True)
        random = np.random.default_rng(seed)
        self.on_speech = Effects(self.length, sample_rate, random)
        self.on_noise = Effects(fft.next_fast_len(self.length + sample_rate, real=True), sample_rate, random)
        held = int(pool_seconds * sample_rate)
        self.speech = Pool.of(speech, held, seed, "speech")
        self.noise = None if noise is None else Pool.of(noise, held, seed, "noise")
        self.recorded = 0 if noise is None else recorded

        # Made-up noise is costly, so a stock of it is made once and then varied like the recorded kind.
        long = Effects(fft.next_fast_len(self.on_noise.length * 2, real=True), sample_rate, random)
        size = int(np.clip(sum(map(len, self.speech.clips)) / long.length / 8, 2, 200))

        def stock(make: Callable[[Effects, Generator], np.ndarray]) -> Pool:
            return Pool([make(long, random) for _ in range(size)])

        self.crowds = stock(lambda effects, random: synthetic.crowd(effects, self.speech, random))
        self.steady = stock(synthetic.coloured)
        self.made_up = [self.crowds] * 4 + [self.steady] * 3 + [stock(synthetic.clatter)] * 2
        self.made_up += [stock(synthetic.hum), stock(synthetic.notes)]

    def batch(self, numbers: Sequence[int]) -> Scene:
        parts = zip(*map(self.scene, numbers), strict=True)
        return Scene(*(torch.from_numpy(np.stack(part).astype(np.float32, copy=False)) for part in parts))

    def scene(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        random = np.random.default_rng([self.seed, number])
        channel = (0.0, 0.0)
        if (draw := random.random()) < 0.08:  # a telephone, or a codec that cuts the top
            channel = (300, 3500) if draw < 0.04 else (random.uniform(20, 150), random.uniform(3800, 7500))
        clean, noise = self._speech(channel, random), self._noise(channel, random)
        sample, noise = noise[: self.sample_rate], noise[-self.length :]
        if random.random() < 0.08:  # the noise changes
            start = random.integers(self.length)
            noise = noise * gain(random.uniform(-20, 0))
            noise[start:] += self._noise(channel, random)[: self.length - start]

        draw = random.random()
        snr = random.uniform(-6, 22) if draw < 0.92 else random.uniform(22, 45) if draw < 0.96 else 120
        if draw < 0.015:  # noise alone
            clean, snr = clean * 0, 10
        noisy = clean + unit(noise) * gain(-snr)
        if random.random() < 0.03:  # clipping, which the model is to bear rather than mend
            limit = np.abs(noisy).max() * random.uniform(0.3, 0.9)
            noisy, clean = noisy.clip(-limit, limit), clean.clip(-limit, limit)
        return noisy, clean, sample

    def _speech(self, channel: tuple[float, float], random: Generator) -> np.ndarray:
        effects = self.on_speech
        spectrum = effects.spectrum(self.speech, 1.18 if random.random() < 0.7 else 1, random)
        spectrum *= effects.equaliser(random.uniform(0, 4), random.normal(-0.4, 1.2), random)
        if random.random() < 0.15:
            spectrum *= effects.room(random)
        if channel[1]:
            spectrum *= effects.band(*channel)
        speech = effects.signal(spectrum) * random.choice(np.array([-1, 1], np.float32))
        if random.random() < 0.2:
            speech *= wander(self.length, 4, 4, random)
        if random.random() < 0.6:  # read speech has few pauses, and recordings often start with one
            self._pause(speech, random)
        return speech

    def _pause(self, speech: np.ndarray, random: Generator) -> None:
        """Put a silence at the start, or at the speech's quietest moment."""
        size = int(self.length * random.uniform(0.05, 0.3))
        kept = speech[: self.length - size].copy()
        step = self.sample_rate // 50
        at = 0
        if random.random() < 0.35:
            at = step * int(np.square(kept[: len(kept) // step * step]).reshape(-1, step).sum(1).argmin())
        kept[at : at + step] *= np.linspace(0, 1, step, dtype=np.float32)
        speech[at : at + size], speech[at + size :] = 0, kept[at:]

    def _noise(self, channel: tuple[float, float], random: Generator) -> np.ndarray:
        effects = self.on_noise
        pools = [
            self.noise if self.noise and random.random() < self.recorded else self.made_up[index]
            for index in random.integers(
                len(self.made_up), size=random.choice([1, 2, 3], p=[0.45, 0.4, 0.15])
            )
        ]
        spectrum = np.zeros(len(effects.hertz), np.complex64)
        for pool in pools:
            source = effects.spectrum(pool, 1.25, random)
            source *= effects.equaliser(random.uniform(0, 5), random.normal(-1, 2), random)
            spectrum += unit(source.view(np.float32)).view(np.complex64) * gain(random.uniform(-12, 0))
        if random.random() < 0.3:  # rooms and vehicles rumble
            source = effects.spectrum(self.steady, 1, random) * effects.equaliser(
                3, random.uniform(-9, -3), random
            )
            spectrum += unit(source.view(np.float32)).view(np.complex64) * gain(random.uniform(-12, 6))
        if channel[1]:
            spectrum *= effects.band(*channel)
        noise = effects.signal(spectrum)
        if random.random() < 0.25:
            noise *= wander(len(noise), int(random.integers(3, 12)), 4, random)
        return noise
