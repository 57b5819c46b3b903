"""The bundled models on a GPU, against the CPU. cuDNN's TF32 products set the tolerances."""

import pytest
import torch

import torchse
from tests.models import difference

STREAMING = ("default", "wiener", "logmmse", "swdl")
each_model = pytest.mark.parametrize("name", [*STREAMING, "dtcwt_nmf", "dwpt_nmf", "stft_nmf", "dnn_irm"])


@each_model
def test_a_padded_batch_with_a_noise_sample(device, name, noisy, speech):
    batch, lengths, model = noisy[:48000].view(2, -1), [24000, 15000], torchse.load(name)
    noise = (noisy - speech)[-16000:] if model.uses_noise_sample else None
    wanted = model(batch, lengths, noise)
    result = model.to(device)(batch.to(device), lengths, noise)
    assert result.device.type == device.type
    assert difference(result.cpu(), wanted) < -40


@each_model
def test_nothing_waits_for_the_device(device, name, noisy):
    model, batch = torchse.load(name).to(device), noisy[:16000].view(2, -1).to(device)
    lengths = torch.tensor([8000, 5000], device=device)
    wanted = model(batch, lengths)  # a first call sets libraries up, and may wait
    watch = torch.cuda.set_sync_debug_mode if device.type == "cuda" else lambda mode: None
    watch("error")
    try:
        result = model(batch, lengths)
    finally:
        watch("default")
    assert difference(result.cpu(), wanted.cpu()) < -80


@each_model
def test_gradients_in_eval_mode(device, name, noisy, speech):
    def gradient(model, place):
        signal = noisy[8000:16000].to(place).clone().requires_grad_()
        (model.to(place)(signal) - speech[8000:16000].to(place)).square().sum().backward()
        return signal.grad.cpu()

    assert difference(gradient(torchse.load(name), device), gradient(torchse.load(name), "cpu")) < -25


@each_model
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_a_callers_autocast(device, name, dtype, noisy):
    model, signal = torchse.load(name).to(device), noisy[:16000].to(device)
    with torch.autocast(device.type, dtype):
        result = model(signal)
    assert difference(result.cpu(), model(signal).cpu()) < -40


@pytest.mark.parametrize("name", STREAMING)
@pytest.mark.parametrize("rate", [16000, 48000])
def test_a_stream(device, name, rate, noisy):
    signal = torchse.audio.resample(noisy[:16000], 16000, rate)

    def streamed(place):
        stream = torchse.load(name).to(place).stream(sample_rate=rate)
        return torch.cat([*map(stream.feed, signal.to(place).split(rate // 50)), stream.flush()]).cpu()

    assert difference(streamed(device), streamed("cpu")) < -40


def test_a_model_on_a_stream_of_the_callers(device, noisy):
    model, signal = torchse.load("default").to(device), noisy[:32000].to(device)
    wanted, backend = model(signal).cpu(), torch.get_device_module(device)
    with backend.stream(backend.Stream()):
        result = model(signal)
    backend.synchronize()
    assert difference(result.cpu(), wanted) < -80
