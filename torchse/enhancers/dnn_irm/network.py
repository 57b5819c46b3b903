"""A feed-forward network from a window of features to the masks of that window's frames."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import pad


def ideal_ratio_mask(speech: Tensor, noise: Tensor) -> Tensor:
    """The square root of the speech's share of the energy."""
    return (speech / (speech + noise).clamp_min(torch.finfo(speech.dtype).tiny)).sqrt()


class MaskNetwork(nn.Module):
    """Rectified layers and a sigmoid. It sees, and predicts, `context` frames on each side."""

    def __init__(self, features: int, channels: int, hidden: int, layers: int, context: int) -> None:
        super().__init__()
        self.context, self.span = context, 2 * context + 1
        widths = [features * self.span, *[hidden] * layers]
        self.hidden = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(widths))
        self.head = nn.Linear(hidden, channels * self.span)
        self.mean: Tensor
        self.deviation: Tensor
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))

    @torch.no_grad()
    def start(self, features: Tensor, generator: torch.Generator) -> None:
        """Draw new weights, and take the normalisation from `(frames, features)`."""
        self.mean.copy_(features.mean(0))
        self.deviation.copy_(features.std(0, correction=0) + 1e-4)
        for name, parameter in self.named_parameters():
            drawn = torch.randn(parameter.shape, generator=generator) / parameter.shape[-1] ** 0.5
            parameter.copy_(drawn * name.endswith("weight"))

    def normalise(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.deviation

    def windows(self, frames: Tensor) -> Tensor:
        """`(..., frames, n)` as `(..., frames, span, n)`, with zeros outside."""
        return pad(frames, (0, 0, self.context, self.context)).unfold(-2, self.span, 1).mT

    def predict(self, windows: Tensor, dropout: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        """`(..., span, features)` to `(..., span, channels)`."""
        values = windows.flatten(-2)
        for layer in self.hidden:
            values = layer(values).relu_()
            if dropout:
                values = dropout(values)
        return self.head(values).to(windows.dtype).sigmoid().unflatten(-1, (self.span, -1))

    def forward(self, features: Tensor, valid: Tensor) -> Tensor:
        """Each frame's mask: the mean estimate of the `valid (..., frames, 1)` windows that hold it."""
        estimates = self.predict(self.windows(features)) * valid[..., None]
        frames = features.shape[-2]
        shifted = [
            pad(estimate, (0, 0, place, self.span - 1 - place))
            for place, estimate in enumerate(estimates.unbind(-2))
        ]
        total = torch.stack(shifted).sum(0)[..., self.context : self.context + frames, :]
        return total / self.windows(valid.to(features.dtype)).sum(-2).clamp_min(1)
