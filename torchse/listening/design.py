"""Who hears what: the stimuli of a test, and each listener's share of them."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

WORDS, QUALITY = "words", "quality"
TASKS = (WORDS, QUALITY)  # in the order that they are taken
RATINGS = (1, 2, 3, 4, 5)


class Stimulus(NamedTuple):
    """A sentence under one condition and one treatment."""

    task: str
    sentence: str
    file: str
    noise: str
    snr: float | None
    treatment: str
    text: str


def _versions(stimuli: Iterable[Stimulus]) -> list[list[list[int]]]:
    """The indices of the stimuli, by task and by sentence."""
    versions: dict[str, dict[str, list[int]]] = {task: defaultdict(list) for task in TASKS}
    for index, stimulus in enumerate(stimuli):
        versions[stimulus.task][stimulus.sentence].append(index)
    return [list(sentences.values()) for sentences in versions.values()]


def trials(stimuli: Iterable[Stimulus], listener: int, seed: int) -> list[int]:
    """The indices of the stimuli that the listener with this number hears, in order.

    It is a Latin square. Each sentence is heard once, in the version after that of the sentence before, and
    the next listener starts one version later. A sentence's stimuli must run through the treatments fastest.
    """
    draw = random.Random(f"{seed} {listener}").random  # the one method whose sequence Python promises to keep
    order = []
    for sentences in _versions(stimuli):
        heard = [own[(place + listener) % len(own)] for place, own in enumerate(sentences)]
        order += sorted(heard, key=lambda _: draw())
    return order


def round_size(stimuli: Iterable[Stimulus]) -> int:
    """The rows of the Latin square: listeners whose numbers differ by this hear the same stimuli."""
    return math.lcm(*(len(own) for sentences in _versions(stimuli) for own in sentences))


def next_number(rows: int, progress: Mapping[int, float], present: Sequence[int]) -> int:
    """A free number for a new listener, in the row of the Latin square that most needs one.

    `progress` is the share of the test that each number has answered. `present` are those who are still
    at it, the longest silent first. Anyone else who has not finished has left, and their row is dealt again:

    >>> next_number(2, {0: 0.25, 1: 1.0}, present=[])
    2
    >>> next_number(2, {0: 1.0, 1: 0.25}, present=[])
    3
    """

    def cover(row: int) -> tuple[float, ...]:
        shares = [share for number, share in progress.items() if number % rows == row]
        places = [place for place, number in enumerate(present) if number % rows == row]
        finished = shares.count(1)
        return finished + len(places), finished, min(places, default=0), sum(shares)

    row = min(range(min(rows, len(progress) + 1)), key=cover)
    return next(number for number in count(row, rows) if number not in progress)
