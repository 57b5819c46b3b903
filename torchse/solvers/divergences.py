"""The multiplicative update of the β-divergence, and its shortcuts for β = 1 and β = 2.

With the model `M = W H`, the gradient with respect to `M` is `M^(β-1) - V M^(β-2)`. A factor is
multiplied by (numerator / denominator)^γ: the negative part of its own gradient, over the positive part.

    H ← H (Wᵀ(V M^(β-2)) / (Wᵀ M^(β-1) + sparsity))^γ        W ← W ((V M^(β-2)) Hᵀ / (M^(β-1) Hᵀ))^γ

The code works on tiles `V (..., frames, features)` and `H (..., frames, atoms)`, with
`W (..., atoms, features)`: the transposes of those matrices, so that a tile is contiguous.
"""

import math
from numbers import Real

import torch
from torch import Tensor

from torchse.errors import InputError, unknown
from torchse.products import cast, floor_of, product, reusable

BETAS = {"itakura-saito": 0.0, "kl": 1.0, "euclidean": 2.0}

Parts = tuple[Tensor, Tensor]  # the negative and the positive part of a gradient, or what gives them


class Divergence:
    """A dictionary, and the terms that depend on it alone. Products are taken in `dtype`."""

    def __init__(self, W: Tensor, beta: float, sparsity: float, dtype: torch.dtype) -> None:
        self.beta, self.sparsity, self.dtype = beta, sparsity, dtype
        # γ, with which the cost never rises (Févotte and Idier, 2011)
        self.exponent = 1 / (2 - beta) if beta < 1 else 1 / (beta - 1) if beta > 2 else 1.0
        # Added to each new factor, which keeps it clear of denormals at no extra pass.
        self.floor = W.new_full((), floor_of(W.dtype))
        self.penalty = self.floor + sparsity
        # Added to the model, against 0 / 0, and so that its negative powers stay finite.
        least = (1e8 * torch.finfo(W.dtype).tiny) ** (1 / (2 - min(beta, 1)))
        self.guard = W.new_full(W.shape[-1:], max(least, floor_of(W.dtype)), dtype=dtype)
        self.use(W)

    @staticmethod
    def footprint(features: int, atoms: int) -> int:
        """How many values of each frame should stay in the cache."""
        return 2 * features + atoms

    def use(self, W: Tensor) -> None:
        """Take a new dictionary of the same shape."""
        self.synthesis = cast(W, self.dtype)
        self.analysis = self.synthesis.mT

    def parts(self, V: Tensor, H: Tensor) -> Parts:
        """`V M^(β-2)` and `M^(β-1)`."""
        model = product(H, self.synthesis, self.guard)
        positive = model.pow(self.beta - 1)
        return torch.div(cast(V, self.dtype), model, out=reusable(model)).mul_(positive), positive

    def multiplier(self, parts: Parts) -> Tensor:
        """What the update multiplies `H` by."""
        numerator, denominator = (
            product(parts[0], self.analysis),
            product(parts[1], self.analysis, self.penalty),
        )
        return self.damped(cast(numerator, self.floor.dtype) / denominator)

    def damped(self, quotient: Tensor) -> Tensor:
        """To the power γ."""
        return quotient if self.exponent == 1 else (quotient + self.floor).pow(self.exponent)

    def activations(self, V: Tensor, H: Tensor, iterations: int) -> Tensor:
        """`H` after that many updates."""
        V = cast(V, self.dtype).contiguous()
        for _ in range(iterations):
            multiplier = self.multiplier(self.parts(V, H))
            H = torch.addcmul(self.floor, H, multiplier, out=reusable(multiplier))
        return H

    def shares(self, parts: Parts, above: Tensor, below: Tensor) -> Parts:
        """A tile's terms of the sums in the update of the learned atoms.

        `above` and `below` are those atoms' activations, for the numerator and for the denominator.
        """
        return self._summed(above, parts[0]), self._summed(below, parts[1])

    def denominator(self, W: Tensor, sums: Tensor) -> Tensor:
        """That of the atoms' update, from the sum of the second `shares`. It is never 0."""
        return sums + self.floor

    def misfit(self, V: Tensor, H: Tensor, W: Tensor) -> Tensor:
        """The divergence in each entry of a tile."""
        model, beta = product(H, W, cast(self.guard, W.dtype)), self.beta
        if beta == 0:
            ratio = V / model
            return ratio.log().neg_().add_(ratio).sub_(1)
        cross = torch.add(model * (beta - 1), V, alpha=-beta) * model.pow(beta - 1)
        return (V.pow(beta) + cross) / (beta * (beta - 1))

    def _summed(self, H: Tensor, part: Tensor) -> Tensor:
        return cast(product(H.mT, part), H.dtype)


