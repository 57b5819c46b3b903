"""Training on a GPU, in its default precision."""

import pytest
import torch

import torchse
from tests.models import difference


@pytest.fixture
def pairs(noisy, speech):
    return torch.utils.data.TensorDataset(*(signal[:128000].view(4, -1) for signal in (noisy, speech)))


def error(model, pairs, device):
    with torch.no_grad():
        return difference(model(pairs.tensors[0].to(device)).cpu(), pairs.tensors[1])


def test_a_fresh_network_learns_and_its_file_runs_on_the_cpu(device, pairs, tmp_path):
    torch.manual_seed(0)
    model = torchse.BandLSTM(steps=60 if device.type == "cuda" else 8, batch_size=2, clip_seconds=1).to(
        device
    )
    before = error(model, pairs, device)
    after = error(model.fit(pairs, loss=torch.nn.MSELoss()), pairs, device)
    assert after < before
    model.save(tmp_path / "model.safetensors")
    assert error(torchse.load(tmp_path / "model.safetensors"), pairs, "cpu") == pytest.approx(after, abs=0.1)


@pytest.mark.parametrize("name", ["default", "swdl", "dtcwt_nmf"])
def test_adapting_changes_the_weights_and_keeps_the_model_sound(device, pairs, name):
    model = torchse.load(name, steps=2).to(device)
    before, weights = error(model, pairs, device), [x.clone() for x in model.state_dict().values()]
    model.fit(pairs, loader={"batch_size": 2})
    assert not all(map(torch.equal, weights, model.state_dict().values()))
    assert error(model, pairs, device) < before + 3


@pytest.mark.parametrize("frozen", [0, 2], ids=["all weights", "the first layers frozen"])
def test_a_loop_of_ones_own_gets_the_gradients_of_the_cpu(device, pairs, frozen):
    def gradients(place):
        model = torchse.load("default").to(place).requires_grad_().train()
        for weight in list(model.parameters())[:frozen]:
            weight.requires_grad_(False)
        noisy, clean = (signals[:, :8000].to(place) for signals in pairs[1:3])
        (model(noisy) - clean).square().sum().backward()
        return torch.cat([x.grad.flatten() for x in model.parameters() if x.grad is not None]).cpu()

    assert difference(gradients(device), gradients("cpu")) < -25
