"""Triton forms of the KL activation update and of the Nesterov solver.

A program takes a few frames of one item, and keeps their activations on the chip for all iterations.
The model of the data exists only a block of features at a time. All tensors are contiguous: data is
`(items, frames, features)`, activations `(items, frames, atoms)`, a dictionary `(items, atoms, features)`.
"""

# Triton gives annotations a meaning of its own.
# mypy: allow-untyped-defs, allow-incomplete-defs

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor


@triton.jit
def _block(item, rows, height, columns, width):
    """The offsets of a block of one item's matrix, and which of them lie inside it."""
    offsets = (item * height + rows[:, None]) * width + columns[None, :]
    return offsets, (rows[:, None] < height) & (columns[None, :] < width)


@triton.jit
def _tile(frames, FRAMES: tl.constexpr):
    """This program's item and frames."""
    tiles = tl.cdiv(frames, FRAMES)
    return (tl.program_id(0) // tiles).to(tl.int64), tl.program_id(0) % tiles * FRAMES + tl.arange(0, FRAMES)


@triton.jit
def kl_kernel(
    h_ptr, v_ptr, w_ptr, sparsity, floor, frames, features, atoms, iterations,
    FRAMES: tl.constexpr, FEATURES: tl.constexpr, ATOMS: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    item, rows = _tile(frames, FRAMES)
    each = tl.arange(0, ATOMS)
    at, inside = _block(item, rows, frames, each, atoms)
    H = tl.load(h_ptr + at, inside, 0.0)
    total = tl.zeros((ATOMS,), tl.float32) + sparsity + floor
    for start in range(0, features, FEATURES):
        w_at, w_inside = _block(item, each, atoms, start + tl.arange(0, FEATURES), features)
        total += tl.sum(tl.load(w_ptr + w_at, w_inside, 0.0), 1)
    for _ in range(iterations):
        matched = tl.zeros((FRAMES, ATOMS), tl.float32)
        for start in range(0, features, FEATURES):
            columns = start + tl.arange(0, FEATURES)
            w_at, w_inside = _block(item, each, atoms, columns, features)
            v_at, v_inside = _block(item, rows, frames, columns, features)
            W = tl.load(w_ptr + w_at, w_inside, 0.0)
            ratio = tl.load(v_ptr + v_at, v_inside, 0.0) / (tl.dot(H, W, input_precision=PRECISION) + floor)
            matched = tl.dot(ratio, tl.trans(W), matched, input_precision=PRECISION)
        H = floor + H * (matched / total[None, :])
    tl.store(h_ptr + at, H, inside)


@triton.jit
def nesterov_kernel(
    g_ptr, x_ptr, d_ptr, u_ptr, beta_ptr, step_ptr, momenta_ptr, frames, features, atoms, iterations,
    FRAMES: tl.constexpr, FEATURES: tl.constexpr, ATOMS: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    item, rows = _tile(frames, FRAMES)
    each = tl.arange(0, ATOMS)
    at, inside = _block(item, rows, frames, each, atoms)
    G = tl.load(g_ptr + at, inside, 0.0)
    ahead = G
    for iteration in range(iterations):
        gradient = tl.load(beta_ptr + at, inside, 0.0)
        for start in range(0, features, FEATURES):
            columns = start + tl.arange(0, FEATURES)
            d_at, d_inside = _block(item, each, atoms, columns, features)
            x_at, x_inside = _block(item, rows, frames, columns, features)
            D = tl.load(d_ptr + d_at, d_inside, 0.0)
            error = tl.dot(ahead, D, input_precision=PRECISION) - tl.load(x_ptr + x_at, x_inside, 0.0)
            residual = tl.load(u_ptr + x_at, x_inside, 0.0) * error
            gradient = tl.dot(residual, tl.trans(D), gradient, input_precision=PRECISION)
        moved = tl.maximum(ahead + tl.load(step_ptr + at, inside, 0.0) * gradient, 0.0)
        ahead = moved + tl.load(momenta_ptr + iteration) * (moved - G)
        G = moved
    tl.store(g_ptr + at, G, inside)


def configuration(atoms: int, coarse: bool) -> dict[str, Any]:
    """Block sizes and launch options, which spill no registers and fit the 99 kB of sm_86 and sm_89.

    Three TF32 products give about the accuracy of one in float32. Above 128 atoms the operands of the
    tensor cores no longer fit the registers, so the products are plain ones.
    """
    padded = max(triton.next_power_of_2(atoms), 16)
    return {
        "FRAMES": 16,
        "FEATURES": 16,
        "ATOMS": padded,
        "PRECISION": "ieee" if padded > 128 else "tf32" if coarse else "tf32x3",
        "num_warps": 4 if padded <= 32 else 8,
        "num_stages": 1,
        "maxnreg": 255,  # or the assembler spills a few, to fit one more block on a multiprocessor
    }


def _launch(
    kernel: Any, start: Tensor, data: Tensor, *others: Tensor | float, iterations: int, coarse: bool
) -> Tensor:
    result = start.clone(memory_format=torch.contiguous_format)
    (frames, atoms), features = result.shape[-2:], data.shape[-1]
    options = configuration(atoms, coarse)
    programs = result.shape[:-2].numel() * triton.cdiv(frames, options["FRAMES"])
    arguments = (x.contiguous() if isinstance(x, Tensor) else x for x in (data, *others))
    with torch.cuda.device_of(result):
        kernel[(programs,)](result, *arguments, frames, features, atoms, iterations, **options)
    return result


def kl_activations(
    V: Tensor, W: Tensor, H: Tensor, sparsity: float, floor: float, iterations: int, coarse: bool
) -> Tensor:
    return _launch(kl_kernel, H, V, W, float(sparsity), floor, iterations=iterations, coarse=coarse)


def nesterov(
    X: Tensor, D: Tensor, G: Tensor, U: Tensor, beta: Tensor, step: Tensor, momenta: list[float], coarse: bool
) -> Tensor:
    others = D, U, beta.expand_as(G), step, X.new_tensor(momenta)
    return _launch(nesterov_kernel, G, X, *others, iterations=len(momenta), coarse=coarse)
