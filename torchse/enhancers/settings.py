"""A module whose settings are dataclass fields: declared once, checked, inherited and saved."""

import dataclasses
import math
from typing import Any, TypeVar, dataclass_transform

from torch import nn

from torchse.errors import InputError

T = TypeVar("T")


def setting(
    default: T, low: float = 0, high: float = 0, *, choices: tuple[T, ...] = (), unsaved: T | None = None
) -> T:
    """Declare a setting with its range or its choices. The range also guards against absurd model files.

    `unsaved` is its value for a model file that lacks it, where that is not the default.
    """
    metadata = {"range": (low, high), "choices": choices, "unsaved": unsaved}
    return dataclasses.field(default=default, metadata=metadata)


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    kind = type(field.default)
    if "range" not in field.metadata:  # a plain field takes anything, and a model file has lists for tuples
        return tuple(value) if kind is tuple and isinstance(value, list) else value
    if kind is float and type(value) is int:
        value = float(value) if abs(value) < 1e300 else math.inf
    if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
        raise InputError(f"{field.name} must be of type {kind.__name__}, not {value!r}")
    if choices := field.metadata.get("choices"):
        if value not in choices:
            raise InputError(f"{field.name} must be one of {', '.join(map(str, choices))}, not {value!r}")
    elif kind in (int, float):
        low, high = field.metadata["range"]
        if not low <= value <= high:
            raise InputError(f"{field.name} must be between {low} and {high}, not {value!r}")
    return value


@dataclass_transform(kw_only_default=True, eq_default=False)
class Configured(nn.Module):
    """Every annotated attribute of a subclass is a keyword of its constructor.

    Subclasses make their buffers, parameters and parts in `build`.
    """

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, eq=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__init__()
        for field in self.fields():
            setattr(self, field.name, _checked(field, getattr(self, field.name)))
        self.build()

    def build(self) -> None:
        """Make the module's tensors and parts from its settings."""

    @classmethod
    def fields(cls) -> tuple[dataclasses.Field[Any], ...]:
        return dataclasses.fields(cls)  # type: ignore[arg-type]

    @property
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {field.name: getattr(self, field.name) for field in self.fields()}

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
