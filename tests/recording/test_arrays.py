import numpy as np
import pytest
import torch

import torchse
from tests.audio.making import decibels, hiss, voice
from tests.recording.models import Shelf
from torchse import InputError
from torchse.recording.cleaner import Cleaner

HALF = Shelf(low=0.5, high=0.5)


@pytest.mark.parametrize("shape", [(0,), (1,), (900,), (3, 1), (0, 900), (2, 3, 900), (9, 9, 5)])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_type_shape_and_dtype_come_back(shape, dtype, kind):
    noisy = kind(hiss(*shape).astype(dtype))
    clean = torchse.enhance(noisy, 22050, HALF)
    assert (type(clean), clean.shape, clean.dtype) == (type(noisy), noisy.shape, noisy.dtype)
    np.testing.assert_allclose(clean, noisy / 2, atol=1e-4)


def test_at_the_models_rate_it_is_the_module():
    noisy, model = torch.from_numpy(voice(16000) + hiss(3, 16000)).float(), torchse.load("wiener")
    before = noisy.clone()
    torch.testing.assert_close(torchse.enhance(noisy, 16000, "wiener"), model(noisy))
    assert torch.equal(noisy, before)


def test_reversed_read_only_and_big_endian_arrays():
    noisy = hiss(900).astype(">f4")[::-1]
    noisy.flags.writeable = False
    clean = torchse.enhance(noisy, 16000, HALF)
    assert clean.dtype == noisy.dtype
    np.testing.assert_allclose(clean, noisy / 2, atol=1e-7)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64"])
