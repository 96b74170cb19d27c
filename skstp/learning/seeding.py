"""Random streams that depend on a video's content."""

import zlib
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from skstp.pixels.analysis import Analysis


def draw_seed(random_state: Any) -> int:
    """Return the seed that a ``random_state`` parameter stands for in one call."""
    return int(check_random_state(random_state).randint(2**31))


def video_rng(seed: int, analysis: Analysis) -> np.random.Generator:
    """Return a video's own generator. If videos shared their draws, a lucky seed would be lucky for all of them."""
    return np.random.default_rng([seed, zlib.crc32(np.ascontiguousarray(analysis.statistics.colour).data)])
