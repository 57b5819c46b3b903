"""One list of all a model's settings for `help`, from the docstrings of the classes that declare them."""

import dataclasses
import inspect
import re
import textwrap
from typing import Any

SECTION = re.compile(r"^Settings:\n((?:    .*\n?)+)", re.MULTILINE)
ENTRY = re.compile(r"^    (\w+(?:, \w+)*): (.*(?:\n        .*)*)", re.MULTILINE)
WIDTH = 100


def explanations(cls: type) -> dict[str, str]:
    """What the `Settings:` section of a class's own docstring says of each name."""
    section = SECTION.search(inspect.cleandoc(cls.__doc__ or ""))
    entries = ENTRY.findall(section[1]) if section else []
    return {name: " ".join(text.split()) for names, text in entries for name in names.split(", ")}


def with_all_settings(cls: Any) -> str | None:
    """The docstring of a dataclass, with the settings that it inherits after its own."""
    own = inspect.cleandoc(cls.__doc__ or "")
    texts: dict[str, str] = {}
    fields = {field.name for field in dataclasses.fields(cls)}
    for base in cls.__mro__:
        texts |= {name: text for name, text in explanations(base).items() if name not in texts}
    names: dict[str, list[str]] = {}  # of the settings that share each text
    for name, text in texts.items():
        if name in fields and name not in explanations(cls):
            names.setdefault(text, []).append(name)
    if not names:
        return cls.__doc__
    indents: dict[str, Any] = {"initial_indent": " " * 4, "subsequent_indent": " " * 8}
    lines = "".join(
        textwrap.fill(f"{', '.join(group)}: {text}", WIDTH, break_on_hyphens=False, **indents) + "\n"
        for text, group in names.items()
    )
    if section := SECTION.search(own):
        return f"{own[: section.end()].rstrip()}\n{lines}{own[section.end() :]}"
    text, prompt, example = own.partition("\n>>>")
    return f"{text.rstrip()}\n\nSettings:\n{lines}{prompt}{example}"
