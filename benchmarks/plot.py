"""The plot of docs/performance.md."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from benchmarks.measure import Row
from torchse.report.plots import COLOURS, MARKERS, save

COMPARISONS = ("peers", "convergence", "solvers", "scoring")
LABELS = {"peers": "{} at 48 kHz", "convergence": "extrapolated nmf, {}"}


def draw(results: Mapping[str, Sequence[Row]], path: Path) -> bool:
    """Whether there was anything to draw."""
    models = results.get("enhancers", [])
    compared = [
        replace(row, feature=LABELS.get(part, "{}").format(row.feature))
        for part in COMPARISONS
        for row in results.get(part, [])
        if row.speed_up
    ]
    if not (models and compared):
        return False
    figure = Figure(figsize=(12, 1.6 + 0.21 * max(len(compared), 16)), layout="constrained")
    left, right = figure.subplots(1, 2)
    _real_time(left, models)
    _speed_ups(right, compared)
    for axes in (left, right):
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,g}"), minor_formatter=NullFormatter())
        axes.invert_yaxis()
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)
    left.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    right.set_xticks([tick for tick in (0.5, 1, 2, 5, 10, 20, 50) if tick < right.get_xlim()[1]])
    save(figure, path)
    return True


def _real_time(axes: Axes, rows: Sequence[Row]) -> None:
    series = dict.fromkeys((row.workload, row.interface) for row in rows)
    for key, colour, marker in zip(series, COLOURS, MARKERS, strict=False):
        chosen = [row for row in rows if (row.workload, row.interface) == key]
        speeds = [row.audio_seconds / row.seconds for row in chosen]
        names = [row.feature.strip("`") for row in chosen]
        axes.scatter(speeds, names, color=colour, marker=marker, label=", ".join(key))
    axes.set_xlabel("Times real time")


def _speed_ups(axes: Axes, rows: Sequence[Row]) -> None:
    places = range(len(rows))
    axes.axvline(1, color="0.6", linewidth=1)
    axes.scatter([row.speed_up for row in rows], places, color=COLOURS[1], zorder=3)
    axes.set_yticks(places, [f"{row.feature}: {row.workload}".replace("`", "") for row in rows], fontsize=8)
    axes.set_xlabel("Speed-up on the fastest peer")
