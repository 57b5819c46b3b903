"""The complementary features of Wang, Narayanan and Wang: AMS, RASTA-PLP, MFCC and the cochleagram."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torchaudio.functional import compute_deltas, create_dct, melscale_fbanks

from torchse.estimators.smoothing import smooth
from torchse.transforms.gammatone import HIGHEST_HERTZ, LOWEST_HERTZ
from torchse.transforms.stft import STFT, power

AMS_BANDS, PLP_ORDER, MFCCS, MEL_BANDS = 15, 12, 31, 64
RASTA_POLE = 0.94
QUIET = 1e-6  # under the logarithms, for a signal at an RMS of 1


class ComplementaryFeatures(nn.Module):
    """15 + 13 + 31 + `channels` values and their deltas, for each frame of `Gammatone`."""

    def __init__(self, sample_rate: int, channels: int = 64) -> None:
        super().__init__()
        self.size = 2 * (AMS_BANDS + PLP_ORDER + 1 + MFCCS + channels)
        frame = 2 * round(0.01 * sample_rate)
        self.stft = STFT(frame, n_fft=1 << (frame - 1).bit_length(), window="hamming")
        envelope = 2 * round(0.016 * sample_rate)
        top = min(HIGHEST_HERTZ, sample_rate / 2)
        bark_bands, loudness = _critical_bands(self.stft.bins, sample_rate)
        self.envelope_window: Tensor
        self.modulation_bands: Tensor
        self.bark_bands: Tensor
        self.loudness: Tensor
        self.mel_bands: Tensor
        self.dct: Tensor
        for name, table in {
            "envelope_window": torch.hann_window(envelope),
            "modulation_bands": _triangles(torch.fft.rfftfreq(2 * envelope, 1 / sample_rate)),
            "bark_bands": bark_bands,
            "loudness": loudness,
            "mel_bands": melscale_fbanks(self.stft.bins, LOWEST_HERTZ, top, MEL_BANDS, sample_rate),
            "dct": create_dct(MFCCS, MEL_BANDS, "ortho"),
        }.items():
            self.register_buffer(name, table, persistent=False)

    def forward(self, signal: Tensor, cochleagram: Tensor, valid: Tensor) -> Tensor:
        """`(batch, frames, size)` of signals at an RMS of 1, whose frames `valid` marks."""
        spectrum = power(self.stft(signal))
        compressed = (cochleagram + QUIET**2) ** (1 / 15)
        static = torch.cat([self.ams(signal), self.rasta_plp(spectrum), self.mfcc(spectrum), compressed], -1)
        # Deltas repeat the last frame, which in a padded batch is each item's own.
        static = static.gather(1, (valid.cumsum(1) - 1).clamp_min(0).expand_as(static))
        return torch.cat([static, compute_deltas(static.mT, win_length=9).mT], -1)

    def ams(self, signal: Tensor) -> Tensor:
        """The amplitude modulation spectrum: the rectified signal's, over 32 ms, from 15.6 to 400 Hz."""
        size, stft = len(self.envelope_window), self.stft
        margin = (size - stft.win_length) // 2
        padded = pad(signal.abs(), (stft.lead + margin, stft.win_length - 1 + margin))
        spectrum = torch.fft.rfft(padded.unfold(-1, size, stft.hop_length) * self.envelope_window, 2 * size)
        return spectrum[..., : len(self.modulation_bands)].abs() @ self.modulation_bands

    def rasta_plp(self, spectrum: Tensor) -> Tensor:
        """Hermansky and Morgan's cepstra of an all-pole model of the band-passed auditory spectrum."""
        log = (spectrum @ self.bark_bands + QUIET).log()
        log = pad(log - log[..., :1, :], (0, 0, 4, 0))  # as if the first frame had always been there
        slope = 0.2 * (log[..., 4:, :] - log[..., :-4, :]) + 0.1 * (log[..., 3:-1, :] - log[..., 1:-3, :])
        heard = ((smooth(slope, RASTA_POLE) / (1 - RASTA_POLE) + self.loudness) / 3).exp()
        heard = torch.cat([heard[..., :1], heard, heard[..., -1:]], -1)  # the bands at 0 Hz and at the top
        correlation = torch.fft.irfft(heard)[..., : PLP_ORDER + 1]
        energy, later = correlation[..., :1], correlation[..., 1:] / correlation[..., :1]
        lags = torch.cat([later[..., :-1].flip(-1), torch.ones_like(energy), later[..., :-1]], -1)
        predictor = torch.linalg.solve_ex(lags.unfold(-1, PLP_ORDER, 1).flip(-2), later[..., None])[0][..., 0]
        error = energy * (1 - (predictor * later).sum(-1, keepdim=True))
        whitening = power(torch.fft.rfft(pad(-predictor, (1, 0), value=1), 256))
        return torch.fft.irfft((error / whitening).clamp_min(QUIET**2).log())[..., : PLP_ORDER + 1]

    def mfcc(self, spectrum: Tensor) -> Tensor:
        return (spectrum @ self.mel_bands + QUIET).log() @ self.dct


def _triangles(hertz: Tensor) -> Tensor:
    """`(bins, AMS_BANDS)`, cut after the last bin that any band uses."""
    peaks = torch.linspace(15.6, 400, AMS_BANDS)
    spacing = peaks[1] - peaks[0]
    return (1 - (hertz[hertz < peaks[-1] + spacing, None] - peaks).abs() / spacing).relu()


def _critical_bands(bins: int, sample_rate: int) -> tuple[Tensor, Tensor]:
    """Hermansky's masking curves `(bins, bands)`, a Bark apart, and his log equal-loudness weights."""
    bark = 6 * torch.asinh(torch.linspace(0, sample_rate / 2, bins) / 600)
    middles = torch.linspace(0, float(bark[-1]), int(bark[-1].ceil()) + 1)[1:-1]
    offset = bark[:, None] - middles
    curves = 10 ** torch.minimum(offset + 0.5, -2.5 * (offset - 0.5)).clamp(-12, 0)
    square = (600 * torch.sinh(middles / 6)) ** 2
    return curves, ((square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)).log()
