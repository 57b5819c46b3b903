import pytest
import torch

from torchse import checkpoint, metrics, presets
from torchse.errors import InputError

RATE = 16000


def gain(estimate, noisy, speech):
    return metrics.si_sdr(estimate, speech, RATE) - metrics.si_sdr(noisy, speech, RATE)


def test_the_paper_preset_has_the_published_shape():
    model = presets.create("dnn_irm_paper")
    shapes = [tuple(weight.shape) for weight in model.parameters() if weight.ndim == 2]
    assert shapes == [(1024, 5 * 246), (1024, 1024), (1024, 1024), (5 * 64, 1024)]
    assert (model.batch_size, model.epochs, model.dropout) == (1024, 20, 0.2)


def test_the_bundled_weights_were_made_with_the_presets_settings():
    file = presets.WEIGHTS / "dnn_irm.safetensors"
    trained = presets.create("dnn_irm", steps=1200, learning_rate=0.01)
    assert checkpoint.read(file).settings == trained.settings
    assert file.stat().st_size < 3e6


def test_the_bundled_model_cleans_the_example(noisy, speech):
    assert gain(presets.load("dnn_irm")(noisy), noisy, speech) > 4


@pytest.mark.parametrize("name", ["dnn_irm", "dnn_irm_paper"])
def test_the_ideal_mask_cleans_the_example(name, noisy, speech):
    model = presets.create(name, hidden=1)
    assert gain(model.bank.masked(noisy, model.ideal_mask(speech, noisy - speech)), noisy, speech) > 6


def test_the_published_recipe_learns_a_mask_for_speech_it_has_not_heard(noisy, speech):
    settings = {"hidden": 64, "batch_size": 128, "epochs": 5, "learning_rate": 0.005, "pool_seconds": 18}
    half = 6 * RATE
    model = presets.create("dnn_irm_paper", **settings).fit([speech[:half]], [(noisy - speech)[:half]])
    assert gain(model(noisy[half:]), noisy[half:], speech[half:]) > 2


def test_scenes_teach_a_mask_and_follow_the_seed(noisy, speech):
    def fitted(steps, seed=0):
        settings = {"hidden": 32, "batch_size": 4, "clip_seconds": 0.5, "learning_rate": 0.01}
        return presets.create("dnn_irm", steps=steps, **settings).fit([speech], [noisy - speech], seed=seed)

    first, again, other = (fitted(2, seed).network.head.weight for seed in (0, 0, 1))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert gain(fitted(150)(noisy), noisy, speech) > 1


def test_adapting_starts_from_the_weights(noisy, speech):
    model = presets.load("dnn_irm", steps=2, batch_size=2, clip_seconds=0.5)
    before = model(noisy)
    assert 15 < metrics.si_sdr(model.fit([speech])(noisy), before, RATE) < 80


def test_bad_training_input_is_named(speech):
    with pytest.raises(InputError, match="give it noise"):
        presets.create("dnn_irm_paper", hidden=1).fit([speech])
    with pytest.raises(InputError, match="lowest_snr=20 is above"):
        presets.create("dnn_irm_paper", lowest_snr=20)
