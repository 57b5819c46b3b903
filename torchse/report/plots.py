"""Figures for reports and papers. They use no global state of matplotlib's, and labels stay plain text."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from torchse.files import PathLike, replacing
from torchse.report.statistics import summarise
from torchse.transforms.stft import STFT, power

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers tell apart, and markers for print in grey.
COLOURS = ("#666666", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vP*<>"
RANGE_DB = 70
SPECTROGRAM_FRAMES = 1500  # more than a figure has pixels
PANEL_INCHES = 3.7  # 355 px, which a phone shows at full size

Condition = str | float
Series = Mapping[str, Mapping[Condition, ArrayLike]]  # system -> condition -> scores


def plain(text: Condition) -> str:
    """A label that matplotlib will not take for a formula."""
    return text.replace("$", r"\$") if isinstance(text, str) else f"{text:g}"


def _grid(count: int, columns: int, size: tuple[float, float]) -> tuple["Figure", list["Axes"]]:
    from matplotlib.figure import Figure

    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns + 0.6 * (columns > 1), size[1] * rows + 0.4))
    places = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(places[index]) for index in range(count)]


def _shortened(text: Condition, most: int) -> str:
    """A label of at most `most` letters. Names tend to differ at their ends, so its middle goes."""
    if isinstance(text, str) and len(text) > most:
        text = f"{text[: most // 3]}…{text[most // 3 + 1 - most :]}"
    return plain(text)


def offset(index: int, count: int) -> float:
    """How far from its condition's tick `error_grid` draws the `index`th of `count` systems."""
    return (index - (count - 1) / 2) * min(0.2, 0.7 / count)


def error_grid(
    panels: Mapping[str, Series],
    xlabel: str,
    *,
    columns: int = 3,
    whiskers: Literal["margin", "deviation"] = "margin",
) -> "Figure":
    """One titled panel for each of `panels[title][system][condition] = scores`, showing the scores' means.

    Whiskers are the 95% confidence interval, or the standard deviation. Conditions stand at 0, 1, 2, ... in
    the order given, and numeric ones are joined by lines. `figure.axes` are the panels, in order.
    With one column, the figure is as wide as a phone: give a page one such figure for each panel.
    """
    figure, grid = _grid(len(panels), columns, (PANEL_INCHES, 2.6))
    figure.set_layout_engine("constrained", hspace=0.1)
    systems = list(dict.fromkeys(system for series in panels.values() for system in series))
    styles = dict(zip(systems, zip(cycle(COLOURS), cycle(MARKERS)), strict=False))
    handles: dict[str, Any] = {}
    for axes, (title, series) in zip(grid, panels.items(), strict=True):
        conditions = list(dict.fromkeys(condition for scores in series.values() for condition in scores))
        numeric = not any(isinstance(condition, str) for condition in conditions)
        for index, (system, scores) in enumerate(series.items()):
            summaries = [summarise(scores.get(condition, [])) for condition in conditions]
            handles[system] = axes.errorbar(
                np.arange(len(conditions)) + offset(index, len(series)),
                [summary.mean for summary in summaries],
                [getattr(summary, whiskers) for summary in summaries],
                color=styles[system][0],
                marker=styles[system][1],
                markersize=4.5,
                linestyle="-" if numeric else "",
                linewidth=1,
                capsize=2.5,
            )
        labels = [_shortened(condition, 16) for condition in conditions]
        axes.set_xticks(range(len(labels)), labels)
        if len(labels) * max(map(len, labels), default=0) > 32:
            axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
        axes.set(title=plain(title), xlabel=plain(xlabel), xlim=(-0.5, len(labels) - 0.5))
        axes.grid(axis="y", color="0.9")
        axes.spines[["top", "right"]].set_visible(False)
    # Matplotlib hides a label that starts with an underscore.
    names = [f" {_shortened(system, int(10 * figure.get_figwidth()))}" for system in handles]
    across = max(1, int(figure.get_figwidth() / (0.7 + 0.08 * max(map(len, names), default=0))))
    figure.set_figheight(figure.get_figheight() + 0.22 * math.ceil(len(names) / across))
    figure.legend(handles.values(), names, loc="outside upper center", ncols=across, frameon=False)
    return figure


