"""An experiment from its settings to its report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from torchse.errors import InputError
from torchse.experiments import cells, report, sparsity
from torchse.experiments.config import Experiment
from torchse.experiments.material import Material
from torchse.experiments.methods import Method, Progress
from torchse.experiments.results import Results
from torchse.report.plots import spectrogram_grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def reproduce(
    experiment: Experiment, folder: Path, device: torch.device, progress: Progress
) -> tuple[Results, int]:
    """Write the report into `folder`. Returns the results, and how many cells earlier runs had finished."""
    methods = [Method(name, experiment, device) for name in experiment.methods]
    if experiment.model_class and not any(method.own_class for method in methods):
        raise InputError("model_class would be ignored: no file among methods= holds a model of your own")
    material = Material(experiment)
    scores, kept = {}, 0
    for method in methods:
        scores[method.name], finished = cells.score(method, material, progress)
        kept += finished
    results = Results(experiment, material.mixtures, scores)
    if experiment.figure == "spectrograms":
        figure = _spectrograms(methods, material, progress)
    elif experiment.figure == "sparsity":
        searching = [one.name for one in methods if getattr(one.sample, "sparsity", None) == 0]
        figure = sparsity.figure(scores, searching)
    else:
        figure = report.error_figure(results)
    report.write(results, figure, folder)
    return results, kept


def _spectrograms(methods: Sequence[Method], material: Material, progress: Progress) -> "Figure":
    """Of the first mixture: its speech, and what each method makes of it."""
    mixture = material.mixtures[0]
    signals = {"clean": mixture.clean}
    for method in methods:
        lesson = method.lesson(material, mixture)
        model = method.model(material, lesson, method.digests(material, lesson)[0], progress)
        (signals[method.name],) = method.enhance(model, [mixture])
    return spectrogram_grid(signals, material.experiment.sample_rate, columns=2)
