"""One level of a packet tree, for all its nodes at once, as a convolution over blocks of samples."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

from torchse.transforms.filter_bank import in_two_floats, responses

BLOCK = 16  # samples, which are a convolution's channels


@contextmanager
def _without_tf32(like: Tensor) -> Iterator[None]:
    """cuDNN would round to 10 bits at each level, and the transform would no longer reconstruct."""
    if not like.is_cuda:
        yield
        return
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        yield
    finally:
        convolutions.fp32_precision = before


def _convolve(blocks: Tensor, parts: Tensor, stride: int, padding: int) -> Tensor:
    """`(time, nodes, inputs)` along time, by a kernel `(outputs, time, inputs)` in two parts."""
    kernel = parts.to(blocks).sum(0)[:, :, None].permute(0, 3, 1, 2)
    with _without_tf32(blocks):
        result = conv2d(blocks[None].permute(0, 3, 1, 2), kernel, None, (stride, 1), (padding, 0))
    return result[0].permute(1, 2, 0)


class PacketBank(nn.Module):
    """Nodes `(time, nodes, BLOCK)` to their halves `((time + lead) / 2, nodes * trees * 2, BLOCK)`.

    `filters` are orthonormal, `(trees, low or high, taps)`, in float64. Each tree takes every node, and the
    inverse is their mean. In this layout one level's halves are the next one's nodes as they lie, where
    `FilterBank`'s copies would take twice as long as its products.
    """

    def __init__(self, filters: Tensor) -> None:
        super().__init__()
        self.trees, _, self.taps = filters.shape
        self.lead = -(-(self.taps - 2) // BLOCK)  # in blocks
        analysis, synthesis = responses(filters, BLOCK)  # (tree, half, sample, k) and (tree, half, k, sample)
        analysis = pad(analysis.mT, (self.lead * BLOCK - (self.taps - 2), 0)).flatten(0, 2)
        synthesis = pad(synthesis.movedim(-1, 0), (0, -synthesis.shape[2] % BLOCK)) / self.trees
        synthesis = synthesis.unflatten(-1, (-1, BLOCK)).movedim(-2, 1).flatten(2)
        self.analysis: Tensor
        self.synthesis: Tensor
        self.register_buffer("analysis", in_two_floats(analysis.unflatten(1, (-1, BLOCK))), persistent=False)
        self.register_buffer("synthesis", in_two_floats(synthesis), persistent=False)

    def forward(self, nodes: Tensor) -> Tensor:
        if (len(nodes) + self.lead) % 2:  # or the last window would be left out
            nodes = pad(nodes, (0, 0, 0, 0, 0, 1))
        halves = _convolve(nodes, self.analysis, 2, self.lead)
        return halves.reshape(len(halves), -1, BLOCK)

    def inverse(self, halves: Tensor, blocks: int) -> Tensor:
        """The first `blocks` of the nodes."""
        spare = self.synthesis.shape[2] - 1
        pairs = _convolve(halves.reshape(len(halves), -1, self.trees * 2 * BLOCK), self.synthesis, 1, spare)
        return pairs[spare:].unflatten(-1, (2, BLOCK)).transpose(1, 2).flatten(0, 1)[:blocks]
