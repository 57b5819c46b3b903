"""A file scored in parts, against the same scored whole."""

import pytest
import torch

from torchse import audio, metrics
from torchse.data import clips
from torchse.metrics import tracks


@pytest.fixture
def in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "PART", 40000)
    monkeypatch.setattr(clips, "HELD_SAMPLES", 1000)

    def score(estimate, reference, rate, names):
        paths = tmp_path / "estimate.wav", tmp_path / "reference.wav"
        for path, signal in zip(paths, (estimate, reference), strict=True):
            audio.write(path, signal[None], rate)
        whole = metrics.score(*(audio.read(path)[0][0] for path in paths), rate, names)
        return tracks.score_tracks(*map(clips.Track, paths), len(reference), names), whole

    return score


@pytest.mark.parametrize("second_half", [1, 1e-3, 0])
def test_parts_give_the_scores_of_the_whole_and_never_flatter_a_quiet_one(
    in_parts, noisy, speech, second_half
):
    estimate, clean = audio.resample(torch.stack([noisy, speech])[:, 8000:56000], 16000, 12000).repeat(1, 2)
    estimate[len(estimate) // 2 :] *= second_half
    names = ["si_sdr", "pesq_nb", "pesq_raw", "csig", "cbak", "covl", "i3", "stoi"]
    parts, whole = in_parts(estimate, clean, 12000, names)
    assert parts == pytest.approx({name: float(score) for name, score in whole.items()}, abs=0.06)


def test_a_muted_part_gets_the_worst_of_a_metric_that_is_a_mean(in_parts, noisy, speech, monkeypatch):
    monkeypatch.setattr(tracks, "HEARING_SECONDS", 1.3)
    estimate, clean = noisy[8000:28800], speech[8000:28800]
    parts, _ = in_parts(torch.cat([estimate, 0 * estimate]), clean.repeat(2), 16000, ["hasqi"])
    assert parts["hasqi"] == pytest.approx(float(metrics.hasqi(estimate, clean, 16000)) / 2, abs=0.01)


def test_a_part_that_is_all_pause_has_no_say_in_stoi(in_parts, noisy, speech):
    hiss = 1e-4 * torch.randn(2, 40000, generator=torch.Generator().manual_seed(0))
    parts, whole = in_parts(
        *torch.cat([torch.stack([noisy, speech])[:, 8000:48000], hiss], 1), 16000, ["stoi"]
    )
    assert parts["stoi"] == pytest.approx(float(whole["stoi"]), abs=0.01)
