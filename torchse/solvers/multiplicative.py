"""The factors of one problem while they are improved, and the plain multiplicative iteration."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from torchse.products import floor_of
from torchse.solvers.divergences import Divergence, Parts


def unit_atoms(W: Tensor) -> Tensor:
    """`W (..., atoms, features)` with each atom at an L2 norm of 1."""
    return W / W.square().sum(-1, keepdim=True).clamp_min(floor_of(W.dtype) ** 2).sqrt()


@dataclass
class Factors:
    """One problem, or a few small ones, with `V` and `H` as tiles of frames. None is changed in place."""

    V: Sequence[Tensor]
    W: Tensor
    H: list[Tensor]
    rule: Divergence
    first: int  # of the atoms that are learned
    normalize: bool

    def __post_init__(self) -> None:
        self.learns = self.first < self.W.shape[-2]
        self.sums: Parts | None = None  # of the tiles' shares in the next update of the atoms

    def step(self, last: bool) -> None:
        """Update `W`, then `H`. A tile gives its share of the next `W` while it is still in the cache."""
        if self.learns:
            if self.sums is None:
                for V, H in zip(self.V, self.H, strict=True):
                    self.gather(V, H)
            self.update_atoms()
        for index, V in enumerate(self.V):
            H = self.H[index] = self.update_activations(V, self.H[index])
            if self.learns and not last:
                self.gather(V, H)

    def retreat(self, items: Tensor) -> None:
        """Take shorter steps for the `items (..., 1, 1)` whose cost rose. Plain steps are short enough."""

    def cost(self) -> Tensor:
        """Of each item, `(..., 1, 1)`."""
        total = self.W.new_zeros(())
        for V, H in zip(self.V, self.H, strict=True):
            total = total + self.rule.misfit(V, H, self.W).sum((-2, -1), keepdim=True)
            if self.rule.sparsity:
                total = total + self.rule.sparsity * H.sum((-2, -1), keepdim=True)
        return total

    def update_activations(self, V: Tensor, H: Tensor) -> Tensor:
        return self.rule.activations(V, H, 1)

    def update_atoms(self) -> None:
        self.use_atoms(torch.addcmul(self.rule.floor, self.learned_atoms, self.atoms_multiplier()))

    def atoms_multiplier(self) -> Tensor:
        numerator, sums = self.take_sums()
        denominator = self.rule.denominator(self.W, sums)
        if self.normalize:  # the gradient through W / ‖W‖ (Eggert and Körner, 2004)
            W = self.learned_atoms
            numerator, denominator = (
                torch.addcmul(numerator, W, (denominator * W).sum(-1, keepdim=True)),
                torch.addcmul(denominator, W, (numerator * W).sum(-1, keepdim=True)),
            )
        return self.rule.damped(numerator / denominator)

    @property
    def learned_atoms(self) -> Tensor:
        return self.W[..., self.first :, :] if self.first else self.W

    def of_learned_atoms(self, H: Tensor) -> Tensor:
        return H[..., self.first :] if self.first else H

    def set_atoms(self, learned: Tensor) -> None:
        learned = unit_atoms(learned) if self.normalize else learned
        self.W = torch.cat([self.W[..., : self.first, :], learned], -2) if self.first else learned

    def use_atoms(self, learned: Tensor) -> None:
        self.set_atoms(learned)
        self.rule.use(self.W)

    def gather(self, V: Tensor, H: Tensor) -> None:
        learned = self.of_learned_atoms(H)
        self.add_shares(self.rule.shares(self.rule.parts(V, H), learned, learned))

    def add_shares(self, shares: Parts) -> None:
        self.sums = (
            shares if self.sums is None else (shares[0].add_(self.sums[0]), shares[1].add_(self.sums[1]))
        )

    def take_sums(self) -> Parts:
        assert self.sums is not None
        sums, self.sums = self.sums, None
        return sums
