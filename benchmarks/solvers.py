"""The NMF solvers beside scikit-learn and torchnmf: the same start, iterations and threads."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from sklearn.decomposition import non_negative_factorization
from threadpoolctl import threadpool_limits
from torch import Tensor

from benchmarks.measure import OURS, Bench, Row
from torchse.apps.allocator import keep_freed_memory
from torchse.products import product
from torchse.solvers import nesterov_nnls, nmf, nmf_activations

with warnings.catch_warnings(action="ignore"):
    import torchnmf

PAUSE_SECONDS = 0.15  # a library's threads spin for a while after it returns, and would slow the next


class Case(NamedTuple):
    name: str
    learns: bool  # nmf, or else nmf_activations
    features: int
    frames: int
    rank: int
    iterations: int
    divergence: str = "kl"

    @property
    def flop(self) -> float:
        """Of the matrix products that the update rules need."""
        F, N, R = self.features, self.frames, self.rank
        if self.divergence == "kl":
            return self.iterations * (8 if self.learns else 4) * F * N * R
        if self.learns:
            return self.iterations * 4 * R * (F * N + R * N + R * F)
        return 2 * R * (F * N + R * F + self.iterations * R * N)


PAPER_CASES = (
    Case("DTCWT-NMF", True, 2048, 2_000, 40, 20),
    Case("DTCWT-NMF", False, 1024, 1_000, 160, 50),
    Case("DWPT-NMF", True, 1024, 4_000, 40, 30, "euclidean"),
    Case("DWPT-NMF", False, 1024, 2_000, 80, 50, "euclidean"),
    Case("STFT-NMF", True, 513, 4_000, 40, 30),
    Case("STFT-NMF", False, 513, 2_000, 80, 50),
    Case("SWDL", True, 257, 4_000, 512, 10, "euclidean"),
)
SMALLEST, LARGEST = (
    tuple(
        Case(name, learns, *size, divergence)
        for divergence in ("kl", "euclidean")
        for learns in (True, False)
    )
    for name, size in (("smallest", (257, 200, 8, 100)), ("largest", (1024, 50_000, 200, 2)))
)


def rows(bench: Bench) -> Iterator[Row]:
    keep_freed_memory()  # for all three: page faults would cost the peers, which allocate more, the most
    _compare(replace(bench, smoke=True), SMALLEST[0], 1)  # torchnmf's one round must not be its first call
    size = 64 if bench.smoke else 2048
    square = torch.rand(size, size, device=bench.device)
    times = bench.measure(
        {"torch.mm": lambda: square @ square, "the solvers' own": lambda: product(square, square)}
    )
    rates = {name: 2 * size**3 / times.median(name) for name in times.rounds}
    limit = max(rates.values())
    for name, rate in rates.items():
        figures = _rate(rate, limit)
        yield times.row(f"product, {name}", "", f"{size} × {size}", ours=name, peers=[], figures=figures)
    for case in (
        [case._replace(iterations=2) for case in SMALLEST]
        if bench.smoke
        else PAPER_CASES + SMALLEST + LARGEST
    ):
        yield _compare(bench, case, limit)

    features, atoms, frames, iterations = 257, 512, 8 if bench.smoke else 2000, 30
    D, X, U = (torch.rand(features, width, device=bench.device) for width in (atoms, frames, frames))
    for name, precision in (("float32", None), ("bfloat16", torch.bfloat16)):
        times = bench.measure(partial(nesterov_nnls, D**4, X, U, 0.1, iterations, precision=precision))
        figures = _rate(4 * features * atoms * frames * iterations / times.median(), limit)
        yield times.row(
            f"`nesterov_nnls`, {name}", "", f"SWDL, {features} × {frames}, {atoms}", figures=figures
        )


def _rate(flops: float, limit: float) -> dict[str, str]:
    return {"GFLOP/s": f"{flops / 1e9:.0f} ({flops / limit:.0%})"}


def _compare(bench: Bench, case: Case, limit: float) -> Row:
    generator = torch.Generator().manual_seed(0)
    V, W, H = (
        torch.rand(shape, generator=generator) + 0.01
        for shape in ((case.features, 12), (case.features, case.rank), (case.rank, case.frames))
    )
    V = V.square() @ torch.rand(12, case.frames, generator=generator) ** 4
    # scikit-learn starts from this constant when the dictionary is fixed, whatever it is given.
    level = (V.mean() / case.rank).sqrt()
    problem = V, W * level, H * level if case.learns else torch.full_like(H, level)
    on_device = [matrix.to(bench.device) for matrix in problem]
    runs = {
        OURS: partial(_ours, case, *on_device),
        "scikit-learn": partial(_scikit_learn, case, *problem),
        "torchnmf": partial(_torchnmf, case, *on_device),
    }
    with threadpool_limits(torch.get_num_threads()), warnings.catch_warnings(action="ignore"):
        times = bench.measure(runs, PAUSE_SECONDS, 5 if case in SMALLEST else 3)
    ours, *theirs = (_cost(case, V, *factors) for factors in times.results.values())
    return times.row(
        f"`{'nmf' if case.learns else 'nmf_activations'}`, {case.divergence}",
        "",
        f"{case.name}, {case.features} × {case.frames}, {case.rank}",
        target=2 if case in PAPER_CASES else 1,
        figures={**_rate(case.flop / times.median(), limit), "Excess cost": f"{ours / min(theirs) - 1:z.3%}"},
    )


def _ours(case: Case, V: Tensor, W: Tensor, H: Tensor) -> tuple[Tensor, Tensor]:
    if case.learns:
        return nmf(V, case.rank, case.iterations, case.divergence, init=(W, H))
    return W, nmf_activations(V, W, case.iterations, case.divergence, init=H)


def _scikit_learn(case: Case, V: Tensor, W: Tensor, H: Tensor) -> tuple[Tensor, Tensor]:
    loss = "kullback-leibler" if case.divergence == "kl" else "frobenius"
    options = {"solver": "mu", "beta_loss": loss, "max_iter": case.iterations, "tol": 0, "init": "custom"}
    if case.learns:
        left, right, _ = non_negative_factorization(
            V.numpy(), W.numpy().copy(), H.numpy().copy(), case.rank, **options
        )
        return torch.from_numpy(left), torch.from_numpy(right)
    left, _, _ = non_negative_factorization(
        V.numpy().T, None, W.numpy().T, case.rank, update_H=False, **options
    )
    return W, torch.from_numpy(left).T


def _torchnmf(case: Case, V: Tensor, W: Tensor, H: Tensor) -> tuple[Tensor, Tensor]:
    model = torchnmf.nmf.NMF(W=W.clone(), H=H.T.contiguous(), trainable_W=case.learns).to(V.device)
    model.fit(V.T, beta=1 if case.divergence == "kl" else 2, tol=-float("inf"), max_iter=case.iterations)
    return model.W.detach(), model.H.detach().T


def _cost(case: Case, V: Tensor, W: Tensor, H: Tensor) -> float:
    model = W.to(V) @ H.to(V)
    terms = torch.xlogy(V, V / model) - V + model if case.divergence == "kl" else (V - model).square()
    return terms.sum(dtype=torch.float64).item()
