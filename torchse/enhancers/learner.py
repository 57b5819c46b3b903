"""The side of an enhancer that has weights: fitting them, and saving them."""

from collections.abc import Sequence
from typing import ClassVar, Self

import torch
from torch import Tensor

from torchse import checkpoint
from torchse.enhancers.settings import Configured, setting
from torchse.errors import InputError
from torchse.files import PathLike
from torchse.training.run import Run

Signals = Sequence[Tensor]


class Learner(Configured):
    """A module at one sample rate, which can be fitted and saved."""

    sample_rate: int = setting(16000, 4000, 192000)

    learns: ClassVar[bool] = True
    """Whether the method has weights, and so cannot run until it is fitted or loaded."""
    tied: ClassVar[tuple[str, ...]] = ("sample_rate",)
    """The settings that give the weights their meaning, beyond those that give them their shape."""

    def build(self) -> None:
        self.fitted = not self.learns
        self.anchor: Tensor  # follows `.to`, so that a model without weights has a device and a dtype too
        self.register_buffer("anchor", torch.zeros(0), persistent=False)

    def learn(self, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
        """Set the weights, going on from the present ones if the model is `fitted`."""
        raise InputError(f"{type(self).__name__} has nothing to learn: it runs as it is")

    def fit(
        self, speech: Signals, noise: Signals | None = None, *, seed: int = 0, run: Run | None = None
    ) -> Self:
        """Learn from sequences of 1-D tensors at `sample_rate`. A fitted model is adapted."""
        for name, signals in (("speech", speech), ("noise", noise)):
            if isinstance(signals, Tensor) and signals.ndim == 1:
                raise InputError(f"{name} must be a sequence of 1-D tensors: put a single one in a list")
            if signals is not None and len(signals) == 0:
                raise InputError(f"{name} holds no signal to learn from")
            if (rate := getattr(signals, "sample_rate", self.sample_rate)) != self.sample_rate:
                raise InputError(f"{name} is read at {rate} Hz, but the model runs at {self.sample_rate} Hz")
        self.learn(speech, noise, seed, run or Run())
        self.fitted = True
        return self.eval()

    def save(self, path: PathLike) -> None:
        """Write the class's name, the settings and the weights to one safetensors file."""
        self._require_fitted()
        checkpoint.write(path, checkpoint.Checkpoint(type(self).__name__, self.settings, self.state_dict()))

    def _require_fitted(self) -> None:
        if not self.fitted:
            raise InputError(f"this {type(self).__name__} has no weights: call fit, or use torchse.load")
