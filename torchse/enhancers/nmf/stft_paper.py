"""NMF on a magnitude spectrogram: the baseline of Islam et al. (2019)."""

import torch
from torch import Tensor

from torchse.enhancers.nmf.paper import PaperNMF
from torchse.enhancers.nmf.paper_masks import ratio_mask
from torchse.enhancers.settings import setting
from torchse.transforms import STFT


class PaperSTFTNMF(PaperNMF):
    """The whole spectrum is the one subband, under a Hamming window of `frame_length`.

    >>> speech, noise = torch.randn(2, 4000)
    >>> model = PaperSTFTNMF(atoms=2, train_iterations=2).fit([speech], [noise])
    >>> model(speech + noise).shape
    torch.Size([4000])
    """

    hop_length: int = setting(512, 16, 8192)
    max_frames: int = setting(32768, 1, 1 << 18)

    def build(self) -> None:
        super().build()
        self.stft = STFT(self.frame_length, hop_length=self.hop_length, window="hamming")
        self.make_dictionaries(1, self.stft.bins)

    def denoise(self, noisy: Tensor, lengths: Tensor, noise: Tensor | None) -> Tensor:
        spectrum = self.stft(noisy)
        return self.stft.inverse(spectrum * self.mask(spectrum.abs()), noisy.shape[-1])

    def mask(self, magnitudes: Tensor) -> Tensor:
        """The ratio mask of `(..., frames, bins)`."""
        atoms = self.dictionaries[0]
        speech, noise = (self.activations(magnitudes, atoms) @ atoms.mT).unbind(-3)
        return ratio_mask(speech, noise)

    def training_frames(self, speech: Tensor, noise: Tensor) -> list[Tensor]:
        return [self.stft(torch.stack([speech, noise])).abs()[:, None]]
