"""Scores made fair to compare: every system on the same files, and none the better for losing one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from torchse.metrics.recognition import marked_words
from torchse.metrics.scores import WORST
from torchse.report.comparison import interval
from torchse.report.scoring import Scored
from torchse.report.statistics import summarise


class Sample(NamedTuple):
    """One system's scores by one metric. `values` has one for each sentence, and their mean is the files'."""

    values: np.ndarray
    missing: int
    as_worst: int  # how many of the missing are in the mean, with the worst score

    @property
    def remark(self) -> str:
        """What goes beside its mean, plot or test."""
        counted = f", {self.as_worst} as worst" if self.as_worst else ""
        return f" ({self.missing} missing{counted})" if self.missing else ""

    def __str__(self) -> str:
        return interval(summarise(self.values)) + self.remark


class Standings:
    """The scores of `results`, over all the files that `sentences` gives the sentence of.

    A file counts for a metric if any system has a score for it, or lost it. A system without a score for
    such a file gets the worst. Leaving the file out for all would still let a system drop those on which it
    trails the others.
    """

    def __init__(self, results: Sequence[Scored], sentences: Mapping[str, str]) -> None:
        self.systems = list(dict.fromkeys(result.pair.system for result in results))
        self.metrics = list(results[0].scores)
        self.places = {file: place for place, file in enumerate(sentences)}
        self.sentences = np.unique(list(sentences.values()), return_inverse=True)[1]
        shape = len(self.systems), len(self.places)
        self.scores = {name: np.full(shape, np.nan) for name in self.metrics}
        # A file's weight is 1 if it counts. For wer it is its words, which gives the rate over all words.
        self.weights = {name: np.zeros(len(self.places)) for name in self.metrics}
        for result in results:
            row, place = self.systems.index(result.pair.system), self.places[result.pair.file]
            for name, score in result.scores.items():
                self.scores[name][row, place] = score
                if name in result.lost or not np.isnan(score):
                    self.weights[name][place] = (
                        len(marked_words(result.pair.transcript)) if name == "wer" else 1
                    )

    def samples(self, metric: str, files: Iterable[str] | None = None) -> dict[str, Sample]:
        """Each system's sample of `files` (default: all), with the sentences in one order."""
        places = [self.places[file] for file in (self.places if files is None else files)]
        weights, sentences = self.weights[metric][places], self.sentences[places]
        seen = self.scores[metric][~np.isnan(self.scores[metric])]
        worst = WORST[metric] if metric == "wer" else seen.min(initial=WORST[metric])
        sizes = np.bincount(sentences, weights)

        def sample(scores: np.ndarray) -> Sample:
            missing = np.isnan(scores)
            totals = np.bincount(sentences, weights * np.where(missing, worst, scores))[sizes > 0]
            if len(totals):
                # Mixtures of one sentence are not independent, so each sentence gives one value: the mean,
                # plus its own pull on it. That has the variance of a ratio, whatever the sentences' sizes.
                mean, own = totals.sum() / sizes.sum(), sizes[sizes > 0]
                totals = mean + (totals - mean * own) / own.mean()
            return Sample(totals, int(missing.sum()), int((missing & (weights > 0)).sum()))

        return dict(zip(self.systems, map(sample, self.scores[metric][:, places]), strict=True))
