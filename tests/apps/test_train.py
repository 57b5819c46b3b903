import csv
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
import torch
import yaml

import torchse
from tests.conftest import AUDIO
from tests.training import toys
from torchse import checkpoint
from torchse.apps.main import main
from torchse.experiments.training_data import Data
from torchse.training.run import Run

ROOT = Path(__file__).parents[2]
SPEECH, NOISE = "my voice, [é]=1 ${x}", "it's (noise)"
BRIEF = ["validation.mixtures=2", "validation.seconds=2"]
DATA = [f"data.speech={SPEECH}", f"data.noise={NOISE}", *BRIEF]
PAIRS = ["data.clean=clean", "data.noisy=noisy", *BRIEF]
DICTIONARY = ["model=swdl", "model.steps=0", "model.training_iterations=3", "model.iterations=2"]
SMALL = ["loader.batch_size=3", "loader.clip_seconds=0.5", "device=cpu"]
NETWORK = ["model=default", "init=none", "model.full_size=8", "model.group_size=4", *SMALL]
NETWORK += ["model.later_stages=1", "model.later_full_size=8", "model.later_group_size=4"]
FILTER = ["--config-dir", "conf", "model=filter", "loss=mse", *SMALL]


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch, speech, noisy):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    sources = {SPEECH: speech, NOISE: noisy - speech, "clean": speech, "noisy": noisy}
    for folder, samples in sources.items():
        Path(folder).mkdir()
        soundfile.write(Path(folder) / "a.WAV", samples[8000:72000], 16000)
        (Path(folder) / ".DS_Store").write_bytes(b"junk")
        (Path(folder) / "notes.txt").write_text("junk")
    Path("conf/model").mkdir(parents=True)
    Path("conf/recipe").mkdir()
    Path("conf/recipe/typo.yaml").write_text("# @package _global_\ndata: {room: hall}\n")
    Path("conf/model/filter.yaml").write_text("_target_: tests.training.toys.Filter\ntaps: 5\n")


def table(pattern):
    with max(Path("runs").glob(f"**/{pattern}")).open() as file:
        return list(csv.DictReader(file))


def weights(path):
    return torch.cat(
        [tensor.flatten() for tensor in checkpoint.read(torchse.presets.locate(path)).tensors.values()]
    )


def test_a_run_leaves_a_model_its_config_a_curve_and_a_score(capsys):
    output = "new folder/a,b=(é).safetensors"
    assert main(["train", *DICTIONARY, "model.atoms=12", *DATA, f"output={output}", "seed=3"]) == 0
    assert torchse.load(output).dictionary.shape == (257, 12)
    assert os.listdir("new folder") == [Path(output).name]  # noqa: PTH208
    (folder,) = Path("runs").iterdir()
    config = yaml.safe_load((folder / "config.yaml").read_text())
    assert config["model"] == {
        "_target_": "torchse.enhancers.swdl.tuned.SWDL",
        **torchse.load(output).settings,
    }
    assert (config["seed"], config["init"], config["data"]["speech"]) == (3, "none", SPEECH)
    assert (folder / "loss.png").read_bytes().startswith(b"\x89PNG")
    scores = {row["metric"]: row for row in table("validation.csv")}
    assert list(scores) == ["pesq", "stoi", "si_sdr"]
    assert float(scores["si_sdr"]["noisy"]) == pytest.approx(2.5, abs=1)  # mixed at 0 and 5 dB
    assert scores["si_sdr"]["enhanced"] != scores["si_sdr"]["noisy"]
    assert "from scratch" in (said := capsys.readouterr().err)
    assert "on training data" in said


def test_it_starts_from_the_bundled_weights_or_from_a_file():
    quick = ["model.steps=1", "model.learning_rate=1e-5", "validation.monitor=loss", *SMALL, *PAIRS]
    assert main(["train", *quick, "output=a.safetensors"]) == 0
    assert main(["train", "model=a.safetensors", *quick, "output=b.safetensors"]) == 0
    for start, end in [("default", "a.safetensors"), ("a.safetensors", "b.safetensors")]:
        assert 0 < (weights(end) - weights(start)).norm() < 0.05 * weights(start).norm()


def test_a_run_that_ends_worse_saves_its_start_and_says_so(capsys):
    words = ["model=dnn_irm", "model.steps=2", "model.learning_rate=1", *SMALL, *DATA]
    assert main(["train", *words, "output=m.st"]) == 0
    assert torch.equal(weights("m.st"), weights("dnn_irm"))
    assert "ended worse than it began" in capsys.readouterr().err


