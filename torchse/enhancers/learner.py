"""The side of a model that has weights: fitting them, and saving them."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from importlib import import_module
from typing import Any, ClassVar, Self, TypeVar

import torch
from torch import Tensor, nn

from torchse import checkpoint
from torchse.enhancers.settings import Configured, setting
from torchse.errors import InputError
from torchse.files import PathLike
from torchse.training import recipe as recipes
from torchse.training.objective import seeded
from torchse.training.recipe import Recipe
from torchse.training.run import Run

Signals = Sequence[Tensor]
Module = TypeVar("Module", bound=nn.Module)


class Learner(Configured):
    """A module at one sample rate, which can be fitted and saved.

    Its parameters are trained by the usual recipe, unless it names a `fitting` module or writes `learn`.
    """

    sample_rate: int = setting(16000, 4000, 192000)

    learns: ClassVar[bool] = True
    """Whether the method has weights, and so is of no use until it is fitted or loaded."""
    fitting: ClassVar[str] = ""
    """A module with the method's own `learn(model, speech, noise, seed, run)` and `recipe(model)`."""
    tied: ClassVar[tuple[str, ...]] = ("sample_rate",)
    """The settings that give the weights their meaning, beyond those that give them their shape."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._as_built = self._glimpse()
        if not self._as_built and type(self).learn is Learner.learn:
            self.fitted = True

    def build(self) -> None:
        self.fitted = not self.learns
        self.anchor: Tensor  # follows `.to`, so that a model without weights has a device and a dtype too
        self.register_buffer("anchor", torch.zeros(0), persistent=False)

    @property
    def fitted(self) -> bool:
        """Whether the weights were fitted, loaded, or changed in any other way, as by a loop of your own."""
        return self._fitted or self._glimpse() != self._as_built

    @fitted.setter
    def fitted(self, value: bool) -> None:
        self._fitted = value
        if not value:
            self._as_built = self._glimpse()

    def _glimpse(self) -> list[list[float]]:
        """A few values from all over each tensor."""
        held = (x.flatten() for x in self.state_dict().values() if isinstance(x, Tensor) and not x.is_meta)
        return [x[:: len(x) // 16 + 1].real.float().tolist() for x in held]

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any, **named: Any) -> None:
        self._fitted |= any(key.startswith(prefix) for key in state_dict)
        super()._load_from_state_dict(state_dict, prefix, *rest, **named)

    def learn(self, speech: Signals, noise: Signals | None, seed: int, run: Run) -> None:
        """Set the weights, going on from the present ones if the model is `fitted`."""
        if self.fitting:
            import_module(self.fitting).learn(self, speech, noise, seed, run)
            return
        if not self.fitted:
            with seeded(torch.device("cpu"), seed):
                self.load_state_dict(type(self)(**self.settings).state_dict())
        _descend(self, self.sample_rate, speech, noise, seed, run)

    def fit(
        self,
        speech: Any,
        noise: Signals | None = None,
        *,
        rooms: Signals | None = None,
        seed: int = 0,
        run: Run | None = None,
        **recipe: Any,
    ) -> Self:
        """`torchse.fit` of this model: learn from speech and noise, or from `(noisy, clean)` pairs."""
        return fit(self, speech, noise, rooms=rooms, seed=seed, run=run, **recipe)

    def save(self, path: PathLike) -> None:
        """Write the class's name, the settings and the weights to one safetensors file."""
        save(self, path)


