"""DNN-IRM (Wang, Narayanan and Wang 2014): a network estimates a ratio mask on gammatone channels."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from torchse.enhancers.base import Enhancer
from torchse.enhancers.dnn_irm.contrast import ContrastFeatures
from torchse.enhancers.dnn_irm.network import MaskNetwork, ideal_ratio_mask
from torchse.enhancers.learner import Signals
from torchse.enhancers.settings import setting
from torchse.enhancers.streaming import within
from torchse.errors import InputError
from torchse.training.run import Run
from torchse.transforms.arma import ARMA
from torchse.transforms.gammatone import Gammatone, SpectralGammatone

if TYPE_CHECKING:
    from torchse.enhancers.dnn_irm.features import ComplementaryFeatures

CHANNELS = 64
ADAPTING = 0.2  # the learning rate's factor for a model that is already fitted
SLOW_EPOCHS = 5  # with a momentum of 0.5, before it rises to 0.9


class DNNIRM(Enhancer):
    """It makes no use of a noise sample.

    Settings:
        front_end: "filters" runs the gammatones on the waveform, with the paper's four families of
            features. "spectral" weights a short-time spectrum, with `ContrastFeatures`.
        hidden, layers, context: the network's width, its depth, and the frames on each side.
        arma_order: of the filter that smooths the features along time.
        recipe: "mixtures" is the paper's: a fixed set of mixtures, the mask's squared error, dropout
            and AdaGrad. "scenes" makes varied mixtures on the fly, adds a loss on the output, and uses Muon.
        batch_size, learning_rate: a batch counts frames for "mixtures", and clips for "scenes".
        pool_seconds: the most that the fixed set lasts, or the speech and the noise that scenes draw on.
        epochs, dropout, lowest_snr, highest_snr: of "mixtures", whose SNRs are 5 dB apart.
        steps, clip_seconds, recorded_noise, mask_weight: of "scenes". The last two are the share of the
            noise that is not made up, and the weight of the mask's error beside the output's.
    """

    front_end: str = setting("spectral", choices=("spectral", "filters"))
    hidden: int = setting(384, 1, 4096)
    layers: int = setting(3, 1, 8)
    context: int = setting(2, 0, 16)
    arma_order: int = setting(0, 0, 16)
    recipe: str = setting("scenes", choices=("scenes", "mixtures"))
    batch_size: int = setting(16, 1, 1 << 16)
    learning_rate: float = setting(3e-3, 0, 1)
    pool_seconds: float = setting(3600.0, 1, 10**6)
    epochs: int = setting(20, 1, 10**4)
    dropout: float = setting(0.2, 0, 0.9)
    lowest_snr: int = setting(-10, -60, 60)
    highest_snr: int = setting(10, -60, 60)
    steps: int = setting(1500, 1, 10**8)
    clip_seconds: float = setting(3.0, 0.5, 60)
    recorded_noise: float = setting(0.55, 0, 1)
    mask_weight: float = setting(0.5, 0, 100)

    uses_noise_sample = False

    def build(self) -> None:
        super().build()
        if self.lowest_snr > self.highest_snr:
            raise InputError(f"lowest_snr={self.lowest_snr} is above highest_snr={self.highest_snr}")
        self.bank: Gammatone | SpectralGammatone
        self.describe: ComplementaryFeatures | ContrastFeatures
        if self.front_end == "filters":
            from torchse.enhancers.dnn_irm import features  # it needs torchaudio

            self.bank = Gammatone(self.sample_rate, CHANNELS)
            self.describe = features.ComplementaryFeatures(self.sample_rate, CHANNELS)
        else:
            self.bank, self.describe = (
                SpectralGammatone(self.sample_rate, CHANNELS),
                ContrastFeatures(CHANNELS),
            )
        self.arma = ARMA(self.arma_order)
        self.network = MaskNetwork(self.describe.size, CHANNELS, self.hidden, self.layers, self.context)

    def denoise(self, noisy: Tensor, lengths: Tensor, noise: Tensor | None) -> Tensor:
        return self.bank.masked(noisy, self.mask(noisy, lengths))

    def mask(self, noisy: Tensor, lengths: Tensor | None = None) -> Tensor:
        """The estimated ratio mask `(batch, frames, 64)` of signals `(batch, time)`."""
        features, valid = self.features(noisy, lengths)
        return self.network(self._smoothed(features, valid), valid)

    def features(self, noisy: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The features `(batch, frames, size)`, and the marks `(batch, frames, 1)` of each item's frames."""
        if lengths is None:
            lengths = torch.full(noisy.shape[:1], noisy.shape[-1], device=noisy.device)
        noisy = noisy * (noisy.square().sum(-1) / lengths.clamp_min(1) + 1e-20).rsqrt()[:, None]
        cochleagram = self.bank(noisy)
        valid = within(self.bank.frames(lengths), cochleagram.shape[-2])[..., None]
        return self.describe(noisy, cochleagram, valid), valid

    def ideal_mask(self, speech: Tensor, noise: Tensor) -> Tensor:
        """The training target `(..., frames, 64)` for the sum of two signals."""
        return ideal_ratio_mask(self.bank(speech), self.bank(noise))

    def learn(self, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
        rate = self.learning_rate * (ADAPTING if self.fitted else 1)
        recipe = self._learn_scenes if self.recipe == "scenes" else self._learn_mixtures
        recipe(speech, noise, rate, seed, run)

    def _smoothed(self, features: Tensor, valid: Tensor | int = 1) -> Tensor:
        features = self.network.normalise(features) * valid
        return self.arma(features.mT).mT * valid if self.arma_order else features

    def _learn_scenes(self, speech: Signals, noise: Signals | None, rate: float, seed: int, run: Run) -> None:
        from torchse.data.scenes.scenes import Scenes
        from torchse.training import loop
        from torchse.training.losses import SpeechLoss
        from torchse.training.optimizers import muon_and_adamw

        sizes = {"seconds": self.clip_seconds, "pool_seconds": self.pool_seconds}
        scenes = Scenes(speech, noise, self.sample_rate, recorded=self.recorded_noise, seed=seed, **sizes)
        if not self.fitted:
            sample = self.features(scenes.batch(range(32)).noisy.to(self.anchor))[0]
            self.network.start(sample.flatten(0, 1), torch.Generator().manual_seed(seed))
        output_loss = SpeechLoss(self.sample_rate, waveform=0.01, perceptual=0.1).to(self.anchor)
        precision = loop.fast_precision(self.anchor)

        def loss_of(numbers: Sequence[int]) -> Tensor:
            noisy, clean, _ = (part.to(self.anchor) for part in scenes.batch(numbers))
            features, valid = self.features(noisy)
            features = self._smoothed(features)
            with torch.autocast(noisy.device.type, precision, enabled=precision is not None):
                mask = self.network(features, valid)
            mask_loss = mse_loss(mask, self.ideal_mask(clean, noisy - clean))
            return output_loss(self.bank.masked(noisy, mask), clean) + self.mask_weight * mask_loss

        optimizers = muon_and_adamw(self.network, rate)
        loop.train(self, loss_of, optimizers, steps=self.steps, batch_size=self.batch_size, run=run)

    def _learn_mixtures(
        self, speech: Signals, noise: Signals | None, rate: float, seed: int, run: Run
    ) -> None:
        from torchse.training import loop
        from torchse.training.optimizers import MomentumAdagrad

        if noise is None:
            raise InputError("DNN-IRM as published learns from mixtures: give it noise as well as speech")
        generator = torch.Generator().manual_seed(seed)
        features, targets = self._mixtures(speech, noise, seed, generator)
        if not self.fitted:
            self.network.start(torch.cat(features), generator)
        inputs = self.network.windows(torch.cat([self._smoothed(frames) for frames in features]))
        outputs = self.network.windows(torch.cat(targets))
        del features, targets
        epoch = math.ceil(len(inputs) / self.batch_size)  # steps
        precision = loop.fast_precision(self.anchor)

        @lru_cache(1)
        def shuffled(number: int) -> Tensor:
            return torch.from_numpy(
                np.random.default_rng([seed, number]).permutation(epoch * self.batch_size)
            )

        def loss_of(numbers: Sequence[int]) -> Tensor:
            step, places = numbers[0] // self.batch_size, torch.tensor(numbers) % self.batch_size
            frames = shuffled(step // epoch)[step % epoch * self.batch_size + places] % len(inputs)
            random = np.random.default_rng([seed, step, 1])

            def dropout(values: Tensor) -> Tensor:
                """Drawn for the whole batch, so that the number of workers changes nothing."""
                kept = torch.from_numpy(
                    random.random((self.batch_size, self.hidden), np.float32) >= self.dropout
                )
                return values * kept[places].to(values) / (1 - self.dropout)

            with torch.autocast(inputs.device.type, precision, enabled=precision is not None):
                estimates = self.network.predict(inputs[frames], dropout)
            return mse_loss(estimates, outputs[frames])

        optimizer = MomentumAdagrad(
            self.parameters(), rate, lambda step: 0.5 if step < SLOW_EPOCHS * epoch else 0.9
        )
        loop.train(
            self,
            loss_of,
            [optimizer],
            steps=self.epochs * epoch,
            batch_size=self.batch_size,
            run=run,
            schedule=lambda step, steps: 1,
            max_norm=math.inf,
        )

    def _mixtures(
        self, speech: Signals, noise: Signals, seed: int, generator: torch.Generator
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Features and targets of each utterance in each noise at each SNR, until the pool is full."""
        from torchse.data.mixing import mix
        from torchse.data.sampling import sample_clips

        room = int(self.pool_seconds * self.sample_rate)
        utterances = list(sample_clips(speech, room, seed).values())
        noises = list(sample_clips(noise, room, seed, "noise").values())
        snrs = range(self.lowest_snr, self.highest_snr + 1, 5)
        conditions = [(source, snr) for source in noises for snr in snrs]
        order = torch.randperm(len(conditions), generator=generator).tolist()
        features, targets = [], []
        for number in range(len(conditions) * len(utterances)):
            turn, index = divmod(number, len(utterances))
            clean, (source, snr) = utterances[index], conditions[order[(index + turn) % len(order)]]
            noisy, added = (
                part.to(self.anchor) for part in mix(clean, source, snr, self.sample_rate, generator)
            )
            features.append(self.features(noisy[None])[0][0])
            targets.append(self.ideal_mask(clean.to(self.anchor), added))
            room -= len(clean)
            if room <= 0:
                break
        return features, targets
