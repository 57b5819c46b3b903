import runpy
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile
import torch

import torchse
from tests.models import difference, model_of
from torchse import audio
from torchse.apps.main import main
from torchse.enhancers.band_lstm.onnx import Fourier
from torchse.transforms.stft import STFT, frame_length

EXAMPLE = Path(__file__).parents[3] / "examples" / "onnx_stream.py"
clean = runpy.run_path(EXAMPLE)["clean"]


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "a, [b]=é.onnx"
    assert main(["export", "default", "-o", str(path), "--sample-rate", "48000"]) == 0
    return path


@pytest.fixture(scope="module")
def sound(noisy):
    signal = torch.cat([torch.zeros(1000), noisy[:30000], torch.zeros(1500), noisy[30000:35001]])
    signal = audio.resample(signal, 16000, 48000)
    return signal + 3e-3 * torch.randn(len(signal), generator=torch.Generator().manual_seed(0)) * (
        signal != 0
    )


def streamed(signal):
    stream = model_of("default").stream(sample_rate=48000)
    return torch.cat([stream.feed(signal), stream.flush()])


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100, 96000])
def test_the_products_are_the_fft(rate):
    stft, generator = STFT(frame_length(rate)), torch.Generator().manual_seed(0)
    frame, spectrum = (
        torch.randn(stft.n_fft, generator=generator),
        torch.randn(stft.bins, 2, generator=generator),
    )
    assert difference(Fourier(stft)(frame), torch.view_as_real(stft.analyse(frame))[0]) < -110
    assert (
        difference(Fourier(stft).inverse(spectrum), stft.synthesise(torch.view_as_complex(spectrum[None])))
        < -110
    )


def test_the_graph_describes_itself(graph):
    onnx.checker.check_model(graph)
    metadata = {entry.key: entry.value for entry in onnx.load(graph).metadata_props}
    assert metadata == {"sample_rate": "48000", "block_size": "768", "delay": "768"}
    assert str(Path(torchse.__file__).parent).encode() not in graph.read_bytes()


@pytest.mark.parametrize("scale", [1, 1e-4])
def test_the_graph_is_the_stream(graph, sound, scale):
    assert difference(clean(graph, sound.numpy() * scale), streamed(sound * scale)) < -60


def test_the_graph_outlasts_bad_samples(graph, sound):
    spoiled, places = sound.numpy().copy(), torch.tensor([20000, 30000, 40000, 50000])
    spoiled[places] = np.nan, -np.inf, 1e20, 1e6
    assert difference(clean(graph, spoiled), streamed(sound.index_fill(0, places, 0))) < -60


def test_the_example_cleans_a_file_of_the_graphs_rate(graph, sound, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(graph), str(tmp_path / "in.wav"), str(tmp_path / "out.wav")])
    soundfile.write(tmp_path / "in.wav", sound, 44100)
    with pytest.raises(SystemExit, match="--sample-rate 44100"):
        runpy.run_path(EXAMPLE, run_name="__main__")
    soundfile.write(tmp_path / "in.wav", sound, 48000)
    runpy.run_path(EXAMPLE, run_name="__main__")
    heard = soundfile.read(tmp_path / "in.wav")[0]
    assert difference(soundfile.read(tmp_path / "out.wav")[0], streamed(heard)) < -50


def test_export_refuses_by_name(tmp_path, capsys):
    path = tmp_path / "a.onnx"
    for words, cause in [
        (["swdl"], "only default"),
        (["default", "--sample-rate", "48"], "sample_rate must be"),
    ]:
        assert main(["export", *words, "-o", str(path)]) == 2
        assert cause in capsys.readouterr().err
    path.write_text("mine")
    assert main(["export", "default", "-o", str(path)]) == 2
    assert path.read_text() == "mine"
