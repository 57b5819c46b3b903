import math

import numpy as np
import pytest
import torch

from torchse.data.level import active_level, level_of_blocks

RATE = 8000


def voltmeter(signal):
    """Method B as the recommendation states it: sample by sample, with fixed thresholds 6 dB apart."""
    thresholds = 2.0 ** np.arange(-15, 0)
    pole, hangover = math.exp(-1 / (0.03 * RATE)), math.ceil(0.2 * RATE)
    p = q = 0
    active, since = np.zeros(15), np.full(15, hangover)
    for sample in signal:
        p = pole * p + (1 - pole) * abs(sample)
        q = pole * q + (1 - pole) * p
        since = np.where(q >= thresholds, 0, since + 1)
        active += since <= hangover
    levels = 10 * np.log10(np.sum(signal**2) / active.clip(1))
    margins = levels - 20 * np.log10(thresholds)
    at = np.argmax(margins <= 15.9)
    share = (margins[at - 1] - 15.9) / (margins[at - 1] - margins[at])
    return levels[at - 1] + share * (levels[at] - levels[at - 1])


def tone(seconds):
    return 0.1 * math.sqrt(2) * torch.arange(round(seconds * RATE)).mul(0.7).sin()


def test_a_steady_tone_has_its_rms():
    assert float(active_level(tone(10), RATE)) == pytest.approx(-20, abs=0.02)


@pytest.mark.parametrize("pause", [1, 8])
def test_a_long_pause_counts_only_for_the_hangover_and_the_decay(pause):
    # The envelope of a step is 1 - (1 + x) exp(-x) at x = t / 30 ms. The threshold is 0.167 of its top,
    # which it passes at x = 0.73, and falls back through at x = 3.23.
    active = 2 + 0.2 + 0.03 * (3.23 - 0.73)
    level = active_level(torch.cat([tone(2), torch.zeros(pause * RATE)]), RATE)
    assert float(level) == pytest.approx(-20 + 10 * math.log10(2 / active), abs=0.02)


def test_pauses_shorter_than_the_hangover_count_as_speech():
    bursts = torch.cat([tone(0.15), torch.zeros(round(0.15 * RATE))]).repeat(40)
    assert float(active_level(bursts, RATE)) == pytest.approx(-23.01, abs=0.02)


def test_speech_gets_the_level_of_the_voltmeter(speech):
    signal = torch.cat([speech[:40000:2], torch.zeros(RATE)])
    assert float(active_level(signal, RATE)) == pytest.approx(voltmeter(signal.double().numpy()), abs=0.03)


def test_a_gain_shifts_the_level_and_silence_has_none(speech):
    levels = active_level(speech * torch.tensor([[1], [1e-5], [0]]), 16000)
    assert (levels - levels[0]).tolist() == pytest.approx([0, -100, -math.inf], abs=1e-3)


def test_blocks_of_any_size_give_the_level_of_the_whole(speech):
    blocks = np.split(speech.numpy(), [1, 500, 20000, 20100])
    assert level_of_blocks(blocks.copy, 16000) == pytest.approx(float(active_level(speech, 16000)), abs=1e-5)
