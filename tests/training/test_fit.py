"""`fit` in Python, and models as ordinary modules."""

import logging
import os
import signal
import warnings
from collections.abc import Sequence
from functools import partial

import pytest
import torch
from torch import nn

import torchse
from tests.training.toys import Filter, Smoother, doubled
from torchse import checkpoint, presets
from torchse.training import task
from torchse.training.objective import NUMBERS, Objective
from torchse.training.run import Run
from torchse.training.workers import Workers

LEARNED = ["default", "swdl", "dtcwt_nmf", "dwpt_nmf", "stft_nmf", "dnn_irm"]
SHORT = {"batch_size": 2, "clip_seconds": 0.5}


def fitted(model=None, steps=3, data=None, trainer=(), **more):
    more = {"loss": nn.MSELoss(), "loader": SHORT, "trainer": {"max_steps": steps, **dict(trainer)}} | more
    return torchse.fit(model or Filter(), doubled() if data is None else data, **more)


@pytest.mark.parametrize("name", LEARNED)
def test_a_state_dict_round_trips_and_a_fresh_model_learns_in_a_loop(name, noisy, speech):
    loaded, clip = torchse.load(name), slice(9000, 13000)
    copied, fresh = type(loaded)(), type(loaded)()
    copied.load_state_dict(loaded.state_dict())
    assert copied.fitted and not fresh.fitted
    with torch.no_grad():
        torch.testing.assert_close(copied.requires_grad_(False)(noisy[clip]), loaded(noisy[clip]))
    optimizer = torch.optim.Adam(fresh.parameters(), 1e-4)
    (before := (fresh(noisy[clip]) - speech[clip]).square().sum()).backward()
    optimizer.step()
    assert (fresh(noisy[clip]) - speech[clip]).square().sum() < before
    assert fresh.fitted  # so that a `fit` goes on from here


def test_a_module_reaches_the_least_squares_filter_and_keeps_what_is_frozen():
    model = Filter(taps=3)
    model.unused.requires_grad_(False)
    fitted(model, 60, optimizer=partial(torch.optim.SGD, lr=8.0))
    torch.testing.assert_close(model.weight.data, torch.tensor([0, 0.5, 0]), atol=1e-3, rtol=0)
    assert not (model.training or model.unused.requires_grad)


def test_a_fit_is_quiet_and_changes_no_global_state(capfd, tmp_path, monkeypatch):
    def state():
        switches = (
            torch.are_deterministic_algorithms_enabled(),
            torch.is_grad_enabled(),
            torch.get_num_threads(),
        )
        signals = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
        logs = logging.getLogger("lightning.pytorch").level, list(logging.getLogger().handlers)
        return (
            dict(os.environ),
            list(warnings.filters),
            torch.get_rng_state().tolist(),
            switches,
            signals,
            logs,
        )

    monkeypatch.chdir(tmp_path)
    with torch.no_grad(), warnings.catch_warnings(record=True) as warned:
        before = state()
        fitted(Filter(dropout=0.5), trainer={"deterministic": True})
        assert state() == before
    assert (capfd.readouterr(), warned, list(tmp_path.iterdir())) == (("", ""), [], [])


def test_loader_workers_and_accumulation_change_nothing():
    sgd = {"optimizer": partial(torch.optim.SGD, lr=1.0), "scheduler": {"warm_up": 0, "decay": 0}}
    plain = fitted(steps=2, loader=SHORT | {"batch_size": 4}, **sgd)
    other = fitted(steps=4, loader=SHORT | {"workers": 1}, trainer={"accumulate_grad_batches": 2}, **sgd)
    torch.testing.assert_close(other.weight, plain.weight)
    assert plain.weight[2] < 0.95


def test_a_fault_that_a_loader_worker_meets_is_one_line():
    pairs = list(doubled(3))
    pairs[1] = pairs[1][0] * torch.nan, pairs[1][1]
    with pytest.raises(torchse.InputError, match=r"^item 1 of the data set holds NaN or infinite samples$"):
        fitted(data=pairs, loader=SHORT | {"workers": 1})


def test_the_average_of_the_weights_is_what_is_left():
    model, seen = Filter(), []
    run = Run(on_progress=lambda *_: seen.append(model.weight.detach().clone()))
    fitted(model, 4, run=run, average=0.2, optimizer={"lr": 0.1})
    wanted = seen[0]
    for count, weight in enumerate(seen[1:], 1):
        wanted = wanted.lerp(weight, max(9 / (count + 10), 0.8))
    torch.testing.assert_close(model.weight.data, wanted)


def test_a_step_with_a_nan_is_skipped_and_named():
    notes, factors = [], iter([1, torch.nan, 1])
    model = fitted(loss=lambda x, y: (x - y).square() * next(factors), run=Run(on_note=notes.append))
    assert model.weight.isfinite().all()
    assert notes == ["1 of 3 steps were skipped, since their gradient was not finite"]


