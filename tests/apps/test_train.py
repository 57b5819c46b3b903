import csv
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import soundfile
import torch
import yaml

import torchse
from torchse.apps.main import main
from torchse.experiments import training_job
from torchse.training import loop
from torchse.training.run import Run

SPEECH, NOISE = "my voice, [é]=1 ${x}", "it's (noise)"
DATA = [f"data.speech={SPEECH}", f"data.noise={NOISE}"]
DICTIONARY = ["model=swdl", "model.steps=0", "model.training_iterations=3", "model.iterations=2"]
NETWORK = ["model=default", "model.full_size=8", "model.group_size=4", "model.batch_size=3"]
NETWORK += ["model.clip_seconds=0.5"]


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch, speech, noisy):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training_job, "VALIDATION_SNRS", (0, 5))
    for folder, samples in [(SPEECH, speech[8000:72000]), (NOISE, (noisy - speech)[:48000])]:
        Path(folder).mkdir()
        soundfile.write(Path(folder) / "a.WAV", samples, 16000)
        (Path(folder) / ".DS_Store").write_bytes(b"junk")
        (Path(folder) / "notes.txt").write_text("junk")


def weights(path):
    return torch.cat([tensor.flatten() for tensor in torchse.load(path).state_dict().values()])


def test_a_run_leaves_a_model_its_config_a_curve_and_a_score(capsys):
    output = "new folder/a,b=(é).safetensors"
    assert main(["train", *DICTIONARY, "model.atoms=12", *DATA, f"output={output}", "seed=3"]) == 0
    assert torchse.load(output).dictionary.shape == (257, 12)
    assert os.listdir("new folder") == [Path(output).name]  # noqa: PTH208
    (folder,) = Path("runs").iterdir()
    config = yaml.safe_load((folder / "config.yaml").read_text())
    assert config["model"] == {"class": "SWDL", **torchse.load(output).settings}
    assert (config["seed"], config["init"], config["data"]["speech"]) == (3, "none", SPEECH)
    assert (folder / "loss.png").read_bytes().startswith(b"\x89PNG")
    scores = {row["metric"]: row for row in csv.DictReader((folder / "validation.csv").open())}
    assert list(scores) == ["pesq", "stoi", "si_sdr"]
    assert float(scores["si_sdr"]["noisy"]) == pytest.approx(2.5, abs=1)  # mixed at 0 and 5 dB
    assert scores["si_sdr"]["enhanced"] != scores["si_sdr"]["noisy"]
    assert "from scratch" in (said := capsys.readouterr().err)
    assert "on training data" in said


def test_it_starts_from_the_bundled_weights_or_from_a_file():
    quick = ["model.steps=1", "model.batch_size=2", "model.clip_seconds=0.5", *DATA]
    assert main(["train", *quick, "output=a.safetensors"]) == 0
    assert main(["train", "model=a.safetensors", *quick, "output=b.safetensors"]) == 0
    for start, end in [("default", "a.safetensors"), ("a.safetensors", "b.safetensors")]:
        assert 0 < (weights(end) - weights(start)).norm() < 0.05 * weights(start).norm()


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
    data = training_job.Data.of(16000, speech="many", speakers="speakers.csv", sex="f")
    assert data.held_out
    assert len(data.valid_speech) == 1
    assert sorted(data.speech.paths + data.valid_speech.paths) == sorted(Path("many/anna").iterdir())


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
    assert {path.name for path in Path().iterdir()} <= {SPEECH, NOISE, "runs"}


def test_a_killed_run_resumes_to_the_same_weights(capsys):
    words = ["train", *NETWORK, "model.steps=40", *DATA]
    script = "import sys; from torchse.training import loop; from torchse.apps.main import main;"
    script += "loop.SAVE_SECONDS = 0; main(sys.argv[1:])"
    with subprocess.Popen([sys.executable, "-c", script, *words, "output=killed.safetensors"]) as process:
        while not any(Path().glob(f".torchse-*/{loop.STATE_FILE}")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert not Path("killed.safetensors").exists()
    assert main([*words, "output=killed.safetensors"]) == 0
    assert "resuming" in capsys.readouterr().err
    assert main([*words, "output=whole.safetensors"]) == 0
    torch.testing.assert_close(weights("killed.safetensors"), weights("whole.safetensors"), atol=1e-3, rtol=0)
    assert not any(Path().glob(".torchse-*"))


def test_two_workers_give_the_weights_of_one():
    words = ["train", *NETWORK, "model.steps=4", "model.learning_rate=0.01", "device=cpu", *DATA]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, "--nproc-per-node=2", "-m", "torchse", *words, "output=two.st"], check=True)
    assert main([*words, "output=one.st"]) == 0
    assert main([*words, "output=still.st", "model.learning_rate=0"]) == 0
    moved = (weights("one.st") - weights("still.st")).norm()
    assert (
        weights("two.st") - weights("one.st")
    ).norm() < 0.08 * moved  # gradients may be rounded to bfloat16
    assert len(list(Path("runs").iterdir())) == 3


def test_training_lowers_the_loss(speech, noisy):
    model = torchse.BandLSTM(
        full_size=16, group_size=8, steps=40, batch_size=4, clip_seconds=0.5, learning_rate=0.02
    )
    model.fit([speech], [noisy - speech], run=(run := Run()))
    assert [step for step, _ in run.losses] == list(range(1, 41))
    before, after = torchse.metrics.si_sdr(torch.stack([noisy, model(noisy)]), speech, 16000)
    assert after > before + 0.5
