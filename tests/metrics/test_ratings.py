"""Predicted ratings, against their packages' own entry points."""

import sys

import numpy as np
import pytest
import soundfile
import torch

from torchse import audio, metrics
from torchse.errors import InputError
from torchse.metrics import NO_REFERENCE, distill, dnsmos

RATE = 16000


@pytest.fixture(scope="module")
def changing(noisy, speech):
    """Its windows differ, so a wrong choice of them shows."""
    return torch.cat([noisy, speech, 0.1 * noisy])


@pytest.mark.parametrize("samples", [41234, 12 * RATE + 77])
def test_dnsmos_is_the_packages(changing, samples):
    from speechmos.dnsmos import run

    signal = changing[:samples]
    expected = {
        f"dnsmos_{name[:-4]}": x for name, x in run(signal.numpy(), RATE).items() if name != "p808_mos"
    }
    assert metrics.score(signal, None, RATE, expected) == pytest.approx(expected, abs=1e-4)


def test_dnsmos_rates_the_windows_that_the_package_does():
    from speechmos.dnsmos import DNSMOS

    starts = []

    class Spy(DNSMOS):
        def __init__(self):
            self.onnx_sess = self.p808_onnx_sess = self

        def audio_melspec(self, audio):
            starts.append(round(audio[0] * 40))
            return np.zeros((1, 1))

        def run(self, *_):
            return np.ones((1, 1, 3))

    Spy()(np.arange(40 * RATE) / (40 * RATE), RATE, False)
    assert dnsmos._seconds_rated(40 * RATE) == starts


@pytest.mark.parametrize("samples", [20011, 122000, 130000])
def test_distill_mos_is_the_packages(changing, samples):
    from distillmos import ConvTransformerSQAModel

    signal = changing[8000 : 8000 + samples]
    with torch.no_grad():
        expected = ConvTransformerSQAModel().eval()(signal[None]).item()
    assert metrics.distill_mos(signal, RATE).item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["dnsmos_ovrl", "distill_mos"])
def test_batches_and_integers_give_a_signals_own_rating(name, noisy, speech):
    rate = NO_REFERENCE[name]
    noisy, speech = noisy[8000:48500], speech[8000:48500]
    scores = rate(torch.stack([noisy, 0 * noisy, speech, noisy + torch.inf]).view(2, 2, -1), RATE)
    assert scores[:, 1].isnan().all()
    assert scores[1, 0] > scores[0, 0] + 0.3
    assert rate((noisy * 32768).round().short().numpy(), RATE) == pytest.approx(scores[0, 0].item(), abs=0.01)
    assert rate(noisy[:100], RATE).isnan()


def test_a_file_at_another_rate_gets_what_the_packages_give_it(noisy, tmp_path, monkeypatch):
    from distillmos import sqa
    from speechmos.dnsmos import run

    signal = audio.resample(noisy[8000:48500], RATE, 44100)
    soundfile.write(path := str(tmp_path / "a.wav"), signal, 44100, "FLOAT")
    monkeypatch.setattr(sqa.torchaudio, "load", audio.read)  # its own needs torchcodec
    expected = {
        "dnsmos_ovrl": run(path, RATE)["ovrl_mos"],
        "distill_mos": next(sqa._infer_file_list([path]))[1],
    }
    assert metrics.score(signal, None, 44100, expected) == pytest.approx(expected, abs=0.01)


def test_loading_prints_nothing_and_draws_no_random_number(capsys):
    state = torch.get_rng_state()
    distill.network.__wrapped__()
    assert torch.equal(state, torch.get_rng_state())
    assert not capsys.readouterr().out


def test_what_is_lacking_is_named(noisy, monkeypatch):
    with pytest.raises(InputError, match="pesq needs a clean reference"):
        metrics.score(noisy, None, RATE, ["pesq"])
    monkeypatch.setitem(sys.modules, "distillmos", None)
    with pytest.raises(InputError, match="`ratings` extra"):
        distill.network.__wrapped__()
