import pytest
import torch
from torch import nn

from torchse import InputError
from torchse.enhancers.adapter import as_enhancer


class Net(nn.Module):
    """Depends on the level, on the whole length and on its mode, and spoils its input."""

    def __init__(self):
        super().__init__()
        self.scale, self.drop, self.frozen = (
            nn.Parameter(torch.tensor(3.0)),
            nn.Dropout(),
            nn.Dropout().eval(),
        )

    def forward(self, noisy):
        self.cached = torch.ones(())
        return self.drop(noisy.sub_(noisy.mean(-1, keepdim=True)) * self.scale).tanh()


def test_each_item_gets_what_the_module_gives_it_alone_and_the_module_is_left_as_it_came():
    net, noisy, lengths = Net(), torch.rand(3, 2000) / 4, [2000, 900, 2000]
    before = noisy.clone()
    with torch.no_grad():
        clean = as_enhancer(net)(noisy, lengths)
    assert torch.equal(noisy, before)
    assert (net.training, net.drop.training, net.frozen.training) == (True, True, False)
    assert not net.cached.is_inference()
    for row, result, length in zip(noisy, clean, lengths, strict=True):
        torch.testing.assert_close(result[:length], (3 * (row[:length] - row[:length].mean())).tanh())


@pytest.mark.parametrize("length", [1, 100, 4000 * 70])
def test_any_length_reaches_the_module_in_sizes_that_it_can_take(length):
    class Reflecting(nn.Module):
        sample_rate = 4000.0

        def forward(self, noisy):
            assert noisy.shape[-1] <= 30 * 4000
            return nn.functional.pad(noisy, (128, 0), "reflect")[:, None, 128:] / 2

    noisy = torch.randn(length)
    torch.testing.assert_close(as_enhancer(Reflecting())(noisy), noisy / 2)


def test_the_rate_and_the_dtype_are_the_modules():
    model = as_enhancer(Net().double())
    assert (model.sample_rate, model.anchor.dtype) == (16000, torch.float64)


def test_another_shape_is_refused_by_name():
    with pytest.raises(InputError, match=r"AvgPool1d must return .* gave \(1, 500\) for \(1, 1000\)"):
        as_enhancer(nn.AvgPool1d(2))(torch.ones(1000))