def test_a_model_grows_by_the_parts_that_its_file_lacks(capsys):
    assert main(["train", *FILTER, *PAIRS, "trainer.max_steps=2", "output=old.st"]) == 0
    old = checkpoint.read("old.st")
    checkpoint.write("old.st", old._replace(tensors={"weight": old.tensors["weight"]}))
    assert (
        main(["train", *FILTER, *PAIRS, "trainer.max_steps=1", "init=old.st", "optimizer.lr=0", "output=m"])
        == 0
    )
    assert "starting from old.st, with new weights for unused" in capsys.readouterr().err
    assert torch.equal(torchse.load("m", into=toys.Filter).weight, old.tensors["weight"])


def test_a_users_model_loss_and_optimizer_clean_files(speech, noisy):
    shutil.copytree(ROOT / "examples" / "own_model", ".", dirs_exist_ok=True)
    words = [
        "--config-dir",
        "conf",
        "model=masker",
        "loss=snr",
        "optimizer=radam",
        *PAIRS,
        *SMALL,
        "trainer.max_steps=50",
    ]
    assert main(["train", *words, "output=masker.safetensors"]) == 0
    config = yaml.safe_load(next(Path("runs").glob("*/config.yaml")).read_text())
    assert (config["loss"]["most"], config["optimizer"]["_target_"]) == (30, "torch.optim.RAdam")
    model = ["--model", "masker.safetensors", "--model-class", "masker.Masker"]
    assert main(["enhance", str(AUDIO / "noisy.flac"), "-o", "cleaned.wav", *model]) == 0
    unheard = torch.stack([noisy, torchse.audio.read_mono("cleaned.wav", 16000)])[:, 72000:]
    before, after = torchse.metrics.si_sdr(unheard, speech[72000:], 16000)
    assert after > before + 2


def test_a_run_validates_logs_and_stops_early(capsys):
    words = [
        "trainer.max_steps=40",
        "trainer.val_check_interval=2",
        "validation.patience=2",
        "+optimizer=sgd",
    ]
    words += ["optimizer.lr=1e4", "scheduler=plateau", "scheduler.patience=0", "trainer.log_every_n_steps=1"]
    assert main(["train", *FILTER, *PAIRS, *words, "output=m.st"]) == 0
    history = {int(row["step"]): float(row["loss"]) for row in table("history.csv")}
    assert list(history) == list(range(0, max(history) + 1, 2)) and max(history) < 40
    logged = [row for row in table("metrics.csv") if row["loss"]]
    assert [float(row["loss"]) for row in logged] == pytest.approx(
        [float(x["loss"]) for x in table("loss.csv")]
    )
    assert float(logged[-1]["lr"]) < 1e4
    assert min(history, key=history.get) == 0
    for file in ("m.st", next(Path("runs").glob("*/best.safetensors"))):
        assert torchse.load(file, into=toys.Filter).weight.tolist() == [0, 0, 1, 0, 0]
    said = capsys.readouterr().err
    assert all(words in said for words in ("step 1 of 40: loss", "validation at step 2", "stopped early"))


def test_tensorboard_gets_the_loss_of_a_run_on_a_manifest():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    Path("pairs.csv").write_text("noisy,clean\nnoisy/a.WAV,clean/a.WAV\n")
    words = ["data.manifest=pairs.csv", *BRIEF, "trainer=debug", "logger=tensorboard"]
    assert main(["train", *FILTER, *words, "output=m.st"]) == 0
    events = EventAccumulator(str(next(Path("runs").glob("*/tensorboard/*")))).Reload()
    assert [x.value for x in events.Scalars("loss")] == pytest.approx(
        [float(x["loss"]) for x in table("loss.csv")]
    )


def test_cfg_shows_every_setting_and_a_users_file_hides_ours(capsys):
    Path("conf/scheduler").mkdir()
    Path("conf/scheduler/constant.yaml").write_text("_target_: torch.optim.lr_scheduler.ConstantLR")
    words = ["--config-dir", "conf", "model=swdl", "model.learning_rate=0.5", "scheduler=constant"]
    assert main(["train", "--cfg", "job", *words]) == 0
    config = yaml.safe_load(job := capsys.readouterr().out)
    assert config["model"].items() > torchse.SWDL(learning_rate=0.5).settings.items()
    assert (config["optimizer"]["lr"], config["loss"]["waveform"]) == (0.5, 0.02)
    assert config["trainer"]["max_steps"] == torchse.SWDL().steps
    assert config["scheduler"] == {"_target_": "torch.optim.lr_scheduler.ConstantLR"}
    assert main(["train", *words[:2], "--cfg", *words[2:]]) == 0
    assert capsys.readouterr().out == job


