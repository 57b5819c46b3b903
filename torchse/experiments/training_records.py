"""The tables and the plot that a training run leaves in its folder."""

from collections.abc import Sequence
from pathlib import Path

import torch

from torchse.tables.delimited import write_table
from torchse.training.validation import Scores, Validation


def described(scores: Scores) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in scores.items())


def write_history(folder: Path, validation: Validation) -> None:
    rows = [(step, *scores.values()) for step, scores in validation.history.items()]
    write_table(folder / "history.csv", ["step", *validation.noisy], rows)


def write_results(folder: Path, losses: Sequence[tuple[int, float]], validation: Validation) -> None:
    from matplotlib.figure import Figure

    from torchse.report import plots

    assert validation.best_step is not None
    best = validation.history[validation.best_step]
    write_table(folder / "loss.csv", ["step", "loss"], losses)
    rows = [(name, validation.noisy[name], best[name]) for name in validation.names]
    write_table(folder / "validation.csv", ["metric", "noisy", "enhanced"], rows)
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel="Step", ylabel="Training loss")
    points = torch.tensor(losses).view(-1, 2)
    means = [part.nanmean(0).tolist() for part in points.split(max(len(points) // 100, 1))]
    axes.plot(*points.T, color=plots.COLOURS[6], linewidth=0.5, alpha=0.5)
    axes.plot(*zip(*means, strict=True), color=plots.COLOURS[1], marker=".")
    plots.save(figure, folder / "loss.png")
