"""Model files: format version 1 stays readable, and bad files are refused by name."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import hydra
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

import torchse
from tests.models import difference
from torchse import checkpoint, presets

VERSION_1 = Path(__file__).with_name("fixtures") / "models_v1"


def forge(path, tensors=None, settings=None, **metadata):
    metadata = {"format": "torchse", "format_version": "1", "class": "SWDL", **metadata}
    safetensors.torch.save_file(tensors or {}, path, {"settings": json.dumps(settings or {}), **metadata})
    return path


@pytest.mark.parametrize("name", presets.CLASSES)
def test_version_1_opens_whole_and_sounds_the_same(name, noisy):
    path = VERSION_1 / f"{name}.safetensors"
    model, saved = torchse.load(path), checkpoint.read(path)
    assert type(model).__name__ == name
    assert saved.settings.items() <= model.settings.items()
    assert all(torch.equal(model.state_dict()[key], tensor) for key, tensor in saved.tensors.items())
    outputs = safetensors.torch.load_file(VERSION_1 / "outputs.safetensors")
    assert difference(model(noisy[7000:11000])[-1000:], outputs[name]) < -40


@given(atoms=st.integers(1, 9), alpha=st.floats(0, 1), limit=st.floats(0), lookahead=st.booleans())
def test_any_settings_survive(tmp_path, atoms, alpha, limit, lookahead):
    model = torchse.SWDL(atoms=atoms, alpha=alpha, max_attenuation=limit, lookahead=lookahead)
    model.save(tmp_path / "a, [é]=.safetensors")
    loaded = torchse.load(tmp_path / "a, [é]=.safetensors")
    assert loaded.settings == model.settings
    assert torch.equal(loaded.dictionary, model.dictionary)


def test_bad_files_are_refused_by_name(tmp_path):
    whole = (VERSION_1 / "SWDL.safetensors").read_bytes()
    good = checkpoint.read(VERSION_1 / "SWDL.safetensors")
    for name, content in [("cut", whole[:-9]), ("empty", b""), ("pickle", pickle.dumps({"a": 1}))]:
        (tmp_path / name).write_bytes(content)
    safetensors.torch.save_file({"a": torch.ones(1)}, tmp_path / "foreign")
    forge(tmp_path / "newer", format_version="2")
    forge(tmp_path / "code", **{"class": "os.system"})
    forge(tmp_path / "nan", {"dictionary": good.tensors["dictionary"] * torch.nan}, good.settings)
    forge(tmp_path / "shape", {"dictionary": torch.ones(3)}, good.settings)
    forge(tmp_path / "setting", good.tensors, good.settings | {"atomz": 1})
    causes = dict.fromkeys(["cut", "empty", "pickle"], "damaged or cut-off")
    causes |= {"foreign": "not a torchse model", "newer": "newer torchse", "code": "unknown model class"}
    causes |= {"nan": "NaN", "shape": "do not fit", "setting": "nearest is 'atoms'"}
    for name, cause in causes.items():
        with pytest.raises(torchse.InputError, match=f"{name}: .*{cause}"):
            torchse.load(tmp_path / name)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_absurd_sizes_are_refused_under_a_cap(tmp_path):
    """Every whole-number setting at its limit, and far past it, in a file that holds next to nothing."""
    for name in presets.CLASSES:
        cls = presets.model_class(name)
        ranges = {f.name: f.metadata for f in cls.fields() if type(f.default) is int}
        most = {key: max(each["choices"] or each["range"]) for key, each in ranges.items()}
        for kind, settings in [("most", most), ("absurd", dict.fromkeys(most, 10**12))]:
            forge(tmp_path / f"{name}-{kind}", {"x": torch.ones(1)}, settings, **{"class": name})
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(checkpoint.MAX_BYTES + 1)
    script = """
import resource, sys, torchse
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        torchse.load(path)
        sys.exit(f"{path} was opened")
    except torchse.InputError as error:
        assert path in str(error), error
"""
    subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], check=True)


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    (path := tmp_path / "model.safetensors").write_bytes(b"earlier")

    def disk_full(self, data):
        with self.open("wb") as file:
            file.write(data[:10])
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(OSError, match="No space"):
        torchse.load("wiener").save(path)
    assert [(each, each.read_bytes()) for each in tmp_path.iterdir()] == [(path, b"earlier")]


def test_names_and_settings_are_checked():
    for arguments, settings, message in [
        ("swld", {}, "nearest is 'swdl'"),
        ("gone.safetensors", {}, "no such model file"),
        ("dtcwt_nmf_paper", {}, "torchse train model=dtcwt_nmf_paper data.speech="),
        ("wiener", {"alpha": 2}, "between 0 and 1"),
        ("wiener", {"lookahead": "no"}, "type bool"),
        ("swdl", {"window": "hann"}, "do not fit window=hann"),
    ]:
        with pytest.raises(torchse.InputError, match=message):
            torchse.load(arguments, **settings)


@pytest.mark.parametrize("name", presets.names())
def test_presets_are_hydra_configs_that_do_not_repeat_the_defaults(name):
    with hydra.initialize_config_module("torchse.conf", version_base="1.3"):
        config = hydra.compose("train", [f"model={name}"]).model
    assert config == presets.preset(name)
    model = hydra.utils.instantiate(config)
    assert model.settings == presets.create(name).settings
    own = (Path(__file__).parents[1] / "conf" / "model" / f"{name}.yaml").read_text()
    assert "defaults:" in own or not config.items() & {f.name: f.default for f in model.fields()}.items()


def test_a_model_loads_from_the_hubs_cache(tmp_path, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository = tmp_path / "models--anna--quiet"
    (repository / "refs").mkdir(parents=True)
    for revision, commit, file, alpha in [("main", "a", "model", 0.5), ("v1", "b", "old/one", 0.25)]:
        (repository / "refs" / revision).write_text(commit * 40)
        torchse.Wiener(alpha=alpha).save(repository / "snapshots" / (commit * 40) / f"{file}.safetensors")
    assert torchse.load("hf://anna/quiet").alpha == 0.5
    assert torchse.load(Path("hf://anna/quiet@v1/old/one.safetensors")).alpha == 0.25
    for address, message in [("hf://anna/loud", "cannot get model.safetensors"), ("hf://anna", "owner/name")]:
        with pytest.raises(torchse.InputError, match=message):
            torchse.load(address)
