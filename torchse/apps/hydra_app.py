"""Running a task as a Hydra application, with odd file names kept whole and mistakes in one line."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torchse.apps.allocator import keep_freed_memory
from torchse.errors import InputError, unknown
from torchse.training.workers import Workers

if TYPE_CHECKING:
    from hydra._internal.hydra import Hydra
    from omegaconf import DictConfig

Task = Callable[["DictConfig", Path], Any]

PATH_KEYS = re.compile(r"data\..+|init|resume|output|folder|hydra\.(run|sweep)\.dir")
VIEWS = ("job", "hydra", "all")
PLUGINS = ("joblib", "submitit", "optuna")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("overrides", nargs="*", metavar="key=value", help="a Hydra override")
    add("-m", "--multirun", action="store_true", help="run once for each value of key=a,b,c")
    add("--cfg", nargs="?", const="job", metavar="job|hydra|all", help="print the config, and stop")
    add(
        "--config-dir", type=Path, metavar="DIR", help="a folder with more choices, as in DIR/model/NAME.yaml"
    )


def launch(
    config_name: str,
    task: Task,
    arguments: argparse.Namespace,
    *,
    open_groups: Sequence[str] = (),
    whole: Callable[["DictConfig"], Any] | None = None,
    maximise: bool = False,
) -> int:
    """Call `task(config, run folder)` for each job. A launcher may call it in another process.

    Args:
        open_groups: whose keys the task checks, so that they need not be in the config.
        whole: gives what `--cfg` prints of a job's config.
        maximise: whether a sweeper should seek the highest value that `task` returns.
    """
    from hydra.errors import HydraException, MissingConfigException
    from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
    from yaml import YAMLError

    given, view = list(arguments.overrides), arguments.cfg
    if view not in (None, *VIEWS):  # `--cfg` alone, before an override
        given, view = [view, *given], "job"
    own = arguments.config_dir and arguments.config_dir.expanduser().resolve()
    if own and not own.is_dir():
        raise InputError(f"{arguments.config_dir}: no such folder")
    if own and (own / f"{config_name}.yaml").exists():
        raise InputError(
            f"{own / config_name}.yaml would hide torchse's own: move it into the folder of a group"
        )

    failures: list[Exception] = []

    def job(config: "DictConfig") -> Any:
        from hydra.core.hydra_config import HydraConfig

        keep_freed_memory()
        _importable(own)
        try:
            return task(config, Path(HydraConfig.get().runtime.output_dir))
        except Exception as error:
            if in_sweep():  # Hydra adds a line that says which job it was
                raise
            return failures.append(error)

    try:
        with _hydra(config_name, own) as hydra:
            words = _checked(hydra, config_name, list(map(_quoted, given)), open_groups, arguments.multirun)
            if maximise and "hydra/sweeper=optuna" in words:
                words.insert(0, "hydra.sweeper.direction=maximize")
            if Workers.find().rank:  # the first worker keeps the run folder
                words += ["hydra.run.dir=.", "hydra.output_subdir=null"]
            if view:
                _importable(own)
                _show(hydra, config_name, words, view, whole)
            elif arguments.multirun:
                hydra.multirun(config_name, job, [*words, "hydra.mode=MULTIRUN"])
            else:
                hydra.run(config_name, job, words)
        if failures:
            raise failures[0]
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group.startswith("hydra/") and name.startswith(PLUGINS):
            raise InputError(f"{name} is not installed: it comes with torchse's `sweep` extra") from None
        raise (unknown(group, name, error.options) if error.options else _in_one_line(error)) from None
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key}= must be given") from None
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise _in_one_line(error) from None
    return 0


def in_sweep() -> bool:
    from hydra.core.hydra_config import HydraConfig
    from hydra.types import RunMode

    return HydraConfig.get().mode == RunMode.MULTIRUN


@contextmanager
def _hydra(config_name: str, own: Path | None) -> Iterator["Hydra"]:
    """What `hydra.main` makes, which itself takes its words from `sys.argv` alone and exits on an error.

    The user's folder is searched first, or a file of theirs would lose to one of ours with its name.
    """
    from hydra import version
    from hydra._internal.hydra import Hydra
    from hydra._internal.utils import create_config_search_path
    from hydra.core.global_hydra import GlobalHydra

    version.setbase("1.3")
    search = create_config_search_path("pkg://torchse.conf")
    if own:
        search.prepend("command-line", f"file://{own}", anchor="main")
    try:
        yield Hydra.create_main_hydra2(config_name, search)
    finally:
        GlobalHydra.instance().clear()


def _importable(folder: Path | None) -> None:
    """A `_target_` may name a module in the user's config folder, or in the current one."""
    sys.path += [str(each) for each in (folder, Path.cwd()) if each and str(each) not in sys.path]


