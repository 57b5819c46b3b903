"""The tuned NMF's ratio mask, whose exponents are learned."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

LEAST_RATIO, LEAST_MASK = 1e-4, 0.02
LEAST_MAGNITUDE = 1e-12  # added to the noisy one, which is 0 in padding
NEAR_BANDS, NEAR_FRAMES, SYLLABLE_FRAMES = 6, 1, 3  # on each side


def _over_frames(values: Tensor, reach: int) -> Tensor:
    """The sum of each frame `(..., frames, bands)` and `reach` more on each side."""
    padded = pad(values, (0, 0, reach, reach))
    return sum(
        (padded.narrow(-2, start, values.shape[-2]) for start in range(1, 2 * reach + 1)),
        padded[..., : values.shape[-2], :],
    )


class LearnedRatioMask(nn.Module):
    """The mask `r / (1 + r)`, where `r` is a product of powers. It starts near `r = (speech / noise) ** 2`.

    The factors are four estimates over the noisy magnitude, at three scales: in the band itself, in
    its neighbourhood, and over all bands for a syllable. Each band has its own twelve exponents.
    """

    def __init__(self, bands: int) -> None:
        super().__init__()
        exponents = torch.zeros(3, 4, bands)
        exponents[0] = torch.tensor([2, -2, 0, 0.5])[:, None]
        self.exponents = nn.Parameter(exponents)
        self.bias = nn.Parameter(torch.zeros(bands))
        self.log_steady_share = nn.Parameter(torch.full((bands,), -1.0))
        distances = (torch.arange(bands)[:, None] - torch.arange(bands)).abs()
        self.near: Tensor
        self.register_buffer("near", (1 - distances / NEAR_BANDS).relu(), persistent=False)

    def forward(
        self, speech: Tensor, noise: Tensor, steady: Tensor, cleaned: Tensor, noisy: Tensor
    ) -> Tensor:
        """Magnitudes `(batch, frames, bands)`: from NMF, the tracker, log-MMSE and the input."""
        local = torch.stack([speech, noise + self.log_steady_share.exp() * steady, steady, cleaned, noisy])
        near = _over_frames(local @ self.near, NEAR_FRAMES)
        broad = _over_frames(near.sum(-1, keepdim=True), SYLLABLE_FRAMES)
        log_ratio: Tensor = self.bias
        for scale, exponents in zip((local, near, broad), self.exponents, strict=True):
            logs = (scale[:-1] / (scale[-1] + LEAST_MAGNITUDE) + LEAST_RATIO).log()
            log_ratio = log_ratio + (exponents[:, None, None] * logs).sum(0)
        return LEAST_MASK + (1 - LEAST_MASK) * log_ratio.sigmoid()