@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_integers_come_back_at_the_same_scale(dtype, kind):
    zero = 128 if dtype == "uint8" else 0
    steps = 2 * np.random.default_rng(0).integers(-60, 60, 900)
    clean = torchse.enhance(noisy := kind((steps + zero).astype(dtype)), 16000, HALF)
    assert clean.dtype == noisy.dtype
    np.testing.assert_array_equal(clean, steps // 2 + zero)


def test_integers_neither_wrap_nor_clip_and_floats_are_not_limited():
    square = np.int16(32000 * np.sign(np.sin(np.arange(4000) / 20 + 0.1)))
    model = Shelf(high=0.0)  # a square wave without its top harmonics overshoots
    free = torchse.enhance(np.float32(square), 16000, model)
    clean = torchse.enhance(square, 16000, model)
    assert free.max() > 36000
    assert -32768 < clean.min() < clean.max() < 32767
    assert np.corrcoef(clean, free)[0, 1] > 0.9995


def test_channel_dim_may_be_any_axis_before_time():
    noisy = voice(16000, 0.5) + hiss(2, 3, 8000)
    clean = torchse.enhance(noisy, 16000, "wiener", channel_dim=0)
    alone = torchse.enhance(noisy[:, 1], 16000, "wiener", channel_dim=-2)
    assert decibels(clean[:, 1] - alone, alone) < -80


@pytest.mark.parametrize("budget", [5000, 30000])
def test_the_size_of_a_batch_or_block_changes_nothing(monkeypatch, budget):
    noisy = voice(24000, 0.5) + hiss(3, 2, 12000)
    expected = torchse.enhance(noisy, 24000, "wiener", channel_dim=1)
    monkeypatch.setattr(Cleaner, "batch_samples", lambda self: budget)
    assert decibels(torchse.enhance(noisy, 24000, "wiener", channel_dim=1) - expected, expected) < -80


def test_a_noise_sample_counts_at_any_level_and_phase():
    noisy, noise = voice(32000) + hiss(32000), hiss(16000, seed=1)
    expected = torchse.enhance(noisy, 32000, "wiener", noise)
    assert decibels(torchse.enhance(noisy, 32000, "wiener") - expected, expected) > -50
    result = torchse.enhance(noisy, 32000, "wiener", np.stack([noise, -noise]) * 1e-3)
    assert decibels(result - expected, expected) < -60


@pytest.mark.parametrize(
    ("noisy", "options", "cause"),
    [
        (np.zeros((48000, 2)), {}, r"\(time, channels\)"),
        (np.zeros((48000, 1)), {}, r"\(time, channels\)"),
        (np.array([0, np.nan]), {}, "the input holds NaN"),
        (torch.tensor([0, -torch.inf]), {}, "infinite"),
        (np.zeros(9, complex), {}, "not complex128"),
        ("talk.wav", {}, "not str"),
        (np.array(1.0), {}, "no time axis"),
        (np.zeros(9), {"sample_rate": 16}, "from 4000 to 384000 Hz, not 16"),
        (np.zeros(9), {"sample_rate": 8000.5}, "whole number"),
        (np.zeros((2, 99)), {"channel_dim": -1}, "no axis before time"),
        (np.zeros((65, 99)), {"channel_dim": 0}, "64 channels"),
        ([np.zeros(9), [0, np.nan]], {}, "item 1 holds NaN"),
        (["talk.wav"], {}, "item 0 .* not str"),
        ([0.0, [1.0]], {}, "numbers alone"),
        ([[0.0, 0.0]] * 900, {}, r"\(time, channels\)"),
        ([np.zeros(9)], {"noise": [hiss(9000)] * 2}, "1 signals and 2 noise samples"),
        ([np.zeros(9)], {"sample_rate": [8000, 8000]}, "1 signals and 2 sample rates"),
        (np.zeros((2, 99)), {"channels": "linkd"}, "'linked'"),
        (np.zeros(9), {"device": "gpu"}, "device='gpu'"),
        (np.zeros(9), {"model": torch.nn.Identity}, "a name, a file or an nn.Module"),
        (np.zeros(9), {"model": torch.nn.Threshold(1, np.nan)}, "the model gave NaN"),
        (np.zeros(9), {"model": torch.nn.Tanh(), "noise": hiss(9000)}, "Tanh makes no use"),
        (np.zeros(9), {"model": torchse.SWDL()}, "no weights"),
        (np.zeros(9), {"max_attenuation": -3}, "0 dB or more"),
        (np.zeros(9), {"model": "weiner"}, "the nearest is 'wiener'"),
        (np.zeros(9), {"noise": np.full(9000, 0.1)}, "noise sample is silent"),
        (np.zeros(9), {"noise": hiss(200)}, "noise sample is too short"),
        (np.zeros(9), {"noise": np.full(9000, np.nan)}, "noise sample holds NaN"),
    ],
)
def test_bad_input_is_refused_by_its_cause(noisy, options, cause):
    with pytest.raises(InputError, match=cause):
        torchse.enhance(noisy, **{"sample_rate": 16000, "model": HALF} | options)


@pytest.mark.cuda
@pytest.mark.parametrize("rate", [16000, 48000])
def test_cuda_gives_the_result_of_the_cpu(rate):
    noisy = torch.from_numpy(voice(rate) + hiss(2, rate)).float()
    clean = torchse.enhance(noisy.cuda(), rate, "wiener", channel_dim=0)
    expected = torchse.enhance(noisy, rate, "wiener", channel_dim=0)
    assert clean.is_cuda
    assert decibels(clean.cpu() - expected, expected) < -50


class Net(torch.nn.Module):
    sample_rate = 8000

    def __init__(self):
        super().__init__()
        self.gain, self.drop, self.seen = torch.nn.Parameter(torch.tensor(0.5)), torch.nn.Dropout(), []

    def forward(self, noisy):
        self.seen.append(tuple(noisy.shape))
        return self.drop(noisy) * self.gain


def test_any_module_runs_at_its_rate_on_any_length_and_keeps_its_mode():
    net, noisy = Net(), np.float32(hiss(40 * 12000))
    np.testing.assert_allclose(torchse.enhance(noisy, 12000, net, device="cpu"), noisy / 2, atol=1e-6)
    assert net.seen == [(1, 30 * 8000), (1, 12 * 8000)]
    assert net.training


def test_a_list_of_unequal_signals_shares_a_batch_and_each_gets_its_own_result():
    model, batches = torchse.load("wiener"), []
    noisy = [voice(16000, seconds) + hiss(round(16000 * seconds)) for seconds in (0.3, 1, 0, 0.5, 0.7)]
    noisy = [
        noisy[0],
        torch.from_numpy(noisy[1]).float(),
        noisy[2],
        np.int16(noisy[3] * 9999),
        noisy[4].tolist(),
    ]
    alone = [torchse.enhance(each, 16000, model) for each in noisy]
    model.register_forward_hook(lambda *_: batches.append(1))
    for result, expected, each in zip(torchse.enhance(noisy, 16000, model), alone, noisy, strict=True):
        assert type(result) is type(each)
        np.testing.assert_allclose(result, expected, atol=1 if each is noisy[3] else 1e-5)
    assert len(batches) == 1


def test_the_forms_that_a_batched_map_gives():
    rows = [hiss(900).tolist(), hiss(2, 500).tolist()]
    for noisy in (rows, tuple(rows), np.fromiter(map(np.array, rows), object)):
        clean = torchse.enhance(noisy, [16000, 44100], HALF)
        assert type(clean) is type(noisy)
        for result, row in zip(clean, rows, strict=True):
            np.testing.assert_allclose(result, np.array(row) / 2, atol=1e-6)
    assert torchse.enhance([], 16000, HALF) == []
    assert torchse.enhance([2, 0, -1.0], 16000, HALF) == pytest.approx([1, 0, -0.5], abs=1e-6)


@pytest.mark.cuda
def test_the_model_runs_on_the_device_and_the_module_stays_where_it_was():
    net, noisy = Net(), [hiss(9000), hiss(5000)]
    np.testing.assert_allclose(torchse.enhance(noisy, 48000, net, device="cuda")[1], noisy[1] / 2, atol=1e-6)
    assert net.gain.is_cpu


@pytest.mark.parametrize("name", ["wiener", "stft_nmf"])
def test_each_microphone_row_and_item_gets_its_own_noise_sample(name):
    noise = np.stack([hiss(32000), hiss(32000, seed=1, level=0.002).cumsum()])
    noisy, noise = np.stack([voice(16000), voice(16000)[::-1]]) + noise[:, :16000], noise[:, 16000:]
    alone = np.stack([torchse.enhance(row, 16000, name, own) for row, own in zip(noisy, noise, strict=True)])
    for result in (
        torchse.enhance(noisy, 16000, name, noise, channel_dim=0),
        torchse.enhance(noisy, 16000, name, noise),
        torchse.enhance(list(noisy), 16000, name, list(noise)),
    ):
        assert decibels(result - alone, alone) < -55


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_callers_autocast_changes_nothing(dtype):
    noisy, model = np.float32(voice(48000, 0.5) + hiss(2, 24000)), Shelf(low=0.9, high=0.2, seconds=0.3)
    with torch.autocast("cpu", dtype):
        clean = torchse.enhance(noisy, 48000, model, channel_dim=0)
    np.testing.assert_array_equal(clean, torchse.enhance(noisy, 48000, model, channel_dim=0))
