"""`tests/solvers/test_kernels.py` runs these in Triton's interpreter too."""

import pytest
import torch

import torchse
from tests.models import difference
from tests.solvers.fused import architectures, assert_compiles, both_forms, devices
from torchse.estimators import noise, snr

kernels = pytest.importorskip("torchse.estimators.kernels", reason="needs Triton")


def spectra(device):
    """Noise with a silent start, and a loud burst that lasts until the tracker's presence sticks."""
    power = torch.empty(2, 37, 70).exponential_(generator=torch.Generator().manual_seed(0)).mT
    power[0, :3] = 0
    power[1, 12:] *= 1000
    return power.to(device)


def in_two_blocks(recursion, frames):
    first, state = recursion(frames[:, :5], None)
    second, state = recursion(frames[:, 5:], state)
    return first, second, state


@devices
def test_tracker_kernel_agrees_with_the_plain_form(device):
    power = spectra(device)
    fused, plain = both_forms(lambda: in_two_blocks(noise.track, power), kernels.tracker_kernel)
    torch.testing.assert_close(fused, plain, rtol=1e-3, atol=1e-35)


@devices
@pytest.mark.parametrize("rule", [snr.wiener_estimate, snr.log_mmse_estimate])
def test_prior_kernel_agrees_with_the_plain_form(device, rule):
    posterior = snr.posterior_snr(spectra(device), torch.ones((), device=device))[:, :20]

    def recursion(frames, previous):
        return snr.decision_directed(frames, rule, 0.96, 0.003, previous)

    fused, plain = both_forms(lambda: in_two_blocks(recursion, posterior), kernels.prior_kernel)
    torch.testing.assert_close(fused, plain, rtol=1e-4, atol=0)


@devices
def test_a_model_gives_the_same_with_every_kernel(device, noisy):
    model, clip = torchse.load("swdl", iterations=2).to(device), noisy[9000:10000].to(device)
    assert difference(*both_forms(lambda: model(clip).cpu(), kernels.tracker_kernel)) < -60


@architectures
@pytest.mark.parametrize(
    ("name", "constants"), [("tracker_kernel", {}), ("prior_kernel", {"LOG_MMSE": True})]
)
def test_kernels_compile(architecture, name, constants):
    assert_compiles(getattr(kernels, name), architecture, ["frames", "bins"], kernels.OPTIONS | constants)
