"""SWDL, tuned for recordings whose noise has to be tracked."""

import math
from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn

from torchse.enhancers.learner import Signals
from torchse.enhancers.settings import setting
from torchse.enhancers.statistical.logmmse import LogMMSE
from torchse.enhancers.swdl.dictionary import Dictionary
from torchse.estimators.noise import TINY
from torchse.solvers import nesterov_nnls
from torchse.training.run import Run

LEAST_NOISE = 0.005  # of a frame's mean, in the weights, or an empty band would rule the fit
BATCH_SIZE, CLIP_SECONDS = 8, 2.0


class SWDL(LogMMSE, Dictionary):
    """Fits speech atoms to the log-MMSE estimate, and takes the fit as the speech power of a Wiener gain.

    The atoms stand for square roots of magnitudes, so that weak high bands count. Frames do not depend
    on each other's fits, so all are solved at once.

    Settings:
        iterations: Nesterov steps. 0 leaves the dictionary out, to show what it adds.
        sparsity: β, against the noise of each frame.
        boost: the factor on the fit's power, which the sparsity shrinks.
        sibilance: the share of the first estimate that is added to the fit above 4 kHz. Voices and
            microphones differ too much there for the atoms alone, which would drop a bright "s".
        steps, learning_rate: gradient steps that tune the atoms for this gain, after eq. 8 has made them.
    """

    max_attenuation: float = setting(30.0, 0, math.inf)
    paired: bool = setting(False)
    alpha: float = setting(0.975, 0, 1)
    least_prior: float = setting(0.006, 1e-6, 1)
    atoms: int = setting(256, 1, 8192)
    iterations: int = setting(20, 0, 10000)
    training_sparsity: float = setting(0.1, 0, 1000)
    sparsity: float = setting(0.15, 0, 1000)
    boost: float = setting(2.5, 0.01, 100)
    sibilance: float = setting(0.3, 0, 1)
    steps: int = setting(60, 0, 10**8)
    learning_rate: float = setting(0.01, 0, 10)

    learns: ClassVar[bool] = True
    exponent: ClassVar[float] = 0.5

    def build(self) -> None:
        super().build()
        hertz = torch.linspace(0, self.sample_rate / 2, self.stft.bins)
        self.treble: Tensor
        self.register_buffer("treble", self.sibilance * ((hertz - 4000) / 1000).clamp(0, 1), persistent=False)

    def refine(self, gain: Tensor, posterior: Tensor, noise: Tensor) -> Tensor:
        noise = (noise / (noise.mean(-1, keepdim=True) + TINY)).clamp_min(1e-9)
        speech = self.speech_power(gain.clamp_max(1).square() * posterior, noise)
        # What the atoms leave of a loud bin is noise that the tracker missed: hence the root of γ.
        gain = speech / torch.addcmul(speech, noise, posterior.sqrt(), value=1 / self.boost)
        return super().refine(gain, posterior, noise)

    def speech_power(self, estimate: Tensor, noise: Tensor) -> Tensor:
        """Eq. 4 on `(batch, frames, bins)`, from a first X̂² / σ², and σ² at a mean of 1 in each frame."""
        first = estimate * noise
        if not self.iterations:
            return first
        target = first.sqrt().sqrt()
        weights = (noise * (estimate + 1).sqrt() + LEAST_NOISE).sqrt().rsqrt()
        precision = torch.bfloat16 if self.dictionary.requires_grad else None
        activations = nesterov_nnls(
            self.dictionary, target.mT, weights.mT, self.sparsity, self.iterations, precision=precision
        )
        fit = (activations.mT @ self.dictionary.T).square().square()
        return torch.addcmul(fit, first, self.treble)

    def learn(self, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
        """Eq. 8 would undo the tuning, so a fitted model takes only the gradient steps, if there are any."""
        if not (self.fitted and self.steps):
            super().learn(speech, noise, seed, Run(on_progress=run.on_progress) if self.steps else run)
        if self.steps:
            self.fitted = True
            self._tune(speech, noise, seed, run)

    def _tune(self, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
        """Descend the loss of the output, through the solver's iterations."""
        from torchse.data.scenes.scenes import Scenes
        from torchse.training import loop
        from torchse.training.losses import SpeechLoss

        scenes = Scenes(
            speech, noise, self.sample_rate, seconds=CLIP_SECONDS, pool_seconds=self.pool_seconds, seed=seed
        )
        loss = SpeechLoss(self.sample_rate, waveform=0.02, perceptual=0.15).to(self.anchor)
        logarithms = nn.ParameterList([(self.dictionary + 1e-4).log()])  # so that atoms stay positive

        def atoms() -> Tensor:
            return nn.functional.normalize(logarithms[0].exp(), dim=0)

        def loss_of(numbers: Sequence[int]) -> Tensor:
            noisy, clean, _ = (part.to(self.anchor) for part in scenes.batch(numbers))
            self.dictionary = atoms()
            return loss(self(noisy), clean)

        optimizer = torch.optim.Adam(logarithms, self.learning_rate, betas=(0.9, 0.98), eps=1e-12)
        try:
            loop.train(logarithms, loss_of, [optimizer], steps=self.steps, batch_size=BATCH_SIZE, run=run)
        finally:
            self.dictionary = atoms().detach()
