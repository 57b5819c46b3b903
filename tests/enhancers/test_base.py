import pytest
import torch

import torchse
from tests.models import difference, model_of


class Scaled(torchse.Enhancer):
    """As a user would write it. The gain shows which sample it got."""

    learns = False

    def denoise(self, noisy, lengths, noise):
        return noisy * (0.5 if noise is None else len(noise) / 8000)


def test_a_subclass_gets_each_items_sample_by_itself():
    samples = torch.ones(3, 8000) * (torch.arange(8000) < torch.tensor([8000, 0, 2000])[:, None])
    assert Scaled()(torch.ones(3, 2, 100), noise=samples[:, None])[:, :, 0].tolist() == [
        [1, 1],
        [0.5, 0.5],
        [0.25, 0.25],
    ]


@pytest.mark.parametrize("shape", [(100,), (3, 100)])
def test_samples_that_fit_no_item_are_refused(shape):
    with pytest.raises(torchse.InputError, match=r"noise has the shape \(2, 2000\).*one for each"):
        model_of("wiener")(torch.ones(shape), noise=torch.ones(2, 2000))


@pytest.mark.parametrize("name", ["default", "wiener", "stft_nmf"])
def test_a_mistyped_keyword_is_named(name):
    with pytest.raises(torchse.InputError, match="'lenghts'; the nearest is 'lengths'"):
        model_of(name)(torch.ones(2, 100), lenghts=[100, 50])
    with pytest.raises(torchse.InputError, match="'noise_powr'"):
        model_of(name).blocks(noise_powr=torch.ones(257))


@pytest.mark.filterwarnings("ignore:.*jit.trace")
def test_tracing_is_refused():
    with pytest.raises(torchse.InputError, match="cannot be traced"):
        torch.jit.trace(model_of("logmmse"), torch.ones(2, 1000))


def test_half_on_a_parent_module_leaves_the_enhancer_exact(noisy):
    parent = torch.nn.Sequential(torchse.load("swdl"), torch.nn.Linear(4000, 1)).half()
    assert parent(noisy[:4000].half()).dtype == torch.float16
    assert torch.equal(parent[0].dictionary, model_of("swdl").dictionary)


def test_an_item_of_no_length_is_silent(noisy):
    batch = model_of("wiener")(noisy[:8000].view(2, -1), [0, 4000], noise=None)
    assert not batch[0].any()
    assert difference(batch[1], model_of("wiener")(noisy[4000:8000])) < -80
    assert not model_of("default")(noisy[:100], [0]).any()
