"""Non-negative matrix factorisation: the two functions that callers see."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain

import torch
from torch import Tensor

from torchse.errors import InputError
from torchse.products import floor_of, product_dtype
from torchse.solvers.checks import check_problem, check_shape, check_values
from torchse.solvers.divergences import beta_of, rule_of
from torchse.solvers.extrapolation import JointUpdates, LeastSquares
from torchse.solvers.fusion import fuses
from torchse.solvers.multiplicative import Factors, unit_atoms
from torchse.solvers.stopping import REVIEW_EVERY, Progress
from torchse.solvers.tiles import as_items, by_columns, solving, spans


def nmf(
    V: Tensor,
    rank: int,
    iterations: int = 100,
    divergence: str | float = "kl",
    sparsity: float = 0.0,
    *,
    tol: float = 0.0,
    extrapolate: bool = False,
    seed: int = 0,
    init: tuple[Tensor, Tensor] | None = None,
    fixed: Tensor | None = None,
    normalize: bool = False,
    on_step: Callable[[int, Tensor], None] | None = None,
    precision: torch.dtype | None = None,
) -> tuple[Tensor, Tensor]:
    """Factor `V (..., features, frames)` into `W (..., features, rank)` and `H (..., rank, frames)`.

    The cost is the divergence of `W @ H` from `V`, plus `sparsity` times the sum of `H`. By default an
    iteration updates `W`, then `H`, as in Lee and Seung, "Algorithms for non-negative matrix
    factorization" (2001). For β ≥ 1, trailing columns of zeros change nothing else.

    Args:
        V: finite and non-negative; positive for β ≤ 0. That is checked on the CPU.
        rank: the number of atoms, the fixed ones included.
        iterations: how many to run, unless `tol` stops them sooner.
        divergence: `"itakura-saito"` (β = 0), `"kl"` (1), `"euclidean"` (2: half the squared error),
            or any β as a number.
        sparsity: the weight of the L1 penalty on `H`, in the cost's units.
        tol: stop an item once its cost falls by less than this share of itself for each iteration. It is
            looked at every tenth iteration, and a GPU then waits.
        extrapolate: take longer steps, which reach the same cost several times sooner, though not at the
            same factors. Every ten iterations are undone if they raised the cost.
        seed: of the random start, which is the same for every item of a batch.
        init: `(W, H)` to start from instead.
        fixed: atoms `(..., features, n)` that are not updated. They are the first `n` of `W`.
        normalize: keep the learned atoms at unit L2 norm, by Eggert and Körner's update. Without it,
            `sparsity` can be evaded by growing the atoms.
        on_step: called after each iteration with its number, from 1, and the cost `(...)`.
        precision: `torch.bfloat16` for faster, coarser products where the hardware has them.

    >>> W, H = nmf(torch.ones(3, 5, 7), 2)
    >>> W.shape, H.shape
    (torch.Size([3, 5, 2]), torch.Size([3, 2, 7]))
    >>> V = torch.tensor([[1.0, 2.0, 3.0], [2.0, 4.0, 6.0]])
    >>> W, H = nmf(V, 1, 1000, "itakura-saito", tol=1e-4, extrapolate=True)
    >>> torch.allclose(W @ H, V, rtol=1e-2)
    True
    """
    beta = beta_of(divergence)
    _check_weights(sparsity=sparsity, tol=tol)
    W, H = init or (None, None)
    batch, dtype = check_problem(iterations, V=V, W=W, H=H, fixed=fixed)
    features, frames = V.shape[-2:]
    first = 0 if fixed is None else fixed.shape[-1]
    if rank < max(first, 1):
        raise InputError(f"rank counts the fixed atoms too, and must be at least {max(first, 1)}, not {rank}")
    check_shape("the starting W", W, features, rank)
    check_shape("the starting H", H, rank, frames)
    check_shape("fixed", fixed, features, first)
    check_values(V=V, zeros=beta > 0)
    check_values(signed=False, zeros=True, **{"the starting W": W, "the starting H": H, "fixed": fixed})

    data = as_items(V.mT, batch, dtype)
    if data.stride(-1) != 1:
        data = data.contiguous()
    generator = torch.Generator().manual_seed(seed)
    W = as_items(_uniform(rank, features, generator, V.device) if W is None else W.mT, batch, dtype)
    free = unit_atoms(W[:, first:]) if normalize or init is None else W[:, first:]
    W = torch.cat([W[:, :0] if fixed is None else as_items(fixed.mT, batch, dtype), free], 1)
    if H is None:
        H = _level(data, W) * _uniform(frames, rank, generator, V.device)
    else:
        H = as_items(H.mT, batch, dtype)

    rule, inputs = rule_of(beta), (data, W, H)
    iteration = Factors if not extrapolate else LeastSquares if beta == 2 else JointUpdates
    with solving(*inputs):
        problems = [
            iteration(
                data[items].split(rows, -2),
                W[items],
                [tile.contiguous() for tile in H[items].split(rows, -2)],
                rule(W[items], beta, sparsity, product_dtype(data, precision)),
                first,
                normalize,
            )
            for items, rows in spans(len(data), frames, rule.footprint(features, rank), V.device)
        ]
        runs = [_iterate(problem, iterations, tol, extrapolate or tol > 0) for problem in problems]
        if on_step is None:  # one problem is finished before the next, so that it stays in the cache
            deque(chain(*runs), maxlen=0)
    while on_step is not None:
        with solving(*inputs):
            if not (step := max((next(run, 0) for run in runs), default=0)):
                break
            costs = [problem.cost().flatten() for problem in problems]
        on_step(step, torch.cat(costs).view(batch))
    if problems:
        W = torch.cat([problem.W.reshape(-1, rank, features) for problem in problems])
        H = torch.cat([tile.reshape(-1, rank) for problem in problems for tile in problem.H])
    return W.view(*batch, rank, features).mT.to(dtype).contiguous(), H.view(*batch, frames, rank).mT.to(dtype)


def nmf_activations(
    V: Tensor,
    W: Tensor,
    iterations: int = 50,
    divergence: str | float = "kl",
    sparsity: float = 0.0,
    *,
    init: Tensor | None = None,
    precision: torch.dtype | None = None,
) -> Tensor:
    """The activations `H (..., atoms, frames)` of `W (..., features, atoms)` in `V (..., features, frames)`.

    Columns are independent. Without `init`, each starts with all atoms equal, at the column's own level.
    `iterations`, `divergence`, `sparsity` and `precision` are those of `nmf`.

    >>> nmf_activations(torch.tensor([[2.0], [3.0]]), torch.eye(2))
    tensor([[2.],
            [3.]])
    """
    beta = beta_of(divergence)
    _check_weights(sparsity=sparsity)
    batch, dtype = check_problem(iterations, V=V, W=W, init=init)
    check_shape("W", W, V.shape[-2], W.shape[-1])
    check_shape("init", init, W.shape[-1], V.shape[-1])
    check_values(V=V, zeros=beta > 0)
    check_values(W=W, init=init)
    rule = rule_of(beta)

    def solver(W: Tensor) -> Callable[..., Tensor]:
        prepared = rule(W, beta, sparsity, product_dtype(W, precision))

        def solve(V: Tensor, H: Tensor | None) -> Tensor:
            start = _level(V, W).expand(*V.shape[:-1], W.shape[-2]) if H is None else H
            start = start.contiguous()
            if beta == 1 and fuses(V, W, start, atoms=W.shape[-2]):
                from torchse.solvers.kernels import kl_activations

                return kl_activations(V, W, start, sparsity, floor_of(W.dtype), iterations, bool(precision))
            return prepared.activations(V, start, iterations)

        return solve

    return by_columns(solver, W, [V, init], batch, dtype, rule.footprint(*W.shape[-2:]))


def _iterate(problem: Factors, iterations: int, tol: float, reviewed: bool) -> Iterator[int]:
    """Improve `problem`, and yield the number of each iteration once it is done."""
    progress = Progress(problem, tol) if reviewed else None
    for step in range(1, iterations + 1):
        problem.step(last=step == iterations)
        done = progress and (step % REVIEW_EVERY == 0 or step == iterations) and progress.review()
        yield step
        if done:
            return


def _check_weights(**weights: float) -> None:
    for name, weight in weights.items():
        if not 0 <= weight < torch.inf:
            raise InputError(f"{name} must be 0 or more, and finite, not {weight}")


def _uniform(rows: int, columns: int, generator: torch.Generator, device: torch.device) -> Tensor:
    """Values around 1. They are drawn on the host, so every device and dtype starts alike."""
    values = torch.rand(rows, columns, generator=generator, dtype=torch.float32, device="cpu") * 1.8 + 0.1
    pins = device.type == "cuda" and torch.cuda.is_available()  # or the copy would wait for the device
    return (values.pin_memory() if pins else values).to(device, non_blocking=True)


def _level(V: Tensor, W: Tensor) -> Tensor:
    """The one activation of all atoms, `(..., frames, 1)`, that gives each frame its sum."""
    return V.sum(-1, keepdim=True) / (W.sum((-2, -1), keepdim=True) + floor_of(W.dtype))
