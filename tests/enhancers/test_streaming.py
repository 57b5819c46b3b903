import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import torchse
from tests.models import difference, model_of
from torchse import audio, metrics
from torchse.enhancers import streaming
from torchse.transforms.stft import STFT

STREAMING = ["default", "swdl", "wiener", "logmmse"]


def causal_form(name):
    return torchse.load(name, **{"lookahead": False} if "lookahead" in model_of(name).settings else {})


def through(stream, signal, size=None):
    return torch.cat([*map(stream.feed, signal.split(size or signal.shape[-1], -1)), stream.flush()], -1)


@pytest.mark.parametrize("name", STREAMING)
@settings(max_examples=6)
@given(
    sizes=st.lists(st.integers(0, 1500), min_size=1, max_size=12),
    with_sample=st.booleans(),
    rate=st.sampled_from([16000, 44100, 8000, 22050, 48000, 96000]),
)
def test_any_blocks_give_the_offline_result(name, sizes, with_sample, rate, noisy):
    signal, sample = noisy[5000:15000], noisy[:10000] if with_sample else None
    offline = causal_form(name).at_rate(rate)
    stream, output, heard = model_of(name).stream(sample, sample_rate=rate), [], 0
    for block in signal.tensor_split(torch.tensor(sizes).cumsum(0)):
        output.append(stream.feed(block))
        heard += len(block)
        assert heard - sum(map(len, output)) <= stream.latency <= 0.033 * rate
    assert difference(torch.cat([*output, stream.flush()]), offline(signal, noise=sample)) < -60


def test_a_stream_takes_channels_and_a_reused_numpy_buffer(noisy):
    signal = torch.stack([noisy[8000:12000], noisy[20000:24000]])
    stream, buffer, output = model_of("default").stream(), torch.empty(2, 100).numpy(), []
    for block in signal.split(100, -1):
        buffer[:] = block
        output.append(stream.feed(buffer))
    assert difference(torch.cat([*output, stream.flush()], -1), causal_form("default")(signal)) < -60


def test_misuse_is_named():
    with pytest.raises(torchse.InputError, match="noise sample holds NaN"):
        model_of("wiener").stream(torch.full((2000,), torch.nan))
    stream = model_of("wiener").stream()
    stream.feed(torch.zeros(100))
    with pytest.raises(torchse.InputError, match="shape"):
        stream.feed(torch.zeros(2, 100))
    with pytest.raises(torchse.InputError, match="floating-point"):
        stream.feed(torch.zeros(100, dtype=torch.int16))
    stream.flush()
    with pytest.raises(torchse.InputError, match="flushed"):
        stream.feed(torch.zeros(100))
    with pytest.raises(torchse.InputError, match=r"\(time, channels\)"):
        model_of("wiener").stream().feed(torch.zeros(160, 1))


@pytest.mark.parametrize("name", ["dtcwt_nmf", "dnn_irm", "swdl_paper"])
def test_a_model_that_looks_ahead_says_so(name):
    with pytest.raises(torchse.InputError, match="cannot stream"):
        model_of(name).stream()
    with pytest.raises(torchse.InputError, match="cannot stream"):
        model_of(name).stream(sample_rate=48000)


def test_a_rate_that_cannot_be_served_is_named():
    with pytest.raises(torchse.InputError, match="only at 8000 Hz"):
        model_of("logmmse_paper").stream(sample_rate=48000)
    for rate in (48, 44100.5, float("nan")):
        with pytest.raises(torchse.InputError, match="whole number of Hz"):
            model_of("default").stream(sample_rate=rate)


@pytest.mark.parametrize("name", STREAMING)
def test_every_rate_cleans_as_well_as_16_khz(name, speech, noisy):
    noisy, outputs = audio.resample(noisy, 16000, 48000), []  # so that all have the resampler's band edge
    for rate in (16000, 22050, 44100, 48000):
        clean = through(model_of(name).stream(sample_rate=rate), audio.resample(noisy, 48000, rate))
        outputs.append(audio.resample(clean, rate, 16000)[:128000])
    for metric, tolerance in ((metrics.pesq, 0.05), (metrics.si_sdr, 0.5)):
        wanted, *scores = metric(torch.stack(outputs), speech[:128000], 16000)
        assert min(scores) > wanted - tolerance


