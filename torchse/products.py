"""Matrix products, by the fastest route that the hardware has."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import torch
from torch import Tensor

from torchse.errors import InputError

# Under this many multiply-adds, oneDNN's cost per call outweighs its faster kernels.
ONEDNN_WORK = 1 << 20


def _onednn_has_avx512() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


@cache
def _cpu_has_bfloat16() -> bool:
    # Older versions of torch lack it.
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16")) and _onednn_has_avx512()


@cache
def _onednn_linear() -> Callable[..., Tensor] | None:
    """oneDNN's product, where it is the faster: torch.mm runs on MKL, which leaves AMD's AVX-512 unused.

    The operator is private, so torch may drop it. On the solvers' tiles, the public ways to oneDNN
    (`mkldnn_convolution` and `to_mkldnn`) take 12 to 50% longer, and `conv2d` avoids it on one thread.
    """
    operator = getattr(torch.ops.mkldnn, "_linear_pointwise", None)
    return getattr(operator, "default", None) if _onednn_has_avx512() else None


def product_dtype(like: Tensor, precision: torch.dtype | None) -> torch.dtype:
    """The dtype of the products: `precision` where the hardware has it, else that of `like`."""
    if precision not in (None, torch.bfloat16):
        raise InputError(f"precision must be None or torch.bfloat16, not {precision}")
    if like.is_cuda:
        native = torch.cuda.is_available() and torch.cuda.get_device_capability(like.device)[0] >= 8
    else:
        native = like.is_cpu and _cpu_has_bfloat16()
    return precision if precision and native else like.dtype


def floor_of(dtype: torch.dtype) -> float:
    """The least value of a factor. The product of two such values is not yet denormal."""
    return 2 * torch.finfo(dtype).tiny ** 0.5


def tracked(*inputs: Tensor | None) -> bool:
    """Whether autograd would record work on these tensors."""
    return torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in inputs)


def inference_unless_tracked(*inputs: Tensor | None) -> AbstractContextManager[object]:
    """Inference mode, which costs less for each call, unless a gradient is wanted."""
    return nullcontext() if tracked(*inputs) else torch.inference_mode()


def reusable(spent: Tensor) -> Tensor | None:
    """An `out=` argument: a tensor that is no longer needed, unless autograd may want it."""
    return None if torch.is_grad_enabled() else spent


def cast(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    """`tensor.to(dtype)`, without that call's cost where there is nothing to do."""
    return tensor if tensor.dtype is dtype else tensor.to(dtype)


def product(rows: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ matrix + bias` in the dtype of `matrix`: `(n, i)` by `(i, j)`, or a batch of both."""
    dtype = matrix.dtype
    rows, bias = cast(rows, dtype), bias if bias is None else cast(bias, dtype)
    if (
        rows.numel() * matrix.shape[-1] >= ONEDNN_WORK
        and matrix.ndim == 2
        and matrix.is_cpu
        and (dtype is torch.float32 or (dtype is torch.bfloat16 and _cpu_has_bfloat16()))
        and not tracked(rows, matrix, bias)
        and (linear := _onednn_linear())
    ):
        bias = bias if bias is None or bias.ndim else bias.expand(matrix.shape[-1]).contiguous()
        # Given a matrix with gaps in it, oneDNN falls back on a kernel that is far slower.
        weight = matrix.mT.contiguous() if matrix.stride(0) == 1 else matrix.contiguous().mT
        return linear(rows, weight, bias, "none", [], "")
    if rows.ndim == matrix.ndim == 2:
        return torch.mm(rows, matrix) if bias is None else torch.addmm(bias, rows, matrix)
    return rows @ matrix if bias is None else (rows @ matrix).add_(bias)