def _decibels(signal: Tensor, sample_rate: int) -> np.ndarray:
    stft = STFT(4 * round(0.008 * sample_rate), hop_length=round(0.008 * sample_rate), window="hann")
    spectrum = power(stft(torch.as_tensor(signal).detach().cpu().float().nan_to_num(0, 0, 0))).T
    spectrum = torch.nn.functional.adaptive_avg_pool1d(spectrum, min(spectrum.shape[1], SPECTROGRAM_FRAMES))
    return (10 * spectrum.clamp(min=1e-20).log10()).numpy()


def _draw_spectrogram(axes: "Axes", decibels: np.ndarray, length: int, sample_rate: int) -> Any:
    extent = (0, max(length, 1) / sample_rate, 0, sample_rate / 2000)
    return axes.imshow(
        decibels, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=-RANGE_DB, vmax=0
    )


def _on_one_scale(signals: Iterable[Tensor], sample_rate: int) -> list[np.ndarray]:
    images = [_decibels(signal, sample_rate) for signal in signals]
    top = max(image.max() for image in images)
    return [image - top for image in images]


def spectrograms(signals: Sequence[Tensor], sample_rate: int) -> Iterator["Figure"]:
    """A figure as wide as a phone for each 1-D signal, on one scale: 70 dB down from the loudest point."""
    for signal, image in zip(signals, _on_one_scale(signals, sample_rate), strict=True):
        figure, (axes,) = _grid(1, 1, (PANEL_INCHES, 1.7))
        figure.subplots_adjust(0.14, 0.21, 0.97, 0.96)
        _draw_spectrogram(axes, image, len(signal), sample_rate)
        axes.set(xlabel="Time (s)", ylabel="Frequency (kHz)")
        yield figure


def spectrogram_grid(signals: Mapping[str, Tensor], sample_rate: int, *, columns: int = 3) -> "Figure":
    """A titled spectrogram of each 1-D signal, all on one scale: 70 dB down from the loudest point."""
    figure, grid = _grid(len(signals), columns, (PANEL_INCHES, 2.2))
    # Margins in inches: the labels' sizes are known, and a layout engine would double the time.
    width, height = figure.get_size_inches()
    figure.subplots_adjust(
        0.7 / width, 0.5 / height, 1 - 1 / width, 1 - 0.3 / height, wspace=0.14, hspace=0.32
    )
    images = _on_one_scale(signals.values(), sample_rate)
    for index, (axes, (title, signal), image) in enumerate(zip(grid, signals.items(), images, strict=True)):
        drawn = _draw_spectrogram(axes, image, len(signal), sample_rate)
        axes.set_title(plain(title), fontsize=10)
        axes.set_xlabel("Time (s)" if index + columns >= len(grid) else "")
        axes.set_ylabel("" if index % columns else "Frequency (kHz)")
    bar = figure.add_axes((1 - 0.85 / width, 0.5 / height, 0.1 / width, 1 - 0.8 / height))
    figure.colorbar(drawn, bar, label="dB")
    return figure


def render(figure: "Figure", file_format: str, dpi: int = 130) -> bytes:
    """The figure as the bytes of a file: "png", "svg", "pdf" or "jpeg"."""
    from matplotlib import rc_context

    buffer = io.BytesIO()
    # An SVG keeps its text as text, so the reader's fonts draw the letters that matplotlib's lack.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "torchse"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=file_format, dpi=dpi)
    return buffer.getvalue()


def save(figure: "Figure", path: PathLike) -> None:
    """Write the figure in the format that the extension names, whole or not at all."""
    with replacing(path) as partial:
        partial.write_bytes(render(figure, Path(path).suffix[1:].lower()))
