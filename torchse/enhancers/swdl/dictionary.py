"""The sparse speech dictionary of SWDL, and how it is learned (eq. 8 of Tseng et al., 2013)."""

from typing import ClassVar

import torch
from torch import Tensor

from torchse.enhancers.learner import Signals
from torchse.enhancers.settings import setting
from torchse.enhancers.spectral import Spectral
from torchse.errors import InputError
from torchse.training.run import Run

SPEECH_RMS = 0.05  # the level that `training_sparsity` refers to
MOST_VALUES = 1 << 24


class Dictionary(Spectral):
    """Holds `dictionary` `(bins, atoms)`, whose columns are non-negative and of unit norm.

    Settings:
        atoms: the size of the dictionary.
        iterations: Nesterov steps for each frame.
        training_sparsity, training_iterations: βt, and the number of updates that learn the dictionary.
        pool_seconds: the most speech that it is learned from.
    """

    atoms: int = setting(512, 1, 8192)
    iterations: int = setting(30, 1, 10000)
    training_sparsity: float = setting(0.001, 0, 1000)
    training_iterations: int = setting(100, 1, 100000)
    pool_seconds: float = setting(900.0, 1, 36000)

    learns: ClassVar[bool] = True
    tied: ClassVar[tuple[str, ...]] = ("sample_rate", "frame_seconds", "window")
    exponent: ClassVar[float] = 1.0
    """The atoms stand for magnitudes raised to this power."""

    def build(self) -> None:
        super().build()
        if self.stft.bins * self.atoms > MOST_VALUES:
            raise InputError(f"a dictionary may hold {MOST_VALUES} values: lower atoms or frame_seconds")
        self.dictionary: Tensor
        self.register_buffer("dictionary", torch.zeros(self.stft.bins, self.atoms))

    def learn(self, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
        """Learn from the speech alone: the noise is tracked in each recording."""
        from torchse.data.sampling import sample_clips
        from torchse.training.atoms import learn_atoms

        clips = sample_clips(speech, int(self.pool_seconds * self.sample_rate), seed).values()
        frames = torch.cat([self.stft(SPEECH_RMS * clip.to(self.anchor)).abs() for clip in clips])
        self.dictionary = learn_atoms(
            frames.pow_(self.exponent),
            self.dictionary if self.fitted else self.atoms,
            self.training_iterations,
            seed,
            run,
            divergence="euclidean",
            sparsity=self.training_sparsity,
            normalize=True,
        )
