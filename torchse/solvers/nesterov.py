"""Weighted, sparse, non-negative least squares by Nesterov's accelerated projected gradient."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from torchse.errors import InputError
from torchse.products import cast, floor_of, product, product_dtype, reusable
from torchse.solvers.checks import check_problem, check_shape, check_values
from torchse.solvers.fusion import fuses
from torchse.solvers.tiles import by_columns


def momenta(iterations: int) -> list[float]:
    """How far each step is carried on: (t - 1) / t', with t' = (1 + sqrt(1 + 4t²)) / 2 from t = 1."""
    values, t = [], 1.0
    for _ in range(iterations):
        previous, t = t, (1 + math.sqrt(1 + 4 * t * t)) / 2
        values.append((previous - 1) / t)
    return values


def accelerate(descend: Callable[[Tensor], Tensor], start: Tensor, schedule: Sequence[float]) -> Tensor:
    """Nesterov's method: each projected gradient step, `descend`, starts ahead of where the last ended."""
    point = ahead = start
    for momentum in schedule:
        moved = descend(ahead)
        point, ahead = moved, torch.lerp(moved, point, -momentum) if momentum else moved
    return point


def nesterov_nnls(
    D: Tensor,
    X: Tensor,
    weights: Tensor | None = None,
    sparsity: float | Tensor = 0.0,
    iterations: int = 200,
    *,
    init: Tensor | None = None,
    precision: torch.dtype | None = None,
) -> Tensor:
    """For each column x of `X`, the g ≥ 0 that minimises ½ Σ u (D g − x)² + Σ β g.

    The weights u differ by column, so there is no shared Gram matrix. The diagonal |D|ᵀ(u ⊙ |D|1)
    bounds the Hessian, and gives each atom of each column its own step size. After Nesterov, "A method
    of solving a convex programming problem with convergence rate O(1/k²)" (1983).

    Args:
        D: the dictionary `(..., features, atoms)`.
        X: `(..., features, frames)`.
        weights: u ≥ 0, which broadcasts to `X`. The default is 1.
        sparsity: β, a number or a tensor that broadcasts to the result `(..., atoms, frames)`.
        iterations: the number of steps. The cost's excess falls as 1 / iterations².
        init: where to start. The default is 0.
        precision: `torch.bfloat16` for faster, coarser products where the hardware has them.

    >>> nesterov_nnls(torch.eye(2), torch.tensor([[3.0], [-1.0]]), sparsity=1.0)
    tensor([[2.],
            [0.]])
    """
    check_problem(iterations, D=D, X=X)
    if isinstance(sparsity, Tensor):
        penalty = torch.atleast_2d(sparsity).to(X)
    elif sparsity >= 0:
        penalty = X.new_full((1, 1), sparsity)
    else:
        raise InputError(f"sparsity must be 0 or more, not {sparsity}")
    weights = X.new_ones(1, 1) if weights is None else torch.atleast_2d(weights).to(X)
    batch, dtype = check_problem(iterations, D=D, X=X, weights=weights, sparsity=penalty, init=init)
    (features, frames), atoms = X.shape[-2:], D.shape[-1]
    check_shape("D", D, features, atoms)
    check_shape("weights", weights, features, frames, broadcast=True)
    check_shape("sparsity", penalty, atoms, frames, broadcast=True)
    check_shape("init", init, atoms, frames)
    check_values(D=D, X=X, init=init, signed=True)
    check_values(weights=weights, sparsity=penalty)
    schedule = momenta(iterations)

    def solver(D: Tensor) -> Callable[..., Tensor]:
        synthesis = D.to(product_dtype(D, precision))
        analysis, magnitude = synthesis.mT, D.abs().mT
        curvature = magnitude * magnitude.sum(-1, keepdim=True)

        def solve(X: Tensor, U: Tensor, beta: Tensor, G: Tensor | None) -> Tensor:
            X, U, beta = X.contiguous(), U.expand_as(X).contiguous(), beta.contiguous()
            step = -1 / product(U, curvature).clamp_min(floor_of(D.dtype))
            G = torch.zeros_like(step) if G is None else G.contiguous()
            if fuses(X, D, G, U, beta, atoms=atoms):
                from torchse.solvers.kernels import nesterov

                return nesterov(X, D, G, U, beta, step, schedule, bool(precision))
            offset = -U * X

            def descend(G: Tensor) -> Tensor:
                fit = cast(product(G, synthesis), X.dtype)
                residual = torch.addcmul(offset, U, fit, out=reusable(fit))
                gradient = cast(product(residual, analysis), X.dtype).add_(beta)
                return torch.addcmul(G, step, gradient, out=reusable(gradient)).relu_()

            return accelerate(descend, G, schedule)

        return solve

    return by_columns(solver, D, [X, weights, penalty, init], batch, dtype, features + atoms)
