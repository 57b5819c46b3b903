"""The time that `nmf(..., extrapolate=True)` takes to come within 1% of scikit-learn's 200 iterations.

All start from the same factors. scikit-learn runs `cd` for the Euclidean cost, and is itself stopped as soon
as it is within that 1%. So is torchnmf, which takes part at the smallest size.
"""

from collections.abc import Callable, Iterator
from functools import partial

from torch import Tensor

from benchmarks import factoring
from benchmarks.factoring import Case, Factors
from benchmarks.measure import OURS, Bench, Row
from torchse.solvers import nmf

GOAL_ITERATIONS, MARGIN, STRIDE = 200, 1.01, 5
CASES = (
    Case(2048, 500, 40, "kl"),
    Case(513, 2000, 40, "kl"),
    Case(513, 1500, 40, "itakura-saito"),
    Case(1024, 2000, 40, "euclidean"),
    *(Case(257, 200, 8, divergence) for divergence in ("kl", "itakura-saito", "euclidean")),
)


def _needed(costs: list[float], goal: float) -> int:
    """How many of the `costs` it takes to reach `goal`: all, if none does."""
    return next((index + 1 for index, cost in enumerate(costs) if cost <= goal), len(costs))


def _costs(case: Case, V: Tensor, start: Factors, run: Callable[..., Factors], most: int) -> list[float]:
    """A peer's cost after every `STRIDE` iterations. Its only state is the factors."""
    costs = []
    for _ in range(0, most, STRIDE):
        start = run(case, V, start, STRIDE)
        costs.append(factoring.cost(case, V, start))
    return costs


def _row(bench: Bench, case: Case) -> Row:
    V, start = factoring.problem(bench, case)
    most = STRIDE if bench.smoke else GOAL_ITERATIONS
    peers = {"scikit-learn": partial(factoring.scikit_learn, best=True)}
    if case.rank < 10:
        peers["torchnmf"] = factoring.torchnmf
    curves = {name: _costs(case, V, start, peer, most) for name, peer in peers.items()}
    goal, costs = MARGIN * curves["scikit-learn"][-1], []
    ours = partial(nmf, V, case.rank, divergence=case.divergence, init=start, extrapolate=True)
    ours(most // 2, on_step=lambda _, cost: costs.append(float(cost)))
    counts = {OURS: _needed(costs, goal)} | {name: STRIDE * _needed(curves[name], goal) for name in peers}
    runs = {name: partial(peer, case, V, start, counts[name]) for name, peer in peers.items()}
    times = bench.measure({OURS: partial(ours, counts[OURS]), **runs}, factoring.PAUSE_SECONDS)
    row = times.row(case.divergence, "", case.size)
    row.figures["Iterations"] = f"{counts[OURS]} / {counts['scikit-learn']}"
    if min(costs) > goal:  # it never arrived, so it was not faster
        row.speed_up, row.figures["Excess cost"] = None, f"{min(costs) * MARGIN / goal - 1:.1%}"
    return row


def rows(bench: Bench) -> Iterator[Row]:
    for case in CASES[-3:] if bench.smoke else CASES:
        with factoring.like_threads():
            yield _row(bench, case)
