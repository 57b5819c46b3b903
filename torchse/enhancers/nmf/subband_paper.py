"""NMF on long frames of wavelet subbands, as published. Equation numbers are those of Islam et al. (2019)."""

from collections.abc import Callable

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
        joint: learn each source stacked over its ratio mask (eq. 15 to 18).
        ratio_limit: where those masks are clipped, since the mixture passes through zero.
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
        subbands = self.analyse(noisy)
        masks = map(self.mask, subbands, self.dictionaries)  # eq. 19 to 32
        speech = [subband * mask for subband, mask in zip(subbands, masks, strict=True)]  # eq. 33 or 34
        if self.normalize_power:
            speech = self.normalize(speech, lengths)  # eq. 35
        return self.synthesise(speech, noisy.shape[-1])

    def mask(self, subband: Tensor, atoms: Tensor) -> Tensor:
        """The mask `(batch, n)` of one subband, from its atoms `(speech or noise, rows, atoms)`."""

        def frame_mask(X: Tensor) -> Tensor:
            speech, noise = self.estimates(X, atoms)  # eq. 19 to 24
            return smooth_ratio_mask(speech, noise, self.alpha)  # eq. 25 to 32

        return self._framewise(frame_mask, self.features(subband), subband.shape[-1])

    def estimates(self, X: Tensor, atoms: Tensor) -> tuple[Tensor, ...]:
        """Speech and noise, each like the frames `X`: the signals for eq. 33, their ratio masks for 34."""
        if not self.joint:
            return _rebuilt(atoms, self.activations(X, atoms))
        W_signal, W_ratio = atoms.split(self.frame_length, -2)
        if self.reading == "side_by_side":
            # Eq. 19. The ones of eq. 20 would be columns of their own, which change no other column.
            H_signal, H_ratio = self.activations(X, torch.cat([W_signal, W_ratio])).chunk(2, -3)
        elif self.reading == "stacked":
            H_signal = H_ratio = self.activations(pad(X, (0, self.frame_length), value=1), atoms)
        else:
            H_signal = H_ratio = self.activations(X, W_signal)
        if self.equation == 33:
            return _rebuilt(W_signal, H_signal)  # eq. 21 and 23
        return _rebuilt(W_ratio, H_ratio)  # eq. 22 and 24

    def features(self, subband: Tensor) -> Tensor:
        """A subband's smoothed magnitudes, with the zeros around them that `framing.analyse` needs."""
        # The filter looks ahead, so it must start before the first frame.
        early = self.arma_order * self.hop_length
        return self.arma(pad(self.framing.pad(subband.abs() ** self.exponent), (early, 0)))[..., early:]

    def _framewise(self, function: Callable[[Tensor], Tensor], features: Tensor, length: int) -> Tensor:
        """Framing, `function` of the frames, and de-framing, on a few frames at a time."""
        samples = CPU_SAMPLES if features.is_cpu else DEVICE_SAMPLES
        count = max(samples // (len(features) * self.frame_length), 16)
        summed = torch.zeros_like(features)
        for part, frames in enumerate(self.framing.analyse(features).split(count, -2)):
            results = self.framing.overlap_add(function(frames))
            summed.narrow(-1, part * count * self.framing.hop_length, results.shape[-1]).add_(results)
        return self.framing.average(summed, length)

    def normalize(self, subbands: list[Tensor], lengths: Tensor) -> list[Tensor]:
        """Eq. 35. Wavelet coefficients have no mean to speak of, so the RMS stands for the deviation."""
        wanted = self.powers * lengths[:, None]
        gains = (wanted / (_energies(subbands) + 1e-20)).clamp_min(1e-30).sqrt()
        return [subband * gain[:, None] for subband, gain in zip(subbands, gains.T, strict=True)]

    def training_frames(self, speech: Tensor, noise: Tensor) -> list[Tensor]:
        framed = []
        for sources in self.analyse(torch.stack([speech, noise])):
            ratios = clipped_ratio(sources, sources.sum(0), self.ratio_limit)  # eq. 15 and 16
            stacked = torch.stack([sources, ratios] if self.joint else [sources], 1)  # eq. 17 and 18
            framed.append(self.features(stacked).unfold(-1, self.frame_length, self.hop_length))
        return framed

    def learn_levels(self, speech: list[Tensor]) -> None:
        energies = torch.stack([_energies(self.analyse(clean)) for clean in speech])
        self.powers = energies.sum(0) / sum(map(len, speech))


def _rebuilt(W: Tensor, H: Tensor) -> tuple[Tensor, ...]:
    """Speech and noise, each from its own atoms and their activations."""
    return tuple(activations @ atoms.T for activations, atoms in zip(H.unbind(-3), W, strict=True))


def _energies(subbands: list[Tensor]) -> Tensor:
    return torch.stack([subband.square().sum(-1) for subband in subbands], -1)


class PaperDTCWTNMF(PaperSubbandNMF):
    """DTCWT-NMF (Islam et al., 2019). Each band of each tree is a subband: those of tree a come first.

    From "Supervised single channel speech enhancement based on dual-tree complex wavelet transforms and
    nonnegative matrix factorization using the joint learning process and subband smooth ratio mask".

    >>> speech, noise = torch.randn(2, 4000)
    >>> model = PaperDTCWTNMF(frame_length=32, atoms=2, train_iterations=2).fit([speech], [noise])
    >>> model(speech + noise).shape
    torch.Size([4000])
    """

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
    """DWPT-NMF (Wang et al., 2016), at the sizes that Islam et al. run it with.

    From "Wavelet speech enhancement based on nonnegative matrix factorization".

    >>> speech, noise = torch.randn(2, 4000)
    >>> model = PaperDWPTNMF(frame_length=32, atoms=2, train_iterations=2).fit([speech], [noise])
    >>> model(speech + noise).shape
    torch.Size([4000])

    Settings:
        wavelet: an orthonormal wavelet, by its name in PyWavelets.
    """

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
