"""What the solvers require of their arguments."""

import math
from functools import reduce

import torch
from torch import Tensor

from torchse.errors import InputError


def check_problem(iterations: int, **matrices: Tensor | None) -> tuple[torch.Size, torch.dtype]:
    """The batch shape and the dtype that the named `(..., rows, columns)` arguments broadcast to."""
    given = {name: matrix for name, matrix in matrices.items() if matrix is not None}
    if iterations < 0:
        raise InputError(f"iterations must be 0 or more, not {iterations}")
    for name, matrix in given.items():
        if not isinstance(matrix, Tensor) or matrix.ndim < 2 or not matrix.is_floating_point():
            raise InputError(f"{name} must be a real floating-point tensor with two or more axes")
    try:
        batch = torch.broadcast_tensors(*(matrix[..., :0, :0] for matrix in given.values()))[0].shape[:-2]
    except RuntimeError:
        shapes = ", ".join(f"{name} {tuple(matrix.shape)}" for name, matrix in given.items())
        raise InputError(f"the leading axes do not broadcast: {shapes}") from None
    return batch, reduce(torch.promote_types, (matrix.dtype for matrix in given.values()))


def check_shape(name: str, matrix: Tensor | None, rows: int, columns: int, broadcast: bool = False) -> None:
    if matrix is not None and not all(
        size == wanted or (broadcast and size == 1)
        for size, wanted in zip(matrix.shape[-2:], (rows, columns), strict=True)
    ):
        raise InputError(f"{name} must have the shape (..., {rows}, {columns}), not {tuple(matrix.shape)}")


def check_values(*, signed: bool = False, zeros: bool = True, **matrices: Tensor | None) -> None:
    """Refuse NaN, infinity and, unless `signed`, negative values. Only on the CPU: a GPU would wait."""
    for name, matrix in matrices.items():
        if matrix is None or not matrix.is_cpu or not matrix.numel() or torch.compiler.is_compiling():
            continue
        in_order = matrix.mT if matrix.stride(-2) == 1 else matrix  # or `aminmax` would copy it
        least, most = (bound.item() for bound in in_order.detach().aminmax())
        if not (math.isfinite(least) and math.isfinite(most)):
            raise InputError(f"{name} must be finite, but it holds NaN or infinite values")
        if least < 0 and not signed:
            raise InputError(
                f"{name} must be non-negative, but it holds negative values, down to {least:.3g}"
            )
        if least == 0 and not zeros:
            raise InputError(
                f"{name} holds zeros, where a divergence with β ≤ 0 is infinite: add a floor to it"
            )
