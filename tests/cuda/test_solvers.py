import pytest
import torch

from tests.models import difference
from torchse import solvers, transforms


@pytest.fixture
def V(noisy):
    return transforms.STFT(256)(noisy[:48000].view(3, -1)).abs().mT + 1e-3


@pytest.mark.parametrize("divergence", ["kl", "euclidean", "itakura-saito"])
@pytest.mark.parametrize("options", [{}, {"extrapolate": True, "tol": 1e-6}], ids=["plain", "extrapolated"])
def test_nmf(device, V, divergence, options):
    here, there = (torch.matmul(*solvers.nmf(x, 8, 20, divergence, **options)) for x in (V, V.to(device)))
    assert difference(there.cpu(), here) < -45


@pytest.mark.parametrize(("precision", "limit"), [(None, -70), (torch.bfloat16, -30)])
def test_activations(device, V, precision, limit):
    W = solvers.nmf(V[0], 8, 20)[0]
    for solve in (solvers.nmf_activations, lambda V, W, **options: solvers.nesterov_nnls(W, V, **options)):
        H = solve(V.to(device), W.to(device), iterations=20, precision=precision).cpu()
        assert difference(W @ H, W @ solve(V, W, iterations=20)) < limit


@pytest.mark.parametrize("name", ["DTCWT", "DTCWPT", "DWPT"])
def test_wavelets_reconstruct_to_single_precision(device, noisy, name):
    transform, signals = getattr(transforms, name)(6).to(device), noisy[:48000].view(3, -1)
    assert difference(transform.inverse(transform(signals.to(device)), 16000).cpu(), signals) < -100
