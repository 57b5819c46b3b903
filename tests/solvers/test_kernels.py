import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.solvers.fused import INTERPRETED, architectures, assert_compiles, both_forms, devices
from torchse.solvers import nesterov_nnls, nmf_activations
from torchse.solvers.fusion import MOST_ATOMS, fuses

kernels = pytest.importorskip("torchse.solvers.kernels", reason="needs Triton")

shapes = pytest.mark.parametrize(
    ("batch", "features", "frames", "atoms"), [((), 70, 45, 20), ((2,), 33, 5, 3), ((), 20, 17, 200)]
)


def problem(batch, features, frames, atoms, device):
    generator = torch.Generator().manual_seed(0)
    V, W, U = (torch.rand(*batch, features, width, generator=generator) for width in (frames, atoms, frames))
    V[..., 1], W[..., 2], U[..., 3] = 0, 0, 0
    return V.to(device), W.to(device), U.to(device)


@devices
@shapes
def test_kl_kernel_agrees_with_the_plain_form(device, batch, features, frames, atoms):
    V, W, _ = problem(batch, features, frames, atoms, device)
    fused, plain = both_forms(lambda: nmf_activations(V, W, 6, sparsity=0.3), kernels.kl_kernel)
    torch.testing.assert_close(fused, plain, rtol=1e-4, atol=1e-7)


@devices
@shapes
def test_nesterov_kernel_agrees_with_the_plain_form(device, batch, features, frames, atoms):
    X, D, U = problem(batch, features, frames, atoms, device)
    start = D.mT @ X / (features * atoms)
    fused, plain = both_forms(
        lambda: nesterov_nnls(D, X, U, U[..., :1, :], 6, init=start), kernels.nesterov_kernel
    )
    torch.testing.assert_close(fused, plain, rtol=1e-4, atol=1e-6)


@devices
def test_what_a_kernel_cannot_do_is_left_to_the_plain_form(device, monkeypatch):
    x = torch.ones(2, device=device)
    monkeypatch.delenv("TORCHSE_FUSED", raising=False)
    assert not fuses(x)
    monkeypatch.setenv("TORCHSE_FUSED", "1")
    assert fuses(x)
    assert not fuses(x.double())
    assert not fuses(x, atoms=MOST_ATOMS + 1)
    assert not fuses(x.requires_grad_())


@architectures
@pytest.mark.parametrize("name", ["kl_kernel", "nesterov_kernel"])
@pytest.mark.parametrize("atoms", [40, 80, MOST_ATOMS])
def test_kernels_compile(architecture, name, atoms):
    integers = ["frames", "features", "atoms", "iterations"]
    assert_compiles(getattr(kernels, name), architecture, integers, kernels.configuration(atoms, False))


@pytest.mark.skipif(INTERPRETED, reason="this is that process")
def test_all_kernels_in_the_interpreter():
    files = sorted(Path(__file__).parents[1].glob("*/test_kernels.py"))
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "cpu", *files]
    done = subprocess.run(command, env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
