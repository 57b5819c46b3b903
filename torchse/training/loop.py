"""The way into gradient training. Lightning is imported only here, and leaves the process as it found it."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from torchse.training.recipe import Recipe
from torchse.training.run import Run

STATE_FILE = "resume.ckpt"
SAVE_SECONDS = 30


@dataclass
class Objective:
    """What a method descends.

    Args:
        model: what is validated.
        trained: holds the parameters to train. It is the model, unless those stand in for its weights.
        examples: `examples[number]` for any number from 0. If an example depends on its number alone,
            a resumed or parallel run gives the weights of a plain one.
        loss_of: the mean loss of a batch of examples. It is called under the run's autocast.
        autocasts: whether it is known to be right in bfloat16.
        speeds: factors on the learning rate, by the names of parameters in `trained`.
        settle: makes the model's weights from `trained`.
    """

    model: nn.Module
    trained: nn.Module
    examples: Any
    loss_of: Callable[[Any], Tensor]
    autocasts: bool = False
    speeds: dict[str, float] = field(default_factory=dict)
    settle: Callable[[], None] = lambda: None


NUMBERS: Sequence[int] = range(1 << 62)
"""The examples of an objective that holds its own data, and only needs to be told which to take."""


def train(objective: Objective, recipe: Recipe, seed: int, run: Run) -> None:
    """Take the recipe's steps. The workers share batch `n`: the examples from `n * batch_size` on."""
    trained = objective.trained
    if not any(weight.requires_grad for weight in trained.parameters()):  # a loaded model is frozen
        trained.requires_grad_()
    device = next(trained.parameters()).device
    trained.train()
    with quiet_lightning(), seeded(device, seed), torch.enable_grad():
        from torchse.training import task

        try:
            task.fit(objective, recipe, device, seed, run)
        finally:
            trained.to(device).eval().zero_grad()  # Lightning leaves it on the CPU
            objective.settle()


@contextmanager
def seeded(device: torch.device, *seeds: int) -> Iterator[None]:
    """torch's generators of the CPU and of `device` follow `seeds` meanwhile, and are put back after."""
    seed = int(np.random.SeedSequence(seeds).generate_state(1)[0])
    cards = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=cards):
        torch.default_generator.manual_seed(seed)
        for card in cards:
            torch.cuda.default_generators[card.index or 0].manual_seed(seed)
        yield


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Lightning without its tips, and without what it does to the environment and to torch's switches."""
    environment, benchmark = dict(os.environ), torch.backends.cudnn.benchmark
    strict = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"lightning\.")
        import lightning  # noqa: F401  it sets its loggers' levels

        warnings.filterwarnings("ignore", module=r"lightning\.")
        loggers = [logging.getLogger(f"lightning.{name}") for name in ("pytorch", "fabric")]
        levels = [logger.level for logger in loggers]
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
            for name in os.environ.keys() - environment.keys():
                del os.environ[name]
            os.environ.update(environment)
            torch.backends.cudnn.benchmark = benchmark
            torch.use_deterministic_algorithms(strict, warn_only=warn_only)
