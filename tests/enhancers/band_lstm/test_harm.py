"""Sounds that a model trained on read speech alone would erase, or leave dirty."""

import numpy as np
import pytest
import torch
from scipy.signal import fftconvolve, lfilter

import torchse
from tests.models import difference, model_of
from torchse import audio, metrics
from torchse.data.mixing import unit_rms
from torchse.data.scenes.voices import revoiced


@pytest.fixture(params=[True, False], ids=["file", "stream"])
def model(request):
    return torchse.load("default", lookahead=request.param)


def change(after, before):
    return float(10 * (after.square().sum() / before.square().sum()).log10())


def white(length, seed=0):
    return torch.randn(length, generator=torch.Generator().manual_seed(seed))


def pink(length):
    return unit_rms(
        torch.fft.irfft(torch.fft.rfft(white(length)) / torch.arange(length // 2 + 1).clamp(40).sqrt())
    )


def made(speech, style, seed):
    return torch.from_numpy(revoiced(speech[8000:72000].numpy(), 16000, np.random.default_rng(seed), style))


@pytest.mark.parametrize("style", ["raised", "sung", "laughing"])
def test_an_unusual_voice_is_kept(model, speech, style):
    for seed in range(3):
        voice = made(speech, style, seed)
        assert change(model(voice), voice) > -3


@pytest.mark.parametrize("name", ["swdl", "dnn_irm", "stft_nmf", "dtcwt_nmf", "dwpt_nmf"])
def test_other_models_keep_a_spoken_voice(name, speech):
    for voice in (made(speech, "raised", 4), made(speech, "raised", 5), made(speech, "whispered", 0)):
        assert change(model_of(name)(voice), voice) > -3


@pytest.mark.parametrize("pitch", [330, 440])
def test_a_held_vowel_is_kept(model, pitch):
    """A source and three formants, which owe nothing to the vocoder that training uses."""
    time = np.arange(48000) / 16000
    phase = 2 * np.pi * np.cumsum(pitch * 2 ** (0.04 * np.sin(2 * np.pi * 5.5 * time))) / 16000
    vowel = sum(np.cos(harmonic * phase) / harmonic for harmonic in range(1, 7500 // pitch))
    for formant, width in ((800, 90), (1150, 110), (2900, 160)):
        pole = np.exp((-np.pi * width + 2j * np.pi * formant) / 16000)
        vowel = lfilter([1], np.poly([pole, pole.conjugate()]), vowel)
    vowel = torch.from_numpy(np.pad(vowel * np.minimum(np.minimum(time, 3 - time) / 0.08, 1), 4000)).float()
    assert change(model(vowel), vowel) > -3


def test_a_whisper_stays_intelligible(model, speech):
    whisper = made(speech, "whispered", 0)
    assert metrics.stoi(model(whisper), whisper, 16000) > 0.95


@pytest.mark.parametrize("loud", ["talker", "machine"])
def test_speech_after_a_loud_sound_is_as_good_as_alone(model, speech, loud):
    quiet, floor = unit_rms(speech[8000:56000]), 0.1 * pink(112000)
    before = 63 * unit_rms(speech[72000:136000] if loud == "talker" else white(64000, 1))
    after = model(torch.cat([before, quiet]) + floor)[64000:]
    alone, after = metrics.stoi(torch.stack([model(quiet + floor[64000:]), after]), quiet, 16000)
    assert alone - after < (0.02 if model.lookahead else 0.05)


def test_loud_noise_is_removed_from_the_first_sample(model, speech):
    noise = speech.std() * pink(48000)
    assert change(model(speech[:48000] + noise)[:6000], noise[:6000]) < (-25 if model.lookahead else -12)


def test_speech_in_a_room_gets_more_intelligible(speech):
    tail = white(12800) * 10 ** (-3 * torch.arange(12800) / 12800) * (torch.arange(12800) > 80)
    room = (tail / tail.norm()).index_fill(0, torch.tensor(0), 1)
    heard = torch.from_numpy(fftconvolve(speech, room)[: len(speech)])
    before, after = metrics.stoi(torch.stack([heard, model_of("default")(heard)]), speech, 16000)
    assert after > before


def above(signal, hertz=8000):
    return torch.fft.irfft(torch.fft.rfft(signal) * (torch.fft.rfftfreq(len(signal), 1 / 48000) >= hertz))


@pytest.fixture(scope="module")
def full_band(speech):
    """The example's band from 4 to 8 kHz is copied, ever weaker, to those above: 23 dB under the whole."""
    low = unit_rms(audio.resample(speech[:80000], 16000, 48000))
    spectrum = torch.fft.rfft(low)
    for start, height in ((40000, 0.2), (58000, 0.08), (76000, 0.03)):
        spectrum[start : start + 18000] = height * spectrum[20000:38000]
    return torch.fft.irfft(spectrum)


def test_the_top_band_is_cleaned_and_a_clean_one_kept(model, full_band):
    whine = (torch.arange(len(full_band)).double() * (2 * torch.pi * 15700 / 48000)).sin().float()
    for noise, under, falls in ((whine, 22, 15), (above(white(len(whine)), 9000), 15, 10)):
        noise = 10 ** (-under / 20) * unit_rms(noise)
        assert change(above(torchse.enhance(full_band + noise, 48000, model) - full_band), noise) < -falls
    assert abs(change(above(torchse.enhance(full_band, 48000, model)), above(full_band))) < 1


def test_a_noise_sample_costs_nothing(model, speech, noisy):
    told, untold = (difference(model(noisy, noise=sample), speech) for sample in (noisy[:7000], None))
    assert told < untold + 0.3
