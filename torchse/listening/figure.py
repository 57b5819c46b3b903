"""Figure 3 of Tseng et al. (2013): the scores of a listening test by noise, SNR and treatment."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from torchse.listening.design import Stimulus
from torchse.listening.marking import SCALES, Marked
from torchse.report import plots
from torchse.report.statistics import anova, lilliefors, p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

NOT_NORMAL = 0.005
CAPTION = (
    "Means and standard deviations. A cross marks answers that are not normally distributed"
    f" (Lilliefors, p < {NOT_NORMAL}); ANOVA is given where there is no cross."
)
Cells = Mapping[str, Mapping[Any, list[float]]]  # treatment -> SNR -> scores


def by_condition(stimuli: Sequence[Stimulus], answers: Sequence[Marked]) -> dict[tuple[str, str], Cells]:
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


def by_snr(cells: Cells) -> dict[Any, dict[str, list[float]]]:
    return {snr: {name: cells[name][snr] for name in cells} for snr in next(iter(cells.values()))}


def condition(noise: str, snr: float | str | None) -> str:
    """A noise and an SNR in words, as far as they are known.

    >>> condition("babble", -5.0), condition("", None)
    ('babble, -5 dB', '')
    """
    return ", ".join(filter(None, [noise, "" if snr in ("", None) else f"{snr:g} dB"]))


def title(noise: str, task: str, snr: float | str = "") -> str:
    return ", ".join(filter(None, [SCALES[task].title, condition(noise, snr)]))


def _annotate(axes: "Axes", cells: Cells) -> None:
    """A cross under scores that are not normal, and ANOVA under a condition where none is."""
    under: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "bottom"}
    for place, groups in enumerate(by_snr(cells).values()):
        crossed = [index for index, scores in enumerate(groups.values()) if lilliefors(scores) < NOT_NORMAL]
        for index in crossed:
            axes.text(place + plots.offset(index, len(groups)), 0.03, "×", **under)
        f, p = anova(groups)
        if not crossed and not math.isnan(f):
            relation = "" if p_value(p).startswith("<") else "= "
            axes.text(
                place,
                0.01,
                f"F = {f:.1f}\np {relation}{p_value(p)}",
                fontsize=min(8, 34 / len(by_snr(cells))),
                **under,
            )


def draw(panels: Mapping[tuple[str, str], Cells]) -> "Figure":
    """A panel for each noise and task: the means, with their standard deviations as whiskers."""
    has_snr = any(snr != "" for cells in panels.values() for snr in by_snr(cells))
    figure = plots.error_grid(
        {title(*key): cells for key, cells in panels.items()},
        "SNR (dB)" if has_snr else "",
        columns=2,
        whiskers="deviation",
    )
    for axes, ((_, task), cells) in zip(figure.axes, panels.items(), strict=True):
        _, label, ticks, _ = SCALES[task]
        low, high = axes.get_ylim()
        low, high = min(low, ticks[0]), max(high, ticks[-1])
        axes.set(ylabel=label, yticks=ticks, ylim=(low - 0.22 * (high - low), high + 0.03 * (high - low)))
        _annotate(axes, cells)
    return figure
