"""The optimisers that torch lacks."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from torchse.products import product_dtype

QUINTIC = 3.4445, -4.7750, 2.0315
NEWTON_SCHULZ_STEPS = 5


def orthogonalised(matrices: Tensor) -> Tensor:
    """`(batch, rows, columns)` with all singular values pushed to between about 0.7 and 1.2.

    torch's own Muon always iterates in bfloat16, which a processor without AVX-512 has to emulate.
    """
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalised(matrices.mT).mT
    a, b, c = QUINTIC
    X = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp_min(1e-7)
    X = X.to(product_dtype(X, torch.bfloat16)).contiguous()
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = X @ X.mT
        X = torch.baddbmm(X, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), X, beta=a)
    return X.to(matrices.dtype)


class MuonAdamW(torch.optim.Optimizer):
    """Muon for hidden matrices, and AdamW for all else and for what has "head" in its name.

    Muon's step is scaled to the size of AdamW's, so that one learning rate serves both (Liu et al., 2025,
    "Muon is Scalable for LLM Training"). A parameter without a gradient is left alone.

    Args:
        parameters: pairs of a name and a parameter, or groups of such pairs.
        lr: the learning rate.
        momentum, weight_decay: of Muon. The other parameters do not decay.
        betas: of AdamW.

    >>> layer = torch.nn.Linear(3, 2)
    >>> optimizer = MuonAdamW(layer.named_parameters(), lr=0.01)
    >>> layer(torch.ones(3)).sum().backward()
    >>> optimizer.step()
    """

    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0.95,
        weight_decay: float = 0.05,
        betas: tuple[float, float] = (0.9, 0.98),
    ) -> None:
        if not lr >= 0:
            raise ValueError(f"lr must be 0 or more, not {lr}")
        defaults = {"lr": lr, "momentum": momentum, "weight_decay": weight_decay, "betas": tuple(betas)}
        super().__init__(parameters, defaults)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                hidden, others = defaultdict[torch.Size, list[Tensor]](list), list[Tensor]()
                for name, weight in zip(group["param_names"], group["params"], strict=True):
                    if weight.grad is not None:
                        is_hidden = weight.ndim == 2 and "head" not in name
                        (hidden[weight.shape] if is_hidden else others).append(weight)
                for weights in hidden.values():
                    self._muon(weights, group)
                if others:
                    self._adamw(others, group)
        return loss

    def _muon(self, weights: list[Any], group: dict[str, Any]) -> None:
        """Matrices of one shape share their products."""
        momentum, updates = group["momentum"], []
        for weight in weights:
            if not (state := self.state[weight]):
                state["velocity"] = torch.zeros_like(weight)
            updates.append(weight.grad.lerp(state["velocity"].lerp_(weight.grad, 1 - momentum), momentum))
        size = group["lr"] * 0.2 * max(weights[0].shape) ** 0.5
        for weight, update in zip(weights, orthogonalised(torch.stack(updates)), strict=True):
            weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=size)

    def _adamw(self, weights: list[Any], group: dict[str, Any]) -> None:
        for weight in weights:
            if not (state := self.state[weight]):
                state |= {"mean": torch.zeros_like(weight), "square": torch.zeros_like(weight)}
                state["step"] = torch.tensor(0.0)
        means, squares, steps = ([self.state[w][key] for w in weights] for key in ("mean", "square", "step"))
        adamw(
            *(weights, [weight.grad for weight in weights], means, squares, [], steps),
            foreach=True,
            amsgrad=False,
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            lr=group["lr"],
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )


class MomentumAdagrad(torch.optim.Optimizer):
    """AdaGrad with the momentum that torch's lacks: `v ← m·v + g / sqrt(Σ g²)`, `w ← w − lr·v`.

    Args:
        parameters, lr: as for any optimiser.
        momentum: m.
        slow_momentum, slow_steps: m for that many steps at the start.

    >>> weight = torch.nn.Parameter(torch.ones(1))
    >>> weight.grad = torch.tensor([4.0])
    >>> MomentumAdagrad([weight], lr=0.25).step()
    >>> weight.item()
    0.75
    """

    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float,
        momentum: float = 0.9,
        slow_momentum: float = 0.5,
        slow_steps: int = 0,
    ) -> None:
        super().__init__(parameters, {"lr": lr})
        self.momentum, self.slow_momentum, self.slow_steps = momentum, slow_momentum, slow_steps

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for weight in (weight for weight in group["params"] if weight.grad is not None):
                    if not (state := self.state[weight]):
                        state |= {"squares": torch.zeros_like(weight), "velocity": torch.zeros_like(weight)}
                        state["step"] = 0
                    momentum = self.slow_momentum if state["step"] < self.slow_steps else self.momentum
                    scale = state["squares"].addcmul_(weight.grad, weight.grad).sqrt().add_(1e-10)
                    state["velocity"].mul_(momentum).addcdiv_(weight.grad, scale)
                    weight.sub_(state["velocity"], alpha=group["lr"])
                    state["step"] += 1
        return loss
