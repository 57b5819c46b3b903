from collections.abc import Sequence

import numpy as np
import pytest
import soundfile
import torch

from torchse.data import sampling
from torchse.data.corpus import Corpus
from torchse.data.sampling import Pool, sample_clips
from torchse.errors import InputError


class Lazy(Sequence):
    """500 hours in clips of 10 s, each of which holds its own number."""

    reads = 0

    def __len__(self):
        return 180000

    def __getitem__(self, index):
        self.reads += 1
        return torch.tensor(index + 1.0).expand(160000)


def test_a_lazy_sequence_is_drawn_from_as_a_whole_and_not_read_up_front():
    pool, random = Pool.of(lazy := Lazy()), np.random.default_rng(0)
    assert lazy.reads < 50 and pool.samples == 500 * 3600 * 16000
    drawn = {pool.draw(10, random)[0] for _ in range(1000)}
    assert len(drawn) > 990 and min(drawn) < 2000 and max(drawn) > 178000


@pytest.mark.parametrize("held", [0, 10**6])
def test_folders_are_drawn_by_the_root_of_their_duration_at_their_own_level(tmp_path, monkeypatch, held):
    monkeypatch.setattr(sampling, "HELD_SAMPLES", held)
    for name, level, length in [("a/1.wav", 0.125, 300), ("a/2.wav", 0.25, 600), ("b/1.wav", 0.5, 100)]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / name, np.full(length, level), 8000)
    pool, random = Pool.of(Corpus(tmp_path, 8000)), np.random.default_rng(0)
    levels, counts = np.unique([pool.draw(50, random)[0] for _ in range(1000)], return_counts=True)
    assert levels.tolist() == [0.125, 0.25, 0.5]
    np.testing.assert_allclose(counts / 1000, [0.25, 0.5, 0.25], atol=0.04)


def test_a_cut_depends_on_the_generator_alone_and_is_the_callers_own():
    pool = Pool([np.arange(1.0, 1000), np.arange(1.0, 30)])
    first = [pool.cut(100, np.random.default_rng(seed)) for seed in range(50)]
    copies = [cut.copy() for cut in first]
    for cut in first:
        cut *= 0
    for seed in reversed(range(50)):
        np.testing.assert_array_equal(pool.cut(100, np.random.default_rng(seed)), copies[seed])


def test_a_short_clip_is_whole_in_a_draw_and_looped_in_a_cut():
    pool, random = Pool.of([torch.arange(1.0, 8)]), np.random.default_rng(0)
    assert pool.draw(20, random).tolist() == [1, 2, 3, 4, 5, 6, 7]
    cut = pool.cut(20, random)
    assert cut.shape == (20,) and cut.dtype == np.float32 and (cut[1:] == cut[:-1] % 7 + 1).all()


def test_digital_silence_is_never_drawn():
    click = torch.zeros(100000)
    click[70000] = 1
    pool, random = Pool.of([torch.zeros(10**6), torch.zeros(0), click]), np.random.default_rng(0)
    assert all(pool.cut(10, random).sum() == 1 for _ in range(5))
    with pytest.raises(InputError, match="the noise is silent"):
        Pool.of([torch.zeros(100)], what="noise")


def test_a_sample_says_how_much_it_used(tmp_path, caplog):
    for index in range(4):
        soundfile.write(tmp_path / f"{index}.wav", np.full(240000, 0.5), 8000)
    sample_clips(Corpus(tmp_path, 8000), 10**6)
    assert not caplog.messages
    sample_clips(Corpus(tmp_path, 8000), 240000)
    sample_clips(Lazy(), 120 * 160000, what="noise")
    assert caplog.messages == [
        "This fit samples the speech: 0.5 of 2.0 minutes, from 4 of 4 clips",
        "This fit samples the noise: 19,200,000 samples, from 120 of 180,000 clips",
    ]
