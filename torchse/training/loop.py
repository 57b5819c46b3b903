"""The way into gradient training. Lightning is imported only here, and leaves the process as it found it."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from torchse.training.objective import Objective, seeded
from torchse.training.recipe import Recipe
from torchse.training.run import Run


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
def quiet_lightning() -> Iterator[None]:
    """Lightning without its tips, and without what it does to the environment and to torch's switches."""
    environment, benchmark = dict(os.environ), torch.backends.cudnn.benchmark
    strict = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    with warnings.catch_warnings():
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