class KL(Divergence):
    """β = 1: the positive part is all ones, so each denominator is a sum."""

    @staticmethod
    def footprint(features: int, atoms: int) -> int:
        return features + atoms

    def use(self, W: Tensor) -> None:
        self.synthesis = cast(W, self.dtype)
        self.analysis = cast(W / W.sum(-1, keepdim=True).add_(self.penalty), self.dtype).mT

    def parts(self, V: Tensor, H: Tensor) -> Parts:
        model = product(H, self.synthesis, self.guard)
        return torch.div(cast(V, self.dtype), model, out=reusable(model)), self.floor  # the second is unused

    def multiplier(self, parts: Parts) -> Tensor:
        return cast(product(parts[0], self.analysis), self.floor.dtype)

    def shares(self, parts: Parts, above: Tensor, below: Tensor) -> Parts:
        return self._summed(above, parts[0]), below.sum(-2).unsqueeze(-1)

    def misfit(self, V: Tensor, H: Tensor, W: Tensor) -> Tensor:
        model = product(H, W, self.floor)
        logs = torch.addcdiv(self.floor, V, model).log_().sub_(1)
        return torch.addcmul(model, V, logs, out=reusable(logs))


class Euclidean(Divergence):
    """β = 2: the model is never formed, since `Wᵀ M` is `(Wᵀ W) H`.

    It works on `H` with its atoms first: a product with few columns is slow, and `V` is read only once.
    """

    @staticmethod
    def footprint(features: int, atoms: int) -> int:
        return features // 8 + 2 * atoms  # `V` only streams through products

    def use(self, W: Tensor) -> None:
        self.analysis, self.gram = cast(W, self.dtype), product(W, W.mT)

    def matched(self, V: Tensor) -> Tensor:
        """`Wᵀ V`, as `(..., atoms, frames)`."""
        return cast(product(self.analysis, cast(V, self.dtype).mT), self.floor.dtype)

    def activations(self, V: Tensor, H: Tensor, iterations: int) -> Tensor:
        H, numerator, gram = H.mT, self.matched(V), cast(self.gram, self.dtype)
        for _ in range(iterations):
            denominator = cast(product(gram, cast(H, self.dtype), self.penalty), H.dtype)
            multiplier = torch.div(numerator, denominator, out=reusable(denominator))
            H = torch.addcmul(self.floor, multiplier, H, out=reusable(multiplier))
        return H.mT

    def parts(self, V: Tensor, H: Tensor) -> Parts:
        """`V`, and `H` in place of the model."""
        return V, H

    def shares(self, parts: Parts, above: Tensor, below: Tensor) -> Parts:
        learned = above.mT
        return cast(product(learned, cast(parts[0], self.dtype)), above.dtype), product(learned, parts[1])

    def denominator(self, W: Tensor, sums: Tensor) -> Tensor:
        return product(sums, W, self.floor)

    def misfit(self, V: Tensor, H: Tensor, W: Tensor) -> Tensor:
        error = product(H, W).sub_(V)
        return torch.addcmul(torch.zeros_like(self.floor), error, error, value=0.5, out=reusable(error))


def beta_of(divergence: str | float) -> float:
    """The β of a divergence that is given by name or by number."""
    if isinstance(divergence, str):
        if divergence not in BETAS:
            raise unknown("divergence", divergence, BETAS)
        return BETAS[divergence]
    if not (isinstance(divergence, Real) and math.isfinite(divergence)):
        raise InputError(f"divergence must be one of {', '.join(BETAS)}, or a finite β, not {divergence}")
    return float(divergence)


def rule_of(beta: float) -> type[Divergence]:
    """The cheapest form of the update for that β."""
    return KL if beta == 1 else Euclidean if beta == 2 else Divergence
