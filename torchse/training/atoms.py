"""Learning a dictionary for an NMF enhancer, with a loss curve."""

from typing import Any

from torch import Tensor
from torch.nn.functional import normalize as unit_norm

from torchse.solvers import nmf, nmf_activations
from torchse.training.run import Run

REPORT_EVERY = 10  # the cost takes as long as an update
WARM_UP = 10  # updates of the activations before given atoms may move


def learn_atoms(
    frames: Tensor, start: Tensor | int, iterations: int, seed: int, run: Run, **options: Any
) -> Tensor:
    """Unit-norm atoms `(..., features, atoms)` for `frames (..., frames, features)`.

    `start` is the atoms to adapt, or their number. `options` are those of `solvers.nmf`.
    """
    V, init = frames.mT, None
    if isinstance(start, Tensor):
        rule = {name: value for name, value in options.items() if name not in ("normalize", "extrapolate")}
        init = start, nmf_activations(V, start, WARM_UP, **rule)
    rank = start if isinstance(start, int) else start.shape[-1]
    costs: list[Tensor] = []
    for done in range(0, iterations, REPORT_EVERY):
        count = min(REPORT_EVERY, iterations - done)
        init = nmf(V, rank, count - 1, seed=seed, init=init, **options)
        init = nmf(V, rank, 1, init=init, on_step=lambda _, cost: costs.append(cost), **options)
        run.report(done + count, iterations, float(costs[-1].mean()) / V.shape[-1])
    assert init is not None
    return unit_norm(init[0], dim=-2, eps=1e-30)
