from pathlib import Path

import numpy as np
import pytest
import torch

from tests.experiments.corpora import RATE, clip, experiment, quiet, write
from torchse import metrics, presets
from torchse.data.corpus import Corpus
from torchse.errors import InputError
from torchse.experiments import cells, methods
from torchse.experiments.material import Material
from torchse.experiments.methods import Method

SEEN = [
    "metrics=[si_sdr]",
    "test.sentences=3",
    "train.sentences=5",
    "train.noises=[hum]",
    "test.noises=[hum]",
]


def scored(root, *words, method="stft_nmf_paper", name="dtcwt_tables34"):
    settings = experiment(name, root, *(SEEN if name == "dtcwt_tables34" else []), *words)
    material = Material(settings)
    return *cells.score(Method(method, settings, torch.device("cpu")), material, quiet), material


@pytest.fixture
def fits(monkeypatch):
    calls, fit = [], methods.fit
    monkeypatch.setattr(
        methods, "fit", lambda *given, **options: calls.append(given) or fit(*given, **options)
    )
    return calls


def test_a_cell_is_the_score_of_the_model_on_that_mixture_alone(root):
    scores, _, material = scored(
        root, "metrics=[si_sdr]", "snrs=[-5,5]", method="swdl_paper", name="swdl_figure2"
    )
    for mixture, score in zip(material.mixtures, scores["si_sdr"], strict=True):
        speech = Corpus(material.speech.by_sex[mixture.sentence.sex], 8000)
        model = presets.create("swdl_paper", **material.experiment.settings["swdl_paper"]).fit(speech)
        estimate = model(mixture.noisy, noise_power=model.noise_power(mixture.added))
        assert score == pytest.approx(metrics.si_sdr(estimate, mixture.clean, 8000).item(), abs=0.01)


def test_a_model_of_another_rate_lines_up_with_the_speech(root):
    scores, _, _ = scored(root, "metrics=[si_sdr]", "snrs=[30]", method="dnn_irm", name="swdl_figure2")
    assert scores["si_sdr"].min() > 15


def test_a_stopped_run_goes_on_to_the_same_scores(root, monkeypatch, fits):
    score, left = metrics.score, iter(range(2))

    def stopping(*given):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return score(*given)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(metrics, "score", stopping)
        scored(root)
    resumed, kept, _ = scored(root)
    assert (kept, len(fits)) == (2, 1)
    np.testing.assert_allclose(resumed["si_sdr"], scored(root, f"cells={root}/other")[0]["si_sdr"], atol=0.01)


@pytest.mark.parametrize(
    ("word", "kept", "trains"),
    [
        ("title=Other", 3, False),
        ("batch_size=1", 3, False),
        ("snrs=[0,5]", 3, False),
        ("snrs=[5]", 0, False),
        ("test.seconds=1", 0, False),
        ("metrics=[si_sdr,segmental_snr]", 0, False),
        ("+recipes.stft_nmf_paper.run.iterations=3", 0, False),
        ("settings.stft_nmf_paper.atoms=4", 0, True),
        ("train.sentences=4", 0, True),
        ("train.noises=[hum,white]", 0, True),
        ("seed=1", 0, True),
    ],
)
def test_a_setting_renews_all_that_depends_on_it_and_no_more(root, fits, word, kept, trains):
    scored(root)
    assert (scored(root, word)[1], len(fits)) == (kept, 1 + trains)


@pytest.mark.parametrize(
    ("file", "kept", "trains"),
    [("voice/8.flac", 2, False), ("voice/0.flac", 0, True), ("noise/hum.wav", 0, True)],
)
def test_new_audio_under_an_old_name_is_not_taken_for_the_old(root, speech, fits, file, kept, trains):
    scored(root)
    write(root / file, clip(speech, 30))
    assert (scored(root)[1], len(fits)) == (kept, 1 + trains)


def test_new_weights_in_a_model_file_renew_its_cells(root, speech):
    for seed, kept in ((0, 0), (0, 3), (1, 0)):
        model = presets.create("stft_nmf_paper", atoms=2, train_iterations=2)
        model.fit([speech[:RATE]], [speech[-RATE:]], seed=seed).save(root / "mine.safetensors")
        assert scored(root, method=str(root / "mine.safetensors"))[1] == kept


def test_each_noise_can_have_its_own_model(root, fits):
    *_, material = scored(root, "train.noises=[hum,white]", "test.noises=[hum,white]", "train.per_noise=true")
    for (_, _, (noise,)), wanted in zip(fits, material.training_noise.values(), strict=True):
        assert torch.equal(noise, wanted)


def test_a_score_that_cannot_be_computed_stays_missing(root):
    for kept in (0, 3):
        write(root / "voice" / "8.flac", np.hanning(800))
        scores, found, _ = scored(root, "metrics=[stoi]", method="noisy")
        assert (np.isnan(scores["stoi"]).sum(), found) == (1, kept)


def test_bad_methods_and_a_damaged_store_are_named(root):
    with pytest.raises(InputError, match=r"method stft_nmf_paper: .* the nearest is 'atoms'"):
        scored(root, "+recipes.stft_nmf_paper.run.atom=3")
    with pytest.raises(InputError, match="cannot be told the true noise power"):
        scored(root, "+recipes.stft_nmf_paper.true_noise=true")
    scored(root, method="noisy")
    (root / "runs" / "cells" / "scores.sqlite").write_text("Something else entirely.")
    with pytest.raises(InputError, match=r"scores\.sqlite: .*cells="):
        scored(root)


def test_an_edit_to_a_methods_source_trains_and_scores_it_again(root, fits, monkeypatch):
    scored(root)
    scored(root, method="wiener")
    read = Path.read_bytes
    monkeypatch.setattr(
        Path, "read_bytes", lambda path: read(path) + b"\nx = 1" * (path.name == "stft_paper.py")
    )
    assert (scored(root)[1], len(fits)) == (0, 2)
    assert scored(root, method="wiener")[1] == 3
