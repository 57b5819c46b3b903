"""Pieces of any recordings through their models, in shared batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import torch
from torch import Tensor

from torchse.enhancers.base import Enhancer
from torchse.enhancers.streaming import block_samples, like_lengths
from torchse.errors import MAX_CHANNELS
from torchse.recording.pieces import Piece, Setup

Row = tuple[Tensor, Tensor, int]  # a piece's `heard` and `removed` in one channel, and its number


def batch_samples(model: Enhancer) -> int:
    """How many samples, over all recordings and channels, to hand to the model at once."""
    return model.group_blocks * block_samples(model.anchor.device)


def cleaned(pieces: Iterable[Piece], samples: int) -> Iterator[tuple[Piece, Tensor]]:
    """Each piece with its joined output, in one thread and about `samples` at a time."""
    batch: list[Piece] = []

    def outputs() -> Iterator[tuple[Piece, Tensor]]:
        run(batch)
        for piece in batch:
            piece.finish()
            yield piece, piece.recording.join(piece)
        batch.clear()

    held = 0
    for piece in pieces:
        piece.prepare()
        batch.append(piece)
        held += piece.size
        if held + piece.size > samples:
            yield from outputs()
            held = 0
    if batch:
        yield from outputs()


@torch.no_grad()
def run(pieces: Sequence[Piece]) -> None:
    """Fill in what the model removes from prepared pieces. Those of one recording must come in order."""
    rows: dict[int, tuple[Setup, list[Row]]] = {}
    for piece in pieces:
        setup = piece.recording.setup
        if setup.causal and (piece.start or not piece.last):
            _go_on(piece)
        else:
            rows.setdefault(id(setup), (setup, []))[1].extend(zip(piece.heard, piece.removed, count()))
    for setup, alike in rows.values():
        for group in like_lengths([len(heard) for heard, *_ in alike], batch_samples(setup.model)):
            _batch(setup, [alike[index] for index in group])


def _batch(setup: Setup, rows: Sequence[Row]) -> None:
    """Run rows that start with the longest."""
    anchor, (longest, *_), noise = setup.model.anchor, rows[0], setup.noise
    lengths, pinned = [len(heard) for heard, *_ in rows], anchor.is_cuda and longest.is_cpu
    if len(rows) == 1 and not pinned:
        noisy = longest[None].to(anchor.dtype)
    else:
        # So many short rows would be refused as (time, channels).
        width = max(len(longest), MAX_CHANNELS + 1) if len(rows) > MAX_CHANNELS else len(longest)
        noisy = longest.new_empty(len(rows), width, dtype=anchor.dtype, pin_memory=pinned)
        for slot, (heard, *_) in zip(noisy, rows, strict=True):
            slot[: len(heard)], slot[len(heard) :] = heard, 0
    if noise is not None and noise.ndim > 1:
        noise = noise[[channel for *_, channel in rows]]
    clean = setup.model(
        noisy.to(anchor.device, non_blocking=pinned),
        lengths if lengths[-1] < noisy.shape[-1] else None,
        noise=noise,
        max_attenuation=setup.max_attenuation,
    )
    clean = torch.empty_like(noisy, pin_memory=True).copy_(clean) if pinned else clean.to(noisy.device)
    for before, after, (_, removed, _) in zip(noisy, clean, rows, strict=True):
        torch.sub(before[: len(removed)], after[: len(removed)], out=removed)


def _go_on(piece: Piece) -> None:
    """Run a causal model from where the piece before left it, so that it never starts cold again."""
    recording, setup = piece.recording, piece.recording.setup
    heard, removed = piece.heard, piece.removed.zero_()
    margin = recording.model_overlap // 16  # where the resampler rings, and no output is used
    start = done = 0
    if recording.stream is None or recording.streamed is None:
        recording.stream = setup.model.blocks(setup.noise, setup.max_attenuation)
    else:
        start, done = recording.model_overlap - margin, recording.streamed.shape[-1]
        removed[:, :done] = recording.streamed
    size = max(batch_samples(setup.model) // len(heard), 1)
    blocks = heard[:, start : None if piece.last else -margin].split(size, -1)
    for block in [*blocks, None] if piece.last else blocks:
        clean = recording.stream.flush() if block is None else recording.stream.feed(block)
        ready = slice(done, done := done + clean.shape[-1])
        removed[:, ready] = heard[:, ready].to(clean.dtype) - clean.to(heard.device)
    recording.streamed = removed[:, recording.model_hop : done].clone()
