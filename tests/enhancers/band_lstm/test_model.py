import pytest
import torch

import torchse
from tests.models import difference, model_of
from torchse import audio, metrics, presets


def test_without_lookahead_it_is_causal(noisy):
    model = torchse.load("default", lookahead=False)
    changed = torch.cat([noisy[:16000], noisy[40000:48000]])
    assert difference(model(changed)[: 16000 - 512], model(noisy[:24000])[: 16000 - 512]) < -90


def test_looking_ahead_cleans_better(speech, noisy):
    ahead, causal = (torchse.load("default", lookahead=choice)(noisy) for choice in (True, False))
    assert metrics.pesq(ahead, speech, 16000) > metrics.pesq(causal, speech, 16000)


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 96000])
def test_another_rate_cleans_the_same_band_alike(rate, speech, noisy):
    noisy, speech = (audio.resample(signal[:48000], 16000, 8000) for signal in (noisy, speech))
    errors = []
    for each in (16000, rate):
        clean = torchse.load("default", sample_rate=each)(audio.resample(noisy, 8000, each))
        errors.append(difference(audio.resample(clean, each, 8000), speech))
    assert errors[1] == pytest.approx(errors[0], abs=0.5)


def test_the_promises_hold_in_the_top_band(noisy):
    model = torchse.load("default", sample_rate=48000)
    hiss = 0.01 * torch.randn(60000, generator=torch.Generator().manual_seed(0))
    signal = audio.resample(noisy[4000:24000], 16000, 48000) + hiss
    batch = torch.stack([signal, 1e-5 * signal, signal, 0 * signal, 0 * signal + 1])
    whole, quiet, short, silent, steady = model(batch, [60000, 60000, 25001, 60000, 60000])
    assert difference(1e5 * quiet, whole) < -40
    assert difference(short[:25001], model(signal[:25001])) < -50
    assert not silent.any()
    assert steady.isfinite().all()
    assert model(hiss).norm() < 0.3 * hiss.norm()


def test_training_hears_what_users_get(noisy):
    signals, sample = noisy[:32000].view(2, -1), torch.stack([noisy[:4000], torch.zeros(4000)])
    estimates = model_of("default").training_estimates(signals, sample)
    for estimate, lookahead in zip(estimates, (False, True), strict=True):
        model = torchse.load("default", lookahead=lookahead, strength=1)
        assert difference(estimate, model(signals, noise=sample)) < -60
        assert difference(estimate[1], model(signals[1])) < -60


def test_top_only_leaves_the_rest_alone(noisy):
    model = torchse.load("default", sample_rate=48000, top_only=True).requires_grad_()
    model.training_estimates(noisy[None, 9000:18000]).square().sum().backward()
    moved = {name.split(".")[1] for name, weight in model.named_parameters() if weight.grad is not None}
    assert moved == {"top"}
    with pytest.raises(torchse.InputError, match="nothing to train"):
        model.at_rate(16000).training_estimates(noisy[None])


def test_an_lstm_after_frozen_layers_runs_in_training_mode(noisy, monkeypatch):
    """cuDNN refuses a backward pass otherwise."""
    model, modes, lstm = torchse.load("default", lookahead=False), [], torch.lstm
    monkeypatch.setattr(torch, "lstm", lambda *given: modes.append(given[6]) or lstm(*given))
    model(noisy[:2000])
    model.network.full.requires_grad_()
    model(noisy[:2000])
    assert modes == [False, False, True, True]


def test_it_cleans_noisy_speech_and_spares_clean_speech(speech, noisy):
    before, after, spared = metrics.pesq(
        torch.stack([noisy, *model_of("default")(torch.stack([noisy, speech]))]), speech, 16000
    )
    assert after > before + 0.5
    assert spared > 4.2


def test_gradients_reach_the_input(noisy):
    model, signal = torchse.load("default").double(), noisy[9000:11000].double().requires_grad_()
    direction = torch.randn(len(signal), dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    model(signal).square().sum().backward()
    plus, minus = (model(signal.detach() + step * direction).square().sum() for step in (1e-8, -1e-8))
    assert float(signal.grad @ direction) == pytest.approx(float(plus - minus) / 2e-8, rel=1e-3)


@pytest.mark.parametrize("name", ["default", "swdl", "logmmse", "wiener"])
def test_silence_gives_finite_gradients(name, noisy):
    signal = torch.cat([torch.zeros(2000), noisy[9000:12000], torch.zeros(2000)])
    signals = torch.stack([signal, 0 * signal]).requires_grad_()
    model_of(name)(signals).square().sum().backward()
    assert signals.grad.isfinite().all()
    assert signals.grad[0].any()


def test_the_bundled_weights_are_small():
    sizes = {path.stem: path.stat().st_size for path in presets.WEIGHTS.iterdir()}
    assert sizes["default"] < 12e6
    assert sum(sizes.values()) <= 16e6
