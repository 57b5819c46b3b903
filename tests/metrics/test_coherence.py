"""CSII and I3 on Gaussian noise, where coherence gives back the SNR that was put in."""

import math

import pytest
import torch

from torchse import metrics
from torchse.metrics.coherence import csii, level_sums

LEVELS_DB = torch.tensor([-20.0, -5, 4.3])  # a low, a mid and a high stretch, against their joint RMS


def stretches(snrs, rate):
    generator = torch.Generator().manual_seed(0)
    clean, noise = torch.randn(2, 3, 6 * rate, generator=generator) * 10 ** (LEVELS_DB[:, None] / 20)
    noisy = clean + noise * 10 ** (-torch.tensor(snrs)[:, None] / 20)
    return noisy.flatten().double(), clean.flatten().double()


@pytest.mark.parametrize(("snrs", "rate"), [((0, 0, 0), 16000), ((-6, 3, 9), 16000), ((9, -6, 3), 8000)])
def test_each_level_gets_the_index_of_its_snr(snrs, rate):
    low, mid, high = ((snr + 15) / 30 for snr in snrs)
    pair = stretches(snrs, rate)
    sums = level_sums(*pair, rate, pair[1].square().mean())
    assert csii(sums, rate).tolist() == pytest.approx([low, mid, high], abs=0.02)
    expected = 1 / (1 + math.exp(3.47 - 1.84 * low - 9.99 * mid))
    assert float(metrics.i3(*pair, rate)) == pytest.approx(expected, abs=0.02)


def test_the_ends_of_the_scale():
    unrelated, clean = stretches((-60, -60, -60), 8000)
    assert float(metrics.i3(unrelated, clean, 8000)) == pytest.approx(1 / (1 + math.exp(3.47)), abs=1e-4)
    assert float(metrics.i3(-0.1 * clean, clean, 8000)) == pytest.approx(1 / (1 + math.exp(-8.36)), abs=1e-6)


def test_a_steady_sound_has_no_low_frames_and_no_score():
    tone = torch.arange(8000.0).sin()
    assert metrics.i3(tone, tone, 8000).isnan()
