"""The fused Triton kernels beside the plain torch forms, and whole models with each."""

import os
from collections.abc import Iterator
from functools import partial
from unittest import mock

import torch
from torch import Tensor

from benchmarks import enhancers, inputs
from benchmarks.measure import OURS, Bench, Row, Run
from torchse.estimators import noise, snr
from torchse.solvers import nesterov_nnls, nmf_activations

PLAIN = "Plain form"


def _with_fusion(switch: str, run: Run) -> Tensor:
    with mock.patch.dict(os.environ, TORCHSE_FUSED=switch):
        return run()


def _row(bench: Bench, feature: str, interface: str, workload: str, run: Run, **columns: float) -> Row:
    times = bench.measure({OURS: partial(_with_fusion, "1", run), PLAIN: partial(_with_fusion, "0", run)})
    fused, plain = times.results.values()
    figures = {"Relative difference": f"{(fused - plain).norm() / plain.norm():.0e}"}
    return times.row(f"`{feature}`", interface, workload, figures=figures, **columns)


def rows(bench: Bench) -> Iterator[Row]:
    items, frames, bins = (1, 4, 17) if bench.smoke else (256, 625, 257)
    iterations = 1 if bench.smoke else 30
    generator = torch.Generator().manual_seed(0)
    power, weights = torch.rand(2, items, frames, bins, generator=generator).to(bench.device) * 4 + 0.01
    atoms = torch.rand(bins, 256, generator=generator).to(bench.device) ** 4
    runs = {
        "nmf_activations": lambda: nmf_activations(power.mT, atoms[:, :80], iterations),
        "nesterov_nnls": lambda: nesterov_nnls(atoms, power.mT, weights.mT, 0.1, iterations),
        "noise.track": lambda: noise.track(power)[0],
        "snr.decision_directed": lambda: snr.decision_directed(power, snr.log_mmse_estimate, 0.96, 0.003)[0],
    }
    for name, run in runs.items():
        yield _row(bench, name, "function", f"{items} × {frames} frames", run)

    batch = inputs.single(0.02) if bench.smoke else inputs.clips(256, 8, 12)
    for name in ("wiener",) if bench.smoke else ("swdl", "dtcwt_nmf", "default"):
        run = enhancers.module(bench, name, batch)
        yield _row(bench, name, "module", batch.name, run, audio_seconds=batch.seconds)
