"""The door to libraries that import `pkg_resources`, which setuptools has dropped."""

import sys
from functools import cache
from importlib import import_module
from importlib.metadata import distribution
from importlib.resources import files
from types import ModuleType
from typing import IO


def _resource_stream(package: str, name: str) -> IO[bytes]:
    return files(package).joinpath(name).open("rb")


@cache
def import_needing_pkg_resources(name: str) -> ModuleType:
    """The library `name`, which is lent a stand-in for the time of its import."""
    stand_in = ModuleType("pkg_resources")
    vars(stand_in).update(resource_stream=_resource_stream, get_distribution=distribution)
    lent = sys.modules.setdefault("pkg_resources", stand_in) is stand_in
    try:
        return import_module(name)
    finally:
        if lent:
            del sys.modules["pkg_resources"]
