"""Supervised NMF as published: atoms of speech and of noise for each subband, and a mask from their fit."""

import torch
from torch import Tensor

from torchse.data.mixing import mix
from torchse.data.sampling import sample_clips
from torchse.enhancers.base import Enhancer, peak
from torchse.enhancers.learner import Signals
from torchse.enhancers.settings import setting
from torchse.errors import InputError
from torchse.solvers import nmf_activations
from torchse.training.atoms import learn_atoms
from torchse.training.run import Run

SNRS = 5
MAX_WEIGHTS = 1 << 26


class PaperNMF(Enhancer):
    """What the three published methods share. They know only the noise of their training.

    Settings:
        frame_length, hop_length: in samples of a subband.
        atoms: of speech, and as many of noise.
        divergence: the cost, `kl` or `euclidean`.
        iterations, train_iterations: updates when enhancing and when learning.
        max_frames, max_seconds: training sees this many frames of each subband, from this much speech.
        lowest_snr, highest_snr: training mixes at five evenly spaced ratios, in dB.
    """

    frame_length: int = setting(1024, 2, 8192)
    hop_length: int = setting(20, 1, 8192)
    atoms: int = setting(40, 1, 512)
    divergence: str = setting("kl", choices=("kl", "euclidean"))
    iterations: int = setting(50, 1, 1000)
    train_iterations: int = setting(100, 1, 10000)
    max_frames: int = setting(4096, 1, 1 << 18)
    max_seconds: float = setting(1200.0, 1, 36000)
    lowest_snr: float = setting(-10.0, -60, 60)
    highest_snr: float = setting(10.0, -60, 60)

    uses_noise_sample = False

    def make_dictionaries(self, subbands: int, rows: int) -> None:
        """Make `dictionaries`: `(subbands, speech or noise, rows, atoms)`."""
        if subbands * 2 * rows * self.atoms > MAX_WEIGHTS:
            raise InputError(f"{self.atoms} atoms of {rows} rows in each of {subbands} subbands are too many")
        self.dictionaries: Tensor
        self.register_buffer("dictionaries", torch.zeros(subbands, 2, rows, self.atoms))

    def activations(self, frames: Tensor, atoms: Tensor) -> Tensor:
        """`(..., groups, frames, n)` of `atoms (groups, rows, n)`, side by side, in `(..., frames, rows)`."""
        W = atoms.transpose(0, 1).flatten(1)
        H = nmf_activations(frames.mT, W, self.iterations, self.divergence)
        return H.unflatten(-2, (len(atoms), -1)).mT

    def training_frames(self, speech: Tensor, noise: Tensor) -> list[Tensor]:
        """For each subband, the frames `(speech or noise, parts, frames, rows)` of a mixture."""
        raise NotImplementedError

    def learn_levels(self, speech: list[Tensor]) -> None:
        """Note what the method needs of the clean speech besides its atoms."""

    def learn(self, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
        if noise is None:
            raise InputError(f"{type(self).__name__} learns from speech and noise: give it both")
        generator = torch.Generator().manual_seed(seed)
        pairs = self._mixtures(speech, noise, seed, generator)
        start = self.dictionaries if self.fitted else self.atoms
        self.dictionaries = learn_atoms(
            self._sample(pairs, generator),
            start,
            self.train_iterations,
            seed,
            run,
            divergence=self.divergence,
        )
        self.learn_levels([clean for clean, _ in pairs])

    def _mixtures(
        self, speech: Signals, noise: Signals, seed: int, generator: torch.Generator
    ) -> list[Tensor]:
        """Speech over noise, each `(2, time)`, scaled so that their sum peaks at 1, as in `denoise`."""
        samples = round(self.max_seconds * self.sample_rate)
        noises = list(sample_clips(noise, samples, seed, "noise").values())
        snrs = torch.linspace(self.lowest_snr, self.highest_snr, SNRS).tolist()
        pairs = []
        for index, clean in enumerate(sample_clips(speech, samples, seed).values()):
            source = noises[int(torch.randint(len(noises), (), generator=generator))]
            noisy, added = mix(clean, source, snrs[(index + SNRS // 2) % SNRS], self.sample_rate, generator)
            pairs.append((torch.stack([clean, added]) / peak(noisy)).to(self.anchor))
        return pairs

    def _sample(self, pairs: list[Tensor], generator: torch.Generator) -> Tensor:
        """`(subbands, speech or noise, frames, rows)`: each mixture gives its share of `max_frames`."""
        subbands, _, rows, _ = self.dictionaries.shape
        sample = self.anchor.new_empty(subbands, 2, self.max_frames, rows)
        total, seen, filled = sum(pair.shape[1] for pair in pairs), 0, 0
        for pair in pairs:
            seen += pair.shape[1]
            if not (share := self.max_frames * seen // total - filled):
                continue
            framed = self.training_frames(*pair)
            share = min(share, *(frames.shape[-2] for frames in framed))
            for subband, frames in zip(sample, framed, strict=True):
                chosen = torch.randperm(frames.shape[-2], generator=generator)[:share].to(frames.device)
                subband[:, filled : filled + share] = frames[:, :, chosen].transpose(1, 2).flatten(2)
            filled += share
        return sample[:, :, :filled]
