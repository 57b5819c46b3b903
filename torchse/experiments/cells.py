"""Every method on every mixture. Only the cells that the store lacks are computed."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from torchse import metrics
from torchse.digests import digest
from torchse.enhancers.base import Enhancer
from torchse.experiments import sparsity
from torchse.experiments.config import SPARSITY_MEASURES
from torchse.experiments.material import Material, Mixture
from torchse.experiments.methods import Lesson, Method, Progress
from torchse.experiments.sources import source_digest
from torchse.experiments.store import Store


def score(method: Method, material: Material, progress: Progress) -> tuple[dict[str, np.ndarray], int]:
    """Each metric for each of the material's mixtures, and how many of those cells were already finished."""
    experiment, mixtures = material.experiment, material.mixtures
    store = Store(Path(experiment.cells))
    pupils = defaultdict[Lesson, list[int]](list)
    for index, mixture in enumerate(mixtures):
        pupils[method.lesson(material, mixture)].append(index)

    scoring = source_digest(metrics.__name__)
    scores: dict[int, dict[str, float]] = {}
    kept = 0
    for lesson, indices in pupils.items():
        weights, output = method.digests(material, lesson)
        cells = {
            index: digest(output, scoring, mixtures[index].digest, mixtures[index].snr) for index in indices
        }
        scores |= zip(indices, store.read(list(cells.values())), strict=True)
        lacking = {
            index: [name for name in experiment.metrics if name not in scores[index]] for index in indices
        }
        waiting = sorted(filter(lacking.get, indices), key=lambda index: len(mixtures[index].clean))
        kept += len(indices) - len(waiting)
        if not waiting:
            continue
        model = method.model(material, lesson, weights, progress)
        with progress(f"Scoring {method.name}", len(waiting)) as update:
            found = chain.from_iterable(
                _measure(method, model, [mixtures[i] for i in part], [lacking[i] for i in part])
                for part in np.array_split(waiting, math.ceil(len(waiting) / experiment.batch_size))
            )
            for done, (index, values) in enumerate(zip(waiting, found, strict=True), 1):
                store.write(cells[index], values)
                scores[index] |= values
                update(done)
    return {
        name: np.array([scores[i][name] for i in range(len(mixtures))]) for name in experiment.metrics
    }, kept


def _measure(
    method: Method, model: Enhancer | None, mixtures: Sequence[Mixture], wanted: Sequence[list[str]]
) -> Iterator[dict[str, float]]:
    rate, inner = method.experiment.sample_rate, {}
    if any(name in SPARSITY_MEASURES for names in wanted for name in names):
        inner = sparsity.measure(model, mixtures, rate)
    for row, (estimate, names) in enumerate(zip(method.enhance(model, mixtures), wanted, strict=True)):
        found = metrics.score(
            estimate, mixtures[row].clean, rate, [name for name in names if name not in inner]
        )
        yield {name: float(found[name] if name in found else inner[name][row]) for name in names}
