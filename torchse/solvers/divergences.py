"""The multiplicative rule of each divergence.

A rule works on tiles `V (..., frames, features)` and `H (..., frames, atoms)`, with
`W (..., atoms, features)`: the transposes of the papers' matrices, so that a tile is contiguous.
"""

import torch
from torch import Tensor

from torchse.products import cast, floor_of, product, scratch


class Divergence:
    """A dictionary, and the terms that depend on it alone. Products are taken in `dtype`."""

    def __init__(self, W: Tensor, sparsity: float, dtype: torch.dtype) -> None:
        self.sparsity, self.dtype = sparsity, dtype
        # Added to each new factor, which keeps it clear of denormals at no extra pass.
        self.floor = W.new_full((), floor_of(W.dtype))
        self.penalty = self.floor + sparsity
        self.use(W)

    @staticmethod
    def footprint(features: int, atoms: int) -> int:
        """How many values of each frame should stay in the cache."""
        raise NotImplementedError

    def use(self, W: Tensor) -> None:
        """Take a new dictionary of the same shape."""
        raise NotImplementedError

    def activations(self, V: Tensor, H: Tensor, iterations: int) -> Tensor:
        """`H` after that many updates."""
        raise NotImplementedError

    def statistics(self, V: Tensor, H: Tensor, free: Tensor) -> tuple[Tensor, Tensor]:
        """A tile's share of the update of the atoms whose activations are `free`. Shares add up.

        The first term is the negative part of those atoms' gradient.
        """
        raise NotImplementedError

    def modelled(self, W: Tensor, usage: Tensor) -> Tensor:
        """The positive part of that gradient, from the second term. It is never 0."""
        raise NotImplementedError

    def misfit(self, V: Tensor, model: Tensor) -> Tensor:
        raise NotImplementedError


class KL(Divergence):
    def __init__(self, W: Tensor, sparsity: float, dtype: torch.dtype) -> None:
        super().__init__(W, sparsity, dtype)
        self.guard = W.new_full(W.shape[-1:], floor_of(W.dtype), dtype=dtype)  # against 0 / 0 in the ratio

    @staticmethod
    def footprint(features: int, atoms: int) -> int:
        return features + atoms

    def use(self, W: Tensor) -> None:
        self.synthesis = cast(W, self.dtype)
        self.analysis = cast(W / W.sum(-1, keepdim=True).add_(self.penalty), self.dtype).mT

    def activations(self, V: Tensor, H: Tensor, iterations: int) -> Tensor:
        V = cast(V, self.dtype).contiguous()
        for _ in range(iterations):
            factor = cast(product(self._ratio(V, H), self.analysis), H.dtype)
            H = torch.addcmul(self.floor, H, factor, out=scratch(factor))
        return H

    def statistics(self, V: Tensor, H: Tensor, free: Tensor) -> tuple[Tensor, Tensor]:
        free = free.mT.contiguous()
        return cast(product(free, self._ratio(cast(V, self.dtype), H)), H.dtype), free.sum(-1, keepdim=True)

    def modelled(self, W: Tensor, usage: Tensor) -> Tensor:
        return usage + self.floor

    def misfit(self, V: Tensor, model: Tensor) -> Tensor:
        return V * ((V + self.floor) / (model + self.floor)).log() - V + model

    def _ratio(self, V: Tensor, H: Tensor) -> Tensor:
        model = product(H, self.synthesis, self.guard)
        return torch.div(V, model, out=scratch(model))


class Euclidean(Divergence):
    """Works on `H` with its atoms first: a product with few columns is slow, and `V` is read only once."""

    @staticmethod
    def footprint(features: int, atoms: int) -> int:
        return features // 8 + 2 * atoms  # `V` only streams through products

    def use(self, W: Tensor) -> None:
        self.analysis, self.gram = cast(W, self.dtype), cast(product(W, W.mT), self.dtype)

    def activations(self, V: Tensor, H: Tensor, iterations: int) -> Tensor:
        H = H.mT
        matched = cast(product(self.analysis, cast(V, self.dtype).mT), H.dtype)
        for _ in range(iterations):
            model = cast(product(self.gram, cast(H, self.dtype), self.penalty), H.dtype)
            factor = torch.div(matched, model, out=scratch(model))
            H = torch.addcmul(self.floor, factor, H, out=scratch(factor))
        return H.mT

    def statistics(self, V: Tensor, H: Tensor, free: Tensor) -> tuple[Tensor, Tensor]:
        free = free.mT
        return cast(product(free, cast(V, self.dtype)), H.dtype), product(free, H)

    def modelled(self, W: Tensor, usage: Tensor) -> Tensor:
        return product(usage, W, self.floor)

    def misfit(self, V: Tensor, model: Tensor) -> Tensor:
        return (V - model).square() / 2


DIVERGENCES: dict[str, type[Divergence]] = {"kl": KL, "euclidean": Euclidean}
