"""The job behind `torchse train`: its starting model and recipe, the fit, the best state and the records."""

import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
import yaml
from omegaconf import DictConfig, OmegaConf
from torch import Tensor, nn

from torchse import checkpoint, presets
from torchse.digests import digest
from torchse.enhancers.base import Enhancer
from torchse.enhancers.learner import changed_recipe, fit, rate_of, saved_form
from torchse.errors import InputError, unknown
from torchse.experiments.training_data import Data
from torchse.experiments.training_records import described, write_history, write_results
from torchse.training import loop
from torchse.training.objective import seeded
from torchse.training.recipe import SECTIONS, built, factory, option, require_number
from torchse.training.run import STATE_FILE, Run
from torchse.training.validation import Scores, Validation
from torchse.training.waveforms import Loss
from torchse.training.workers import Workers

BEST_FILE = "best.safetensors"


@dataclass
class Job:
    """A model before its fit.

    `start` is the name or file that its weights are from, and `fresh` its parts that the file lacks.
    `config` is whole: it has every setting of the model and of its `recipe`. `changes` are the user's.
    """

    model: nn.Module
    start: str | None
    fresh: list[str]
    config: dict[str, Any]
    changes: dict[str, Any]

    @classmethod
    def of(cls, config: DictConfig, preset: str, preset_is_chosen: bool) -> "Job":
        config = config.copy()
        OmegaConf.set_struct(config, False)
        _check(config)
        with seeded(torch.device("cpu"), config.seed):
            model, start, fresh, arguments = _starting_model(config, preset, preset_is_chosen)
        if isinstance(model, Enhancer):
            if config.trainer.get("max_steps") and "steps" in model.settings:
                model.steps = config.trainer.max_steps
            arguments = model.settings
            config.model = {"_target_": f"{type(model).__module__}.{type(model).__qualname__}", **arguments}

        whole: Any = OmegaConf.to_container(config, resolve=True)
        stock = option("trainer", "default", {})
        changes = {section: whole.pop(section, None) for section in SECTIONS}
        changes["trainer"] = {key: x for key, x in changes["trainer"].items() if stock.get(key) != x}
        changes["loader"] = {key: x for key, x in changes["loader"].items() if x is not None}
        recipe = changed_recipe(model, changes, arguments, rooms=bool(whole["data"].get("rooms")))
        logs = whole.get("logger") not in (None, {}, option("logger", "csv", {}))
        for key, given in [("validation.patience", whole["validation"]["patience"]), ("logger", logs)]:
            if given and recipe is None:
                raise InputError(f"{key} would be ignored: this fit takes no gradient steps")
        return cls(model, start, fresh, {**whole, **(recipe or {}), "init": start or "none"}, changes)

    def run(
        self, output: Path, folder: Path, device: torch.device, run: Run, say: Callable[[str], None]
    ) -> float:
        """Fit the model and write it to `output`, with records in `folder`. Returns its validation score."""
        model, config, first = self.model, self.config, Workers.find().rank == 0
        data = Data.of(rate_of(model), **config["data"])
        if output.exists() and any(output.samefile(path) for paths in data.paths() for path in paths):
            raise InputError(f"{output} is one of the recordings, so it cannot be the output")
        run.validation = validation = self._validation(data, folder if first else None, say)
        run.folder = state = self._state_folder(data, output, say)
        if first:
            text = yaml.safe_dump({**config, "output": str(output)}, sort_keys=False, allow_unicode=True)
            (folder / "config.yaml").write_text(text, encoding="utf-8")
        if not (resumes := (state / STATE_FILE).exists()):
            fresh = f", with new weights for {', '.join(self.fresh)}" if self.fresh else ""
            say(f"{output}: starting from {self.start or 'scratch'}{fresh}")

        state.mkdir(
            parents=True, exist_ok=True
        )  # now, so that an output that cannot be written wastes no time
        try:
            model.to(device)
            # Random weights that leave the noise alone may outscore a first few steps, but not in the loss.
            if not resumes and (self.start or validation.monitor == "loss"):
                validation.check(model, 0)
            if "trainer" in config and config.get("logger"):
                with loop.quiet_lightning():
                    run.logger = built("logger", factory("logger", config["logger"], save_dir=str(folder)))
            recipe = {section: config[section] for section in SECTIONS if section in config}
            fit(model, data.speech, data.noise, rooms=data.rooms, seed=config["seed"], run=run, **recipe)
            if (last := run.losses[-1][0] if run.losses else 1) not in validation.history:
                validation.check(model, last)
            if first:
                self._save(validation.best_state, output)
                for file in state.glob(f"{STATE_FILE}*"):
                    file.unlink()
        finally:
            if first and state.exists() and not any(state.iterdir()):
                state.rmdir()

        assert validation.best_step is not None
        best = validation.history[validation.best_step]
        if first:
            write_results(folder, run.losses, validation)
        if validation.best_step != last:
            than = f"at step {validation.best_step}" if validation.best_step else "it began"
            kept = (
                "that best state is" if validation.best_step else "the starting weights, its best state, are"
            )
            say(f"{output}: the run ended worse than {than}, by its {validation.monitor}, so {kept} saved")
        changes = ", ".join(
            f"{name} {validation.noisy[name]:.3f} → {best[name]:.3f}" for name in validation.names
        )
        say(
            f"{output}: {changes}, on {'held-out' if data.held_out else 'training'} data; details in {folder}"
        )
        if validation.merit(best) < validation.merit(validation.noisy):
            say(f"{output}: its {validation.monitor} is worse than that of the noisy input")
        return best[validation.metric]

    def _validation(self, data: Data, folder: Path | None, say: Callable[[str], None]) -> Validation:
        options, rate, loss = self.config["validation"], data.valid.sample_rate, self.config.get("loss")
        monitor = options["monitor"]
        if monitor == "auto":  # a user's model or loss is judged by what it is trained for
            is_ours = type(self.model).__module__.startswith("torchse.") and "_target_" not in (
                self.changes["loss"] or ()
            )
            monitor = "loss" if loss and not is_ours else None

        def on_check(step: int, scores: Scores) -> None:
            if "trainer" in self.config:
                say(f"validation at step {step}: {described(scores)}")
            if folder:
                write_history(folder, validation)

        validation = Validation(
            *data.mixtures(options["mixtures"], options["seconds"]),
            rate,
            monitor=monitor,
            loss=Loss(loss, rate) if loss and monitor == "loss" else None,
            patience=options["patience"],
            on_check=on_check,
            on_best=(lambda state: self._save(state, folder / BEST_FILE)) if folder else None,
        )
        return validation

    def _save(self, state: dict[str, Tensor], path: Path) -> None:
        arguments = {key: value for key, value in self.config["model"].items() if key != "_target_"}
        checkpoint.write(path, saved_form(self.model, arguments)._replace(tensors=state))

    def _state_folder(self, data: Data, output: Path, say: Callable[[str], None]) -> Path:
        if (chosen := self.config["resume"]) is not None:
            if not (Path(str(chosen)) / STATE_FILE).is_file():
                raise InputError(f"{chosen}: is not the hidden folder of a stopped run")
            return Path(str(chosen))
        family = f".torchse-{zlib.crc32(os.fsencode(output.name)):08x}"
        state = output.with_name(f"{family}-{self._fingerprint(data)}.resume")
        if not (state / STATE_FILE).exists():
            for other in output.parent.glob(f"{family}-*.resume/{STATE_FILE}"):
                say(f"a stopped run had other settings or data; resume={other.parent} would go on from it")
        return state

    def _fingerprint(self, data: Data) -> str:
        """Tells jobs apart, so that one never resumes from another's state.

        What changes no weight is left out. So are settings at their defaults, of which there may come more.
        """
        config, fields = self.config, self.model.fields() if isinstance(self.model, Enhancer) else ()
        usual = {field.name: field.default for field in fields}
        settings = {key: x for key, x in config["model"].items() if key != "_target_" and usual.get(key) != x}
        idle = ("workers", "log_every_n_steps", "max_time", "profiler", "detect_anomaly")
        changes = {
            section: {key: x for key, x in change.items() if key not in idle}
            if isinstance(change, dict)
            else change
            for section, change in self.changes.items()
        }
        stamps = [
            [(str(x.resolve()), (at := x.stat()).st_size, at.st_mtime_ns) for x in paths]
            for paths in data.paths()
        ]
        start = checkpoint.read(presets.locate(self.start)).tensors if self.start else None
        shapes = {name: list(tensor.shape) for name, tensor in self.model.state_dict().items()}
        named = type(self.model).__name__, config["seed"], config["validation"]
        return digest(named, settings, changes, stamps, start, shapes)


