"""An experiment's results as tables, a figure and one page."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from torchse.experiments.results import Finding, Results
from torchse.report import plots
from torchse.report.comparison import number, significance
from torchse.report.page import Section, Table, picture, write_page
from torchse.tables.delimited import write_table
from torchse.tables.names import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SNR_LABEL = "SNR (dB)"
SIGNS = {"higher": " ▲", "lower": " ▼", "undecided": ""}


def error_figure(results: Results) -> "Figure":
    """Scores over SNR, with a panel for each metric, or for each metric and noise."""
    return plots.error_grid(_panels(results), SNR_LABEL, columns=2)


def _panels(results: Results) -> dict[str, plots.Series]:
    """SNRs go in as text, which draws no lines: through staggered points they would misorder the methods."""
    experiment = results.experiment
    noises: Sequence[str | None] = experiment.test.noises if experiment.figure == "by_noise" else [None]
    return {
        f"{metric}, {noise.removeprefix('./')}" if noise else metric: {
            method: {f"{snr:g}": results.by_sentence(own[metric], snr, noise) for snr in experiment.snrs}
            for method, own in results.scores.items()
        }
        for metric in experiment.metrics
        for noise in noises
    }


def write(results: Results, figure: "Figure", folder: Path) -> None:
    """Write `scores.csv`, `means.csv`, `differences.csv`, `by_noise.csv`, `figure.png` and `report.html`."""
    experiment = results.experiment
    means, differences = list(results.means()), list(results.differences())
    write_table(
        folder / "scores.csv", ["method", "sentence", "noise", "snr", *experiment.metrics], _rows(results)
    )
    numbers = ["snr", "mean", "margin", "sentences", "published"]
    write_table(
        folder / "means.csv", ["metric", "method", *numbers], ([*one[:2], *_numbers(one)] for one in means)
    )
    write_table(
        folder / "differences.csv",
        ["metric", "method", "against", *numbers, "verdict"],
        ([*one[:3], *_numbers(one), one.verdict] for one in differences),
    )
    by_noise = list(results.differences_by_noise())
    write_table(
        folder / "by_noise.csv",
        ["metric", "method", "against", "noise", *numbers[1:-1], "verdict"],
        ([*one[:3], one.noise or "all", *_numbers(one)[1:-1], one.verdict] for one in by_noise),
    )
    plots.save(figure, folder / "figure.png")

    sections = [
        Section("What was run", items=list(_setup(results))),
        _figure_section(results, figure),
        Section(
            "Means", "With 95% confidence intervals over sentences, and the paper's values.", _table(means)
        ),
    ]
    if differences:
        text = "Paired by mixture. ▲ and ▼ mark an interval that lies wholly above or below zero."
        sections.append(Section("Differences", text, _table(differences)))
    if by_noise and len(experiment.test.noises) > 1:
        sections.append(Section("Differences by noise", "Over all SNRs.", _table(by_noise)))
    if experiment.significance:
        samples = {
            f"{metric} at {snr:g} dB": {
                method: own[metric][results.where(snr)] for method, own in results.scores.items()
            }
            for metric in experiment.metrics
            for snr in experiment.snrs
        }
        sections += significance(samples)
    write_page(folder / "report.html", experiment.title, sections)


def _figure_section(results: Results, figure: "Figure") -> Section:
    """Panels stand alone where they can, so that they wrap on a narrow page and do not shrink."""
    kind = results.experiment.figure
    if kind in ("spectrograms", "sparsity"):
        return Section("Figure", picture=picture(figure, "jpeg" if kind == "spectrograms" else "svg"))
    panels = _panels(results).items()
    return Section(
        "Figure",
        pictures={title: picture(plots.error_grid({title: one}, SNR_LABEL)) for title, one in panels},
    )


def _rows(results: Results) -> Iterator[list[str | float]]:
    for method, own in results.scores.items():
        for index, mixture in enumerate(results.mixtures):
            scores = (round(float(values[index]), 5) for values in own.values())
            yield [method, printable(mixture.sentence.name), mixture.noise, mixture.snr, *scores]


def _numbers(finding: Finding) -> list[str | float]:
    summary = finding.summary
    values = summary.mean, summary.margin, summary.scored, finding.published
    return ["all" if finding.snr is None else finding.snr, *(round(value, 5) for value in values)]


def _setup(results: Results) -> Iterator[str]:
    experiment, mixtures = results.experiment, results.mixtures
    yield (
        f"{len(mixtures)} mixtures of {len({mixture.sentence.name for mixture in mixtures})} sentences"
        f" from {experiment.data.speech}, at {experiment.sample_rate} Hz, with the seed {experiment.seed}."
    )
    yield f"Test noises: {', '.join(experiment.test.noises)}."
    yield f"Training noises: {', '.join(experiment.train.noises) or 'none'}."
    for model, settings in experiment.settings.items():
        if model in results.scores:
            yield f"{model} has " + ", ".join(f"{name}={value}" for name, value in settings.items()) + "."
    for method, own in results.scores.items():
        for metric, values in own.items():
            if missing := np.isnan(values).sum():
                yield f"{method}: {missing} scores of {metric} could not be computed, and are left out."


def _table(findings: Sequence[Finding]) -> Table:
    """A column for each SNR or noise. Under a row for which the paper has values stands a row of those."""
    paired, rows = bool(findings[0].against), []
    form = "+.3f" if paired else ".3f"
    for names, group in groupby(findings, lambda finding: finding[: 2 + paired]):
        row = list(group)
        cells = [
            number(one.summary.mean, form)
            + (f" ± {one.summary.margin:.3f}" if one.summary.scored > 1 else "")
            + (SIGNS[one.verdict] if paired else "")
            for one in row
        ]
        rows.append([*map(str, names), *cells])
        if not all(math.isnan(one.published) for one in row):
            rows.append([""] * (1 + paired) + ["(paper)", *(number(one.published, form) for one in row)])
    columns = dict.fromkeys((one.snr, one.noise) for one in findings)
    heads = [f"{snr:g} dB" if snr is not None else noise or "all" for snr, noise in columns]
    return Table(["metric", "method", "against"][: 2 + paired] + heads, rows, labels=2 + paired)
