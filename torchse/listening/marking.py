"""Answers as scores, and their means over listeners."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from torchse.listening.design import QUALITY, RATINGS, WORDS, Stimulus
from torchse.listening.store import Store
from torchse.metrics.words import recognised
from torchse.report.statistics import CONFIDENCE

FEWEST_LISTENERS = 3  # for an interval: that of two is 25 standard errors wide
Key = TypeVar("Key", bound=Hashable)


class Scale(NamedTuple):
    title: str
    label: str
    ticks: Sequence[int]  # from the least score to the greatest
    form: str


SCALES = {
    QUALITY: Scale("Quality", "Rating", RATINGS, ".2f"),
    WORDS: Scale("Words", "Words correct (%)", (0, 25, 50, 75, 100), ".1f"),
}


class Marked(NamedTuple):
    listener: str
    trial: int
    stimulus: Stimulus
    response: int | str
    score: float


def marked(store: Store) -> list[Marked]:
    """Every answer with its score: the rating, or the percentage of words that were right."""
    found = []
    for listener in store.listeners():
        for trial, (index, response) in enumerate(listener.answers, 1):
            stimulus = store.stimuli[index]
            score = recognised(str(response), stimulus.text) if stimulus.task == WORDS else float(response)
            found.append(Marked(listener.name, trial, stimulus, response, score))
    return found


def grouped(answers: Iterable[Marked], key: Callable[[Marked], Key]) -> defaultdict[Key, list[Marked]]:
    """The answers by their `key`. A key that none has gives an empty list."""
    groups = defaultdict(list)
    for answer in answers:
        groups[key(answer)].append(answer)
    return groups


def mean_score(answers: Sequence[Marked]) -> float:
    """NaN if there are no answers."""
    return float(np.mean([answer.score for answer in answers])) if answers else math.nan


def margin(answers: Sequence[Marked]) -> float:
    """Half the 95% confidence interval of `mean_score`, or NaN from too few listeners.

    One listener's answers are not independent, so the standard error is clustered by listener. Where all
    gave as many answers, that is Student's interval of the listeners' own means.
    """
    from statsmodels.regression.linear_model import OLS

    names, listeners = np.unique([answer.listener for answer in answers], return_inverse=True)
    if len(names) < FEWEST_LISTENERS:
        return math.nan
    model = OLS([answer.score for answer in answers], np.ones(len(answers)))
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": listeners}, use_t=True)
    return float(np.ptp(fit.conf_int(1 - CONFIDENCE))) / 2
