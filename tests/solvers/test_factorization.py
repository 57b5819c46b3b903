import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import non_negative_factorization
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from torchse.errors import InputError
from torchse.solvers import extrapolation, nmf, nmf_activations, tiles

BETAS = {"kl": 1, "euclidean": 2, "itakura-saito": 0, -0.5: -0.5, 0.5: 0.5, 1.5: 1.5, 3: 3}
both = pytest.mark.parametrize("divergence", ["kl", "euclidean"])
named = pytest.mark.parametrize("divergence", ["kl", "euclidean", "itakura-saito"])
every = pytest.mark.parametrize("divergence", BETAS)
either_way = pytest.mark.parametrize("extrapolate", [False, True])
seeded = settings(max_examples=15, deadline=None, derandomize=True, database=None)
sizes = st.tuples(st.integers(2, 40), st.integers(2, 60), st.integers(1, 9), st.integers(0, 999))


def problem(features, frames, rank, seed=0, batch=(), dtype=torch.float64):
    generator = torch.Generator().manual_seed(seed)
    shapes = (features, frames), (features, rank), (rank, frames)
    return [torch.rand(*batch, *shape, generator=generator, dtype=dtype) + 0.01 for shape in shapes]


def cost(V, model, divergence):
    beta = BETAS[divergence]
    if beta == 0:
        terms = V / model - (V / model).log() - 1
    elif beta == 1:
        terms = torch.xlogy(V, V / model) - V + model
    else:
        terms = (V**beta + (beta - 1) * model**beta - beta * V * model ** (beta - 1)) / (beta * (beta - 1))
    return terms.sum((-2, -1))


def assert_near(actual, expected, tolerance=1e-4):
    expected = torch.as_tensor(expected)
    assert actual.shape == expected.shape
    assert (actual - expected).norm() <= tolerance * expected.norm()


def scikit_learn(V, W, H, iterations, divergence, **options):
    rank = len(H)
    W, H = None if W is None else W.numpy().copy(), H.numpy().copy()
    return non_negative_factorization(
        V.numpy(), W, H, rank, init="custom", solver="mu", beta_loss=BETAS[divergence], tol=0,
        max_iter=iterations, **options
    )[:2]  # fmt: skip


@every
@seeded
@given(size=sizes)
def test_updates_match_scikit_learn(divergence, size):
    V, W, H = problem(*size)
    ours = nmf(V, len(H), 30, divergence, init=(W, H))
    for actual, expected in zip(ours, scikit_learn(V, W, H, 30, divergence), strict=True):
        assert_near(actual, expected, 1e-6)


@named
def test_many_tiles_in_single_precision_match_scikit_learn(divergence):
    V, W, H = problem(513, 2300, 24, dtype=torch.float32)
    ours = nmf(V, 24, 15, divergence, init=(W, H))
    for actual, expected in zip(ours, scikit_learn(V, W, H, 15, divergence), strict=True):
        assert actual.dtype == torch.float32
        assert_near(actual, expected)


@named
@pytest.mark.parametrize("sparsity", [0.0, 0.7])
def test_activations_match_scikit_learn(divergence, sparsity):
    V, W, H = problem(257, 2100, 20, dtype=torch.float32)
    start = torch.full_like(H, (V.mean() / 20).sqrt())  # where scikit-learn starts
    options = {"update_H": False, "alpha_W": sparsity / 257, "l1_ratio": 1}
    # With a fixed dictionary, scikit-learn adds the penalty to its cached KL denominator at each iteration.
    iterations = 1 if sparsity and divergence == "kl" else 20
    expected = scikit_learn(V.T, None, W.T, iterations, divergence, **options)[0].T
    assert_near(nmf_activations(V, W, iterations, divergence, sparsity, init=start), expected)


@every
@seeded
@given(size=sizes, sparsity=st.sampled_from([0.0, 0.3]), held=st.integers(0, 3))
def test_the_cost_never_rises_and_fixed_atoms_stay(divergence, size, sparsity, held):
    V, W, _ = problem(*size, batch=(2,))
    V, fixed, seen = V * (V > 0.3) if BETAS[divergence] >= 1 else V, W[0, :, :held], {}
    W, H = nmf(V, W.shape[-1], 20, divergence, sparsity, fixed=fixed, on_step=seen.__setitem__)
    costs = torch.stack(list(seen.values()))
    assert list(seen) == list(range(1, 21))
    assert (costs.diff(dim=0) <= 1e-10).all()
    torch.testing.assert_close(costs[-1], cost(V, W @ H, divergence) + sparsity * H.sum((1, 2)))
    assert torch.equal(W[..., : fixed.shape[-1]], fixed.expand(2, -1, -1))


