"""The answers of a listening test as a table, a report, and Figure 3 of Tseng et al. (2013)."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from torchse.errors import InputError
from torchse.listening.design import QUALITY, RATINGS, WORDS, Stimulus, trials
from torchse.listening.store import Store
from torchse.metrics.words import recognised
from torchse.report import plots
from torchse.report.comparison import means, significance
from torchse.report.page import Section, Table, picture, write_page
from torchse.report.statistics import anova, lilliefors, p_value
from torchse.tables.delimited import write_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

NOT_NORMAL = 0.005
SCALES = {
    QUALITY: ("Quality", "Rating", RATINGS),
    WORDS: ("Words", "Words correct (%)", (0, 25, 50, 75, 100)),
}
Cells = Mapping[str, Mapping[Any, list[float]]]  # treatment -> SNR -> scores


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


def _panels(stimuli: Sequence[Stimulus], answers: Sequence[Marked]) -> dict[tuple[str, str], Cells]:
    """The scores by noise and task, then by treatment and SNR."""
    treatments = dict.fromkeys(stimulus.treatment for stimulus in stimuli)
    snrs = dict.fromkeys(stimulus.snr for stimulus in sorted(stimuli, key=lambda own: own.snr or 0))
    panels: dict[tuple[str, str], Cells] = {
        (noise, task): {name: {"" if snr is None else snr: [] for snr in snrs} for name in treatments}
        for noise, task in sorted({(stimulus.noise, stimulus.task) for stimulus in stimuli})
    }
    for _, _, stimulus, _, score in answers:
        snr = "" if stimulus.snr is None else stimulus.snr
        panels[stimulus.noise, stimulus.task][stimulus.treatment][snr].append(score)
    return panels


def _by_snr(cells: Cells) -> dict[Any, dict[str, list[float]]]:
    return {snr: {name: cells[name][snr] for name in cells} for snr in next(iter(cells.values()))}


def _title(noise: str, task: str, snr: float | str = "") -> str:
    return ", ".join(filter(None, [SCALES[task][0], noise, "" if snr == "" else f"{snr:g} dB"]))


def _annotate(axes: "Axes", cells: Cells) -> None:
    """A cross under scores that are not normal, and ANOVA under a condition where none is."""
    under: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "bottom"}
    for place, groups in enumerate(_by_snr(cells).values()):
        crossed = [index for index, scores in enumerate(groups.values()) if lilliefors(scores) < NOT_NORMAL]
        for index in crossed:
            axes.text(place + plots.offset(index, len(groups)), 0.03, "×", **under)
        f, p = anova(groups)
        if not crossed and not math.isnan(f):
            relation = "" if p_value(p).startswith("<") else "= "
            axes.text(place, 0.01, f"F = {f:.1f}\np {relation}{p_value(p)}", fontsize=7, **under)


def _figure(panels: Mapping[tuple[str, str], Cells]) -> "Figure":
    has_snr = any(snr != "" for cells in panels.values() for snr in _by_snr(cells))
    figure = plots.error_grid(
        {_title(*key): cells for key, cells in panels.items()},
        "SNR (dB)" if has_snr else "",
        columns=2,
        whiskers="deviation",
    )
    for axes, ((_, task), cells) in zip(figure.axes, panels.items(), strict=True):
        _, label, ticks = SCALES[task]
        low, high = axes.get_ylim()
        low, high = min(low, ticks[0]), max(high, ticks[-1])
        axes.set(ylabel=label, yticks=ticks, ylim=(low - 0.18 * (high - low), high + 0.03 * (high - low)))
        _annotate(axes, cells)
    return figure


def analyse(store: Store) -> int:
    """Write `answers.csv`, `figure.pdf` and `report.html` in the test's folder, and count the answers."""
    answers = marked(store)
    if not answers:
        raise InputError(f"{store.folder}: nobody has answered yet")
    write_table(
        store.folder / "answers.csv",
        ["listener", "trial", *Stimulus._fields, "response", "score"],
        (
            [listener, trial, *("" if cell is None else cell for cell in stimulus), response, round(score, 2)]
            for listener, trial, stimulus, response, score in answers
        ),
    )
    panels = _panels(store.stimuli, answers)
    figure = _figure(panels)
    plots.save(figure, store.folder / "figure.pdf")
    samples = {
        _title(*key, snr): groups
        for key, cells in panels.items()
        for snr, groups in _by_snr(cells).items()
        if any(groups.values())
    }
    total = len(trials(store.stimuli, 0, store.seed))
    listeners = [[listener.name, f"{len(listener.answers)} of {total}"] for listener in store.listeners()]
    caption = (
        "Means and standard deviations. A cross marks answers that are not normally distributed"
        f" (Lilliefors, p < {NOT_NORMAL}); ANOVA is given where there is no cross."
    )
    sections = [
        Section("Answers", caption, picture=picture(figure)),
        Section("Means", "Each ± is a 95% confidence interval.", means(samples)),
        *significance(samples),
        Section("Listeners", table=Table(["listener", "answers"], listeners)),
    ]
    write_page(store.folder / "report.html", "Listening test", sections)
    return len(answers)
