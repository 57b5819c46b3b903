"""Overlapping frames of a sequence, and the way back."""

from torch import Tensor, nn
from torch.nn.functional import pad

from torchse.errors import InputError


def overlap_add(frames: Tensor, hop_length: int, window: Tensor | None = None) -> Tensor:
    """The sum of `(..., frames, size)`, each `hop_length` after the one before, and times any `window`."""
    *batch, count, size = frames.shape
    if count == 1:  # as in a live stream, where each operation counts
        return frames[..., 0, :].clone() if window is None else frames[..., 0, :] * window
    pieces = frames.split(hop_length, -1)
    hops = frames.new_zeros(*batch, count + len(pieces) - 1, hop_length)
    for part, piece in enumerate(pieces):
        target = hops[..., part : part + count, : piece.shape[-1]]
        if window is None:
            target.add_(piece)
        else:
            target.addcmul_(piece, window[part * hop_length : (part + 1) * hop_length])
    return hops.flatten(-2)[..., : (count - 1) * hop_length + size]


class Framing(nn.Module):
    """Sequences `(..., n)` to frames `(..., frames, frame_length)`, as a view that copies no frame.

    As in `STFT`, frame `k` ends at sample `(k + 1) * hop_length` and the sequence is zero outside
    itself. Every frame that touches it is there, so padding changes nothing that `inverse` gives.

    Args:
        frame_length: the samples in a frame.
        hop_length: the samples from one frame to the next, up to `frame_length`.

    >>> import torch
    >>> Framing(3, hop_length=2)(torch.tensor([1.0, 2.0, 3.0]))
    tensor([[0., 1., 2.],
            [2., 3., 0.]])
    """

    def __init__(self, frame_length: int, *, hop_length: int) -> None:
        super().__init__()
        if not 1 <= hop_length <= frame_length:
            raise InputError(f"frames of {frame_length} need a hop between 1 and that, not {hop_length}")
        self.frame_length, self.hop_length = frame_length, hop_length
        self.lead = frame_length - hop_length

    def pad(self, sequence: Tensor) -> Tensor:
        """The sequence with the zeros that its first and last frames hold."""
        return pad(sequence, (self.lead, self.frame_length - 1))

    def analyse(self, padded: Tensor) -> Tensor:
        """The whole frames in `padded`."""
        return padded.unfold(-1, self.frame_length, self.hop_length)

    def forward(self, sequence: Tensor) -> Tensor:
        return self.analyse(self.pad(sequence))

    def inverse(self, frames: Tensor, length: int) -> Tensor:
        """De-framing: each sample is the mean of its copies."""
        return self.average(self.overlap_add(frames), length)

    def overlap_add(self, frames: Tensor) -> Tensor:
        """The sum of the frames, each in its place. Sums of successive runs of frames can be added up."""
        return overlap_add(frames, self.hop_length)

    def average(self, summed: Tensor, length: int) -> Tensor:
        """The sum of all frames to the sequence of `length` samples."""
        whole, rest = divmod(self.frame_length, self.hop_length)
        copies = summed.new_full((self.hop_length,), whole)
        copies[:rest] += 1
        end = self.lead + length
        return summed[..., self.lead : end] / copies.repeat(-(-end // self.hop_length))[self.lead : end]
