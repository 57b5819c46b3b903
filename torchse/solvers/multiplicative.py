"""Non-negative matrix factorisation by multiplicative updates (Lee and Seung)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from torchse.errors import InputError, unknown
from torchse.products import arithmetic, floor_of, product, product_dtype
from torchse.solvers.divergences import DIVERGENCES, Divergence
from torchse.solvers.fusion import fuses
from torchse.solvers.tiles import as_items, by_columns, check_problem, check_shape, spans


def nmf(
    V: Tensor,
    rank: int,
    iterations: int = 100,
    divergence: str = "kl",
    sparsity: float = 0.0,
    *,
    seed: int = 0,
    init: tuple[Tensor, Tensor] | None = None,
    fixed: Tensor | None = None,
    normalize: bool = False,
    on_step: Callable[[int, Tensor], None] | None = None,
    precision: torch.dtype | None = None,
) -> tuple[Tensor, Tensor]:
    """Factor `V (..., features, frames)` into `W (..., features, rank)` and `H (..., rank, frames)`.

    An iteration updates `W`, then `H`. The cost is the divergence (`"kl"`, or `"euclidean"`: half the
    squared error) plus `sparsity` times the sum of `H`. Trailing columns of zeros change nothing else.

    Args:
        rank: the number of atoms, the fixed ones included.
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
    """
    rule = _rule(divergence, sparsity)
    W, H = init or (None, None)
    batch, dtype = check_problem(iterations, V=V, W=W, H=H, fixed=fixed)
    features, frames = V.shape[-2:]
    first = 0 if fixed is None else fixed.shape[-1]
    if rank < max(first, 1):
        raise InputError(f"rank counts the fixed atoms too, and must be at least {max(first, 1)}, not {rank}")
    check_shape("the starting W", W, features, rank)
    check_shape("the starting H", H, rank, frames)
    check_shape("fixed", fixed, features, first)

    data = as_items(V.mT, batch, dtype)
    if data.stride(-1) != 1:
        data = data.contiguous()
    generator = torch.Generator().manual_seed(seed)
    W = as_items(_uniform(rank, features, generator).to(V.device) if W is None else W.mT, batch, dtype)
    free = _unit(W[:, first:]) if normalize or init is None else W[:, first:]
    W = torch.cat([W[:, :0] if fixed is None else as_items(fixed.mT, batch, dtype), free], 1)
    if H is None:
        H = _level(data, W) * _uniform(frames, rank, generator).to(data)
    else:
        H = as_items(H.mT, batch, dtype)

    problems = [
        _Factors(
            data[items].split(rows, -2),
            W[items],
            [tile.contiguous() for tile in H[items].split(rows, -2)],
            rule(W[items], sparsity, product_dtype(data, precision)),
            first,
            normalize,
        )
        for items, rows in spans(len(data), frames, rule.footprint(features, rank), V.device)
    ]
    # Where no one watches, one problem is finished before the next, so that it stays in the cache.
    for steps in [range(iterations)] if on_step is None else [[step] for step in range(iterations)]:
        with arithmetic(data, W, H):
            for problem in problems:
                for step in steps:
                    problem.step(last=step == iterations - 1)
            costs = [problem.cost().flatten() for problem in problems if on_step]
        if on_step and costs:
            on_step(step + 1, torch.cat(costs).view(batch))
    if problems:
        W = torch.cat([problem.W.reshape(-1, rank, features) for problem in problems])
        H = torch.cat([tile.reshape(-1, rank) for problem in problems for tile in problem.H])
    return W.view(*batch, rank, features).mT.to(dtype).contiguous(), H.view(*batch, frames, rank).mT.to(dtype)


def nmf_activations(
    V: Tensor,
    W: Tensor,
    iterations: int = 50,
    divergence: str = "kl",
    sparsity: float = 0.0,
    *,
    init: Tensor | None = None,
    precision: torch.dtype | None = None,
) -> Tensor:
    """The activations `H (..., atoms, frames)` of `W (..., features, atoms)` in `V (..., features, frames)`.

    Columns are independent. Without `init`, each starts with all atoms equal, at the column's own level.
    The other arguments are those of `nmf`.

    >>> nmf_activations(torch.tensor([[2.0], [3.0]]), torch.eye(2))
    tensor([[2.],
            [3.]])
    """
    rule = _rule(divergence, sparsity)
    batch, dtype = check_problem(iterations, V=V, W=W, init=init)
    check_shape("W", W, V.shape[-2], W.shape[-1])
    check_shape("init", init, W.shape[-1], V.shape[-1])

    def solver(W: Tensor) -> Callable[..., Tensor]:
        prepared = rule(W, sparsity, product_dtype(W, precision))

        def solve(V: Tensor, H: Tensor | None) -> Tensor:
            start = _level(V, W).expand(*V.shape[:-1], W.shape[-2]) if H is None else H
            start = start.contiguous()
            if divergence == "kl" and fuses(V, W, start, atoms=W.shape[-2]):
                from torchse.solvers.kernels import kl_activations

                return kl_activations(V, W, start, sparsity, floor_of(W.dtype), iterations, bool(precision))
            return prepared.activations(V, start, iterations)

        return solve

    return by_columns(solver, W, [V, init], batch, dtype, rule.footprint(*W.shape[-2:]))


@dataclass
class _Factors:
    """The state of one problem, or of a few small ones, with `V` and `H` as tiles of frames."""

    V: Sequence[Tensor]
    W: Tensor
    H: list[Tensor]
    rule: Divergence
    first: int  # of the atoms that are learned
    normalize: bool
    sums: tuple[Tensor, Tensor] | None = None

    def __post_init__(self) -> None:
        self.learns = self.first < self.W.shape[-2]

    def step(self, last: bool) -> None:
        """Update `W`, then `H`. A tile gives its share of the next `W` while it is still in the cache."""
        if self.learns:
            if self.sums is None:
                for V, H in zip(self.V, self.H, strict=True):
                    self._gather(V, H)
            self._update_atoms()
        for index, V in enumerate(self.V):
            H = self.H[index] = self.rule.activations(V, self.H[index], 1)
            if self.learns and not last:
                self._gather(V, H)

    def cost(self) -> Tensor:
        shares = [
            self.rule.misfit(V, product(H, self.W)).sum((-2, -1)) + self.rule.sparsity * H.sum((-2, -1))
            for V, H in zip(self.V, self.H, strict=True)
        ]
        return torch.stack(shares).sum(0)

    def _gather(self, V: Tensor, H: Tensor) -> None:
        up, usage = self.rule.statistics(V, H, H[..., self.first :] if self.first else H)
        self.sums = (up, usage) if self.sums is None else (up.add_(self.sums[0]), usage.add_(self.sums[1]))

    def _update_atoms(self) -> None:
        assert self.sums is not None
        up, usage = self.sums
        down, floor = self.rule.modelled(self.W, usage), self.rule.floor
        free = self.W[..., self.first :, :] if self.first else self.W
        if self.normalize:
            up, down = (
                torch.addcmul(up, free, (down * free).sum(-1, keepdim=True)),
                torch.addcmul(down, free, (up * free).sum(-1, keepdim=True)),
            )
        free = torch.addcmul(floor, free, up / down)
        if self.normalize:
            free = _unit(free)
        self.W = torch.cat([self.W[..., : self.first, :], free], -2) if self.first else free
        self.rule.use(self.W)
        self.sums = None


def _rule(divergence: str, sparsity: float) -> type[Divergence]:
    if divergence not in DIVERGENCES:
        raise unknown("divergence", divergence, DIVERGENCES)
    if not sparsity >= 0:
        raise InputError(f"sparsity must be 0 or more, not {sparsity}")
    return DIVERGENCES[divergence]


def _uniform(rows: int, columns: int, generator: torch.Generator) -> Tensor:
    """Values around 1. They are drawn on the host, so every device and dtype starts alike."""
    return torch.rand(rows, columns, generator=generator, dtype=torch.float32, device="cpu") * 1.8 + 0.1


def _unit(W: Tensor) -> Tensor:
    return W / W.square().sum(-1, keepdim=True).clamp_min(floor_of(W.dtype) ** 2).sqrt()


def _level(V: Tensor, W: Tensor) -> Tensor:
    """The one activation of all atoms, `(..., frames, 1)`, that gives each frame its sum."""
    return V.sum(-1, keepdim=True) / (W.sum((-2, -1), keepdim=True) + floor_of(W.dtype))
