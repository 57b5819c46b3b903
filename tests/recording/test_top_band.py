"""Above the band of a model that cannot run at 48 kHz."""

import numpy as np
import pytest
from scipy import signal

import torchse
from tests.audio.making import decibels, hiss
from tests.recording.models import Shelf, at_16_khz

RATE, LENGTH = 48000, 4 * 48000
MODELS = ["stft_nmf", "dnn_irm", at_16_khz("wiener")]


def above(hertz, samples):
    return np.fft.irfft(np.fft.rfft(samples) * (np.fft.rfftfreq(LENGTH, 1 / RATE) > hertz))


def under(clean, level, noise):
    return noise * clean.std() / noise.std() / 10 ** (level / 20)


@pytest.fixture(scope="module")
def clean(speech):
    """Speech with a top band 25 dB down, which comes and goes with its consonants."""
    wide = signal.resample_poly(speech[: LENGTH // 3].double(), 3, 1)
    consonants = np.convolve(above(4000, wide) ** 2, np.hanning(960), "same") ** 0.5
    return (
        wide + under(wide, 25, above(8000, consonants * hiss(LENGTH, seed=1))) + under(wide, 60, hiss(LENGTH))
    )


@pytest.fixture(scope="module")
def speaking(clean):
    level = np.convolve(clean**2, np.ones(960), "same")
    return level > level.max() / 1000


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("kind", "level", "fall"), [("whine", 22, 15), ("hiss", 15, 10)])
def test_steady_noise_goes_under_the_words_too(clean, speaking, model, kind, level, fall):
    whine = np.sin(2 * np.pi * 15700 / RATE * np.arange(LENGTH))
    noise = under(clean, level, whine if kind == "whine" else above(9000, hiss(LENGTH, seed=2)))
    error = above(8000, torchse.enhance(clean + noise, RATE, model) - clean)
    assert decibels(error[speaking], noise) < -fall
    assert decibels(error[~speaking], noise) < -15


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("level", [100, 15])
def test_a_clean_top_band_keeps_its_level_whatever_lies_below(clean, model, level):
    noise = under(clean, level, hiss(LENGTH, seed=2) - above(7000, hiss(LENGTH, seed=2)))
    assert abs(decibels(above(8000, torchse.enhance(clean + noise, RATE, model)), above(8000, clean))) < 1


def test_the_limit_to_the_attenuation_holds(clean):
    noise = under(clean, 10, above(9000, hiss(LENGTH, seed=2)))
    result = torchse.enhance(clean + noise, RATE, "stft_nmf", max_attenuation=6)
    assert -6.01 < decibels(above(9000, result), above(9000, clean + noise)) < -5


def test_a_click_that_the_model_removes_goes_in_the_whole_band():
    noisy = hiss(LENGTH, level=1e-4)
    noisy[24000:24500] = noisy[120000:120500] = hiss(500, level=0.3)
    clean, noisy = (
        above(9000, torchse.enhance(noisy, RATE, Shelf(low=0.0, high=0.0, seconds=1.0))),
        above(9000, noisy),
    )
    assert decibels(clean[:RATE], noisy[:RATE]) < -25
    assert decibels(clean[RATE:], noisy[RATE:]) > -0.1
