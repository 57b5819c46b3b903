"""PESQ and STOI, against the packages that compute them."""

import sys
import warnings

import numpy as np
import pesq
import pystoi
import pytest
import torch

from torchse import audio, metrics
from torchse.errors import InputError
from torchse.metrics.composite import ratings
from torchse.metrics.p862 import raw_from_mos


@pytest.fixture(scope="module")
def pair(noisy, speech):
    return torch.stack([noisy, speech])[:, 4000:36001].double()


@pytest.mark.parametrize(
    ("name", "rate", "mode"), [("pesq", 16000, "wb"), ("pesq_nb", 16000, "nb"), ("pesq_nb", 8000, "nb")]
)
def test_pesq_is_the_packages(pair, name, rate, mode):
    noisy, clean = audio.resample(pair, 16000, rate).numpy()
    assert float(getattr(metrics, name)(noisy, clean, rate)) == pesq.pesq(rate, clean, noisy, mode)


def test_the_raw_score_of_a_perfect_copy_is_the_top_of_its_scale(pair):
    assert float(metrics.pesq_raw(pair[1], pair[1], 16000)) == pytest.approx(4.5, abs=1e-3)
    raw = metrics.pesq_raw(*pair, 16000)
    assert torch.isclose(0.999 + 4 / (1 + (4.6607 - 1.4945 * raw).exp()), metrics.pesq_nb(*pair, 16000))


def test_pesq_takes_high_rates_and_refuses_low_ones(pair):
    high = metrics.pesq(*audio.resample(pair, 16000, 44100), 44100)
    assert float(high) == pytest.approx(float(metrics.pesq(*pair, 16000)), abs=0.02)
    with pytest.raises(InputError, match="not 8000 Hz; use pesq_nb"):
        metrics.pesq(*pair, 8000)


def test_pesq_survives_more_utterances_than_the_itus_table_holds():
    generator = torch.Generator().manual_seed(0)
    clean = torch.randn(80, 4000, generator=generator) * (torch.arange(4000) < 2000)  # 80 bursts in 40 s
    noisy = clean + 0.01 * torch.randn(80, 4000, generator=generator)
    whole = metrics.pesq_nb(noisy.flatten(), clean.flatten(), 8000)
    part = metrics.pesq_nb(noisy[:16].flatten(), clean[:16].flatten(), 8000)
    assert float(whole) == pytest.approx(float(part), abs=0.1)


@pytest.fixture(scope="module")
def long_pair(noisy, speech):
    """36 s at 8 kHz, where PESQ is quickest."""
    return audio.resample(torch.stack([speech + 0.1 * (noisy - speech), speech]), 16000, 8000).repeat(1, 4)


@pytest.mark.parametrize("gain", [1e-3, 0])
def test_a_long_pair_whose_second_half_is_quiet_gets_the_packages_scores(long_pair, gain, monkeypatch):
    estimate, clean = long_pair.clone()
    estimate[len(estimate) // 2 :] *= gain
    mos = pesq.pesq(8000, clean.numpy(), estimate.numpy(), "nb")
    expected = {"pesq_nb": mos} | ratings(estimate, clean, 8000, raw_from_mos(torch.tensor(mos)))
    expected = {name: float(score) for name, score in expected.items()}
    assert metrics.pesq_nb(estimate, clean, 8000) == pytest.approx(mos, abs=1e-3)
    monkeypatch.setattr(metrics.p862, "LONGEST_SECONDS", 19)  # as if it were too long for the package
    assert metrics.score(estimate, clean, 8000, expected) == pytest.approx(expected, abs=0.2)


def test_a_pair_too_long_for_the_package_may_be_late(long_pair, monkeypatch):
    estimate, clean = long_pair[0, :180000].roll(2000), long_pair[1, :180000]
    monkeypatch.setattr(metrics.p862, "LONGEST_SECONDS", 19)
    expected = pesq.pesq(8000, clean.numpy(), estimate.numpy(), "nb")
    assert metrics.pesq_nb(estimate, clean, 8000) == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("rate", [8000, 10000, 16000, 22050, 44100, 48000])
def test_stoi_and_estoi_are_the_packages(pair, rate):
    noisy, clean = audio.resample(pair, 16000, rate).numpy()
    for metric, extended in ((metrics.stoi, False), (metrics.estoi, True)):
        expected = pystoi.stoi(clean, noisy, rate, extended)
        assert float(metric(noisy, clean, rate)) == pytest.approx(expected, abs=1e-6)


def test_stoi_touches_nothing_global_even_while_it_runs(pair):
    def state():
        return np.random.get_state()[2], id(pystoi.utils.stft), id(warnings.filters)

    metrics.score(*pair, 16000, ["stoi", "estoi"])  # imports may add warning filters
    np.random.random()
    seen = {state()}
    sys.setprofile(lambda _, event, __: event == "call" and seen.add(state()))
    try:
        metrics.score(*pair, 16000, ["stoi", "estoi"])
    finally:
        sys.setprofile(None)
    assert len(seen | {state()}) == 1


def test_stoi_of_a_long_pair_with_a_muted_half_is_the_packages(long_pair):
    estimate, clean = long_pair[:, :144000].double().numpy()
    estimate[72000:] = 0
    assert metrics.stoi(estimate, clean, 8000) == pytest.approx(pystoi.stoi(clean, estimate, 8000), abs=1e-4)


def test_the_packages_placeholder_for_too_little_speech_is_missing(pair):
    noisy, clean = pair[:, 8000:13000].numpy()
    with pytest.warns(RuntimeWarning):
        assert pystoi.stoi(clean, noisy, 16000) == 1e-5
    assert metrics.stoi(noisy, clean, 16000).isnan()
