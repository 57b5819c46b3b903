"""What a method hands to gradient training, and the seeding that makes it repeatable."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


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
