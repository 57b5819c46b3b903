"""One NMF enhancer for any grid of frames and bins: a speech dictionary, and noise learned on the spot."""

from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize as unit_norm
from torch.nn.functional import pad

from torchse.enhancers.base import Enhancer
from torchse.enhancers.nmf.mask import LearnedRatioMask
from torchse.enhancers.settings import setting
from torchse.errors import InputError
from torchse.estimators import noise as tracker
from torchse.estimators import snr
from torchse.solvers import nmf, nmf_activations
from torchse.transforms import DWPT, STFT, Bands, Grid

# Added before a root or a ratio, whose slope at 0 is infinite. It is 140 dB under a signal that peaks at 1.
LEAST_POWER = 1e-14
MAX_WEIGHTS = 1 << 23
LEAST_PRIOR, LEAST_GAIN = 0.003, 0.05
RECORDING_ITERATIONS, SAMPLE_ITERATIONS = 5, 12


class Evidence(NamedTuple):
    """What is known of a recording before it is factored. The first three are `(batch, frames, bands)`."""

    noisy: Tensor  # compressed magnitudes
    steady: Tensor  # those of the tracked noise
    cleaned: Tensor  # those of the log-MMSE estimate
    atoms: Tensor  # (batch, rows, n): of the noise in this recording, and in the sample if there is one


