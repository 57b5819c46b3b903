"""What `torchse evaluate` writes: a table of scores, and a report."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from torch import Tensor

from torchse.report.comparison import Samples, means, number, significance
from torchse.report.page import Section, picture, sounds, write_page
from torchse.report.plots import error_grid
from torchse.report.scoring import Scored, read_pair
from torchse.tables.delimited import write_table
from torchse.tables.manifest import Condition

EXCERPT_SECONDS = 15
MOST_CONDITIONS = 24  # more do not fit an axis
SNR_BIN_DB = 5


def load_libraries() -> None:
    """Import what the report needs, so that this can be done while the scores are on their way."""
    for name in (
        "jinja2",
        "matplotlib.backends.backend_agg",
        "matplotlib.figure",
        "statsmodels.stats.diagnostic",
    ):
        import_module(name)


@dataclass(frozen=True)
class Evaluation:
    results: Sequence[Scored]
    metrics: Sequence[str]
    conditions: Mapping[str, Condition]  # by file; empty without a manifest
    notes: Sequence[str]

    def samples(self) -> Samples:
        """The scores by metric and system."""
        grouped = self._grouped(dict.fromkeys((result.pair.file for result in self.results), ""))
        return {
            name: {system: cells[""] for system, cells in series.items()} for name, series in grouped.items()
        }

    def _grouped(self, groups: Mapping[str, Any]) -> dict[str, dict[str, dict[Any, Any]]]:
        """The scores by metric, system and the group of their file."""
        order = sorted(set(groups.values()))
        grouped: dict[str, dict[str, dict[Any, Any]]] = {
            name: defaultdict(lambda: {group: [] for group in order}) for name in self.metrics
        }
        for pair, scores, *_ in self.results:
            if pair.file in groups:
                for name, score in scores.items():
                    grouped[name][pair.system][groups[pair.file]].append(score)
        return grouped

    def write_scores(self, path: Path) -> None:
        """A row for each file and system."""
        extra = ("noise", "snr") if self.conditions else ()
        rows = (
            [pair.file, pair.system]
            + [getattr(self.conditions.get(pair.file), column, "") for column in extra]
            + [round(scores[name], 6) for name in self.metrics]
            for pair, scores, *_ in self.results
        )
        write_table(path, ["file", "system", *extra, *self.metrics], rows)

    def _by_condition(self) -> Iterator[Section]:
        snrs = {file: condition.snr for file, condition in self.conditions.items()}
        label = "SNR (dB)"
        if len(set(snrs.values())) > MOST_CONDITIONS:
            snrs = {file: SNR_BIN_DB * round(snr / SNR_BIN_DB) for file, snr in snrs.items()}
            label = f"SNR (dB, to the nearest {SNR_BIN_DB})"
        noises = {file: condition.noise for file, condition in self.conditions.items()}
        for title, xlabel, groups in (("By SNR", label, snrs), ("By noise", "Noise", noises)):
            count = len(set(groups.values()))
            if count > MOST_CONDITIONS:
                yield Section(title, f"{count} kinds are too many to plot; scores.csv gives each file's.")
            elif count:
                columns = 2 if len(self.metrics) == 4 else 3
                figure = error_grid(self._grouped(groups), xlabel, columns=columns)
                yield Section(title, "Means with 95% confidence intervals.", picture=picture(figure))

    def _example(self, rank: str, chosen: Scored, metric: str) -> Section:
        signals: dict[str, Tensor] = {}
        for result in self.results:
            if result.pair.file == chosen.pair.file and result.readable:
                estimate, reference, rate, _ = read_pair(result.pair)
                if len(estimate):
                    signals.setdefault("clean", reference[: EXCERPT_SECONDS * rate])
                    title = f"{result.pair.system} ({metric} {number(result.scores[metric], '.2f')})"
                    signals[title] = estimate[: EXCERPT_SECONDS * rate]
        excerpt = f" The first {EXCERPT_SECONDS} s." if len(reference) > EXCERPT_SECONDS * rate else ""
        return Section(
            f"{rank} file: {chosen.pair.file}",
            f"By the {metric} of {chosen.pair.system}.{excerpt}",
            sounds=sounds(signals, rate),
        )

    def _examples(self) -> list[Section]:
        """The best, median and worst files of the last system, by the first metric that it has scores of."""
        last = [result for result in self.results if result.pair.system == self.results[-1].pair.system]
        for metric in self.metrics:
            scored = [result for result in last if not math.isnan(result.scores[metric])]
            if ranked := sorted(scored, key=lambda result: -result.scores[metric]):
                ranks = {len(ranked) // 2: "Median", len(ranked) - 1: "Worst", 0: "Best"}
                return [self._example(ranks[index], ranked[index], metric) for index in sorted(ranks)]
        return []

    def write_report(self, path: Path) -> None:
        samples = self.samples()
        systems = samples[self.metrics[0]]
        counts = ", ".join(
            f"{system} {sum(result.pair.system == system for result in self.results)}" for system in systems
        )
        text = (
            "Each ± is a 95% confidence interval, and higher is better. A score that could not be computed is"
            f" counted as missing, and left out of the mean. Files: {counts}."
        )
        if len(self.results) < len({result.pair.file for result in self.results}) * len(systems):
            text += " The systems do not all have the same files, so their means may not be comparable."
        sections = [Section("Means", text, means(samples)), *self._by_condition(), *significance(samples)]
        sections += self._examples()
        if self.notes:
            sections.append(Section(f"Files to look at ({len(self.notes)})", items=self.notes))
        write_page(path, "Speech enhancement scores", sections)
