import pickle

import numpy as np
import pytest
import torch

from torchse.data.scenes import scenes as module
from torchse.data.scenes.scenes import Scenes


@pytest.fixture(scope="module")
def scenes(speech, noisy):
    return Scenes([speech[8000:]], [noisy - speech], 16000, seconds=1)


def test_a_scene_depends_on_its_number_alone(scenes):
    numbers = [3, 4, 9000, 5]
    forwards, backwards = scenes.batch(numbers), pickle.loads(pickle.dumps(scenes)).batch(numbers[::-1])
    assert all(torch.equal(one, other.flip(0)) for one, other in zip(forwards, backwards, strict=True))


def test_scenes_span_what_users_bring(scenes):
    noisy, clean, sample, level = scenes.batch(range(300))
    assert noisy.isfinite().all()
    snr = 10 * (clean.square().sum(-1) / (noisy - clean).square().sum(-1)).log10()
    assert (snr == -torch.inf).any()  # noise alone
    assert (snr > 90).any()  # clean input
    assert np.histogram(snr, [-5, 0, 5, 10, 15, 20])[0].min() > 15
    spectra = torch.fft.rfft(noisy).abs().square()
    assert (spectra[:, 4500:].sum(-1) < 1e-5 * spectra.sum(-1)).any()  # a telephone
    assert ((noisy.abs() == noisy.abs().amax(-1, True)).sum(-1) > 5).any()  # clipping
    assert 0.1 < sample.any(-1).float().mean() < 0.4
    assert level.amax() > 60
    assert (clean / level).square().mean(-1).max() < 4


def test_a_measured_room_is_heard_and_its_late_echo_is_no_target(monkeypatch):
    monkeypatch.setattr(module, "IN_A_ROOM", 1)
    room = torch.zeros(8000).index_fill(0, torch.tensor([40, 4000]), 1)
    speech = torch.randn(16000, generator=torch.Generator().manual_seed(0))
    noisy, clean, *_ = Scenes([speech], None, 16000, rooms=[room], seconds=1).batch(range(12))
    echoes = torch.fft.irfft(torch.fft.rfft(noisy - clean) * torch.fft.rfft(clean).conj())
    assert (echoes.argmax(-1) == 3960).sum() >= 5


@pytest.mark.parametrize("rate", [4000, 8000, 44100])
def test_any_rate_and_the_shortest_clips(rate, speech):
    batch = Scenes([speech[20000:20300], speech[9000:29000]], None, rate, seconds=0.5).batch(range(15))
    assert all(part.isfinite().all() and part.dtype == torch.float32 for part in batch)
