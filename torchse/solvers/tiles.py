"""Cutting a batch of problems into pieces that stay in the cache.

Inside the solvers, frames come first: data is `(items, frames, width)`, and a dictionary is
`(items, atoms, features)`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor

from torchse.products import inference_unless_tracked

CPU_TILE_ELEMENTS = 1 << 19  # for each thread
DEVICE_TILE_ELEMENTS = 1 << 27


@contextmanager
def solving(*inputs: Tensor | None) -> Iterator[None]:
    """The solvers choose their own precision, so a caller's autocast is off. The first input is a tensor."""
    assert inputs[0] is not None
    kind = inputs[0].device.type
    autocasts = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
    with (
        inference_unless_tracked(*inputs),
        torch.autocast(kind, enabled=False) if autocasts else nullcontext(),
    ):
        yield


def as_items(matrix: Tensor, batch: torch.Size, dtype: torch.dtype) -> Tensor:
    """`(..., a, b)` as `(items, a, b)`, in at least single precision: half has too little range."""
    matrix = matrix.to(torch.promote_types(dtype, torch.float32))
    return matrix.expand(*batch, -1, -1).reshape(batch.numel(), *matrix.shape[-2:])


def spans(items: int, frames: int, width: int, device: torch.device) -> Iterator[tuple[int | slice, int]]:
    """Groups of items to solve together, with the frames of a tile. A large item goes alone, as a matrix."""
    elements = CPU_TILE_ELEMENTS * torch.get_num_threads() if device.type == "cpu" else DEVICE_TILE_ELEMENTS
    rows = max(elements // max(width, 1), 64)
    together = rows // max(frames, 1)
    if items == 1 or together < (8 * torch.get_num_threads() if device.type == "cpu" else 2):
        yield from ((item, rows) for item in range(items))
    else:
        yield from ((slice(item, item + together), rows) for item in range(0, items, together))


def by_columns(
    solver: Callable[[Tensor], Callable[..., Tensor]],
    dictionary: Tensor,
    columns: Sequence[Tensor | None],
    batch: torch.Size,
    dtype: torch.dtype,
    footprint: int,
) -> Tensor:
    """Run `solver(dictionary)(*tiles) -> (..., frames, atoms)` on independent columns, a tile at a time.

    `columns` are `(..., width, frames)`, or broadcast to the frames of the first. The result is
    `(..., atoms, frames)`. A tile is sized for `footprint` values a frame, and keeps its input's layout.
    """
    assert columns[0] is not None
    (features, atoms), frames = dictionary.shape[-2:], columns[0].shape[-1]
    if not batch.numel() * frames:
        return dictionary.new_zeros(*batch, atoms, frames, dtype=dtype)
    data = [
        x if x is None else as_items(x.mT.expand(*x.shape[:-2], frames, -1), batch, dtype) for x in columns
    ]
    if dictionary.shape[:-2].numel() == 1:  # one dictionary: the frames of all items are one problem
        data = [x if x is None else x.flatten(0, 1)[None] for x in data]
        dictionary = as_items(dictionary.reshape(features, atoms).mT, torch.Size(), dtype)
    else:
        dictionary = as_items(dictionary.mT, batch, dtype)
    count = batch.numel() * frames // len(dictionary)
    result = dictionary.new_empty(len(dictionary), count, atoms)
    with solving(dictionary, *data):
        for items, rows in spans(len(dictionary), count, footprint, dictionary.device):
            solve = solver(dictionary[items].contiguous())
            for start in range(0, count, rows):
                part = slice(start, start + rows)
                result[items, part] = solve(*(x if x is None else x[items, part] for x in data))
    return result.view(*batch, frames, atoms).mT.to(dtype)