class TunedNMF(Enhancer):
    """Sparse KL-NMF on band magnitudes with context, whose atoms are refined for the mask that they give.

    A log-MMSE gain cleans the magnitudes a little. They are then explained as a sum of speech atoms, noise
    atoms, and a few atoms learned from the recording itself. The analysis atoms give the activations, and
    the synthesis atoms turn those into speech and noise, whose ratio is the mask. Both are kept as
    logarithms, so that they stay positive. A subclass gives the transform.

    Settings:
        shifts: the number of delays that the signal is analysed at. More cancel more aliasing, and cost more.
        resolution: bins under this one are bands of their own. Above it, bands widen with frequency.
        exponent: the power that the magnitudes are raised to. Under 1, quiet sounds count for more.
        context: an atom spans this many frames on each side, at distances of 1, 3, 7 and so on.
        speech_atoms: the number of atoms of speech in the dictionary.
        noise_atoms: the number of those of noise that is not steady.
        recording_atoms: the number learned from each recording's tracked noise.
        sample_atoms: the number learned from `noise=`.
        sparsity: the weight of the L1 penalty on the activations, for atoms of unit norm.
        iterations: the number of multiplicative updates of the activations.
        noise_decay: the share of the tracked noise that a frame with no speech leaves as it was.
        alpha: the last frame's weight in the decision-directed SNR.
        sample_trust: how far the tracked noise is pulled towards the spectrum of `noise=`, from 0 to 1.
        precleaning: the power of the log-MMSE gain that is applied before factoring.
        blend: the log-MMSE gain's weight in its geometric mean with the mask.
        train_iterations: the number of NMF iterations that learn the atoms.
        steps: the most gradient steps that then refine them.
        steps_per_minute: the most of those steps for each minute of speech.
        batch_size: the mixtures, of 3 s each, in one step.
        learning_rate: Adam's, in those steps.
        max_seconds: the most speech, in seconds, that counts towards the length of a fit.
    """

    shifts: int = setting(2, 1, 8)
    resolution: int = setting(24, 1, 4096)
    exponent: float = setting(0.7, 0.1, 2)
    context: int = setting(2, 0, 6)
    speech_atoms: int = setting(96, 1, 1024)
    noise_atoms: int = setting(32, 1, 1024)
    recording_atoms: int = setting(2, 1, 256)
    sample_atoms: int = setting(16, 1, 256)
    sparsity: float = setting(2.0, 0, 1000)
    iterations: int = setting(6, 1, 1000)
    noise_decay: float = setting(0.9, 0, 1)
    alpha: float = setting(0.97, 0, 1)
    sample_trust: float = setting(0.5, 0, 1)
    precleaning: float = setting(0.7, 0, 1)
    blend: float = setting(0.3, 0, 1)
    train_iterations: int = setting(30, 1, 10000)
    steps: int = setting(400, 0, 1000000)
    steps_per_minute: float = setting(60.0, 0, 1000000)
    batch_size: int = setting(6, 1, 1024)
    learning_rate: float = setting(0.07, 0, 1)
    max_seconds: float = setting(1800.0, 1, 36000)

    fitting: ClassVar[str] = "torchse.enhancers.nmf.fitting"
    tied: ClassVar[tuple[str, ...]] = ("sample_rate", "resolution", "exponent", "speech_atoms")

    def make_stages(self, transform: STFT | DWPT) -> None:
        """Build the model around `transform`. A subclass calls this from `build`."""
        self.grid = Grid(transform, shifts=self.shifts)
        self.bands = Bands(self.grid.bins, self.resolution)
        distances = [2 ** (step + 1) - 1 for step in range(self.context)]
        self.offsets = sorted([0, *distances, *(-distance for distance in distances)])
        rows, atoms = len(self.offsets) * self.bands.count, self.speech_atoms + self.noise_atoms
        if rows * atoms > MAX_WEIGHTS:
            raise InputError(f"{atoms} atoms of {rows} rows are too many")
        start = unit_norm(torch.rand(rows, atoms) + 0.1, dim=0).log()  # equal atoms would learn alike
        self.log_analysis, self.log_synthesis = nn.Parameter(start), nn.Parameter(start.clone())
        self.ratio_mask = LearnedRatioMask(self.bands.count)

    def denoise(self, noisy: Tensor, lengths: Tensor, noise: Tensor | None) -> Tensor:
        coefficients = self.grid(noisy)  # (batch, shifts, frames, bins)
        evidence, log_mmse_gain = self.evidence(noisy, coefficients, noise)
        activations = self.activations(evidence)  # H, such that V ≈ [speech | noise | own atoms] H
        speech, rest = self.estimates(evidence, activations)
        mask = self.bands.inverse(self.mask(evidence, speech, rest))
        gain = mask ** (1 - self.blend) * log_mmse_gain**self.blend
        return self.grid.inverse(coefficients * gain[:, None], noisy.shape[-1])

    def evidence(
        self, noisy: Tensor, coefficients: Tensor, noise: Tensor | None = None
    ) -> tuple[Evidence, Tensor]:
        """What `noisy (batch, time)` and its `grid` tell, and the log-MMSE gain `(batch, frames, bins)`."""
        power = self.grid.power(coefficients)
        heard = self.grid.sounding(noisy, power.shape[-2])
        steady = tracker.track_both_ways(power * heard, self.noise_decay)
        atoms = []
        if noise is not None:
            sample = self.grid.power(self.grid(noise))
            steady = tracker.with_sample(steady, sample.mean(0), self.sample_trust)
            frames = self.stacked(self.magnitudes(sample))
            known = _atoms(frames, self.sample_atoms, SAMPLE_ITERATIONS, extrapolate=True)
            atoms.append(known.expand(len(noisy), -1, -1))
        posterior = snr.posterior_snr(power, steady)
        gain = snr.decision_directed_both_ways(posterior, snr.log_mmse_estimate, self.alpha, LEAST_PRIOR)
        gain = gain.clamp(LEAST_GAIN, 1)
        inside = tracker.sounding(power)  # padding must be exactly the zeros that lie past a signal's end
        noisy, steady, cleaned = (self.magnitudes(x) * inside for x in (power, steady, power * gain * gain))
        atoms.append(_atoms(self.stacked(steady) * heard, self.recording_atoms, RECORDING_ITERATIONS))
        return Evidence(noisy, steady, cleaned, torch.cat(atoms, -1)), gain

    def magnitudes(self, power: Tensor) -> Tensor:
        """Power `(..., bins)` to compressed magnitudes `(..., bands)`."""
        return (self.bands(power) + LEAST_POWER) ** (self.exponent / 2)

    def features(self, evidence: Evidence) -> Tensor:
        """The magnitudes `(batch, frames, bands)` that are factored."""
        gain = (evidence.cleaned + LEAST_POWER) / (evidence.noisy + LEAST_POWER)
        return evidence.noisy * gain**self.precleaning

    def stacked(self, frames: Tensor) -> Tensor:
        """Each frame `(..., frames, bands)` beside its context: `(..., frames, rows)`."""
        reach, count = self.offsets[-1], frames.shape[-2]
        padded = pad(frames, (0, 0, reach, reach))
        return torch.cat([padded.narrow(-2, reach + offset, count) for offset in self.offsets], -1)

    def unstacked(self, rows: Tensor) -> Tensor:
        """The inverse of `stacked`: each frame is the mean of its copies."""
        reach, count = self.offsets[-1], rows.shape[-2]
        slots = zip(pad(rows, (0, 0, reach, reach)).chunk(len(self.offsets), -1), self.offsets, strict=True)
        return torch.stack([slot.narrow(-2, reach - offset, count) for slot, offset in slots]).mean(0)

    def activations(self, evidence: Evidence, precision: torch.dtype | None = None) -> Tensor:
        """`(batch, frames, atoms)`: of the speech atoms, the noise atoms, then the evidence's."""
        V = self.stacked(self.features(evidence)) * tracker.sounding(evidence.noisy)
        W = torch.cat([self.log_analysis.exp().expand(len(V), -1, -1), evidence.atoms], -1)
        return nmf_activations(V.mT, W, self.iterations, sparsity=self.sparsity, precision=precision).mT

    def estimates(self, evidence: Evidence, activations: Tensor) -> tuple[Tensor, Tensor]:
        """The speech, and the noise, each `(batch, frames, bands)`."""
        sizes = [self.speech_atoms, self.noise_atoms]
        *shared, own = activations.split([*sizes, evidence.atoms.shape[-1]], -1)
        speech, noise = (
            H @ W.T for H, W in zip(shared, self.log_synthesis.exp().split(sizes, 1), strict=True)
        )
        inside = tracker.sounding(evidence.noisy)
        return self.unstacked(speech) * inside, self.unstacked(noise + own @ evidence.atoms.mT) * inside

    def mask(self, evidence: Evidence, speech: Tensor, noise: Tensor) -> Tensor:
        """`(batch, frames, bands)`, under 1."""
        return self.ratio_mask(speech, noise, evidence.steady, evidence.cleaned, evidence.noisy)


def _atoms(frames: Tensor, count: int, iterations: int, extrapolate: bool = False) -> Tensor:
    """`count` atoms of unit norm, `(..., rows, count)`, that explain `frames (..., frames, rows)`."""
    return unit_norm(nmf(frames.mT, count, iterations, extrapolate=extrapolate)[0], dim=-2, eps=1e-30)