@both
def test_unit_atoms_follow_eggert_and_koerner(divergence):
    V, *start = problem(12, 30, 5)
    X, W, H = V.numpy(), start[0].numpy().copy(), start[1].numpy()
    W[:, 2:] /= np.linalg.norm(W[:, 2:], axis=0)

    def parts():
        return (X / (W @ H), np.ones_like(X)) if divergence == "kl" else (X, W @ H)

    for _ in range(10):
        A, B = (part @ H.T for part in parts())
        new = W * (A + W * (B * W).sum(0)) / (B + W * (A * W).sum(0))
        W[:, 2:] = (new / np.linalg.norm(new, axis=0))[:, 2:]
        A, B = (W.T @ part for part in parts())
        H = H * A / (B + 0.2)
    ours = nmf(V, 5, 10, divergence, 0.2, init=start, fixed=start[0][:, :2], normalize=True)
    assert_near(ours[0], W, 1e-10)
    assert_near(ours[1], H, 1e-10)


@both
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("tile", [1 << 12, 1 << 19])
@either_way
def test_a_padded_item_equals_itself_alone(extrapolate, divergence, normalize, tile, monkeypatch):
    V, W, _ = problem(20, 300, 6, batch=(2, 3), dtype=torch.float32)
    V[1, 2, :, 70:] = 0
    options = {"fixed": W[0, 0, :, :2], "normalize": normalize, "seed": 3, "extrapolate": extrapolate}
    alone = nmf(V[1, 2, :, :70], 6, 25, divergence, 0.1, **options)
    monkeypatch.setattr(tiles, "CPU_TILE_ELEMENTS", tile)
    W, H = nmf(V.mT.contiguous().mT, 6, 25, divergence, 0.1, **options)
    assert_near(W[1, 2], alone[0])
    assert_near(H[1, 2, :, :70], alone[1])


@both
@pytest.mark.parametrize("tile", [1 << 12, 1 << 19])
@pytest.mark.parametrize("dictionaries", [(), (3,), (2, 1), (2, 3)])
def test_activations_of_a_column_depend_on_it_alone(divergence, tile, dictionaries, monkeypatch):
    V, W = problem(20, 200, 6, batch=(2, 3))[0], problem(20, 1, 6, batch=dictionaries)[1]
    monkeypatch.setattr(tiles, "CPU_TILE_ELEMENTS", tile)
    alone = nmf_activations(V[1, 2, :, 180:181], W.expand(2, 3, -1, -1)[1, 2], 20, divergence, 0.1)
    assert_near(nmf_activations(V, W, 20, divergence, 0.1)[1, 2, :, 180:181], alone, 1e-10)


@both
@pytest.mark.parametrize("level", [0, 1e-9, 1, 1e9])
@pytest.mark.parametrize("normalize", [False, True])
def test_zeros_give_neither_nan_nor_denormals(divergence, level, normalize):
    V, W, _ = problem(12, 30, 5, dtype=torch.float32)
    V = V * (V > 0.8) * level
    V[3], V[:, 4], W[:, 1], W[5] = 0, 0, 0, 0
    factors = nmf(V, 5, 150, divergence, 0.5, normalize=normalize)
    for factor in (*factors, nmf_activations(V, W, 150, divergence, 0.5)):
        assert factor.isfinite().all()
        assert factor.min() >= torch.finfo(torch.float32).tiny


@named
@either_way
@pytest.mark.parametrize("level", [1e-6, 1e6])
def test_the_model_scales_with_the_data(extrapolate, divergence, level):
    V = problem(12, 30, 4, dtype=torch.float32)[0]
    scaled, plain = (
        torch.matmul(*nmf(data, 4, 20, divergence, extrapolate=extrapolate)) for data in (V * level, V)
    )
    assert_near(scaled / level, plain)


@named
@either_way
def test_gradients_are_right(divergence, extrapolate):
    V, W, H = (x.requires_grad_() for x in problem(4, 5, 3))
    assert torch.autograd.gradcheck(lambda V, W: nmf_activations(V, W, 3, divergence, 0.1), (V, W))

    def factors(V, W, H):
        return nmf(
            V, 3, 2, divergence, 0.1, init=(W, H), fixed=W[:, :1], normalize=True, extrapolate=extrapolate
        )

    assert torch.autograd.gradcheck(factors, (V, W, H))


