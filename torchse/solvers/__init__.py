"""Non-negative factorisation and least squares, as batched tensor code that knows nothing of speech."""

from torchse.solvers.factorization import nmf, nmf_activations
from torchse.solvers.nesterov import nesterov_nnls

__all__ = ["nesterov_nnls", "nmf", "nmf_activations"]