def test_optuna_picks_the_best_score():
    words = [
        *FILTER,
        *PAIRS,
        "trainer.max_steps=2",
        "optimizer.lr=interval(0.01,0.5)",
        "hydra/sweeper=optuna",
    ]
    assert (
        main(
            [
                "train",
                "-m",
                *words,
                "hydra.sweeper.n_trials=3",
                "hydra.sweeper.sampler.seed=0",
                "validation.monitor=pesq",
                "output=m.st",
            ]
        )
        == 0
    )
    scores = [float(table(f"{job}/validation.csv")[0]["enhanced"]) for job in range(3)]
    results = yaml.safe_load(next(Path("runs").glob("*/optimization_results.yaml")).read_text())
    assert results["best_value"] == pytest.approx(max(scores), abs=1e-4)
    assert max(scores) > min(scores)


def test_the_seed_decides_the_result_and_a_sweep_numbers_its_models():
    words = ["train", *DICTIONARY, "model.atoms=4", *DATA]
    assert main([*words, "output=m.safetensors", "-m", "seed=0,1"]) == 0
    assert main([*words, "output=seed ${seed}.safetensors", "seed=1"]) == 0
    assert torch.equal(weights("m-1.safetensors"), weights("seed 1.safetensors"))
    assert not torch.equal(weights("m-0.safetensors"), weights("m-1.safetensors"))


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_a_sweep_runs_on_each_launcher(launcher):
    words = [*DICTIONARY, *DATA, "output=m${model.atoms}.safetensors", f"hydra/launcher={launcher}"]
    assert main(["train", "-m", "model.atoms=3,5", *words]) == 0
    assert [torchse.load(f"m{atoms}.safetensors").atoms for atoms in (3, 5)] == [3, 5]


def test_files_are_held_out_and_kept_to_one_sex():
    for index in range(24):
        (folder := Path("many", "anna" if index % 2 else "bert")).mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(SPEECH, "a.WAV"), folder / f"{index}.wav")
    Path("speakers.csv").write_bytes("\ufeffSpeaker;Sex\r\nanna;female\r\nbert;M\r\n".encode())
    data = Data.of(16000, speech="many", speakers="speakers.csv", sex="f")
    assert data.held_out
    assert len(data.valid) == 1
    assert sorted(data.speech.paths + data.valid.paths) == sorted(Path("many/anna").iterdir())
    soundfile.write(data.valid.paths[0], [], 16000)
    with pytest.raises(torchse.InputError, match=data.valid.paths[0].name):
        Data.of(16000, speech="many", speakers="speakers.csv", sex="f")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["model=swld"], "nearest is 'swdl'"),
        (["data.speach=x"], "nearest is 'data.speech'"),
        (["model=swdl", "model.atomz=3"], "nearest is 'atoms'"),
        (["model=swdl", "model.atoms=many"], "atoms must be of type int"),
        (["hydra/launcher=basik"], "nearest is 'basic'"),
        (["seed=1,2"], "pass -m"),
        (["seed=-1"], "seed must be"),
        (["recordings"], "expected key=value"),
        (["data.speech=no, such [folder"], "no, such [folder: no such file or folder"),
        (["data.speech=???"], "data.speech= must be given"),
        (["+data.noisy=noisy"], "data.clean and data.noisy must be given together"),
        (PAIRS, "data.speech and data.clean cannot"),
        (["data.speech=null", *PAIRS], "data.noise would be ignored"),
        (["+epochs=3"], "unknown setting 'epochs'"),
        (["+data.noisey=d"], "unknown setting 'data.noisey'"),
        (["trainer.max_stepz=3"], "nearest is 'trainer.max_steps'"),
        (["trainer.devices=2"], "torchrun"),
        (["model=swdl_paper", "+optimizer=adam"], "optimizer would be ignored"),
        (["model=swdl_paper", "data.rooms=clean"], "rooms would be ignored"),
        (["model=stft_nmf", "loss=l1"], "loss cannot be changed"),
        ([*FILTER, "model.tabs=3"], "nearest is 'model.taps'"),
        ([*FILTER, "model._target_=nowhere.Net"], "cannot import nowhere.Net"),
        (["--config-dir", "gone"], "gone: no such folder"),
        (["--config-dir", "conf", "recipe=typo"], "unknown setting 'data.room'"),
        (["resume=clean"], "not the hidden folder"),
        (["model=wiener"], "nothing to learn"),
        (["model=swdl", "init=default"], "holds a BandLSTM"),
        (["device=tpu"], "no device"),
        ([f"output={NOISE}/a.WAV"], "exists"),
        ([f"output={NOISE}/a.WAV", "--overwrite"], "is one of the recordings"),
        ([f"output={NOISE}"], "must name a file"),
    ],
)
def test_mistakes_get_one_line_and_leave_nothing(words, message, capsys):
    assert main(["train", *DATA, "output=m.safetensors", *words]) == 2
    lines = [line for line in capsys.readouterr().err.splitlines() if "starting from" not in line]
    assert len(lines) == 1
    assert message in lines[0]
    assert {path.name for path in Path().iterdir()} <= {SPEECH, NOISE, "clean", "noisy", "conf", "runs"}


