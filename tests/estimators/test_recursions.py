import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.special import exp1
from torch.nn.functional import pad

from torchse.estimators import directions, noise, snr
from torchse.estimators.smoothing import smooth


def noise_frames(*levels, frames=200):
    """The power of Gaussian noise in 64 bins, at each level in turn."""
    draws = torch.empty(1, frames * len(levels), 64).exponential_(generator=torch.Generator().manual_seed(0))
    return draws * torch.tensor(levels).repeat_interleave(frames)[:, None]


def decibels(power):
    return 10 * power.log10().mean().item()


@given(st.integers(1, 1200), st.floats(0, 0.999), st.integers(0, 99))
def test_smooth_is_a_one_pole_filter(frames, decay, seed):
    values = torch.randn(2, frames + 1, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    previous, values = values[:, :1], values[:, 1:]
    wanted, _ = lfilter([1 - decay], [1, -decay], values, axis=1, zi=decay * previous.numpy())
    np.testing.assert_allclose(smooth(values, decay, previous), wanted, atol=1e-10)


def test_log_mmse_agrees_with_the_exponential_integral():
    prior, posterior = torch.meshgrid(*[torch.logspace(-4, 4, 90, dtype=torch.float64)] * 2, indexing="ij")
    wiener = (prior / (1 + prior)).numpy()
    gain = (snr.log_mmse_estimate(prior, posterior, prior.new_ones(())) / posterior).sqrt()
    np.testing.assert_allclose(gain, wiener * np.exp(exp1(wiener * posterior.numpy()) / 2), rtol=2e-3)


def test_the_tracker_finds_steady_noise_under_bursts():
    power = noise_frames(1.0, 1.0)
    power[:, torch.arange(400) % 40 < 15] *= 300  # it starts in a burst
    assert abs(decibels(noise.floor(power.unflatten(1, (-1, 4)).mean(2)))) < 2
    assert abs(decibels(noise.track_both_ways(power, 0.9))) < 2
    assert abs(decibels(noise.track(power, decay=0.9)[0][:, 120:])) < 2


@pytest.mark.parametrize("later", [0.01, 100.0])
def test_the_tracker_follows_a_change(later):
    power = noise_frames(1.0, later, frames=400)
    assert abs(decibels(noise.track(power, decay=0.9)[0][:, 650:] / later)) < 2
    for paired in (False, True):
        both = noise.track_both_ways(power, 0.9, paired)
        assert abs(decibels(both[:, 460:] / later)) < 4
        assert abs(decibels(both[:, :340])) < 4


def test_digital_silence_is_passed_over():
    power = noise_frames(0.0, 1.0, 0.0, 1.0)
    for tracked in (noise.track(power)[0], noise.track_both_ways(power)):
        assert abs(decibels(tracked[:, 600:610])) < 2


@given(st.integers(1, 130), st.integers(1, 20), st.integers(2, 5))
def test_pieces_are_exact_for_a_memory_within_the_warm_up(frames, piece, warm_up):
    def recursion(values):
        return values + 0.5 * pad(values, (0, 0, warm_up, 0))[:, :-warm_up]

    values = torch.randn(2, frames, 3, generator=torch.Generator().manual_seed(frames))
    wanted = directions.one_way(recursion(directions.two_ways(values)))
    torch.testing.assert_close(directions.in_pieces(recursion, values, piece, warm_up, 0), wanted)