def _quoted(word: str) -> str:
    """Quote a value that is a path, or that Hydra's grammar cannot take."""
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.core.override_parser.types import Quote, QuotedString
    from hydra.errors import HydraException

    key, equals, value = word.partition("=")
    if not (equals or key.startswith("~")) or not re.fullmatch(r"[+~]*[A-Za-z_][\w./@-]*", key, re.ASCII):
        raise InputError(f"expected key=value, not '{word}'")
    is_path = bool(PATH_KEYS.fullmatch(key.lstrip("+")))
    value = os.path.expanduser(value) if is_path else value  # noqa: PTH111  the shell leaves `a.b=~` alone
    if is_path and os.path.lexists(value):
        value = value.replace("${", r"\${")
    elif key != "output" or value.startswith(("'", '"')):
        try:
            OverridesParser.create().parse_override(f"{key}{equals}{value}")
            return f"{key}{equals}{value}"
        except HydraException:
            pass
    return f"{key}={QuotedString(value, Quote.single).with_quotes()}"


def _checked(
    hydra: "Hydra", config_name: str, words: Sequence[str], open_groups: Sequence[str], sweeps: bool
) -> list[str]:
    """The words, each with the `+` that Hydra wants or without it. A key that nothing reads is refused."""
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.types import RunMode
    from omegaconf import OmegaConf

    loader, overrides = hydra.config_loader, OverridesParser.create().parse_overrides(list(words))
    chosen = {}  # the first choice of each group
    for override, word in zip(overrides, words, strict=True):
        if override.is_sweep_override() and not sweeps:
            raise InputError(
                f"{word.lstrip('+')} has several values: pass -m to sweep, or write a list as [a,b]"
            )
        if not override.is_delete() and loader.get_group_options(
            group := override.key_or_group.replace(".", "_")
        ):
            is_sweep = override.is_discrete_sweep()
            chosen[group] = next(override.sweep_string_iterator()) if is_sweep else word.partition("=")[2]
    primary = next(source for source in loader.get_sources() if source.provider == "main").load_config(
        config_name
    )
    entries: Any = OmegaConf.to_container(primary.config)
    groups = {key: x for entry in entries["defaults"] if isinstance(entry, dict) for key, x in entry.items()}
    for group in (group for group, default in groups.items() if default == "???" and group not in chosen):
        raise InputError(f"{group}= must be given: one of {', '.join(loader.get_group_options(group))}")
    known = [group for group in chosen if group in groups or group.startswith("hydra/")]
    choices = [
        f"{group}={chosen[group]}" if group in known else f"+{group}={chosen[group]}" for group in chosen
    ]
    keys = list(_keys(OmegaConf.to_container(loader.load_configuration(config_name, choices, RunMode.RUN))))

    def spelled(override: Any, word: str) -> str:
        key, plain = override.key_or_group, word.lstrip("+")
        section, dot, _ = key.partition(".")
        if section in open_groups and dot and not override.is_delete():
            return f"++{plain}"
        if key in chosen:
            return plain if key in known else f"+{plain}"
        if override.is_delete() or key in keys:
            return plain
        # Only the task can tell what belongs in a mapping that the user fills.
        if word.startswith("+") and dot and section in keys and (section == "hydra" or not open_groups):
            return word
        raise unknown("setting", key, [*groups, "hydra/launcher", "hydra/sweeper", *keys])

    return list(map(spelled, overrides, words))


def _keys(config: Any, prefix: str = "") -> Iterator[str]:
    for key, value in config.items():
        yield f"{prefix}{key}"
        if isinstance(value, Mapping):
            yield from _keys(value, f"{prefix}{key}.")


def _show(hydra: "Hydra", config_name: str, words: list[str], view: str, whole: Any) -> None:
    from hydra.core.hydra_config import HydraConfig
    from hydra.types import RunMode
    from omegaconf import OmegaConf

    HydraConfig.instance().set_config(config := hydra.compose_config(config_name, words, RunMode.RUN))
    if view != "job":
        print(OmegaConf.to_yaml(hydra.get_sanitized_hydra_cfg(config)), end="")
    if view != "hydra":
        job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        print(OmegaConf.to_yaml(whole(job) if whole else job), end="")


def _in_one_line(error: Exception) -> InputError:
    """The first paragraph of the message, with that of its cause, which is where a YAML file's fault is."""
    parts = (str(each).strip().partition("\n\n")[0] for each in (error, error.__cause__) if each)
    return InputError(" ".join(": ".join(dict.fromkeys(parts)).split()))
