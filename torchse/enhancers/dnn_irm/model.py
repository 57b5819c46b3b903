"""DNN-IRM (Wang, Narayanan and Wang 2014): a network estimates a ratio mask on gammatone channels."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from torchse.enhancers.base import Enhancer
from torchse.enhancers.dnn_irm.contrast import ContrastFeatures
from torchse.enhancers.dnn_irm.network import MaskNetwork, ideal_ratio_mask
from torchse.enhancers.settings import setting
from torchse.enhancers.streaming import length_mask
from torchse.errors import InputError
from torchse.transforms.arma import ARMA
from torchse.transforms.gammatone import Gammatone, SpectralGammatone

if TYPE_CHECKING:
    from torchse.enhancers.dnn_irm.features import ComplementaryFeatures

CHANNELS = 64


class DNNIRM(Enhancer):
    """A ratio mask from a feed-forward network. It looks ahead, and makes no use of a noise sample.

    After Wang, Narayanan and Wang (2014), "On Training Targets for Supervised Speech Separation".

    Settings:
        front_end: "filters" runs the gammatones on the waveform, with the paper's four families of
            features. "spectral" weights a short-time spectrum, with `ContrastFeatures`.
        hidden, layers, context: the network's width, its depth, and the frames on each side.
        arma_order: of the filter that smooths the features along time.
        recipe: "mixtures" is the paper's: a fixed set of mixtures, the mask's squared error, dropout
            and AdaGrad. "scenes" makes varied mixtures on the fly, adds a loss on the output, and uses Muon.
        batch_size, learning_rate: a batch counts frames for "mixtures", and clips for "scenes".
        pool_seconds: the most that the fixed set of "mixtures" lasts.
        epochs, dropout, lowest_snr, highest_snr: of "mixtures", whose SNRs are 5 dB apart.
        steps, clip_seconds, recorded_noise, mask_weight: of "scenes". The last two are the share of the
            noise that is not made up, and the weight of the mask's error beside the output's.

    >>> import torchse
    >>> torchse.load("dnn_irm").mask(torch.randn(1, 16000)).shape  # (batch, frames, channels)
    torch.Size([1, 64, 64])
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
    fitting = "torchse.enhancers.dnn_irm.fitting"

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
        return self.network(self.smoothed(features, valid), valid)

    def features(self, noisy: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The features `(batch, frames, size)`, and the marks `(batch, frames, 1)` of each item's frames."""
        if lengths is None:
            lengths = torch.full(noisy.shape[:1], noisy.shape[-1], device=noisy.device)
        noisy = noisy * (noisy.square().sum(-1) / lengths.clamp_min(1) + 1e-20).rsqrt()[:, None]
        cochleagram = self.bank(noisy)
        valid = length_mask(self.bank.frames(lengths), cochleagram.shape[-2])[..., None]
        return self.describe(noisy, cochleagram, valid), valid

    def ideal_mask(self, speech: Tensor, noise: Tensor) -> Tensor:
        """The training target `(..., frames, 64)` for the sum of two signals."""
        return ideal_ratio_mask(self.bank(speech), self.bank(noise))

    def smoothed(self, features: Tensor, valid: Tensor | int = 1) -> Tensor:
        """The network's input: `features` normalised, and smoothed along time."""
        features = self.network.normalise(features) * valid
        return self.arma(features.mT).mT * valid if self.arma_order else features