def test_ctrl_c_stays_an_interrupt(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with pytest.raises(KeyboardInterrupt):
        fitted(run=Run(on_progress=lambda *_: signal.raise_signal(signal.SIGINT)))


def test_gradient_training_draws_on_all_of_a_lazy_corpus(speech):
    class Lazy(Sequence):
        def __len__(self):
            return 180_000

        def __getitem__(self, index):
            read.add(range(len(self))[index])
            return speech[8000:24000]

    read = set()
    fitted(steps=10, data=Lazy(), loader=SHORT | {"batch_size": 16})
    assert len(read) > 160


def test_a_users_enhancer_is_fitted_by_the_seed_saved_and_loaded(tmp_path):
    first, again, other = (fitted(Smoother(width=5), seed=seed) for seed in (0, 0, 1))
    assert torch.equal(first.filter.weight, again.filter.weight)
    assert not torch.equal(first.filter.weight, other.filter.weight)
    first.save(path := tmp_path / "mine.safetensors")
    for into in (Smoother, Smoother()):
        loaded = torchse.load(path, into=into)
        assert loaded.settings == first.settings and into in (loaded, Smoother)
        assert torch.equal(loaded(doubled()[0][0]), first(doubled()[0][0]))
    with pytest.raises(torchse.InputError, match=r"toys\.Smoother.*into="):
        torchse.load(path)
    with pytest.raises(torchse.InputError, match="do not fit this Filter"):
        torchse.load(path, into=Filter())


def test_a_files_arguments_never_choose_code(tmp_path):
    settings = {"taps": {"_target_": "builtins.int"}}
    checkpoint.write(path := tmp_path / "m", checkpoint.Checkpoint("Filter", settings, Filter().state_dict()))
    with pytest.raises(torchse.InputError, match="its arguments name classes"):
        torchse.load(path, into=Filter)


def test_a_learn_of_ones_own_gets_the_speech_and_noise_of_pairs():
    class Own(Smoother):
        def learn(self, speech, noise, seed, run):
            self.got = speech[1], noise[1], seed
            run.report(1, 1, 0.5)

    model = Own().fit(doubled(), seed=7, run=(run := Run()))
    torch.testing.assert_close(model.got, (doubled()[1][1], doubled()[1][1], 7))
    assert model.fitted and run.losses == [(1, 0.5)]


@pytest.mark.parametrize(
    ("name", "settings"),
    [("swdl", {"iterations": 2}), ("stft_nmf", {"iterations": 1}), ("dnn_irm", {}), ("default", {})],
)
def test_each_family_adapts_to_pairs(name, settings, noisy, speech):
    start, pairs, run = torchse.load(name, **settings), [(noisy[8000:24000], speech[8000:24000])], Run()
    loader = {"batch_size": 1} | ({} if name == "stft_nmf" else {"clip_seconds": 0.5})
    model = torchse.load(name, **settings).fit(pairs, trainer={"max_steps": 2}, loader=loader, run=run)
    before, after = (nn.utils.parameters_to_vector(each.parameters()) for each in (start, model))
    assert 0 < (after - before).norm() < 0.1 * before.norm()
    assert [step for step, _ in run.losses] == [1, 2]
    assert not any(weight.requires_grad for weight in model.parameters())


@pytest.mark.parametrize(
    ("model", "more", "message"),
    [
        (Filter, {"noise": [torch.ones(9)]}, "neither noise nor rooms"),
        (Filter, {"optimiser": {}}, "nearest is 'optimizer'"),
        (Filter, {"optimizer": {"rl": 1}}, "'optimizer.rl'"),
        (Filter, {"optimizer": {"lr": -1}}, "optimizer: lr must be"),
        (Filter, {"trainer": {"max_epochs": 1}}, "give trainer.max_steps"),
        (Filter, {"trainer": {"max_steps": 0.5}}, "whole number"),
        (nn.ReLU, {}, "nothing to learn"),
        (partial(nn.Linear, 48000, 1), {}, r"must return \(batch, time\)"),
        (torchse.STFTNMF, {"loss": nn.L1Loss()}, "loss cannot be changed"),
        (partial(presets.create, "swdl_paper"), {"optimizer": {"lr": 1}}, "optimizer would be ignored"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(model, more, message):
    with pytest.raises(torchse.InputError, match=message):
        torchse.fit(model(), doubled(), **more)


def test_recurrent_layers_on_cuda_never_run_in_float16_unscaled():
    objective = Objective(lstm := nn.LSTM(1, 1), lstm, NUMBERS, torch.sum, autocasts=True)
    cuda = torch.device("cuda")
    assert task.precision(None, objective, cuda) == "32-true"
    assert task.precision("16-mixed", objective, cuda) == "16-mixed"
    with pytest.raises(torchse.InputError, match="float16"):
        task.precision("bf16-mixed", objective, cuda)


def test_variables_that_are_merely_set_start_no_workers(monkeypatch):
    for name, value in {"RANK": 1, "WORLD_SIZE": 2, "SLURM_NTASKS": 4, "SLURM_PROCID": 0}.items():
        monkeypatch.setenv(name, str(value))
    assert Workers.find() == Workers()
    assert fitted().weight[2] < 1
