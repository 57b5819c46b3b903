"""Layers that take the fastest route for a whole recording, and for a stream's single frame."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from torchse.products import product


def _plain(rows: Tensor) -> bool:
    return rows.numel() < 4096 or torch.is_grad_enabled()


def times(rows: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ matrix + bias`, by the fastest route if there are many rows and no gradient is wanted."""
    if _plain(rows):
        return rows @ matrix if bias is None else linear(rows, matrix.T, bias)
    return product(rows.flatten(0, -2), matrix, bias).unflatten(0, rows.shape[:-1])


class Linear(nn.Linear):
    def forward(self, rows: Tensor) -> Tensor:
        return linear(rows, self.weight, self.bias) if _plain(rows) else times(rows, self.weight.T, self.bias)


def recur(lstm: nn.LSTM, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
    """The outputs for `(frames, batch, size)`, and the next hidden and cell states `(1, batch, size)`."""
    weights = lstm.all_weights[0]
    if len(inputs) == 1:  # a single frame does not repay the set-up of the fused form
        hidden, cell = (part[None] for part in torch.lstm_cell(inputs[0], (hidden[0], cell[0]), *weights))
        return hidden, hidden, cell
    # cuDNN keeps what a backward pass needs only in training mode, which changes nothing else here.
    backward = torch.is_grad_enabled() and any(part.requires_grad for part in (inputs, hidden, *weights))
    state = hidden.to(inputs.dtype), cell.to(inputs.dtype)
    return torch.lstm(inputs, state, tuple(weights), True, 1, 0.0, backward, False, False)
