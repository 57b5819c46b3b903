"""What the two benchmarks of the solvers share: spectrograms, the peers, and the cost."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor

from benchmarks import inputs
from benchmarks.measure import Bench
from torchse.solvers.divergences import BETAS

PAUSE_SECONDS = 0.1  # a library's threads spin for a while after it returns, and would slow the next

Factors = tuple[Tensor, Tensor]


class Case(NamedTuple):
    features: int
    frames: int
    rank: int
    divergence: str
    learns: bool = True  # the dictionary too, or else only the activations

    @property
    def size(self) -> str:
        return f"{self.features}×{self.frames}, {self.rank}"


@contextmanager
def like_threads() -> Iterator[None]:
    """Give NumPy as many threads as torch has, and silence the peers."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(torch.get_num_threads()), warnings.catch_warnings(action="ignore"):
        yield


def problem(bench: Bench, case: Case) -> tuple[Tensor, Factors]:
    """Magnitudes, or powers for Itakura-Saito, and a start as scikit-learn draws it."""
    n_fft = case.features // 2 * 4
    sound = inputs.recorded(bench.speech, 256 * case.frames)
    hop = min(len(sound) // case.frames, 256)
    spectrum = torch.stft(sound, n_fft, hop, window=torch.hann_window(n_fft), return_complex=True)
    V = (spectrum[: case.features, : case.frames].abs() + 1e-3).contiguous()
    V = V.square() if case.divergence == "itakura-saito" else V
    level, generator = (V.mean() / case.rank).sqrt(), torch.Generator().manual_seed(0)
    W, H = (
        torch.randn(shape, generator=generator).abs() * level
        for shape in ((case.features, case.rank), (case.rank, case.frames))
    )
    # scikit-learn starts from this constant when the dictionary is fixed, whatever it is given.
    return V, (W, H if case.learns else torch.full_like(H, level))


def scikit_learn(case: Case, V: Tensor, start: Factors, iterations: int, best: bool = False) -> Factors:
    """Its multiplicative updates, unless its `best` solver is asked for and is coordinate descent."""
    from sklearn.decomposition import non_negative_factorization

    (W, H), beta = (factor.numpy() for factor in start), BETAS[case.divergence]
    solver = "cd" if best and beta == 2 else "mu"
    options = {"solver": solver, "beta_loss": beta, "max_iter": iterations, "tol": 0, "init": "custom"}
    if case.learns:
        left, right, _ = non_negative_factorization(V.numpy(), W.copy(), H.copy(), case.rank, **options)
        return torch.from_numpy(left), torch.from_numpy(right)
    left, _, _ = non_negative_factorization(V.numpy().T, None, W.T, case.rank, update_H=False, **options)
    return start[0], torch.from_numpy(left).T


def torchnmf(case: Case, V: Tensor, start: Factors, iterations: int) -> Factors:
    from torchnmf.nmf import NMF

    model = NMF(W=start[0].clone(), H=start[1].T.contiguous(), trainable_W=case.learns).to(V.device)
    model.fit(V.T, beta=BETAS[case.divergence], tol=-float("inf"), max_iter=iterations)
    return model.W.detach(), model.H.detach().T


def cost(case: Case, V: Tensor, factors: Factors) -> float:
    model = (factors[0].to(V) @ factors[1].to(V)).clamp_min(1e-20)
    if case.divergence == "euclidean":
        return float((V - model).square().sum()) / 2
    ratio = V / model
    return float((V * ratio.log() - V + model if case.divergence == "kl" else ratio - ratio.log() - 1).sum())
