import copy

import pytest
import torch
from torch import nn

from torchse import products
from torchse.training.optimizers import MuonAdamW, orthogonalised
from torchse.training.schedules import warm_up_and_decay


def test_it_steps_as_torchs_muon_and_adamw_do():
    torch.manual_seed(0)
    start = nn.ModuleDict({"a": nn.Linear(8, 24), "b": nn.Linear(8, 24), "head": nn.Linear(8, 3)})
    start.idle = nn.Parameter(torch.ones(4, 4))
    ours, theirs = copy.deepcopy(start), copy.deepcopy(start)
    rest = [theirs.a.bias, theirs.b.bias, *theirs.head.parameters()]
    optimizers = [
        MuonAdamW(ours.named_parameters(), 0.01),
        torch.optim.Muon([theirs.a.weight, theirs.b.weight], 0.01, 0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, 0.01, (0.9, 0.98), weight_decay=0),
    ]
    for inputs in torch.randn(4, 32, 8):
        for network in (ours, theirs):
            network.zero_grad()
            sum(layer(inputs).sin().sum() for layer in network.values()).backward()
        for optimizer in optimizers:
            optimizer.step()
    for first, got, wanted in zip(start.parameters(), ours.parameters(), theirs.parameters(), strict=True):
        assert (got - wanted).norm() <= 0.05 * (wanted - first).norm()


def test_a_processor_without_bfloat16_does_not_emulate_it(monkeypatch):
    monkeypatch.setattr(products, "_cpu_has_bfloat16", lambda: False)
    matrices = torch.randn(2, 40, 16, generator=torch.Generator().manual_seed(0))
    U, S, Vh = torch.linalg.svd(matrices.double(), full_matrices=False)
    S = S / S.norm(dim=-1, keepdim=True)
    for _ in range(5):
        S = 3.4445 * S - 4.7750 * S**3 + 2.0315 * S**5
    torch.testing.assert_close(orthogonalised(matrices).double(), U * S[:, None] @ Vh, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("shape", "late"), [("linear", 0.25), ("cosine", 0.1464)])
def test_the_rate_rises_stays_and_falls(shape, late):
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1.0)
    (factor,) = warm_up_and_decay(optimizer, 100, warm_up=0.1, decay=0.2, shape=shape).lr_lambdas
    assert [factor(step) for step in (4, 9, 80, 90, 95)] == pytest.approx([0.5, 1, 1, 0.5, late], abs=1e-4)
