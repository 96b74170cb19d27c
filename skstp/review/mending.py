"""Decide which frames of a tube a drawn box concerns."""

import numpy as np

from skstp.tubes import box_iou

DOUBTFUL = 0.5
"""The confidence below which a followed box is more likely wrong than right."""
_AGREEMENT = 0.7  # the overlap at which two boxes count as the same
_APPROACH = 0.25  # how much nearer than at the drawn box the tracks must come, to have met without agreeing


def _reach(own: np.ndarray, followed: np.ndarray, is_forward: bool) -> int:
    """Return how many frames to replace, given the boxes (n_frames, 4) from a drawn one outwards."""
    overlaps = box_iou(own, followed)
    at_box, beyond = overlaps[0], overlaps[1:]
    nearest = min(beyond.max(initial=0), _AGREEMENT)
    if nearest >= min(at_box + _APPROACH, _AGREEMENT):
        return 1 + int(np.argmax(beyond >= nearest))
    is_apart = (overlaps == 0) & ~np.isnan(own[:, 0])
    end = 1 + int(np.flatnonzero(~np.isnan(followed[:, 0])).max(initial=0))
    if is_forward:  # A tube that is still on something else when the object leaves must end there.
        return len(own) if is_apart[end - 1] else end
    # Tubes mostly begin well, so an earlier stretch that lies elsewhere is more likely the follower's mistake.
    return 1 + int(np.append(is_apart[1:end], True).argmax())


def _before_join(sources: np.ndarray) -> int:
    """Return how many frames come before the second of the tubes that these frames are from."""
    known = np.flatnonzero(sources >= 0)
    return int(known[sources[known] != sources[known[:1]]].min(initial=len(sources)))


def mended_frames(
    own: np.ndarray, sources: np.ndarray, followed: np.ndarray, confidence: np.ndarray, drawn: np.ndarray
) -> np.ndarray:
    """Return where the object that was followed from drawn boxes takes the place of a tube.

    From each drawn box that is both ways, until the two agree again. The user has seen the rest of the tube,
    so it stops early at the next drawn box, at a join, and where a doubtful box would replace one of the tube's.

    Parameters
    ----------
    own, followed : arrays of shape (n_frames, 4)
        The boxes of the tube, and of the object. NaN where there is none.
    sources : int array of shape (n_frames,)
        Which tube of the results each of its own boxes is from, and -1 where it has none.
    confidence : array of shape (n_frames,)
        That of the followed boxes.
    drawn : bool array of shape (n_frames,)

    Returns
    -------
    bool array of shape (n_frames,)
    """
    mended, is_risky = np.zeros(len(own), bool), (confidence < DOUBTFUL) & (sources >= 0) & ~drawn
    bounds = [-1, *np.flatnonzero(drawn).tolist(), len(own)]
    for previous, frame, following in zip(bounds, bounds[1:], bounds[2:], strict=False):
        for columns, is_forward in ((np.arange(frame, following), True), (np.arange(frame, previous, -1), False)):
            reachable = columns[: min(_before_join(sources[columns]), np.append(is_risky[columns], True).argmax())]
            mended[reachable[: _reach(own[reachable], followed[reachable], is_forward)]] = True
    return mended
