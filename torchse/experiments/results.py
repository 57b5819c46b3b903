"""Means and paired differences of an experiment's scores.

The unit of every interval is the sentence: its mixtures are averaged first, since they are not independent.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from torchse.experiments.config import Experiment
from torchse.experiments.material import Mixture
from torchse.report.statistics import Summary, summarise


class Finding(NamedTuple):
    """A method's mean, or its lead over the method `against`, at one SNR, in one noise or in all."""

    metric: str
    method: str
    against: str
    snr: float | None
    summary: Summary
    published: float
    noise: str | None = None

    @property
    def verdict(self) -> str:
        """Which side of zero the whole interval is on."""
        mean, margin = self.summary.mean, self.summary.margin
        return "higher" if mean > margin else "lower" if mean < -margin else "undecided"


class Results(NamedTuple):
    """`scores[method][metric]` has a value for each of the `mixtures`."""

    experiment: Experiment
    mixtures: Sequence[Mixture]
    scores: Mapping[str, Mapping[str, np.ndarray]]

    def where(self, snr: float | None = None, noise: str | None = None) -> list[int]:
        return [
            i for i, one in enumerate(self.mixtures) if snr in (None, one.snr) and noise in (None, one.noise)
        ]

    def by_sentence(
        self, values: np.ndarray, snr: float | None = None, noise: str | None = None
    ) -> list[float]:
        """Each sentence's mean of the `values` that are not missing."""
        grouped = defaultdict(list)
        for index in self.where(snr, noise):
            if not math.isnan(values[index]):
                grouped[self.mixtures[index].sentence.name].append(values[index])
        return [float(np.mean(own)) for own in grouped.values()]

    def means(self) -> Iterator[Finding]:
        for metric in self.experiment.metrics:
            for method, own in self.scores.items():
                for snr in self._snrs():
                    summary = summarise(self.by_sentence(own[metric], snr))
                    yield Finding(metric, method, "", snr, summary, self._published(metric, method, snr))

    def differences(self) -> Iterator[Finding]:
        """By SNR, for those of the `comparisons` whose methods were both run."""
        for metric, method, other, lead in self._leads():
            for snr in self._snrs():
                claimed = self._published(metric, method, snr) - self._published(metric, other, snr)
                yield Finding(metric, method, other, snr, summarise(self.by_sentence(lead, snr)), claimed)

    def differences_by_noise(self) -> Iterator[Finding]:
        """In each noise over all SNRs, and in all noises."""
        for metric, method, other, lead in self._leads():
            for noise in (*self.experiment.test.noises, None):
                summary = summarise(self.by_sentence(lead, noise=noise))
                yield Finding(metric, method, other, None, summary, math.nan, noise)

    def _leads(self) -> Iterator[tuple[str, str, str, np.ndarray]]:
        for metric in self.experiment.metrics:
            for method, others in self.experiment.comparisons.items():
                for other in others:
                    if method in self.scores and other in self.scores:
                        yield metric, method, other, self.scores[method][metric] - self.scores[other][metric]

    def _snrs(self) -> list[float | None]:
        snrs = self.experiment.snrs
        return [*snrs, None] if len(snrs) > 1 else [*snrs]

    def _published(self, metric: str, method: str, snr: float | None) -> float:
        experiment = self.experiment
        row = dict(
            zip(experiment.published_snrs, experiment.published.get(metric, {}).get(method, []), strict=False)
        )
        return float(
            np.mean([row.get(level, math.nan) for level in (experiment.snrs if snr is None else [snr])])
        )