@both
def test_gradients_flow_through_many_large_tiles(divergence):
    V, W, _ = problem(300, 2000, 16, dtype=torch.float32)
    fixed = W[:, :8].requires_grad_()
    factors = nmf(V, 16, 2, divergence, fixed=fixed)
    assert_near(factors[1].detach(), nmf(V, 16, 2, divergence, fixed=fixed.detach())[1])
    assert torch.autograd.grad(factors[1].square().sum(), fixed)[0].abs().min() > 0


@both
def test_inputs_and_global_state_are_left_alone(divergence):
    V, W, H = (x.mT.contiguous().mT for x in problem(6, 7, 3))
    before = [x.clone() for x in (V, W, H, torch.get_rng_state())]
    results = [*nmf(V, 3, 3, divergence), *nmf(V, 3, 3, divergence, init=(W, H))]
    results.append(nmf_activations(V, W, 3, divergence, init=H))
    assert all(map(torch.equal, before, (V, W, H, torch.get_rng_state())))
    assert not any(result.is_inference() for result in results)
    assert not torch.equal(results[0], nmf(V, 3, 3, divergence, seed=1)[0])


@named
@either_way
def test_lower_precision_reaches_the_same_cost(divergence, extrapolate):
    V = problem(129, 700, 16, dtype=torch.float32)[0]
    full, coarse = (
        nmf(V, 16, 20, divergence, precision=precision, extrapolate=extrapolate)
        for precision in (None, torch.bfloat16)
    )
    assert coarse[0].dtype == coarse[1].dtype == torch.float32
    assert_near(cost(V, torch.matmul(*coarse), divergence), cost(V, torch.matmul(*full), divergence), 0.01)


@named
def test_a_callers_autocast_changes_nothing(divergence):
    V = problem(12, 30, 4, dtype=torch.float32)[0]
    with torch.autocast("cpu"):
        W, H = nmf(V, 4, 5, divergence)
        activations = nmf_activations(V, W, 5, divergence)
    assert torch.equal(H, nmf(V, 4, 5, divergence)[1])
    assert torch.equal(activations, nmf_activations(V, W, 5, divergence))


@pytest.fixture(scope="module")
def spectrogram(noisy):
    return (
        torch.stft(noisy[:64000], 256, 256, window=torch.hann_window(256), return_complex=True).abs() + 1e-4
    )


@every
def test_extrapolation_reaches_scikit_learns_cost_in_a_third_of_the_iterations(divergence, spectrogram):
    V = spectrogram.double()
    _, W, H = problem(*V.shape, 10)
    solver = "cd" if divergence == "euclidean" else "mu"
    options = {"solver": solver, "beta_loss": BETAS[divergence], "max_iter": 200, "tol": 0, "init": "custom"}
    left, right, _ = non_negative_factorization(V.numpy(), W.numpy().copy(), H.numpy().copy(), 10, **options)
    ours = torch.matmul(*nmf(V, 10, 66, divergence, init=(W, H), extrapolate=True))
    assert cost(V, ours, divergence) < 1.01 * cost(V, torch.from_numpy(left @ right), divergence)


@named
@pytest.mark.parametrize("normalize", [False, True])
def test_extrapolation_ends_at_a_stationary_point(divergence, normalize):
    V, fixed, _ = problem(12, 20, 1)
    sparsity = 0.1 * normalize
    W, H = nmf(V, 3, 600, divergence, sparsity, fixed=fixed, normalize=normalize, extrapolate=True)
    assert torch.equal(W[:, :1], fixed)
    learned, H = W[:, 1:].clone().requires_grad_(), H.clone().requires_grad_()
    atoms = torch.cat([fixed, learned / learned.norm(dim=0) if normalize else learned], 1)
    total = cost(V, atoms @ H, divergence) + sparsity * H.sum()
    for factor, gradient in zip((learned, H), torch.autograd.grad(total, (learned, H)), strict=True):
        assert torch.minimum(factor, gradient).abs().max() < 5e-3  # Karush, Kuhn and Tucker


@every
@seeded
@given(
    size=sizes, level=st.sampled_from([1e-6, 1, 1e6]), sparsity=st.sampled_from([0, 0.3]), unit=st.booleans()
)
def test_extrapolation_never_ends_ten_iterations_worse(divergence, size, level, sparsity, unit):
    V, _, H = problem(*size, batch=(2,), dtype=torch.float32)
    V, seen = level * (V**6 * (V > 0.3) if BETAS[divergence] > 0 else V**4), {}
    options = {"extrapolate": True, "normalize": unit, "on_step": seen.__setitem__}
    factors = nmf(V, H.shape[-2], 40, divergence, sparsity, **options)
    assert all(factor.isfinite().all() and factor.min() >= 0 for factor in factors)
    assert (torch.stack(list(seen.values())[9::10]).diff(dim=0) <= 0).all()


