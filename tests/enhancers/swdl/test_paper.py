import pytest
import torch
from scipy.signal import lfilter

import torchse


def searched(speech, pole, weighted):
    """The β that is found in noise of that colour, and the mean of (X̂ − Y)² / σ² there."""
    clean = torchse.audio.resample(speech[8000:40000], 16000, 8000)
    white = torch.randn(len(clean), generator=torch.Generator().manual_seed(0))
    noise = torch.from_numpy(lfilter([1], [1, -pole], white)).float()
    noise *= clean.std() / noise.std()
    model = torchse.load("swdl_paper", iterations=15, weighted=weighted)
    Y = model.stft((clean + noise)[None]).abs()
    variance = model.noise_power(noise).expand(Y.shape)
    beta = model.find_sparsity(Y, variance, torch.tensor([Y.shape[1]]))
    return float(beta), float(((model.magnitudes(Y, variance, beta) - Y).square() / variance).mean())


def test_the_weighted_rule_is_met_in_coloured_noise_where_the_published_one_takes_more(speech):
    (published, _), (beta, taken) = (searched(speech, 0.9, weighted) for weighted in (False, True))
    assert taken == pytest.approx(1, abs=0.05) and beta < published / 2


def test_in_white_noise_the_weighted_rule_is_the_published_one(speech):
    assert searched(speech, 0, True)[0] == pytest.approx(searched(speech, 0, False)[0], rel=0.1)
