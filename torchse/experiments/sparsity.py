"""Figure 1 of Tseng et al. (2013): how the removed power and the scores follow β."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from torchse.enhancers.base import Enhancer
from torchse.enhancers.swdl.paper import PaperSWDL
from torchse.experiments.config import SPARSITY_MEASURES
from torchse.experiments.material import Mixture
from torchse.experiments.methods import batch
from torchse.report.plots import COLOURS, MARKERS
from torchse.report.statistics import summarise

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@torch.no_grad()
def measure(model: Enhancer | None, mixtures: Sequence[Mixture], sample_rate: int) -> dict[str, Tensor]:
    """For each mixture, E(β) over the true noise power (eq. 9), and β in standard deviations of the noise."""
    if not isinstance(model, PaperSWDL):
        return dict.fromkeys(SPARSITY_MEASURES, torch.full([len(mixtures)], torch.nan))
    signals, lengths = batch([mixture.noisy for mixture in mixtures], sample_rate, model)
    added, _ = batch([mixture.added for mixture in mixtures], sample_rate, model)
    noisy, frames = model.stft(signals).abs(), model.stft.frames(lengths)
    noise = model.noise_power(added)[:, None].expand_as(noisy)
    deviation = model.deviation(noise, frames)
    beta = model.sparsity * deviation if model.sparsity else model.find_sparsity(noisy, noise, frames)
    removed = (model.magnitudes(noisy, noise, beta) - noisy).square().sum((1, 2))
    return {
        "noise_ratio": removed / model.stft(added).abs().square().sum((1, 2)),
        "sparsity": beta / deviation,
    }


def figure(scores: Mapping[str, Mapping[str, np.ndarray]], chosen: Sequence[str]) -> "Figure":
    """Curves through the methods of fixed β, each score over its maximum. Stars mark the `chosen` methods."""
    from matplotlib.figure import Figure

    means = {
        method: {name: summarise(values).mean for name, values in own.items()}
        for method, own in scores.items()
    }
    fixed = sorted(
        (own for method, own in means.items() if method not in chosen), key=lambda own: own["sparsity"]
    )
    drawing = Figure(figsize=(6, 3.4), layout="constrained")
    axes = drawing.add_subplot(xscale="log", xlabel="β, in standard deviations of the noise")
    names = [name for name in next(iter(means.values())) if name != "sparsity"]
    for name, colour, marker in zip(names, COLOURS, MARKERS, strict=False):
        top = 1 if name == "noise_ratio" else max(own[name] for own in means.values())
        label = "E(β) / Σσ²" if name == "noise_ratio" else f"{name} / its maximum"
        curve = [own["sparsity"] for own in fixed], [own[name] / top for own in fixed]
        axes.plot(*curve, color=colour, marker=marker, markersize=4, linewidth=1, label=label)
        for method in chosen:
            axes.plot(means[method]["sparsity"], means[method][name] / top, "*", color=colour, markersize=12)
    for method in chosen:
        axes.axvline(means[method]["sparsity"], color="black", linestyle=":", label="β by eq. 9")
    axes.grid(axis="y", color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return drawing
