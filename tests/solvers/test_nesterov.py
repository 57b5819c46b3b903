import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from torch._subclasses.fake_tensor import FakeTensorMode

from torchse.errors import InputError
from torchse.solvers import nesterov_nnls, tiles

seeded = settings(max_examples=20, deadline=None, derandomize=True, database=None)
sizes = st.tuples(st.integers(3, 40), st.integers(1, 60), st.integers(0, 999))


def problem(features, atoms, seed=0, frames=3, batch=(), dtype=torch.float64):
    generator = torch.Generator().manual_seed(seed)
    D, X, U = (
        torch.rand(shape, generator=generator, dtype=dtype)
        for shape in ((features, atoms), (*batch, features, frames), (*batch, features, frames))
    )
    return D**3, X, 10 ** (2 * U - 1)


def objective(D, X, U, beta, G):
    return (U * (D @ G - X) ** 2).sum(-2) / 2 + (beta * G).sum(-2)


def scipy_minimum(D, x, u, beta):
    def value_and_gradient(g):
        error = D @ g - x
        return u @ error**2 / 2 + beta * g.sum(), D.T @ (u * error) + beta

    atoms, options = D.shape[1], {"ftol": 1e-15, "gtol": 1e-10}
    return minimize(
        value_and_gradient, np.zeros(atoms), jac=True, bounds=[(0, None)] * atoms, options=options
    ).fun


@seeded
@given(size=sizes, beta=st.sampled_from([0.03, 0.3, 3.0]), signed=st.booleans())
def test_the_optimum_is_reached(size, beta, signed):
    D, X, U = problem(*size)
    D = D - 0.2 * signed
    G = nesterov_nnls(D, X, U, beta, 3000)
    best = [scipy_minimum(D.numpy(), x, u, beta) for x, u in zip(X.T.numpy(), U.T.numpy(), strict=True)]
    np.testing.assert_allclose(objective(D, X, U, beta, G), best, rtol=1e-4)
    gradient = (D.T @ (U * (D @ G - X)) + beta) / (D.abs().T @ (U * X) + beta).max()
    assert G.min() >= 0
    assert gradient.min() > -1e-3
    assert (gradient * (G > 0)).abs().max() < 1e-3


def test_single_precision_reaches_the_optimum_in_the_default_iterations():
    D, X, U = problem(257, 64, frames=80)
    G = nesterov_nnls(D.float(), X.float(), U.float(), 0.5)
    best = [scipy_minimum(D.numpy(), X[:, n].numpy(), U[:, n].numpy(), 0.5) for n in range(4)]
    assert G.dtype == torch.float32
    np.testing.assert_allclose(objective(D, X, U, 0.5, G.double())[:4], best, rtol=1e-4)
    coarse = nesterov_nnls(D.float(), X.float(), U.float(), 0.5, precision=torch.bfloat16)
    np.testing.assert_allclose(objective(D, X, U, 0.5, coarse.double())[:4], best, rtol=1e-2)


@pytest.mark.parametrize("shape", [(), (5,), (4, 1), (2, 1, 1), (2, 4, 5)])
def test_sparsity_broadcasts(shape):
    _, X, U = problem(4, 4, frames=5, batch=(2,))
    beta = torch.rand(shape, generator=torch.Generator().manual_seed(1), dtype=torch.float64)
    torch.testing.assert_close(nesterov_nnls(torch.eye(4), X, U, beta, 5), (X - beta / U).relu())


@pytest.mark.parametrize("tile", [1 << 10, 1 << 19])
@pytest.mark.parametrize("shared", [False, True])
def test_a_column_depends_on_itself_alone(tile, shared, monkeypatch):
    D, X, U = problem(10, 14, frames=150, batch=(3,))
    monkeypatch.setattr(tiles, "CPU_TILE_ELEMENTS", tile)
    G = nesterov_nnls(D if shared else torch.stack([D / 2, D / 3, D]), X, U[0, :, :1], 0.1, 30)
    torch.testing.assert_close(G[2, :, 140:141], nesterov_nnls(D, X[2, :, 140:141], U[0, :, :1], 0.1, 30))


def test_a_start_at_the_optimum_stays_there_and_is_not_written_to():
    D, X, U = problem(12, 4)
    best = nesterov_nnls(D, X, U, 0.1, 1000)
    kept = best.clone()
    torch.testing.assert_close(nesterov_nnls(D, X, U, 0.1, 3, init=best), kept, atol=1e-6, rtol=0)
    assert torch.equal(best, kept)


@pytest.mark.parametrize("beta", [0.0, 1e4])
def test_what_has_no_weight_or_no_atom_gives_zero(beta):
    D, X, U = problem(6, 4, dtype=torch.float32)
    D[:, 1], X[:, 0], U[:, 1] = 0, 0, 0
    G = nesterov_nnls(D, X, U, beta)
    assert G.isfinite().all()
    assert not G[1].any()
    assert not G[:, :2].any()


def test_gradients_are_right():
    inputs = [x.requires_grad_() for x in (*problem(5, 3), torch.tensor(0.1, dtype=torch.float64))]
    assert torch.autograd.gradcheck(lambda *inputs: nesterov_nnls(*inputs, iterations=4), inputs)


def test_nothing_waits_for_the_device():
    with FakeTensorMode():
        X = torch.rand(3, 9, 20, device="cuda")
        assert nesterov_nnls(X[0], X, X, X[:, :1, :1], 3).is_cuda


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"D": torch.ones(3, 2)}, "D must have"),
        ({"weights": torch.ones(3, 5)}, "weights must have"),
        ({"sparsity": -1.0}, "sparsity must be"),
        ({"sparsity": torch.ones(3)}, "sparsity must have"),
        ({"init": torch.ones(2, 4)}, "init must have"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        nesterov_nnls(**{"D": torch.ones(4, 2), "X": torch.ones(4, 5), **options})