def fit(
    model: Module,
    speech: Any,
    noise: Signals | None = None,
    *,
    rooms: Signals | None = None,
    seed: int = 0,
    run: Run | None = None,
    **recipe: Any,
) -> Module:
    """Train `model` where it is, on its device, and return it in eval mode. A fitted model is adapted.

    Args:
        model: an enhancer, or any module from `(batch, time)` to `(batch, time)`. All signals are at its
            `sample_rate` attribute, or else at 16 kHz.
        speech: a sequence of clean 1-D signals, or a `Dataset` of `(noisy, clean)` pairs. Either may be lazy.
        noise: a sequence of 1-D signals to mix with the speech. Without it, noise is made up.
        rooms: a sequence of measured impulse responses, to put the speech in.
        seed: decides the examples, dropout, and the starting weights of an enhancer that is not fitted.
        run: a `torchse.training.run.Run`, for progress, validation and resuming.
        recipe: any of `loss(estimate, clean)`, `optimizer(parameters)` and `scheduler(optimizer)`, and
            `trainer`, `loader` and `average` as in `torchse train`. A dict changes some of a part's values.

    >>> clean = torch.randn(4, 8000)
    >>> pairs = torch.utils.data.TensorDataset(2 * clean, clean)
    >>> model = nn.Sequential(nn.Unflatten(1, (1, -1)), nn.Conv1d(1, 1, 1), nn.Flatten())
    >>> brief = {"trainer": {"max_steps": 60}, "loader": {"batch_size": 1, "clip_seconds": 0.5}}
    >>> model = fit(model, pairs, loss=nn.MSELoss(), optimizer={"lr": 0.1}, **brief)
    >>> round(model[1].weight.item(), 1)
    0.5
    """
    from torchse.data.pairs import speech_and_noise

    run, rate = run or Run(), rate_of(model)
    for name, signals in (("speech", speech), ("noise", noise), ("rooms", rooms)):
        if getattr(signals, "ndim", None) == 1:
            raise InputError(f"{name} must be a sequence of 1-D tensors: put a single one in a list")
        if isinstance(signals, Sized) and len(signals) == 0:
            raise InputError(f"{name} holds no signal to learn from")
        if (given := getattr(signals, "sample_rate", rate)) != rate:
            raise InputError(f"{name} is read at {given} Hz, but the model runs at {rate} Hz")
    pairs = None
    if not hasattr(speech, "__len__") or not hasattr(speech, "__getitem__") or _holds_pairs(speech):
        if noise is not None or rooms is not None:
            raise InputError("pairs are used as they are, so they take neither noise nor rooms")
        pairs, (speech, noise) = speech, speech_and_noise(speech)
    run = replace(run, recipe=recipe, rooms=rooms, pairs=pairs)
    changed_recipe(model, recipe, rooms=rooms is not None)
    if isinstance(model, Learner):
        model.learn(speech, noise, seed, run)
        model.fitted = True
    else:
        _descend(model, rate, speech, noise, seed, run)
    return model.eval()


def rate_of(module: nn.Module) -> int:
    """A module's `sample_rate` attribute in Hz, or else 16 kHz."""
    rate = getattr(module, "sample_rate", None) or 16000
    if isinstance(rate, str) or rate != int(rate):
        raise InputError(f"{type(module).__name__}.sample_rate must be a whole number of Hz, not {rate!r}")
    return int(rate)


def _holds_pairs(data: Any) -> bool:
    from torchse.data.corpus import Seekable

    if isinstance(data, Seekable):
        return False
    first = data[0]
    return isinstance(first, Mapping) or (isinstance(first, tuple | list) and hasattr(first[0], "__len__"))


def _descend(
    model: nn.Module, rate: int, speech: Signals, noise: Signals | None, seed: int, run: Run
) -> None:
    from torchse.training import waveforms

    recipe = recipes.changed(recipes.usual(model.settings if isinstance(model, Learner) else {}), run.recipe)
    waveforms.learn(model, speech, noise, rate, recipe, seed, run)
    if isinstance(model, Learner):
        model.requires_grad_(False)


def changed_recipe(
    model: nn.Module,
    changes: Mapping[str, Any],
    arguments: Mapping[str, Any] | None = None,
    rooms: bool = False,
) -> Recipe | None:
    """How `model` is trained by gradients, after a user's `changes`. A method that is not has no recipe.

    `arguments` are those that a plain module was made with. Whatever the method would ignore is refused.
    """
    name, own = type(model).__name__, None
    if isinstance(model, Learner) and model.fitting:
        own = import_module(model.fitting).recipe(model)
    elif not isinstance(model, Learner) or type(model).learn is Learner.learn:
        if not any(True for _ in model.parameters()):
            raise InputError(f"{name} has nothing to learn: it runs as it is")
        own = recipes.usual(model.settings if isinstance(model, Learner) else arguments or {})
    if own is not None:
        return recipes.changed(own, changes)
    for section in [*(section for section, change in changes.items() if change), *["rooms"] * rooms]:
        raise InputError(
            f"{section} would be ignored: this {name} is not trained by gradient steps on mixtures"
        )
    return None


def save(model: nn.Module, path: PathLike) -> None:
    """Write a model's class's name, its settings and its weights to one safetensors file.

    Args:
        model: an enhancer, or any other module. A class of your own opens with `load(path, into=...)`.
        path: of the file, which appears whole or not at all.

    >>> import tempfile, torchse
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(nn.PReLU(init=0.5), f"{folder}/mine.safetensors")
    ...     torchse.load(f"{folder}/mine.safetensors", into=nn.PReLU()).weight.item()
    0.5
    """
    checkpoint.write(path, saved_form(model))


def saved_form(model: nn.Module, arguments: Mapping[str, Any] | None = None) -> checkpoint.Checkpoint:
    """A class from outside torchse is named with its module, so that it is never taken for a bundled one."""
    cls = type(model)
    name = cls.__name__ if cls.__module__.startswith("torchse.") else f"{cls.__module__}.{cls.__qualname__}"
    settings = model.settings if isinstance(model, Learner) else dict(arguments or {})
    return checkpoint.Checkpoint(name, settings, model.state_dict())
