"""Digests of the source code that a result depends on, so that an edited method is computed again."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from torch import nn

from torchse.digests import digest

FAMILIES = "torchse.enhancers."
INSTALLED = {Path(sysconfig.get_path(name)).resolve() for name in ("purelib", "platlib")}


def model_digest(model: nn.Module) -> str:
    """Of the code of a model's class, of its bases and of its parts, and of all that those import."""
    modules = {kind.__module__ for part in model.modules() for kind in type(part).__mro__}
    # A family's fitting is imported only when it is needed, and by its name.
    fittings = {f"{name.rpartition('.')[0]}.fitting" for name in modules if name.startswith(FAMILIES)}
    return source_digest(*modules, *fittings)


def source_digest(*modules: str) -> str:
    """Of these modules and of all that they import from their own project. Comments do not count.

    PyTorch and the standard library are left out.
    """
    found: dict[str, str] = {}
    waiting = [(name, root) for name in modules if (root := _root(name))]
    while waiting:
        name, root = waiting.pop()
        place = root.joinpath(*name.split("."))
        path = next(
            (path for path in (place / "__init__.py", place.with_suffix(".py")) if path.is_file()), None
        )
        if name in found or name == "torchse" or not path:  # torchse's own front names every model
            continue
        found[name], imports = _parsed(
            path.read_bytes(), name if path.stem == "__init__" else name.rpartition(".")[0]
        )
        own = name.partition(".")[0]
        waiting += [
            (other, root) for other in imports if root not in INSTALLED or other.partition(".")[0] == own
        ]
    return digest(found)


def _root(module: str) -> Path | None:
    """The folder that a module's top package lies in."""
    top = module.partition(".")[0]
    loaded = sys.modules.get(top)
    if top == "torch" or top in sys.stdlib_module_names or loaded is None:
        return None
    place = next(iter(getattr(loaded, "__path__", [])), None) or getattr(loaded, "__file__", None)
    return Path(place).parent.resolve() if place else None


@cache
def _parsed(source: bytes, package: str) -> tuple[str, list[str]]:
    """A digest of a file's syntax tree, and the names that may be modules that it imports."""
    tree = ast.parse(source)
    return digest(ast.dump(tree)), list(_imports(tree, package))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            if base := ".".join(filter(None, [above, node.module])):
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