@pytest.mark.parametrize(
    ("model", "killed_after"),
    [([*NETWORK, *DATA, "average=0.9"], 5), ([*FILTER, *PAIRS, "model.dropout=0.1", "optimizer=adam"], 4)],
)
def test_a_killed_run_resumes_to_the_same_weights(model, killed_after, capsys):
    words = ["train", *model, "trainer.max_steps=9", "trainer.val_check_interval=4"]
    environment = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    toys.command([*words, "output=killed.st"], Path.cwd(), environment, killed_after).join()
    assert not Path("killed.st").exists()
    assert any(Path("runs").glob("*/best.safetensors"))
    assert main([*words, "output=killed.st"]) == 0
    assert "resuming after step" in capsys.readouterr().err
    resumed = table("history.csv"), table("loss.csv")
    assert main([*words, "output=whole.st"]) == 0
    assert torch.equal(weights("killed.st"), weights("whole.st"))
    assert resumed == (table("history.csv"), table("loss.csv"))
    assert not any(Path().glob(".torchse-*"))


def test_a_stopped_run_is_named_and_can_go_on_for_longer(capsys):
    words = ["train", *FILTER, *PAIRS, "output=m.st"]
    toys.command([*words, "trainer.max_steps=4"], Path.cwd(), killed_after=2).join()
    (state,) = Path().glob(".torchse-*")
    assert main([*words, "trainer.max_steps=1"]) == 0
    assert f"resume={state}" in capsys.readouterr().err
    assert main([*words, "trainer.max_steps=6", f"resume={state}", "--overwrite"]) == 0
    assert "resuming after step 2 of 6" in capsys.readouterr().err


def test_two_torchrun_workers_give_the_weights_of_one():
    words = ["train", *NETWORK, *DATA, "model.steps=4", "model.learning_rate=0.01", "trainer.precision=32"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, "--nproc-per-node=2", "-m", "torchse", *words, "output=two.st"], check=True)
    assert main([*words, "output=one.st"]) == 0
    assert main([*words, "output=still.st", "model.learning_rate=0"]) == 0
    moved = (weights("one.st") - weights("still.st")).norm()
    assert (weights("two.st") - weights("one.st")).norm() < 0.08 * moved  # Muon may round to bfloat16
    assert len(list(Path("runs").iterdir())) == 3


def slurm(rank, tasks, port=0):
    numbers = {"STEP_ID": 0, "NTASKS": tasks, "NNODES": 1, "NODEID": 0, "PROCID": rank, "LOCALID": rank}
    address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    return {f"SLURM_{name}": str(value) for name, value in numbers.items()} | address


def test_two_slurm_tasks_give_the_weights_of_one():
    words = ["train", *FILTER, *PAIRS, "trainer.max_steps=4", "optimizer=sgd", "optimizer.lr=1"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    tasks = [toys.command([*words, "output=two.st"], Path.cwd(), slurm(rank, 2, port)) for rank in (0, 1)]
    assert main([*words, "output=one.st"]) == 0
    assert [task.join() or task.exitcode for task in tasks] == [0, 0]
    torch.testing.assert_close(weights("two.st"), weights("one.st"))
    assert torchse.load("two.st", into=toys.Filter).weight[2] != 1


def test_too_many_workers_get_one_line(monkeypatch, capsys):
    for name, value in slurm(0, 4).items():
        monkeypatch.setenv(name, value)
    assert main(["train", *FILTER, *PAIRS, "output=m.st"]) == 2
    assert capsys.readouterr().err == "torchse: 4 workers cannot share a batch of 3: raise batch_size\n"
    monkeypatch.setattr("torchse.apps.process.device", lambda name: torch.device("cuda", 0))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert main(["train", *PAIRS, "output=m.st"]) == 2
    assert "4 workers need a GPU each, but see 2" in capsys.readouterr().err


def test_training_lowers_the_loss(speech, noisy):
    model = torchse.BandLSTM(
        full_size=16,
        group_size=8,
        later_stages=0,
        steps=40,
        batch_size=4,
        clip_seconds=0.5,
        learning_rate=0.02,
    )
    model.fit([speech], [noisy - speech], run=(run := Run()))
    assert [step for step, _ in run.losses] == list(range(1, 41))
    before, after = torchse.metrics.si_sdr(torch.stack([noisy, model(noisy)]), speech, 16000)
    assert after > before + 0.5
