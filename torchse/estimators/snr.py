"""The a-priori SNR ξ, from the a-posteriori SNR γ, and the gain rules that use it.

A rule takes ξ and γ, and gives its estimate of the speech over the noise, X̂² / σ² = gain² γ. It also
takes 1 as a tensor: in a loop over frames, a Python number would double the cost of an operation.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from torchse.estimators.directions import in_pieces, one_way, two_ways
from torchse.solvers.fusion import fuses
from torchse.transforms.stft import SILENT_POWER

Rule = Callable[[Tensor, Tensor, Tensor], Tensor]

LEAST_POSTERIOR = 1e-6


def posterior_snr(power: Tensor, noise: Tensor, most: float = 1e6) -> Tensor:
    """γ, kept within bounds so that silence in either gives no NaN."""
    return (power / (noise + SILENT_POWER)).clamp_(LEAST_POSTERIOR, most)


def wiener_estimate(prior: Tensor, posterior: Tensor, one: Tensor) -> Tensor:
    """X̂² / σ² under the gain `w = ξ / (1 + ξ)`."""
    gain = prior / (prior + one)
    return gain * gain * posterior


def log_mmse_estimate(prior: Tensor, posterior: Tensor, one: Tensor) -> Tensor:
    """X̂² / σ² under Ephraim and Malah's gain `w exp(E₁(v) / 2)`, with `v = w γ`."""
    gain = prior / (prior + one)
    v = gain * posterior
    # v exp(E₁(v)) exceeds v by a constant over the square of this quadratic, to 0.3%.
    quadratic = torch.add(one, v, alpha=0.379606).addcmul_(v, v, value=0.138951)
    return torch.addcdiv(v, one, quadratic * quadratic, value=0.561293) * gain


def decision_directed(
    posterior: Tensor, rule: Rule, alpha: float, least: float, previous: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The gains `(batch, frames, bins)` by `rule`, with ξ[n] = α X̂[n-1]² / σ² + (1 - α) max(γ - 1, 0).

    ξ is at least `least`. `previous`, and the second result, are the last frame's X̂² / σ².
    """
    one = posterior.new_ones(())
    if previous is None:  # as after silence, so that padding changes nothing
        previous = rule(least * one, LEAST_POSTERIOR * one, one)
    if rule in (wiener_estimate, log_mmse_estimate) and fuses(posterior, previous):
        from torchse.estimators import kernels

        return kernels.decision_directed(posterior, previous, alpha, least, rule is log_mmse_estimate)
    fresh = torch.add((alpha - 1) * one, posterior, alpha=1 - alpha).relu_()
    estimates = []
    for gamma, new in zip(posterior.unbind(1), fresh.unbind(1), strict=True):
        previous = rule(torch.add(new, previous, alpha=alpha).clamp_min_(least), gamma, one)
        estimates.append(previous)
    return torch.stack(estimates).transpose(0, 1).div_(posterior).sqrt_(), previous


def decision_directed_both_ways(
    posterior: Tensor, rule: Rule, alpha: float, least: float, piece: int = 0
) -> Tensor:
    """The mean gain of a run forwards, which is late at onsets, and a run backwards, which is not.

    With `piece`, the runs start anew a little before every so many frames, which is faster on few signals.
    """

    def gains(values: Tensor) -> Tensor:
        return decision_directed(values, rule, alpha, least)[0]

    if piece:
        return in_pieces(gains, posterior, piece, piece // 4, LEAST_POSTERIOR)
    return one_way(gains(two_ways(posterior)))


def adaptive_prior(posterior: Tensor, last_prior: Tensor, last_estimate: Tensor) -> Tensor:
    """One frame's ξ by Hasan's rule (SWDL's eq. 5 and 6). `last_estimate` is X̂[n-1]² / σ²."""
    instant = (posterior - 1).relu()
    alpha = 1 / (1 + ((instant - last_prior) / (1 + instant)).square())
    return torch.lerp(instant, last_estimate, alpha)
