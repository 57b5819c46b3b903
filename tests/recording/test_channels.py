import numpy as np
import pytest
from scipy import signal

import torchse
from tests.audio.making import decibels, hiss, voice
from tests.recording.models import Shelf, at_16_khz
from torchse.recording import channels

RATE = 16000


def at(level, sound):
    return sound / sound.std() * 10 ** (level / 20) / 20


@pytest.fixture(scope="module")
def scenes(speech):
    """The voices in two microphones, and the level of the noise in each."""
    one, other = at(0, speech[: 4 * RATE].numpy()), at(0, signal.resample_poly(speech[4 * RATE :], 4, 5))
    other, turn = np.resize(other, len(one)), np.arange(len(one)) < len(one) // 2
    first, second = one * turn, other * ~turn
    return {
        "noise on the right": ([one, 0 * one], [-30, 0]),
        "a louder talker on the right": ([one, 3 * other], [-30, -10]),
        "an idle microphone with bleed": ([one, 0.1 * one], [-20, -20]),
        "late bleed": ([one, 0.4 * np.roll(one, 50)], [-20, -20]),
        "turns with bleed": ([first + 0.3 * second, second + 0.3 * first], [-20, -15]),
        "a far louder talker's bleed": ([first + 2 * second, 8 * second + 0.25 * first], [-25, -10]),
    }


@pytest.mark.parametrize("model", ["default", "wiener"])
def test_separate_microphones_are_cleaned_as_they_are_alone(scenes, model):
    for name, (voices, levels) in scenes.items():
        noisy = np.stack(voices) + [
            at(level, hiss(4 * RATE, seed=-level + n)) for n, level in enumerate(levels)
        ]
        alone = torchse.enhance(noisy, RATE, model)
        for result, row, clean in zip(
            torchse.enhance(noisy, RATE, model, channel_dim=0), alone, voices, strict=True
        ):
            assert decibels(result - row, row - clean) < -10, name


@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize("pans", [(1, 1), (1, -1), (0.9, 0.2), (1, 0), (1, 0.5, -0.3, 0, 0.7, 0.1, 1, -1)])
def test_a_panned_source_gets_the_mono_result(rate, pans):
    noisy, pans = voice(rate) + hiss(rate), np.array(pans)[:, None]
    expected = pans * torchse.enhance(noisy, rate, "wiener")
    assert decibels(torchse.enhance(pans * noisy, rate, "wiener", channel_dim=0) - expected, expected) < -60


def test_linked_channels_hold_the_image_that_independent_ones_move():
    noisy = voice(16000, 2) * np.array([[1], [0.25]]) + hiss(2, 32000, level=0.01)

    def wander(clean):
        """How far the balance of the channels moves, over the bins that are audible."""
        before, after = (abs(signal.stft(each, nperseg=512)[2]) for each in (noisy, clean))
        shift = 20 * np.log10(after[0] / after[1] * before[1] / before[0])
        return np.average(abs(shift), weights=after[0] ** 2)

    linked = wander(torchse.enhance(noisy, 16000, "wiener", channel_dim=0))
    assert linked < 0.5 * wander(torchse.enhance(noisy, 16000, "wiener"))


def test_a_pair_is_linked_beside_a_separate_microphone():
    noisy = np.stack([voice(RATE), voice(RATE)[::-1], -0.5 * voice(RATE)]) + hiss(3, RATE)
    clean = torchse.enhance(noisy, RATE, "wiener", channel_dim=0)
    assert decibels(clean[1] - torchse.enhance(noisy[1], RATE, "wiener"), clean[1]) < -80
    assert decibels(clean[::2] - torchse.enhance(noisy[::2], RATE, "wiener", channel_dim=0), clean) < -80


@pytest.mark.parametrize(("rate", "model"), [(16000, "wiener"), (48000, at_16_khz("wiener"))])
def test_linked_and_apart_force_either_way(rate, model):
    same = voice(rate) + hiss(2, rate)
    apart = torchse.enhance(same, rate, model, channels="apart")
    np.testing.assert_allclose(apart, torchse.enhance(same, rate, model), atol=1e-6)
    assert decibels(torchse.enhance(same, rate, model, channels="auto") - apart, apart) > -40

    # Under one gain, a faint probe in the idle channel follows the other's voice.
    separate = np.stack([voice(rate) + hiss(rate), 1e-3 * hiss(rate, seed=1)])
    gains = [
        decibels(torchse.enhance(separate, rate, model, channels=mode)[1], separate[1])
        for mode in ("auto", "linked")
    ]
    assert gains[1] > gains[0] + 3


def test_a_panned_16_bit_recording_needs_no_second_pass(monkeypatch):
    monkeypatch.delattr(channels, "link")
    noisy = np.int16(np.rint((voice(48000, 20) + hiss(960000)) * np.array([[30000], [21000], [0]])))
    clean = torchse.enhance(noisy, 48000, Shelf(sample_rate=48000, low=0.5, high=0.5), channel_dim=0)
    np.testing.assert_allclose(clean, noisy / 2, atol=1)
