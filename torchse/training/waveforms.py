"""The usual objective: a loss between a module's output and the clean speech, on scenes or on pairs."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from torchse.data.pairs import Examples
from torchse.errors import InputError
from torchse.training import loop
from torchse.training.losses import SpeechLoss
from torchse.training.objective import Objective
from torchse.training.recipe import Recipe, built, factory
from torchse.training.run import Run

GAINS_DB = -40, -15  # the level of speech in real recordings, under full scale


class Example(NamedTuple):
    """Signals `(..., time)` whose speech has a level near 1. `gain` `(..., 1)` gives a recording's level.

    `sample` is of the noise alone: all zeros, or empty, where there is none. The loss divides by `level`,
    which evens out loud and quiet turns.
    """

    noisy: Tensor
    clean: Tensor
    sample: Tensor
    level: Tensor
    gain: Tensor

    @classmethod
    def of_pair(cls, noisy: Tensor, clean: Tensor) -> "Example":
        powers = (signal.square().mean(-1, keepdim=True) for signal in (clean, 0.1 * noisy))
        gain = torch.maximum(*powers).sqrt().clamp_min(1e-6)
        return cls(noisy / gain, clean / gain, noisy[..., :0], torch.ones_like(gain), gain)

    def to(self, like: Tensor) -> "Example":
        return Example(*(part.to(like) for part in self))


class SceneExamples:
    """Speech in noise, mixed anew for each number."""

    def __init__(self, scenes: Any, seed: int) -> None:
        self.scenes, self.seed = scenes, seed

    def __getitem__(self, number: int) -> Example:
        scene = self.scenes.scene(number)
        gain = 10 ** (np.random.default_rng([self.seed, number, 1]).uniform(*GAINS_DB) / 20)
        return Example(*(torch.as_tensor(part, dtype=torch.float32) for part in (*scene, [gain])))


class PairExamples:
    """Cuts of recorded pairs."""

    def __init__(self, cuts: Examples) -> None:
        self.cuts = cuts

    def __getitem__(self, number: int) -> Example:
        return Example.of_pair(*self.cuts[number])


def examples(
    speech: Sequence[Tensor],
    noise: Sequence[Tensor] | None,
    sample_rate: int,
    recipe: Recipe,
    seed: int,
    run: Run,
    recorded: float = 0.55,
) -> SceneExamples | PairExamples:
    """The run's pairs if it has any, else scenes. `recorded` is the share of their noise that is real."""
    seconds = recipe["loader"]["clip_seconds"]
    if run.pairs is not None:
        return PairExamples(Examples(run.pairs, round(seconds * sample_rate), seed))
    from torchse.data.scenes.scenes import Scenes  # it needs SciPy, which pairs do not

    scenes = Scenes(
        speech, noise, sample_rate, seconds=seconds, recorded=recorded, seed=seed, rooms=run.rooms
    )
    return SceneExamples(scenes, seed)


class Loss(nn.Module):
    """A recipe's loss, of each stage's estimates `(stages, batch, time)` of a batch of examples.

    torchse's own loss hears speech at a level of 1. Any other gets `(estimate, clean)`, each `(batch, time)`,
    at the level of a recording.
    """

    def __init__(self, config: Any, sample_rate: int) -> None:
        super().__init__()
        made = factory("loss", config, sample_rate=sample_rate)
        is_class = inspect.isclass(made.func if isinstance(made, partial) else made)
        self.function: Callable[[Tensor, Tensor], Tensor] = built("loss", made) if is_class else made

    def forward(self, estimates: Tensor, batch: Example) -> Tensor:
        estimates, clean = estimates.to(batch.clean.dtype), batch.clean
        with torch.autocast(clean.device.type, enabled=False):
            if isinstance(self.function, SpeechLoss):
                return self.function(estimates / batch.level, clean / batch.level)
            stages = [self.function(stage * batch.gain, clean * batch.gain).mean() for stage in estimates]
            return torch.stack(stages).mean()


def output(model: nn.Module, batch: Example) -> Tensor:
    """`(batch, time)`, at a level near 1. The module hears the level of a recording, as it will in use."""
    estimate = model(batch.noisy * batch.gain)
    if not isinstance(estimate, Tensor) or estimate.shape not in (
        batch.noisy.shape,
        batch.noisy[:, None].shape,
    ):
        got = tuple(estimate.shape) if isinstance(estimate, Tensor) else f"a {type(estimate).__name__}"
        raise InputError(
            f"{type(model).__name__} must return (batch, time) as it came in,"
            f" but gave {got} for {tuple(batch.noisy.shape)}"
        )
    return estimate.reshape(batch.noisy.shape) / batch.gain


def learn(
    model: Any,
    speech: Sequence[Tensor],
    noise: Sequence[Tensor] | None,
    sample_rate: int,
    recipe: Recipe,
    seed: int,
    run: Run,
) -> None:
    """Descend `loss(model(noisy), clean)`.

    A model with `training_estimates(noisy, sample)`, which gives `(stages, batch, time)`, is asked for that.
    """
    like = next(model.parameters())
    loss, staged = Loss(recipe["loss"], sample_rate).to(like), hasattr(model, "training_estimates")
    if not any(weight.requires_grad for weight in model.parameters()):
        model.requires_grad_()

    def loss_of(batch: Example) -> Tensor:
        batch = batch.to(like)
        if not staged:
            return loss(output(model, batch)[None], batch)
        return loss(
            model.training_estimates(batch.noisy, batch.sample if batch.sample.numel() else None), batch
        )

    data = examples(speech, noise, sample_rate, recipe, seed, run, getattr(model, "recorded_noise", 0.75))
    trained = nn.ModuleDict({"model": model, "loss": loss})
    loop.train(Objective(model, trained, data, loss_of, autocasts=staged), recipe, seed, run)
