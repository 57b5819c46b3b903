"""Losses between an estimate and the clean speech. Each gives one value an item."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d

from torchse.transforms.stft import STFT, frame_length


def _dot(first: Tensor, second: Tensor) -> Tensor:
    """Of complex values held as `(..., 2)`."""
    (a, b), (c, d) = first.unbind(-1), second.unbind(-1)
    return torch.addcmul(a * c, b, d)


def compressed_error(estimate: Tensor, clean: Tensor, powers: tuple[Tensor, Tensor]) -> Tensor:
    """The squared error of spectra raised to the power 0.3: 70% on magnitudes, 30% on complex values."""
    first, second = (torch.log(part + 1e-5) for part in powers)
    ours, theirs = (0.15 * first).exp(), (0.15 * second).exp()
    cosine = (_dot(estimate, clean) + 1e-5) * (-0.5 * (first + second)).exp()
    return ((ours - theirs).square() + 0.6 * ours * theirs * (1 - cosine)).mean((-2, -1))


def log_error(estimate: Tensor, clean: Tensor) -> Tensor:
    """The waveform's error in dB, which stops counting 35 dB under a level of 1."""
    return 10 * torch.log10((estimate - clean).square().mean(-1) + 3e-4)


class Disturbance(nn.Module):
    """How much a listener would be disturbed, by a smooth simplification of the model behind PESQ.

    It compares loudness on a Bark scale, forgives small and steady differences, counts added sound
    more than lost sound, and dwells on the worst moments. Its unit is about one point of raw PESQ.
    """

    BANDS = 48

    def __init__(self, stft: STFT, sample_rate: int) -> None:
        super().__init__()
        hertz = torch.linspace(0, sample_rate / 2, stft.bins)
        bark = 13 * torch.atan(0.00076 * hertz) + 3.5 * torch.atan((hertz / 7500) ** 2)
        self.width = float(bark[-1]) / self.BANDS
        member = nn.functional.one_hot((bark / self.width).long().clamp(max=self.BANDS - 1)).float()
        kilohertz = (hertz @ member / member.sum(0).clamp_min(1)).clamp_min(20) / 1000
        quiet = 3.64 * kilohertz**-0.8 - 6.5 * torch.exp(-0.6 * (kilohertz - 3.3) ** 2) + 1e-3 * kilohertz**4
        self.bands: Tensor
        self.voice: Tensor
        self.threshold: Tensor
        self.register_buffer("bands", member * (hertz**4 / (hertz**4 + 100**4))[:, None])
        self.register_buffer("voice", ((kilohertz > 0.33) & (kilohertz < 3.3)).float())
        self.register_buffer("threshold", 10 ** (quiet / 10))  # Terhardt's threshold of hearing

    def forward(self, estimate: Tensor, clean: Tensor) -> Tensor:
        """From power spectra `(batch, frames, bins)` of signals whose speech has a level near 1."""
        heard, wanted = estimate @ self.bands, clean @ self.bands
        scale = 2e9 / (wanted @ self.voice).mean(-1).clamp_min(300)[:, None, None]  # to a listening level
        heard, wanted = heard * scale, wanted * scale
        speaking = wanted.sum(-1, keepdim=True) > 1e7
        colour = ((heard * speaking).mean(-2, True) + 1e3) / ((wanted * speaking).mean(-2, True) + 1e3)
        wanted = wanted * colour.detach().clamp(0.25, 4)
        total = wanted.sum(-1, keepdim=True)
        heard = heard * ((total + 5e3) / (heard.sum(-1, keepdim=True) + 5e3)).clamp(3e-4, 5)

        ours, theirs = self._loudness(heard), self._loudness(wanted)
        difference = ((ours - theirs).abs() - 0.25 * torch.minimum(ours, theirs)).relu()
        excess = ((heard + 50) / (wanted + 50)).clamp(1, 8) ** 1.2
        added = difference * excess * (excess - 2).clamp(0, 1)
        weight = self.width * ((total[..., 0] + 1e5) / 1e7) ** -0.04
        either = (difference.square().sum(-1) * self.width * self.BANDS + 1e-6).sqrt() * weight
        return 0.1 * self._over_time(either) + 0.0309 * self._over_time(added.sum(-1) * weight)

    def _loudness(self, density: Tensor) -> Tensor:
        """Zwicker's law."""
        return (
            0.187 * (2 * self.threshold) ** 0.23 * ((0.5 + 0.5 * density / self.threshold) ** 0.23 - 1).relu()
        )

    @staticmethod
    def _over_time(frames: Tensor) -> Tensor:
        """The 6-norm over each syllable, then the 2-norm, of values that level off near 45."""
        bounded = frames / (1 + frames / 70)
        syllables = (bounded**6).unfold(-1, min(20, frames.shape[-1]), 10).mean(-1) + 1e-6
        return (syllables ** (1 / 3)).mean(-1).sqrt()


class Opinion(Disturbance):
    """Wide-band PESQ's scale, with its clip on a frame's disturbance and its deafness to silent ends.

    Without those two, a mask gains more by gating the pauses than it loses by dropping weak speech.
    """

    def forward(self, estimate: Tensor, clean: Tensor) -> Tensor:
        energy = clean @ (self.bands @ self.voice)
        active = energy > 2e-3 * energy.mean(1, keepdim=True)
        spoken = ((active.cumsum(1) > 0) & (active.flip(1).cumsum(1).flip(1) > 0)).to(clean)[..., None]
        lost = super().forward(estimate * spoken, clean * spoken) / spoken.mean((1, 2)).clamp_min(0.2).sqrt()
        return 1 + 4 * torch.sigmoid(1.3669 * (4.5 - lost) - 3.8224)  # P.862.2

    @staticmethod
    def _over_time(frames: Tensor) -> Tensor:
        syllables = avg_pool1d(frames.clamp_max(45) ** 6, min(20, frames.shape[-1]), 10) + 1e-6
        return (syllables ** (1 / 3)).mean(-1).sqrt()


class SpeechLoss(nn.Module):
    """The error of compressed spectra, plus a model of disturbance and the waveform's error in dB.

    Args:
        sample_rate: of the signals, in Hz. The disturbance hears up to 8 kHz.
        waveform, perceptual: the weights of the waveform's error and of the disturbance.

    It takes an estimate `(..., batch, time)` and clean speech `(batch, time)` at an RMS near 1.

    >>> loss, clean = SpeechLoss(16000, waveform=0.01, perceptual=0.15), torch.randn(2, 8000)
    >>> bool(loss(clean, clean) < loss(clean + torch.randn(2, 8000), clean))
    True
    """

    def __init__(self, sample_rate: int, waveform: float, perceptual: float) -> None:
        super().__init__()
        self.waveform, self.perceptual = waveform, perceptual
        self.stft = STFT(frame_length(sample_rate), window="hann")
        low_rate = min(sample_rate, 16000)
        low = STFT(frame_length(low_rate))
        self.disturbance, self.low_bins = Disturbance(low, low_rate), low.bins
        self.scale = low.win_length / self.stft.win_length  # so that a bin has one level at all rates

    def forward(self, estimate: Tensor, clean: Tensor) -> Tensor:
        ours, theirs = (torch.view_as_real(self.stft(self.scale * signal)) for signal in (estimate, clean))
        powers = _dot(ours, ours), _dot(theirs, theirs)
        spectral = compressed_error(ours, theirs, powers) * (self.stft.bins / self.low_bins)
        disturbance = self.disturbance(*(power[..., : self.low_bins] for power in powers))
        return (spectral + self.perceptual * disturbance + self.waveform * log_error(estimate, clean)).mean()
