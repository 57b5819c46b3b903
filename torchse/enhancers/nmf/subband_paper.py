"""NMF on long frames of wavelet subbands, as published. Equation numbers are those of Islam et al. (2019)."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from torchse.enhancers.nmf.paper import PaperNMF
from torchse.enhancers.nmf.paper_masks import clipped_ratio, smooth_ratio_mask
from torchse.enhancers.settings import setting
from torchse.errors import InputError
from torchse.transforms import ARMA, DTCWT, DWPT, Framing

# The frames overlap fifty-fold, so only this many of their samples exist at once.
CPU_SAMPLES, DEVICE_SAMPLES = 1 << 20, 1 << 27


class PaperSubbandNMF(PaperNMF):
    """One NMF for each real subband sequence. The defaults are those of DTCWT-NMF.

    Settings:
        levels: of the transform.
        exponent: of the coefficients' magnitudes, which are what is factored.
        arma_order: of the smoothing along frames; 0 for none.
        joint: learn each source stacked over its ratio mask (eq. 15 to 18), clipped at `ratio_limit`.
        reading: how joint atoms meet a noisy signal, which comes without a mask (eq. 19 and 20).
            `side_by_side`: the halves are atoms of their own. `stacked`: they fit the signal over
            ones. `upper`: the upper halves alone fit the signal.
        equation: 33 masks by the estimates of the signals, 34 by those of their ratio masks.
        alpha: the standard ratio mask's share in the smooth one (eq. 31 and 32).
        normalize_power: give each subband the power that it had in the training speech (eq. 35).
        frame_step: when enhancing, use only every n-th frame, in an n-th of the time.
    """

    levels: int = setting(3, 1, 6)
    exponent: int = setting(1, 1, 2)
    arma_order: int = setting(2, 0, 16)
    joint: bool = setting(True)
    ratio_limit: float = setting(1.0, 0.01, 1000)
    reading: str = setting("side_by_side", choices=("side_by_side", "stacked", "upper"))
    equation: int = setting(34, choices=(33, 34))
    alpha: float = setting(0.8, 0, 1)
    normalize_power: bool = setting(True)
    frame_step: int = setting(1, 1, 1024)

    def make_stages(self, subbands: int) -> None:
        if self.equation == 34 and not self.joint:
            raise InputError("equation=34 needs joint=true, which learns the ratio masks")
        self.framing = Framing(self.frame_length, hop_length=self.hop_length * self.frame_step)
        self.arma = ARMA(self.arma_order, stride=self.hop_length)
        self.make_dictionaries(subbands, self.frame_length * (1 + self.joint))
        self.powers: Tensor
        self.register_buffer("powers", torch.zeros(subbands))

    def analyse(self, signal: Tensor) -> list[Tensor]:
        """`(..., time)` to real subbands `(..., n)`."""
        raise NotImplementedError

    def synthesise(self, subbands: list[Tensor], length: int) -> Tensor:
        raise NotImplementedError

    def denoise(self, noisy: Tensor, lengths: Tensor, noise: Tensor | None) -> Tensor:
        subbands = [subband * self.mask(subband, index) for index, subband in enumerate(self.analyse(noisy))]
        if self.normalize_power:
            subbands = self.normalize(subbands, lengths)
        return self.synthesise(subbands, noisy.shape[-1])

    def features(self, subband: Tensor) -> Tensor:
        """A subband's smoothed magnitudes, with the zeros around them that `framing.analyse` needs."""
        # The filter looks ahead, so it must start before the first frame.
        early = self.arma_order * self.hop_length
        return self.arma(pad(self.framing.pad(subband.abs() ** self.exponent), (early, 0)))[..., early:]

    def estimates(self, frames: Tensor, index: int) -> tuple[Tensor, ...]:
        """What `equation` needs of speech and noise in subband `index`, like `frames` (eq. 21 to 24)."""
        atoms = self.dictionaries[index]
        halves, half = atoms.split(self.frame_length, -2), int(self.equation == 34)
        if not self.joint or self.reading == "upper":
            H = self.activations(frames, halves[0])
        elif self.reading == "stacked":
            H = self.activations(pad(frames, (0, self.frame_length), value=1), atoms)
        else:  # The ones of eq. 20 would be columns of their own, which change no other column.
            H = self.activations(frames, torch.cat(halves)).chunk(2, -3)[half]
        return tuple(part @ W.T for part, W in zip(H.unbind(-3), halves[half], strict=True))

    def frame_mask(self, speech: Tensor, noise: Tensor) -> Tensor:
        return smooth_ratio_mask(speech, noise, self.alpha)

    def mask(self, subband: Tensor, index: int) -> Tensor:
        """The de-framed mask `(batch, n)` of subband `index` (eq. 25 to 32)."""
        features = self.features(subband)
        samples = CPU_SAMPLES if subband.is_cpu else DEVICE_SAMPLES
        count = max(samples // (len(subband) * self.frame_length), 16)
        summed = torch.zeros_like(features)
        for part, frames in enumerate(self.framing.analyse(features).split(count, -2)):
            masks = self.framing.overlap_add(self.frame_mask(*self.estimates(frames, index)))
            summed.narrow(-1, part * count * self.framing.hop_length, masks.shape[-1]).add_(masks)
        return self.framing.average(summed, subband.shape[-1])

    def normalize(self, subbands: list[Tensor], lengths: Tensor) -> list[Tensor]:
        """Eq. 35. Wavelet coefficients have no mean to speak of, so the RMS stands for the deviation."""
        wanted = self.powers * lengths[:, None]
        gains = (wanted / (_energies(subbands) + 1e-20)).clamp_min(1e-30).sqrt()
        return [subband * gain[:, None] for subband, gain in zip(subbands, gains.T, strict=True)]

    def training_frames(self, speech: Tensor, noise: Tensor) -> list[Tensor]:
        framed = []
        for sources in self.analyse(torch.stack([speech, noise])):
            parts = [sources, clipped_ratio(sources, sources.sum(0), self.ratio_limit)][: 1 + self.joint]
            framed.append(self.features(torch.stack(parts, 1)).unfold(-1, self.frame_length, self.hop_length))
        return framed

    def learn_levels(self, speech: list[Tensor]) -> None:
        energies = torch.stack([_energies(self.analyse(clean)) for clean in speech])
        self.powers = energies.sum(0) / sum(map(len, speech))


def _energies(subbands: list[Tensor]) -> Tensor:
    return torch.stack([subband.square().sum(-1) for subband in subbands], -1)


class PaperDTCWTNMF(PaperSubbandNMF):
    """DTCWT-NMF (Islam et al., 2019). Each band of each tree is a subband: those of tree a come first."""

    def build(self) -> None:
        super().build()
        self.transform = DTCWT(self.levels)
        self.make_stages(2 * (self.levels + 1))

    def analyse(self, signal: Tensor) -> list[Tensor]:
        bands = self.transform(signal)
        return [band.real for band in bands] + [band.imag for band in bands]

    def synthesise(self, subbands: list[Tensor], length: int) -> Tensor:
        trees = zip(subbands[: self.levels + 1], subbands[self.levels + 1 :], strict=True)
        return self.transform.inverse([torch.complex(*pair) for pair in trees], length)


class PaperDWPTNMF(PaperSubbandNMF):
    """DWPT-NMF (Wang et al., 2016), at the sizes that Islam et al. run it with."""

    wavelet: str = setting("db16")
    divergence: str = setting("euclidean", choices=("kl", "euclidean"))
    exponent: int = setting(2, 1, 2)
    arma_order: int = setting(0, 0, 16)
    joint: bool = setting(False)
    equation: int = setting(33, choices=(33, 34))
    alpha: float = setting(1.0, 0, 1)
    normalize_power: bool = setting(False)

    def build(self) -> None:
        super().build()
        self.transform = DWPT(self.levels, wavelet=self.wavelet)
        self.make_stages(2**self.levels)

    def analyse(self, signal: Tensor) -> list[Tensor]:
        return list(self.transform(signal).unbind(-2))

    def synthesise(self, subbands: list[Tensor], length: int) -> Tensor:
        return self.transform.inverse(torch.stack(subbands, -2), length)
