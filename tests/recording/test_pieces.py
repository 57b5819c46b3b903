import math
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import torchse
from tests.audio.making import decibels, hiss, voice
from tests.recording.models import Shelf
from torchse.audio.header import Header
from torchse.enhancers.adapter import as_enhancer
from torchse.recording import batches, pieces
from torchse.recording.cleaner import Cleaner

QUARTER = Shelf(low=0.25, high=0.25)


@pytest.fixture
def short_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "MOST_SAMPLES", 0)


def clean(cleaner, noisy, rate, cuts=(), ceiling=None):
    """The output, and the recording."""
    noisy = torch.from_numpy(noisy).float()
    recording = cleaner.recording(Header(rate, len(noisy)), ceiling)
    blocks = [noisy[:, start:stop] for start, stop in pairwise([0, *sorted(cuts), noisy.shape[-1]])]
    outputs = [block for _, block in batches.cleaned(recording.pieces(blocks), 50000)]
    return torch.cat(outputs, -1).numpy(), recording


@given(
    rate=st.sampled_from([8000, 16000, 22050, 22051]),
    length=st.integers(1, 60000) | st.sampled_from([24000, 24001, 40000, 40001]),
    cuts=st.lists(st.floats(0, 1), max_size=6),
)
def test_blocks_of_any_size_come_back_whole_and_in_place(short_pieces, rate, length, cuts):
    noisy = hiss(2, length)
    result, _ = clean(Cleaner(QUARTER), noisy, rate, [round(cut * length) for cut in cuts])
    np.testing.assert_allclose(result, noisy / 4, atol=1e-6)


@pytest.mark.parametrize("lookahead", [True, False])
def test_a_long_recording_gets_just_what_the_module_gives(lookahead):
    model = torchse.load("wiener", sample_rate=4000, lookahead=lookahead)
    noisy = torch.from_numpy(voice(4000, 61, top=1500) + hiss(1, 61 * 4000)).float()
    torch.testing.assert_close(torchse.enhance(noisy, 4000, model), model(noisy))


def test_a_causal_model_goes_on_across_pieces_through_resampling_too(monkeypatch):
    model = torchse.load("wiener", lookahead=False)
    model.at_rate = lambda rate: model
    noisy = voice(8000, 4) + hiss(2, 32000)
    whole, _ = clean(Cleaner(model, channels="linked"), noisy, 8000)
    monkeypatch.setattr(pieces, "MOST_SAMPLES", 0)
    assert decibels(clean(Cleaner(model, channels="linked"), noisy, 8000)[0] - whole, whole) < -60


@pytest.mark.parametrize(("rate", "channels"), [(384000, 16), (48000, 64), (16000, 64), (384000, 1)])
def test_a_piece_of_a_wide_recording_is_short(rate, channels):
    recording = Cleaner(torchse.load("wiener")).recording(Header(rate, channels))
    first = next(recording.pieces([torch.zeros(()).expand(channels, 35 * rate)]))
    assert 2.5 * rate < first.samples.shape[-1] <= min(17e6 / channels, 4.2e6)


def test_pieces_of_long_recordings_share_a_batch(short_pieces):
    module, shapes = nn.Identity(), []
    module.register_forward_pre_hook(lambda _, given: shapes.append(tuple(given[0].shape)))
    cleaner = Cleaner(as_enhancer(module))
    recordings = {rate: cleaner.recording(Header(rate, 2)) for rate in (16000, 48000)}
    cut = [piece for rate, each in recordings.items() for piece in each.pieces([torch.ones(2, 3 * rate)])]
    assert len(list(batches.cleaned(cut, 10**7))) == 6
    assert shapes[0][0] >= 4
    assert sum(rows for rows, _ in shapes) == 12
    assert len(shapes) <= 4


@pytest.mark.parametrize("rate", [16000, 44100])
def test_kept_spans_are_untouched_and_fade_outside_themselves(short_pieces, rate):
    noisy = np.full((2, 4 * rate), 0.5)
    spans = ((0, 0.2), (0.9, 2.6), (2.5, 2.7), (3.9, 99), (4, 5))
    result, recording = clean(Cleaner(QUARTER, keep=spans), noisy, rate)
    time = np.arange(4 * rate) / rate
    distance = np.min([np.maximum(start - time, time - stop) for start, stop in spans], 0)
    assert (result[:, distance < 0] == 0.5).all()
    np.testing.assert_allclose(result[:, distance > 0.05], 0.125, atol=1e-5)
    assert abs(np.diff(result)).max() < 12 / rate
    assert recording.unreached == [(4, 5)]
    residual, _ = clean(Cleaner(QUARTER, keep=spans, residual=True), noisy, rate)
    np.testing.assert_allclose(result + residual, noisy, atol=1e-6)


def test_no_piece_clips(short_pieces):
    noisy = hiss(2, 50000, level=0.3).clip(-0.95, 0.95)
    result, _ = clean(Cleaner(Shelf(low=3.0)), noisy, 16000, ceiling=0.99)
    assert 0.98 < abs(result).max() < 0.99 + 1e-6


@pytest.mark.parametrize("residual", [False, True])
def test_levels_are_those_of_the_input_and_the_cleaned_sound(short_pieces, residual):
    noisy = hiss(2, 70000, level=0.1)
    levels = clean(Cleaner(QUARTER, residual=residual), noisy, 22050)[1].levels
    assert levels.before == pytest.approx(decibels(noisy, 1), abs=0.01)
    assert levels.after == pytest.approx(decibels(noisy / 4, 1), abs=0.01)
    assert levels.lost_most


@pytest.mark.parametrize("limit", [None, 3])
@pytest.mark.parametrize("snr", [0, 15])
def test_the_estimated_snr_is_near_the_true_one_under_any_limit(speech, snr, limit):
    voiced = speech[None, :64000].numpy()
    noisy = voiced + hiss(64000, level=voiced.std() / 10 ** (snr / 20))
    levels = clean(Cleaner(torchse.load("wiener"), limit), noisy, 16000)[1].levels
    assert levels.snr == pytest.approx(snr, abs=2)
    assert not levels.lost_most


def test_silence_has_no_level_and_loses_nothing():
    levels = clean(Cleaner(QUARTER), np.zeros((1, 900)), 48000)[1].levels
    assert (levels.before, levels.after, levels.lost_most) == (-math.inf, -math.inf, False)
    assert math.isnan(levels.snr)