def _check(config: DictConfig) -> None:
    """A user's YAML file may hold a key that nothing reads, and Hydra would let it pass."""
    stock = yaml.safe_load(files("torchse.conf").joinpath("train.yaml").read_text(encoding="utf-8"))
    for key in config.keys() - {*stock, *SECTIONS, "model", "logger"}:
        raise unknown("setting", str(key), stock)
    for section in ("data", "validation"):
        for key in config[section].keys() - stock[section].keys():
            raise unknown("setting", f"{section}.{key}", [f"{section}.{name}" for name in stock[section]])
    if type(config.seed) is not int or not 0 <= config.seed < 1 << 32:
        raise InputError(f"seed must be a whole number from 0 to 2^32, not {config.seed!r}")
    require_number("validation.mixtures", config.validation.mixtures or 0, int, 1, 10**4)
    require_number("validation.seconds", config.validation.seconds or 0, float, 0.5, 30)
    require_number("validation.patience", config.validation.patience, int, 1, 10**9)
    require_number("trainer.max_steps", config.trainer.get("max_steps"), int, 1, 10**9)


def _starting_model(
    config: DictConfig, preset: str, preset_is_chosen: bool
) -> tuple[nn.Module, str | None, list[str], dict[str, Any]]:
    """The model, where its weights are from, its parts that are new, and its class's arguments."""
    arguments: Any = OmegaConf.to_container(config.model, resolve=True, throw_on_missing=True)
    if "_target_" not in arguments:
        raise InputError(f"model/{preset}.yaml needs a _target_, such as package.Class")
    init, target = config.init, arguments.pop("_target_")
    is_bundled = preset in presets.names() and presets.preset(preset)["_target_"] == target
    if not is_bundled:
        model = built("model", factory("model", {"_target_": target, **arguments}))
        if not isinstance(model, nn.Module):
            raise InputError(f"{target} gives a {type(model).__name__}, not a torch.nn.Module")
        if init in ("auto", "none", None):
            return model, None, [], arguments
        model, lacking = presets.restore(str(init), model, {}, grow=True)
        return model, str(init), _parts(lacking, model), arguments

    stock = presets.preset(preset)
    changes = {key: value for key, value in arguments.items() if key not in stock or stock[key] != value}
    if init in ("auto", "none", None):
        model = presets.create(preset, **changes)
        if init == "auto" and presets.has_weights(preset):
            try:
                return presets.load(preset, **changes), preset, [], {}
            except presets.MisfitError:
                pass
        return model, None, [], {}
    held = checkpoint.read(presets.locate(str(init))).model
    if held not in presets.CLASSES:
        raise InputError(f"{init} holds a {held}: give init={init} beside the model= of that class")
    if preset_is_chosen and held != (wanted := presets.preset_class(preset).__name__):
        raise InputError(f"{init} holds a {held}, but {preset} is a {wanted}")
    model, lacking = presets.restore(str(init), None, changes, grow=True)
    return model, str(init), _parts(lacking, model), {}


def _parts(lacking: list[str], model: nn.Module) -> list[str]:
    """The largest parts of `model` that hold nothing but the tensors of these names."""
    kept = model.state_dict().keys() - lacking

    def part(name: str) -> str:
        prefixes = (name.rsplit(".", cuts)[0] for cuts in range(name.count("."), -1, -1))
        return next(prefix for prefix in prefixes if not any(key.startswith(f"{prefix}.") for key in kept))

    return list(dict.fromkeys(map(part, lacking)))
