"""SWDL, tuned for recordings whose noise has to be tracked."""

import math
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from torchse.enhancers.settings import setting
from torchse.enhancers.statistical.logmmse import LogMMSE
from torchse.enhancers.swdl.dictionary import empty_dictionary
from torchse.solvers import nesterov_nnls
from torchse.transforms.stft import SILENT_POWER

LEAST_NOISE = 0.005  # of a frame's mean, in the weights, or an empty band would rule the fit


class SWDL(LogMMSE):
    """Fits speech atoms to the log-MMSE estimate, and takes the fit as the speech power of a Wiener gain.

    After Tseng et al., "A novel single channel speech enhancement approach by combining Wiener filter
    and dictionary learning" (2013). The atoms stand for square roots of magnitudes under
    8 kHz, so that weak high bands count. No frame depends on another's fit, so all are solved at once.

    Settings:
        atoms: the size of the dictionary.
        iterations: Nesterov steps. 0 leaves the dictionary out, to show what it adds.
        sparsity: β, against the noise of each frame.
        boost: the factor on the fit's power, which the sparsity shrinks.
        sibilance: the share of the first estimate that is added to the fit above 4 kHz. Voices and
            microphones differ too much there for the atoms alone, which would drop a bright "s".
        sure_snr: a bin whose first estimate is this many times the noise power keeps half of it, whatever
            the fit. The atoms know ordinary speech only, and would drop a raised or sung voice.
        training_sparsity, training_iterations: βt, and the number of updates that learn the dictionary.
        pool_seconds: the most speech that it is learned from.
        steps, learning_rate: gradient steps that tune the atoms for this gain, after eq. 8 has made them.

    >>> import torchse
    >>> model = torchse.load("swdl", sample_rate=48000)  # `SWDL()` has random atoms until it is fitted
    >>> model(torch.randn(2, 4800)).shape, model.dictionary.shape
    (torch.Size([2, 4800]), torch.Size([257, 256]))
    """

    max_attenuation: float = setting(30.0, 0, math.inf)
    paired: bool = setting(False)
    alpha: float = setting(0.975, 0, 1)
    least_prior: float = setting(0.006, 1e-6, 1)
    atoms: int = setting(256, 1, 8192)
    iterations: int = setting(20, 0, 10000)
    training_sparsity: float = setting(0.1, 0, 1000)
    training_iterations: int = setting(100, 1, 100000)
    pool_seconds: float = setting(900.0, 1, 36000)
    sparsity: float = setting(0.15, 0, 1000)
    boost: float = setting(2.5, 0.01, 100)
    sibilance: float = setting(0.3, 0, 1)
    sure_snr: float = setting(100.0, 1, math.inf, unsaved=math.inf)
    steps: int = setting(60, 0, 10**8)
    learning_rate: float = setting(0.01, 0, 10)

    learns: ClassVar[bool] = True
    fitting: ClassVar[str] = "torchse.enhancers.swdl.fitting"
    exponent: ClassVar[float] = 0.5
    """The atoms stand for magnitudes raised to this power."""

    @property
    def tied(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("frame_seconds", "window") if self.any_rate else ("frame_seconds", "window", "sample_rate")

    def build(self) -> None:
        super().build()
        self.dictionary = nn.Parameter(empty_dictionary(self.base_bins, self.atoms))
        hertz = self.frequencies()
        self.treble: Tensor
        self.register_buffer("treble", self.sibilance * ((hertz - 4000) / 1000).clamp(0, 1), persistent=False)

    def refine(self, gain: Tensor, posterior: Tensor, noise: Tensor) -> Tensor:
        noise = (noise / (noise[..., : self.base_bins].mean(-1, keepdim=True) + SILENT_POWER)).clamp_min(1e-9)
        speech = self.speech_power(gain.clamp_max(1).square() * posterior, noise)
        # What the atoms leave of a loud bin is noise that the tracker missed: hence the root of γ.
        gain = speech / torch.addcmul(speech, noise, posterior.sqrt(), value=1 / self.boost)
        return super().refine(gain, posterior, noise)

    def speech_power(self, estimate: Tensor, noise: Tensor) -> Tensor:
        """Eq. 4 on `(batch, frames, bins)`, from a first X̂² / σ², and σ² at a mean of 1 in each frame."""
        first = estimate * noise
        if not self.iterations:
            return first
        bins = min(self.stft.bins, self.base_bins)
        atoms, target = self.dictionary[:bins], first[..., :bins].sqrt().sqrt()
        weights = (noise[..., :bins] * (estimate[..., :bins] + 1).sqrt() + LEAST_NOISE).sqrt().rsqrt()
        activations = nesterov_nnls(atoms, target.mT, weights.mT, self.sparsity, self.iterations)
        fit = (activations.mT @ atoms.T).square().square()
        share = torch.addcdiv(self.treble, estimate, estimate + self.sure_snr)
        return torch.addcmul(pad(fit, (0, self.stft.bins - bins)), first, share)