@pytest.mark.parametrize("name", STREAMING)
@pytest.mark.parametrize("limit", [None, 12])
def test_a_bad_sample_counts_as_zero(name, limit, noisy):
    signal, places = noisy[4000:24001], torch.tensor([0, 3000, 6000, 9000, 12000, 15000, 20000])
    spoiled = signal.clone()
    spoiled[places] = torch.tensor([1e6, torch.nan, torch.inf, -1e20, 1e6, -300, 1e6])
    spoiled[17000:17600] = torch.nan
    wanted = through(model_of(name).stream(None, limit), signal.where(spoiled == signal, 0))
    assert difference(through(model_of(name).stream(None, limit), spoiled, 1111), wanted) < -60


@pytest.mark.parametrize("scale", [2**15, 2**31])
def test_samples_at_the_scale_of_integers_are_not_bad(scale, noisy):
    loud, plain = (through(model_of("wiener").stream(), noisy[:30000] * gain) for gain in (scale, 1))
    assert difference(loud / scale, plain) < -60


@pytest.mark.parametrize("size", [64, 8000])
def test_the_limit_fades_to_its_new_value(size):
    """A constant, which `low_cut` removes whole, shows the share of the input that is let through."""
    stream, parts = model_of("wiener").stream(max_attenuation=40), []
    for limit in (40, 0, 20):
        stream.max_attenuation = limit
        parts += map(stream.feed, torch.ones(8000).split(size))
    output = torch.cat(parts)
    assert output[[7000, 15000, 23000]].tolist() == pytest.approx([0.01, 1, 0.1], abs=0.005)
    assert output[4000:].diff().abs().max() < 1.5 / (0.05 * 16000)
    with pytest.raises(torchse.InputError, match="0 dB or more"):
        stream.max_attenuation = -1
    assert stream.max_attenuation == 20


def test_numpy_blocks_may_be_read_only_or_reversed(noisy):
    block = np.frombuffer(noisy[:2000].double().numpy().tobytes())[::-1]
    assert torch.equal(*(model_of("wiener").stream().feed(x) for x in (block, noisy[:2000].flip(0))))


def test_each_row_of_a_stream_takes_its_own_noise_sample(noisy):
    signals, samples = noisy[:24000].expand(2, -1), torch.stack([noisy[:6000], torch.zeros(6000)])
    rows = through(model_of("wiener").stream(samples), signals)
    for row, sample in zip(rows, [samples[0], None], strict=True):
        assert difference(row, through(model_of("wiener").stream(sample), signals[0])) < -80
    with pytest.raises(torchse.InputError, match="one for each"):
        model_of("wiener").stream(samples).feed(signals[0])


def test_no_step_gets_more_frames_than_cudnn_takes():
    counts, signal = [], torch.randn(1, 2 * 70000, generator=torch.Generator().manual_seed(0))

    def step(spectrum, state):
        counts.append(spectrum.shape[1])
        return spectrum, state

    assert difference(streaming.Frames(STFT(4), step).push(signal, True), signal) < -100
    assert max(counts) <= 65535 < sum(counts)


@pytest.mark.parametrize("lookahead", [True, False])
def test_out_of_memory_halves_the_work(lookahead, noisy, monkeypatch):
    model, batch = torchse.load("wiener", lookahead=lookahead), noisy[:40000].view(5, -1)
    wanted, refine = model(batch, noise=batch.roll(1, 0)), model.refine

    def cramped(gain, *others):
        if gain.shape[:2].numel() > room:
            raise torch.OutOfMemoryError
        return refine(gain, *others)

    monkeypatch.setattr(model, "refine", cramped)
    room = 40
    assert difference(model(batch, noise=batch.roll(1, 0)), wanted) < -80
    room = 4
    with pytest.raises(torch.OutOfMemoryError):
        model(batch)


def test_blocks_follow_the_free_device_memory(monkeypatch):
    sizes = []
    for free in (1 << 30, 2 << 30, 80 << 30):
        answers = {
            "is_available": True,
            "mem_get_info": (free - 8, 0),
            "memory_reserved": 9,
            "memory_allocated": 1,
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, lambda *device, answer=answer: answer)
        sizes.append(streaming.block_samples(torch.device("cuda")))
    assert sizes == [1 << 21, 1 << 22, 1 << 26]
