"""Looking at the cost now and then: to stop when it no longer falls, and to undo steps that raised it."""

import torch

from torchse.solvers.multiplicative import Factors

REVIEW_EVERY = 10  # iterations: the cost takes about as long as one
MOST_RETREATS = 3  # in a row, after which `tol` takes an item to be at its minimum


class Progress:
    """The best factors so far of each item. Items are judged apart, so a batch changes no item's result."""

    def __init__(self, factors: Factors, tol: float) -> None:
        self.factors, self.tol = factors, tol
        self.W, self.H, self.cost = factors.W, list(factors.H), factors.cost().detach()
        self.done = torch.zeros_like(self.cost, dtype=torch.bool)
        self.retreats = torch.zeros_like(self.cost)

    def review(self) -> bool:
        """Keep the new factors where they are better, and go back elsewhere. Says whether all are done."""
        factors, cost = self.factors, self.factors.cost().detach()
        better = (cost <= self.cost) & ~self.done
        if self.tol:
            self.retreats = (self.retreats + 1) * ~better
            stalled = self.cost - cost <= self.tol * REVIEW_EVERY * cost
            self.done = self.done | (better & stalled) | (self.retreats >= MOST_RETREATS)
        if not (cost.is_cpu and better.all()):  # elsewhere, to ask would be to wait
            factors.W = factors.W.where(better, self.W)
            factors.H = [new.where(better, old) for new, old in zip(factors.H, self.H, strict=True)]
            factors.rule.use(factors.W)
            factors.sums = None
            factors.retreat(~better)
        self.W, self.H, self.cost = factors.W, list(factors.H), cost.where(better, self.cost)
        return bool(self.tol and self.done.all())
