import numpy as np
import pytest
import torch
from scipy import signal

import torchse
from tests.audio.making import decibels, hiss, voice
from tests.recording.models import Shelf, at_16_khz
from torchse.audio.header import Header
from torchse.recording.cleaner import Cleaner

RATES = [8000, 11025, 16000, 22050, 44100, 44101, 48000, 384000]


def band(samples, rate, low, high):
    return signal.sosfiltfilt(signal.butter(8, [low, high], "band", fs=rate, output="sos"), samples)


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("length", [1, 7, 5003])
def test_no_attenuation_returns_the_input_exactly(rate, length):
    noisy = hiss(3, length, level=0.3)
    result = torchse.enhance(noisy, rate, Shelf(low=0.1, high=0.6), max_attenuation=0, channel_dim=0)
    np.testing.assert_array_equal(result, noisy)


@pytest.mark.parametrize("rate", RATES)
def test_a_flat_gain_reaches_every_frequency_and_both_ends(rate):
    noisy = hiss(rate // 4)
    np.testing.assert_allclose(torchse.enhance(noisy, rate, Shelf(low=0.25, high=0.25)), noisy / 4, atol=1e-6)


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 44101, 96000])
def test_the_models_band_gets_the_models_gains_at_their_time(rate):
    noisy = hiss(rate)
    clean = torchse.enhance(noisy, rate, Shelf(low=0.9, high=0.1, corner=1500, seconds=0.5))
    early, late = slice(rate // 10, rate * 4 // 10), slice(rate * 6 // 10, rate * 9 // 10)
    for (low, high), gain in {(200, 900): 0.9, (3000, 3990): 0.1}.items():
        before, after = band(noisy, rate, low, high), band(clean, rate, low, high)
        assert decibels(after[early] - gain * before[early], after[early]) < -30
        assert decibels(after[late] - before[late], after[late]) < -60


@pytest.mark.parametrize("rate", [22050, 48000])
def test_a_model_that_can_runs_at_the_recordings_rate_with_the_noise_sample(rate):
    noisy, noise = (torch.from_numpy(each).float() for each in (voice(rate) + hiss(rate), hiss(rate, seed=1)))
    expected = torchse.load("default").at_rate(rate)(noisy, noise=noise)
    torch.testing.assert_close(torchse.enhance(noisy, rate, noise=noise), expected)


def test_the_model_gets_only_the_band_that_a_noise_sample_knows():
    cleaner = Cleaner(torchse.load("default"))
    sample = torch.from_numpy(hiss(1, 12000))
    for rate, expected in {16000: 16000, 44100: 44100, 96000: 48000}.items():
        setup = cleaner.with_noise(sample, rate).recording(Header(48000, 1)).setup
        assert (setup.model.sample_rate, len(setup.noise)) == (expected, round(12000 * expected / rate))
    with pytest.raises(torchse.InputError, match="above 4000 Hz"):
        cleaner.with_noise(sample, 8000).recording(Header(48000, 1))


def test_telephone_speech_in_a_wide_file_gains_nothing_above_its_band():
    noisy = band(voice(48000) + hiss(48000), 48000, 300, 3400) * signal.windows.tukey(48000, 0.1)
    clean = torchse.enhance(noisy, 48000, at_16_khz("wiener"))
    reference = torchse.enhance(signal.resample_poly(noisy, 1, 3), 16000, "wiener")
    assert decibels(signal.resample_poly(clean, 1, 3) - reference, reference) < -35
    assert decibels(band(clean, 48000, 8000, 23000), clean) < -70


@pytest.mark.parametrize("model", ["wiener", at_16_khz("wiener")])
def test_digital_silence_stays_silent(model):
    noisy = np.concatenate([hiss(22050), np.zeros(44100), hiss(22050)]) * np.array([[1], [0.5]])
    clean = torchse.enhance(noisy, 44100, model, channel_dim=0)
    assert np.isfinite(clean).all()
    assert not clean[:, 33000:55000].any()


@pytest.mark.parametrize("level", [1e-20, 1e-4, 1e15])
def test_level_does_not_matter(level):
    noisy, model = np.float32(voice(48000, 0.25) + hiss(2, 12000)), Shelf(low=0.8, high=0.2)
    expected = torchse.enhance(noisy, 48000, model, channel_dim=0)
    result = torchse.enhance(noisy * np.float32(level), 48000, model, channel_dim=0)
    assert decibels(np.float64(result) / level - expected, expected) < -80
