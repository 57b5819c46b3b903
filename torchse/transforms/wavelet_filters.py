"""Orthonormal wavelet filters by name, and the door to pytorch_wavelets."""

from types import ModuleType

import torch
from torch import Tensor

from torchse.errors import InputError, unknown
from torchse.imports import import_needing_pkg_resources

QSHIFTS = ("qshift_06", "qshift_a", "qshift_b", "qshift_c", "qshift_d", "qshift_32")


def pytorch_wavelets() -> ModuleType:
    return import_needing_pkg_resources("pytorch_wavelets")


def dual_filters(name: str) -> Tensor:
    """The analysis filters `(tree, low or high, taps)` of `farras` or of a q-shift design, in float64."""
    if name not in ("farras", *QSHIFTS):
        raise unknown("dual-tree filter", name, QSHIFTS)
    tables = pytorch_wavelets().dtcwt.coeffs
    low_a, low_b, _, _, high_a, high_b, _, _ = (tables.level1 if name == "farras" else tables.qshift)(name)
    taps = torch.stack(
        [torch.tensor(h.ravel().tolist(), dtype=torch.float64) for h in (low_a, high_a, low_b, high_b)]
    )
    return taps.unflatten(0, (2, 2))


def real_filters(name: str) -> Tensor:
    """The analysis filters `(1, low or high, taps)` of a PyWavelets wavelet, or of a q-shift's tree a."""
    import pywt

    if name in QSHIFTS:
        return dual_filters(name)[:1]
    if name not in (known := pywt.wavelist(kind="discrete")):
        raise unknown("wavelet", name, [*known, *QSHIFTS])
    wavelet = pywt.Wavelet(name)
    if not wavelet.orthogonal or name == "dmey":  # which is only nearly so
        raise InputError(f"the wavelet must be orthonormal, and {name} is not")
    return torch.tensor([[wavelet.dec_lo, wavelet.dec_hi]], dtype=torch.float64)
