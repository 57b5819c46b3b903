"""The runner's arguments for a recording, until it asks `Cleaner.recording` itself."""

from typing import NamedTuple

from torchse.audio.header import Header
from torchse.enhancers.base import Enhancer


class Recording(NamedTuple):
    header: Header
    model: Enhancer
    ceiling: float | None = None
    residual: bool = False
