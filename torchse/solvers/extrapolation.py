"""Two iterations that need a fraction of the plain one's steps. `stopping` undoes any that overshoot."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from torchse.products import product
from torchse.solvers.divergences import Euclidean
from torchse.solvers.multiplicative import Factors, unit_atoms
from torchse.solvers.nesterov import accelerate, momenta

# A push keeps MOMENTUM of the last, and adds GAIN times the logarithm of the last update's multiplier.
# Near a minimum that is stable while GAIN < 1 + MOMENTUM.
MOMENTUM, GAIN, LONGEST_PUSH = 0.85, 1.6, 0.5
OVERSHOOT = 0.7  # of a least-squares update, as a share of its length
INNER_STEPS = 2.25  # times the rank's square root: a Gram matrix's condition number grows with the rank
WARM_STEPS = 3  # of Nesterov's schedule are skipped, since each solve starts near its answer
RETREAT = 0.7  # what is left of an item's boldness once its cost has risen


class Extrapolated(Factors):
    """Factors that are moved on along their last steps. Each item's `boldness`, from 1 down, says how far."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.boldness = self.W.new_ones(*self.W.shape[:-2], 1, 1)
        self.steps = 0

    def retreat(self, items: Tensor) -> None:
        self.boldness = self.boldness.where(~items, self.boldness * RETREAT)


class JointUpdates(Extrapolated):
    """Multiplicative updates of both factors from one model, with momentum on their logarithms.

    One model for both saves a product and a division of the size of `V` (Marmin, Goulart and Févotte,
    2023). Momentum on the logarithms keeps the factors positive, and lets small entries grow or die quickly.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.pushes = [torch.zeros_like(factor) for factor in (*self.H, self.learned_atoms)]

    def step(self, last: bool) -> None:
        rule, beta = self.rule, self.rule.beta
        momentum = min(self.steps / (self.steps + 2), MOMENTUM)  # the first step only finds the level
        gain = self.boldness * (GAIN * momentum / MOMENTUM)
        self.steps += 1

        def push(index: int, multiplier: Tensor) -> None:
            logs = multiplier.log().mul_(gain).add_(self.pushes[index], alpha=momentum)
            self.pushes[index] = logs.clamp_(-LONGEST_PUSH, LONGEST_PUSH)

        if self.learns:
            self.use_atoms(self.learned_atoms * self.pushes[-1].exp())
        for index, V in enumerate(self.V):
            ahead = self.H[index] * self.pushes[index].exp()
            parts = rule.parts(V, ahead)
            multiplier = rule.multiplier(parts) + rule.floor
            H = self.H[index] = torch.addcmul(rule.floor, ahead, multiplier)
            push(index, multiplier)
            if self.learns:  # these two make up for the model's being that of the old `H`
                above = ahead if beta == 1 else H if beta > 2 else ahead * multiplier.pow(beta - 1)
                below = H if beta <= 1 else ahead * multiplier.pow(beta)
                self.add_shares(rule.shares(parts, *map(self.of_learned_atoms, (above, below))))
        if self.learns:
            multiplier = self.atoms_multiplier() + rule.floor
            self.set_atoms(torch.addcmul(rule.floor, self.learned_atoms, multiplier))
            push(-1, multiplier)

    def retreat(self, items: Tensor) -> None:
        super().retreat(items)
        self.pushes = [push.masked_fill(items, 0) for push in self.pushes]


class LeastSquares(Extrapolated):
    """For the Euclidean cost: each factor in turn takes Nesterov's steps on the other's Gram matrix.

    Those steps never touch `V`, so several cost what one multiplicative update does.
    """

    rule: Euclidean

    def step(self, last: bool) -> None:
        self.overshoot = self.boldness * -OVERSHOOT if self.steps else None  # the first only finds the level
        self.steps += 1
        # Early rounds take fewer steps: a close fit to a random factor more often leads to a poor minimum.
        inner = min(self.steps, round(INNER_STEPS * math.sqrt(self.W.shape[-2])))
        self.schedule = [*momenta(WARM_STEPS + inner - 1)[WARM_STEPS:], 0.0]
        super().step(last)

    def update_atoms(self) -> None:
        matched, gram = self.take_sums()
        if self.first:
            matched = matched - product(gram[..., : self.first], self.W[..., : self.first, :])
            gram = gram[..., self.first :]
        project = self._on_sphere if self.normalize else Tensor.relu_
        self.use_atoms(self._solve(gram, matched, self.learned_atoms, project))

    def update_activations(self, V: Tensor, H: Tensor) -> Tensor:
        matched = self.rule.matched(V)
        matched = matched.sub_(self.rule.sparsity) if self.rule.sparsity else matched
        return self._solve(self.rule.gram, matched, H.mT, Tensor.relu_).mT

    def _on_sphere(self, W: Tensor) -> Tensor:
        return unit_atoms(W.clamp_min(self.rule.floor))

    def _solve(self, gram: Tensor, matched: Tensor, X: Tensor, project: Callable[[Tensor], Tensor]) -> Tensor:
        """From `X (..., atoms, n)` towards the minimum of ½ Xᵀ gram X - Xᵀ matched, and past it."""
        # Each atom's step is the inverse of a diagonal that bounds the Gram matrix, whatever the norms.
        norms = (gram.diagonal(0, -2, -1) + self.rule.floor).sqrt().unsqueeze(-1)
        step = torch.addcmul(self.rule.floor, gram @ norms.reciprocal(), norms).reciprocal()
        keep, pull = gram * -step, matched * step  # X - step (gram X - matched) is keep X + pull
        keep.diagonal(0, -2, -1).add_(1)
        end = accelerate(lambda X: project(product(keep, X).add_(pull)), X, self.schedule)
        return end if self.overshoot is None else torch.lerp(end, X, self.overshoot).relu_()
