"""The plain updates beside scikit-learn's and torchnmf's: the same start, iterations and threads.

Inputs are features × frames, then the rank. "Excess cost" is our final cost over the better peer's.
"""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import torch
from torch import Tensor

from benchmarks import factoring
from benchmarks.factoring import Case, Factors
from benchmarks.measure import OURS, Bench, Row
from torchse.solvers import nesterov_nnls, nmf, nmf_activations

ITERATIONS = {
    Case(257, 200, 8, "kl"): 100,
    Case(257, 200, 8, "euclidean"): 100,
    Case(513, 4000, 40, "kl"): 30,
    Case(513, 4000, 40, "itakura-saito"): 10,
    Case(1024, 4000, 40, "euclidean"): 20,
    Case(257, 4000, 512, "euclidean"): 10,
    Case(1024, 1000, 160, "kl", learns=False): 30,
    Case(1024, 2000, 80, "euclidean", learns=False): 50,
}


def _ours(case: Case, V: Tensor, start: Factors, iterations: int) -> Factors:
    if case.learns:
        return nmf(V, case.rank, iterations, case.divergence, init=start)
    return start[0], nmf_activations(V, start[0], iterations, case.divergence, init=start[1])


def _compare(bench: Bench, case: Case, iterations: int) -> Row:
    V, start = factoring.problem(bench, case)
    on_device = case, V.to(bench.device), tuple(factor.to(bench.device) for factor in start), iterations
    runs = {OURS: partial(_ours, *on_device)}
    if find_spec("sklearn"):
        runs["scikit-learn"] = partial(factoring.scikit_learn, case, V, start, iterations)
    if find_spec("torchnmf"):
        runs["torchnmf"] = partial(factoring.torchnmf, *on_device)
    with factoring.like_threads():
        times = bench.measure(runs, factoring.PAUSE_SECONDS)
    ours, *theirs = (factoring.cost(case, V, factors) for factors in times.results.values())
    feature = f"`{'nmf' if case.learns else 'nmf_activations'}`, {case.divergence}, {iterations} iterations"
    figures = {"Excess cost": f"{ours / min(theirs) - 1:z.2%}"} if theirs else {}
    return times.row(feature, "", case.size, figures=figures)


def rows(bench: Bench) -> Iterator[Row]:
    for case, iterations in list(ITERATIONS.items())[: 2 if bench.smoke else None]:
        yield _compare(bench, case, 2 if bench.smoke else iterations)

    case = Case(257, 8 if bench.smoke else 2000, 512, "euclidean")
    X, (D, _) = factoring.problem(bench, case)
    solve = partial(nesterov_nnls, *(x.to(bench.device) for x in (D, X, 1 / (X + 1))), 0.1, 30)
    times = bench.measure({"float32": solve, "bfloat16": partial(solve, precision=torch.bfloat16)})
    for name in times.rounds:
        yield times.row(f"`nesterov_nnls`, {name}, 30 iterations", "", case.size, ours=name, peers=[])
