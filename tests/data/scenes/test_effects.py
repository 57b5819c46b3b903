import numpy as np
import pytest

from torchse.data.scenes import rooms
from torchse.data.scenes.effects import coded
from torchse.data.scenes.stock import SIZE, Stock


@pytest.mark.parametrize("seed", range(8))
def test_a_codec_keeps_level_and_timing(speech, seed):
    signal = 300 * speech[8000:24000].numpy()
    after = coded(signal, 16000, np.random.default_rng(seed))
    assert np.fft.irfft(np.fft.rfft(after) * np.fft.rfft(signal).conj()).argmax() == 0
    assert 1e-6 < np.square(after - signal).sum() / np.square(signal).sum() < 0.4


def test_a_dried_room_keeps_its_start_and_loses_60_db():
    dry = rooms.dried(np.ones(16000, np.float32), 16000)
    assert (dry[:256] == 1).all()
    assert dry[-1] == pytest.approx(1e-3, rel=0.01)


def test_a_stock_renews_itself_in_bounded_memory():
    stock, random = Stock("a", lambda random: random.random(1), 2, seed=0), np.random.default_rng(0)
    seen = {float(stock.clip(scene, random)[0]) for scene in range(2000)}
    assert len(seen) > 10 * SIZE >= 10 * len(stock.clips)
