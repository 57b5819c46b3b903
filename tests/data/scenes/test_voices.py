import numpy as np
import pytest

from torchse.data.scenes.voices import revoiced


def periodicity(signal):
    """The pitch in Hz and the height of the autocorrelation's peak, in the louder 50 ms frames."""
    frames = signal[: len(signal) // 800 * 800].reshape(-1, 800)
    energy = np.square(frames).sum(1)
    lags = np.fft.irfft(np.abs(np.fft.rfft(frames[energy > energy.mean()], 2048)) ** 2)
    lags = lags[:, 14:200] / lags[:, :1]
    return 16000 / (14 + lags.argmax(1)), lags.max(1)


def made(speech, style, seed):
    return revoiced(speech[8000:48000].numpy(), 16000, np.random.default_rng(seed), style)


def test_a_raised_voice_is_higher(speech):
    plain = np.median(periodicity(speech[8000:48000].numpy())[0])
    pitches = [np.median(periodicity(made(speech, "raised", seed))[0]) for seed in range(6)]
    assert min(pitches) > plain
    assert 450 < max(pitches) < 900


def test_a_whisper_has_no_pitch_and_a_song_has(speech):
    assert np.median(periodicity(made(speech, "whispered", 0))[1]) < 0.5
    assert np.median(periodicity(made(speech, "sung", 0))[1]) > 0.8


@pytest.mark.parametrize("seed", [0, 1])
def test_a_laugh_pulses_a_few_times_a_second(speech, seed):
    envelope = np.abs(made(speech, "laughing", seed))[:64000].reshape(-1, 160).mean(1)
    modulation = np.abs(np.fft.rfft(envelope))[10:]  # from 2.5 Hz, in steps of 0.25
    assert 3 < 2.5 + modulation.argmax() / 4 < 10
