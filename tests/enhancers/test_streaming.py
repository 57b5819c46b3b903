import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import torchse
from tests.models import difference, model_of

STREAMING = ["default", "swdl", "wiener", "logmmse"]


@pytest.mark.parametrize("name", STREAMING)
@settings(max_examples=6)
@given(sizes=st.lists(st.integers(0, 1500), min_size=1, max_size=12), with_sample=st.booleans())
def test_any_blocks_give_the_offline_result(name, sizes, with_sample, noisy):
    signal, sample = noisy[5000:15000], noisy[:4000] if with_sample else None
    offline = model_of(name) if name == "default" else torchse.load(name, lookahead=False)
    stream, output, heard = model_of(name).stream(sample), [], 0
    for block in signal.tensor_split(torch.tensor(sizes).cumsum(0)):
        output.append(stream.feed(block))
        heard += len(block)
        assert heard - sum(map(len, output)) <= 0.032 * 16000
    assert difference(torch.cat([*output, stream.flush()]), offline(signal, noise=sample)) < -60


def test_a_stream_takes_channels_and_a_reused_numpy_buffer(noisy):
    signal = torch.stack([noisy[8000:12000], noisy[20000:24000]])
    stream, buffer, output = model_of("default").stream(), torch.empty(2, 100).numpy(), []
    for block in signal.split(100, -1):
        buffer[:] = block
        output.append(stream.feed(buffer))
    assert difference(torch.cat([*output, stream.flush()], -1), model_of("default")(signal)) < -60


def test_misuse_is_named():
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
