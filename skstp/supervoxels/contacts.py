"""The frames in which two clusters touch, for equation 5.

A set of frames is a sorted chain of 64-bit words. Each edge of the graph brings one word, and a union reuses them,
so the memory does not depend on the length of the video.
"""

import numpy as np

from skstp.runtime.jit import piece

WORD = np.dtype([("bits", np.uint64), ("index", np.int32), ("next", np.int32)])


@piece
def start_contacts(words: np.ndarray, edge: int, frame: int, other_frame: int) -> int:
    """Make the word ``edge`` the set of an edge between two frames: empty unless they are the same. Return its size."""
    size = int(frame == other_frame)
    word = words[edge]
    word["bits"], word["index"], word["next"] = np.uint64(size) << np.uint64(frame % 64), frame // 64, -1
    return size


@piece
def unite_contacts(words: np.ndarray, kept: int, added: int) -> int:
    """Add the set that starts at the word ``added`` to the one at ``kept``. Return how many frames they shared."""
    shared = 0
    while True:
        here, there = words[kept], words[added]
        if there["index"] < here["index"]:  # a set is known by its first word, so swap the contents
            here["bits"], there["bits"] = there["bits"], here["bits"]
            here["index"], there["index"] = there["index"], here["index"]
            here["next"], there["next"] = there["next"], here["next"]
        if there["index"] == here["index"]:
            common = here["bits"] & there["bits"]
            while common:
                common &= common - np.uint64(1)
                shared += 1
            here["bits"] |= there["bits"]
            added = there["next"]
        if added < 0:
            return shared
        if here["next"] < 0:
            here["next"] = added
            return shared
        kept = here["next"]
