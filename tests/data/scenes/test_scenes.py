import numpy as np
import pytest
import torch

from torchse.data.sampling import sample_clips
from torchse.data.scenes.scenes import Scenes
from torchse.errors import InputError


@pytest.fixture(scope="module")
def scenes(speech, noisy):
    return Scenes([speech[8000:]], [noisy - speech], 16000, seconds=1)


def test_a_scene_depends_on_its_number_alone(scenes):
    forwards, backwards = scenes.batch([3, 4, 5]), scenes.batch([5, 4, 3])
    assert all(torch.equal(one, other.flip(0)) for one, other in zip(forwards, backwards, strict=True))


def test_scenes_span_what_users_bring(scenes):
    noisy, clean, _ = scenes.batch(range(300))
    assert noisy.isfinite().all()
    snr = 10 * (clean.square().sum(-1) / (noisy - clean).square().sum(-1)).log10()
    assert (snr == -torch.inf).any()  # noise alone
    assert (snr > 90).any()  # clean input
    assert np.histogram(snr, [-5, 0, 5, 10, 15, 20])[0].min() > 25
    spectra = torch.fft.rfft(noisy).abs().square()
    assert (spectra[:, 4500:].sum(-1) < 1e-5 * spectra.sum(-1)).any()  # a telephone
    assert ((noisy.abs() == noisy.abs().amax(-1, True)).sum(-1) > 5).any()  # clipping


def test_sampling_is_capped_and_names_bad_input():
    clips = sample_clips([torch.ones(100000)] * 50, 20000)
    assert 15000 < sum(map(len, clips.values())) <= 20000
    for signals, cause in [
        ([torch.zeros(9)], "silent"),
        ([torch.ones(2, 9)], "1-D"),
        ([torch.full((9,), torch.nan)], "NaN"),
    ]:
        with pytest.raises(InputError, match=cause):
            sample_clips(signals, 1000)
