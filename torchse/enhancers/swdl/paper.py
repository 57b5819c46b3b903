"""Sparsity-based Wiener plus dictionary learning, as Tseng et al. (2013) published it."""

import math
from typing import ClassVar

import torch
from torch import Tensor

from torchse.enhancers.learner import Signals
from torchse.enhancers.settings import setting
from torchse.enhancers.spectral import Spectral
from torchse.enhancers.swdl.dictionary import empty_dictionary
from torchse.estimators.noise import TINY
from torchse.estimators.snr import adaptive_prior, posterior_snr
from torchse.solvers import nesterov_nnls
from torchse.training.run import Run
from torchse.transforms.stft import WINDOWS

LEAST_POSTERIOR = 0.01  # in the weights of eq. 4, which a bin that is zero by chance would make infinite
# Eq. 9 is tried on a few runs of frames. Their first frames only start the recursion.
RUNS, RUN_FRAMES, RUN_START = 8, 20, 4
BISECTIONS, SEARCH_RATIO = 5, 32


class PaperSWDL(Spectral):
    """Algorithm 1: each frame's Wiener estimate is replaced by its nearest sparse sum of speech atoms.

    Settings:
        sparsity: β, in standard deviations of the noise in a bin. 0 finds it by eq. 9.
        atoms: the size of the dictionary.
        iterations: Nesterov steps for each frame.
        training_sparsity, training_iterations: βt, and the number of updates that learn the dictionary.
        pool_seconds: the most speech that it is learned from.
    """

    sample_rate: int = setting(8000, 4000, 192000)
    frame_seconds: float = setting(0.03, 0.004, 0.256)
    window: str = setting("hamming", choices=tuple(WINDOWS))
    oversampling: int = setting(2, choices=(1, 2, 4))
    sparsity: float = setting(0.0, 0, 1e6)
    atoms: int = setting(512, 1, 8192)
    iterations: int = setting(30, 1, 10000)
    training_sparsity: float = setting(0.001, 0, 1000)
    training_iterations: int = setting(100, 1, 100000)
    pool_seconds: float = setting(900.0, 1, 36000)

    tied: ClassVar[tuple[str, ...]] = ("sample_rate", "frame_seconds", "window")
    exponent: ClassVar[float] = 1.0
    """The atoms stand for magnitudes raised to this power."""

    def build(self) -> None:
        super().build()
        self.dictionary: Tensor
        self.register_buffer("dictionary", empty_dictionary(self.stft.bins, self.atoms))

    def learn(self, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
        from torchse.enhancers.swdl.fitting import learn_dictionary

        learn_dictionary(self, speech, seed, run)

    def gain(self, noisy: Tensor, noise: Tensor, frames: Tensor) -> Tensor:
        magnitude = (noisy + TINY).sqrt()
        if self.sparsity:
            beta = self.sparsity * self.deviation(noise, frames)
        else:
            beta = self.find_sparsity(magnitude, noise, frames)
        return self.magnitudes(magnitude, noise, beta) / magnitude  # step 8: X̂ with the noisy phase

    def magnitudes(self, noisy: Tensor, noise: Tensor, beta: Tensor) -> Tensor:
        """Steps 2 to 7: X̂ from magnitudes and noise power `(batch, frames, bins)`, and β `(batch,)`."""
        posterior = posterior_snr(noisy.square(), noise)
        prior = last = torch.zeros_like(noisy[:, 0])
        activations, estimates = None, []
        for Y, variance, gamma in zip(noisy.unbind(1), noise.unbind(1), posterior.unbind(1), strict=True):
            prior = adaptive_prior(gamma, prior, last)  # eq. 5 and 6
            wiener = prior / (1 + prior) * Y
            weights = (1 + prior) / gamma.clamp_min(LEAST_POSTERIOR)
            activations = nesterov_nnls(  # eq. 4
                self.dictionary, wiener.T, weights.T, beta, self.iterations, init=activations
            )
            estimates.append(activations.T @ self.dictionary.T)
            last = posterior_snr(estimates[-1].square(), variance)
        return torch.stack(estimates, 1)

    @staticmethod
    def deviation(noise: Tensor, frames: Tensor) -> Tensor:
        """`(batch,)`: the root of the mean noise power over each item's `frames`."""
        inside = torch.arange(noise.shape[1], device=noise.device) < frames[:, None]
        return ((noise.mean(-1) * inside).sum(-1) / frames + TINY).sqrt()

    def find_sparsity(self, noisy: Tensor, noise: Tensor, frames: Tensor) -> Tensor:
        """Eq. 9: the β `(batch,)` that takes away as much power as the noise has, by bisection in log β."""
        starts = (
            torch.arange(RUNS, device=frames.device) * (frames[:, None] - RUN_FRAMES).relu() // (RUNS - 1)
        )
        index = (starts[..., None] + torch.arange(RUN_FRAMES, device=frames.device)).flatten(1)
        counted = (index < frames[:, None]).view(-1, RUN_FRAMES)[:, RUN_START:]
        index = torch.minimum(index, frames[:, None] - 1)[..., None].expand(-1, -1, noisy.shape[-1])
        Y, variance = (part.gather(1, index).view(-1, RUN_FRAMES, part.shape[-1]) for part in (noisy, noise))

        def log_total(values: Tensor) -> Tensor:
            return ((values[:, RUN_START:].sum(-1) * counted).view(len(noisy), -1).sum(-1) + TINY).log()

        centre, reach = self.deviation(noise, frames).log(), math.log(SEARCH_RATIO)
        # Each end of the bracket is log β, and the log of the power taken over the noise's.
        low, high = (torch.stack([centre + side * reach, torch.full_like(centre, side)]) for side in (-1, 1))
        for _ in range(BISECTIONS):
            middle = (low[0] + high[0]) / 2
            taken = (self.magnitudes(Y, variance, middle.exp().repeat_interleave(RUNS)) - Y).square()
            tried = torch.stack([middle, log_total(taken) - log_total(variance)])
            low, high = tried.where(tried[1] < 0, low), high.where(tried[1] < 0, tried)
        return torch.lerp(low[0], high[0], low[1] / (low[1] - high[1])).exp()
