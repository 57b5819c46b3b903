"""Sparsity-based Wiener plus dictionary learning, as Tseng et al. (2013) published it."""

import math
from collections.abc import Callable
from typing import ClassVar

import torch
from torch import Tensor

from torchse.enhancers.learner import Signals
from torchse.enhancers.settings import setting
from torchse.enhancers.spectral import Spectral
from torchse.enhancers.swdl.dictionary import empty_dictionary
from torchse.estimators.snr import adaptive_prior, posterior_snr
from torchse.solvers import nesterov_nnls
from torchse.training.run import Run
from torchse.transforms.stft import SILENT_POWER, WINDOWS

LEAST_POSTERIOR = 0.01  # in the weights of eq. 4, which a bin that is zero by chance would make infinite
# Eq. 9 is tried on a few runs of frames. Their first frames only start the recursion.
RUNS, RUN_FRAMES, RUN_START = 8, 20, 4
BISECTIONS, SEARCH_RATIO = 5, 32


class PaperSWDL(Spectral):
    """Algorithm 1: each frame's Wiener estimate is replaced by its nearest sparse sum of speech atoms.

    From Tseng, Vishnubhotla, Hong, Xiao, Luo and Zhang (2013), "A novel single channel speech enhancement
    approach by combining Wiener filter and dictionary learning".

    >>> import torchse
    >>> model, noise = torchse.load("swdl_paper", weighted=True), torch.randn(2000)
    >>> model(noise, noise_power=model.noise_power(noise)).shape  # the paper is told the noise's power
    torch.Size([2000])

    Settings:
        sparsity: β, in standard deviations of the noise in a bin. 0 finds it by eq. 9.
        weighted: eq. 9 divides each bin by its noise power, so that the loud bins of a coloured noise do
            not set β alone. This is not in the paper; in white noise it is the same rule.
            Where even the least β tried takes too much, as in very steep noise, that one is used.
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
    weighted: bool = setting(False)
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
        magnitude = (noisy + SILENT_POWER).sqrt()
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
        return ((noise.mean(-1) * inside).sum(-1) / frames + SILENT_POWER).sqrt()

    def find_sparsity(self, noisy: Tensor, noise: Tensor, frames: Tensor) -> Tensor:
        """Eq. 9: the β `(batch,)` at which E(β) = ‖X̂ − Y‖² equals the noise's power Σσ²."""
        runs = _Runs(frames)
        Y, variance = runs.of(noisy), runs.of(noise)
        weights = 1 / (variance + SILENT_POWER) if self.weighted else 1

        def excess(log_beta: Tensor) -> Tensor:
            """log(E(β) / Σσ²), which rises with β."""
            X = self.magnitudes(Y, variance, log_beta.exp().repeat_interleave(RUNS))
            return runs.log_sum(weights * (X - Y).square()) - runs.log_sum(weights * variance)

        centre, reach = self.deviation(noise, frames).log(), math.log(SEARCH_RATIO)
        return _bisect(excess, centre - reach, centre + reach).exp()


class _Runs:
    """Evenly spaced runs of each item's `frames`, which stand for the item at a cost that does not grow."""

    def __init__(self, frames: Tensor) -> None:
        frames = frames[:, None]
        starts = torch.arange(RUNS, device=frames.device) * (frames - RUN_FRAMES).relu() // (RUNS - 1)
        index = (starts[..., None] + torch.arange(RUN_FRAMES, device=frames.device)).flatten(1)
        self.counted = (index < frames).view(-1, RUN_FRAMES)[:, RUN_START:]
        self.index = torch.minimum(index, frames - 1)

    def of(self, values: Tensor) -> Tensor:
        """`(batch, frames, bins)` to `(batch * RUNS, RUN_FRAMES, bins)`."""
        bins = values.shape[-1]
        return values.gather(1, self.index[..., None].expand(-1, -1, bins)).view(-1, RUN_FRAMES, bins)

    def log_sum(self, values: Tensor) -> Tensor:
        """`(batch,)`, over the bins and the counted frames of values that are laid out as `of` gives them."""
        by_frame = values[:, RUN_START:].sum(-1) * self.counted
        return (by_frame.view(len(self.index), -1).sum(-1) + SILENT_POWER).log()


def _bisect(rising: Callable[[Tensor], Tensor], low: Tensor, high: Tensor) -> Tensor:
    """Where each element of a rising function is zero, between `low` and `high`. The last step is linear."""
    at_low, at_high = -torch.ones_like(low), torch.ones_like(high)  # only their signs are known
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        below = (value := rising(middle)) < 0
        low, at_low = middle.where(below, low), value.where(below, at_low)
        high, at_high = high.where(below, middle), at_high.where(below, value)
    return torch.lerp(low, high, at_low / (at_low - at_high))
