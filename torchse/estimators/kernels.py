"""Triton forms of the two recursions over frames: the noise tracker and the decision-directed SNR.

The plain forms launch several kernels for each frame. Here a program takes some bins of one item
through all frames, with its state in registers. Data is `(batch, frames, bins)`, and state `(batch, bins)`.
"""

# Triton gives annotations a meaning of its own.
# mypy: allow-untyped-defs, allow-incomplete-defs

from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

OPTIONS: dict[str, Any] = {"BINS": 32, "num_warps": 1}  # a bin for each thread, since frames cannot overlap


@triton.jit
def _lane(frames, bins, BINS: tl.constexpr):
    """This program's item, its offsets in the state and in the first frame, and which of them exist."""
    item, each = tl.program_id(0).to(tl.int64), tl.program_id(1) * BINS + tl.arange(0, BINS)
    return item, item * bins + each, item * frames * bins + each, each < bins


@triton.jit
def tracker_kernel(
    out_ptr, power_ptr, noise_ptr, absence_ptr, rate_ptr, average_ptr, odds, slope, pace, least, tiny,
    frames, bins, BINS: tl.constexpr,
):  # fmt: skip
    item, state, at, inside = _lane(frames, bins, BINS)
    noise, absence = tl.load(noise_ptr + state, inside, 1.0), tl.load(absence_ptr + state, inside, 0.0)
    for frame in range(frames):
        power = tl.load(power_ptr + at, inside, 1.0)
        absent = tl.sigmoid(tl.maximum(odds - slope * (power / noise), -30.0))
        absence += pace * (absent - absence)
        rate, average = (
            tl.load(rate_ptr + item * frames + frame),
            tl.load(average_ptr + item * frames + frame),
        )
        weight = average + rate * tl.maximum(absent, least - absence)
        noise = tl.maximum((1 - weight) * noise + weight * power, tiny)
        tl.store(out_ptr + at, noise, inside)
        at += bins
    tl.store(absence_ptr + state, absence, inside)


@triton.jit
def prior_kernel(
    out_ptr, posterior_ptr, previous_ptr, alpha, least, frames, bins,
    BINS: tl.constexpr, LOG_MMSE: tl.constexpr,
):  # fmt: skip
    _, state, at, inside = _lane(frames, bins, BINS)
    estimate = tl.load(previous_ptr + state, inside, 0.0)
    for _frame in range(frames):
        gamma = tl.load(posterior_ptr + at, inside, 1.0)
        prior = tl.maximum(alpha * estimate + (1 - alpha) * tl.maximum(gamma - 1, 0.0), least)
        gain = prior / (prior + 1)
        v = gain * gamma
        if LOG_MMSE:  # as `snr.log_mmse_estimate`
            quadratic = 1 + v * (0.379606 + 0.138951 * v)
            v += 0.561293 / (quadratic * quadratic)
        estimate = gain * v
        tl.store(out_ptr + at, estimate, inside)
        at += bins


def _launch(kernel: Any, data: Tensor, *others: Tensor | float, **constants: bool) -> Tensor:
    result, (batch, frames, bins) = data.new_empty(data.shape), data.shape
    arguments = (x.contiguous() if isinstance(x, Tensor) else float(x) for x in (data, *others))
    with torch.cuda.device_of(data):
        kernel[batch, triton.cdiv(bins, OPTIONS["BINS"])](
            result, *arguments, frames, bins, **OPTIONS, **constants
        )
    return result


def track(
    power: Tensor,
    noise: Tensor,
    absence: Tensor,
    rates: Tensor,
    averaging: Tensor,
    constants: Sequence[float],
) -> tuple[Tensor, Tensor]:
    """The noise in each frame, and the last absence. `constants` are the kernel's, from `odds` to `tiny`."""
    absence = absence.clone(memory_format=torch.contiguous_format)
    return _launch(tracker_kernel, power, noise, absence, rates, averaging, *constants), absence


def decision_directed(
    posterior: Tensor, previous: Tensor, alpha: float, least: float, log_mmse: bool
) -> tuple[Tensor, Tensor]:
    """As `snr.decision_directed`, by the log-MMSE rule or else by Wiener's."""
    start = previous.expand_as(posterior[:, 0])
    estimates = _launch(prior_kernel, posterior, start, alpha, least, LOG_MMSE=log_mmse)
    return (estimates / posterior).sqrt_(), estimates[:, -1].clone()