@both
def test_steps_that_are_too_long_are_undone_and_shortened(divergence, spectrogram, monkeypatch):
    plain = cost(spectrogram, torch.matmul(*nmf(spectrogram, 6, 100, divergence)), divergence)
    monkeypatch.setattr(extrapolation, "GAIN", 4)
    monkeypatch.setattr(extrapolation, "OVERSHOOT", 2)
    bold = nmf(spectrogram, 6, 150, divergence, extrapolate=True)
    assert cost(spectrogram, torch.matmul(*bold), divergence) < 1.05 * plain


@named
@either_way
def test_tol_stops_each_item_where_its_cost_has_levelled_off(divergence, extrapolate):
    V, seen = problem(15, 40, 4, batch=(20,))[0] ** torch.linspace(1, 4, 20)[:, None, None], {}
    options = {"tol": 1e-4, "extrapolate": extrapolate}
    W, H = nmf(V, 4, 10_000, divergence, **options)
    for item in (0, 19):
        seen.clear()
        alone = nmf(V[item], 4, 10_000, divergence, on_step=seen.__setitem__, **options)
        assert_near(W[item] @ H[item], torch.matmul(*alone), 1e-6)
        *_, earlier, before, last = list(seen.values())[9::10]
        assert before - last <= 1e-3 * last
        assert earlier - before > 1e-3 * before or earlier == before


@pytest.mark.parametrize("shape", [(5, 0), (0, 5, 4), (2, 5, 0), (5, 4)])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_shapes_and_dtypes_are_kept_even_when_empty(shape, dtype):
    V = torch.ones(shape, dtype=dtype)
    W, H = nmf(V, 2, 3, tol=1e-3, extrapolate=True) if dtype == torch.float32 else nmf(V, 2, 3)
    assert (W @ H).shape == (W @ nmf_activations(V, W)).shape == shape
    assert W.dtype == H.dtype == dtype
    assert W.isfinite().all()


@named
@either_way
def test_nothing_waits_for_the_device(divergence, extrapolate):
    with FakeTensorMode():
        V = torch.rand(3, 9, 20, device="cuda")
        W, _ = nmf(
            V,
            4,
            2,
            divergence,
            fixed=V[0, :, :1],
            normalize=True,
            extrapolate=extrapolate,
            on_step=lambda step, cost: None,
        )
        assert nmf_activations(V, W, 2, divergence, precision=torch.bfloat16).is_cuda


@either_way
def test_the_random_start_goes_to_the_device_without_blocking(extrapolate):
    class Copies(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            if function is torch.ops.aten._to_copy.default and result.device != args[0].device:
                blocking.append(not kwargs.get("non_blocking"))
            return result

    blocking = []
    with FakeTensorMode(), Copies():
        nmf(torch.rand(3, 9, 20, device="cuda"), 4, 1, extrapolate=extrapolate)
    assert blocking == [False, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda V: nmf(V, 0), "rank"),
        (lambda V: nmf((V / 2).log(), 4), "V must be non-negative"),
        (lambda V: nmf(V.tril().log(), 4), "V must be finite"),
        (lambda V: nmf(V.T * torch.nan, 4), "V must be finite"),
        (lambda V: nmf(V.tril(), 2, divergence="itakura-saito"), "V holds zeros"),
        (lambda V: nmf(V, 5, fixed=-V), "fixed must be non-negative"),
        (lambda V: nmf(V, 5, init=(V, -V.T @ V)), "the starting H must be non-negative"),
        (lambda V: nmf_activations(V, -V), "W must be non-negative"),
        (lambda V: nmf(V, 2, divergence=torch.nan), "finite β"),
        (lambda V: nmf(V, 2, tol=-1), "tol"),
        (lambda V: nmf(V, 1, fixed=V), "rank counts the fixed"),
        (lambda V: nmf(V, 2, -1), "iterations"),
        (lambda V: nmf(V, 2, divergence="euclid"), "nearest is 'euclidean'"),
        (lambda V: nmf(V, 2, sparsity=-1), "sparsity"),
        (lambda V: nmf(V, 2, init=(V, V)), "starting W"),
        (lambda V: nmf(V[0], 2), "two or more axes"),
        (lambda V: nmf(V.long(), 2), "floating-point"),
        (lambda V: nmf(V, 2, precision=torch.float16), "precision"),
        (lambda V: nmf_activations(V, V.T), "W must have the shape"),
        (lambda V: nmf_activations(V.expand(2, -1, -1), V.expand(3, -1, -1)), "do not broadcast"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(torch.ones(4, 5))
