import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import torchse
from tests.models import difference, model_of
from torchse import metrics, presets
from torchse.apps.main import main


def test_it_is_causal(noisy):
    model = model_of("default")
    changed = torch.cat([noisy[:16000], noisy[40000:48000]])
    assert difference(model(changed)[: 16000 - 512], model(noisy[:24000])[: 16000 - 512]) < -90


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
    assert sizes["default"] < 4e6
    assert sum(sizes.values()) <= 10e6


def test_the_onnx_graph_matches_the_module(noisy, tmp_path):
    path = tmp_path / "a, [b]=é.onnx"
    assert main(["export", "default", "-o", str(path)]) == 0
    onnx.checker.check_model(path)
    assert str(Path(torchse.__file__).parent).encode() not in path.read_bytes()
    clean = runpy.run_path(Path(__file__).parents[2] / "examples" / "onnx_stream.py")["clean"]
    signal = torch.cat([torch.zeros(1000), noisy[:30000], torch.zeros(1500), noisy[30000:35001]])
    for scale in (1, 1e-4):
        wanted = model_of("default")(signal * scale)
        np.testing.assert_allclose(clean(path, signal.numpy() * scale), wanted, atol=1e-4 * scale)


def test_export_refuses_by_name(tmp_path, capsys):
    assert main(["export", "swdl", "-o", str(tmp_path / "a.onnx")]) == 2
    assert "only default" in capsys.readouterr().err
    (tmp_path / "a.onnx").write_text("mine")
    assert main(["export", "default", "-o", str(tmp_path / "a.onnx")]) == 2
    assert (tmp_path / "a.onnx").read_text() == "mine"
