"""The name of a tube whose parts disagree."""

from collections import Counter
from collections.abc import Iterable


def commonest_name(votes: Iterable[tuple[str, int]]) -> str:
    """Return the name with the most frames, or the first of several. It is empty only if all are."""
    totals: Counter[str] = Counter()
    for name, n_frames in votes:
        totals[name] += n_frames
    return max(filter(None, totals), key=totals.__getitem__, default="")
