"""Made-up material that is too costly to make for each scene."""

from collections.abc import Callable
from zlib import crc32

import numpy as np
from numpy.random import Generator

SIZE = 48


class Stock:
    """A window on an endless row of clips, which moves on by one every `renewal` scenes.

    A clip depends on its place in the row alone, and is made when it is first drawn. So a short run
    pays for little, and a long one never runs out of new material.
    """

    def __init__(self, name: str, make: Callable[[Generator], np.ndarray], renewal: int, seed: int) -> None:
        self.make, self.renewal, self.seed = make, renewal, (seed, crc32(name.encode()))
        self.clips: dict[int, np.ndarray] = {}

    def clip(self, scene: int, random: Generator) -> np.ndarray:
        """One of the clips that the scene with that number may use. It must not be changed."""
        first = scene // self.renewal
        place = first + int(random.integers(SIZE))
        if place not in self.clips:
            self.clips = {key: clip for key, clip in self.clips.items() if first <= key < first + SIZE}
            self.clips[place] = self.make(np.random.default_rng([*self.seed, place]))
        return self.clips[place]
