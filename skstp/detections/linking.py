"""Link a detector's tracklets across gaps, by where they head, their sizes, their colours and their classes.

A detector sees a whole object, also in a group, so its colours tell more than those of the foreground's blobs do.
"""

from typing import NamedTuple

import numpy as np

from skstp.detections.record import FrameDetections
from skstp.foreground.association import Track, TrackEnds, chain_links, describe_ends
from skstp.foreground.detection import Detections
from skstp.tubes.names import commonest_name

_SHORT_GAP = 12  # frames
_FLOW_PRECISION = 20  # of the flow as a velocity, in the units of a track's own
_AT_EDGE = 0.3  # in its own widths, from the frame's left or right edge
# These are about in the proportions of a logistic regression of the true links in four street scenes.
_MISS, _SPREAD, _GROWTH, _COLOUR, _OTHER_NAME, _EDGE, _DOUBT = 0.55, 0.65, 2.5, 3, 1, 0.4, 0.8


class Sightings(NamedTuple):
    """The detections of all keyframes, in the order of time."""

    frames: np.ndarray
    found: FrameDetections
    colours: np.ndarray  # the square roots of histograms, so that their distance is Hellinger's
    velocities: np.ndarray  # by the flow, in pixels a frame

    def name_of(self, track: Track) -> str:
        """Return the name that most of a track's detections have."""
        return commonest_name((name, 1) for name in self.found.names[track].tolist())

    @property
    def doubts(self) -> np.ndarray:
        """0 for the surest detection and up to 1 for the others, as each detector has a scale of its own."""
        return (self.found.scores.max() - self.found.scores) / max(np.ptp(self.found.scores), 0.1)


def _ends(sightings: Sightings, tracks: list[Track], end: int, width: int) -> tuple[TrackEnds, np.ndarray]:
    """Return the state of each track at its first (0) or last (-1) frame, and what any link there costs.

    A track with few detections moves as the flow says. One that ends at the side of the frame has most likely left.
    """
    doubts, boxes = sightings.doubts, sightings.found.boxes
    ends = describe_ends(Detections(sightings.frames, boxes, np.exp(-doubts), sightings.colours), tracks, end)
    flow = np.array([sightings.velocities[track[-3:] if end else track[:3]].mean(axis=0) for track in tracks])
    precision = ends.precision + _FLOW_PRECISION
    velocity = (ends.velocity * ends.precision + flow * _FLOW_PRECISION) / precision
    colour = ends.colour / np.linalg.norm(ends.colour, axis=1, keepdims=True)
    left, _, right, _ = boxes[[track[end] for track in tracks]].T
    costs = _EDGE * (np.minimum(left, width - right) < _AT_EDGE * (right - left))
    costs += _DOUBT * np.array([doubts[track].mean() for track in tracks])
    return ends._replace(velocity=velocity, precision=precision, colour=colour), costs


def _motion_costs(tails: TrackEnds, row: int, heads: TrackEnds, later: np.ndarray) -> np.ndarray:
    """Return how badly each of the ``later`` tracks begins where one's path leads, and at its size."""
    gap, size = heads.frame[later] - tails.frame[row], np.sqrt(((tails.size[row] + heads.size[later]) / 2).prod(axis=1))
    velocity = tails.velocity[row] * tails.precision[row] + heads.velocity[later] * heads.precision[later]
    velocity /= tails.precision[row] + heads.precision[later]
    spread = 1 + gap * (0.04 + 1.7 * np.hypot(*velocity.T) / size)  # of where it may be by then, over that of a box
    miss = np.hypot(*(heads.centre[later] - tails.centre[row] - velocity * gap[:, None]).T) / (0.15 * size * spread)
    growth = abs(np.log(heads.size[later, 1] / tails.size[row, 1]))
    # The cost of a miss grows slowly, because an object may turn while it is hidden.
    return _MISS * np.log1p(miss**2) + _SPREAD * np.log(spread) + _GROWTH * growth


def _link(sightings: Sightings, tracks: list[Track], max_cost: float, max_gap: int, width: int) -> list[Track]:
    (tails, leaving), (heads, entering) = (_ends(sightings, tracks, end, width) for end in (-1, 0))
    names, lengths = np.array(list(map(sightings.name_of, tracks))), np.array(list(map(len, tracks)))
    links = []
    for row, frame in enumerate(tails.frame):
        later = np.flatnonzero((heads.frame > frame) & (heads.frame <= frame + max_gap))
        costs = _motion_costs(tails, row, heads, later) + leaving[row] + entering[later]
        later, costs = later[costs < max_cost], costs[costs < max_cost]
        costs += _COLOUR * np.linalg.norm(heads.colour[later] - tails.colour[row], axis=1)
        costs += _OTHER_NAME * (names[later] != names[row])
        trust = lengths[later].clip(max=min(lengths[row], 10)) ** 0.3  # long tracks choose first
        links.append((np.full(len(later), row), later, (max_cost - costs) * trust))
    earlier, later, gains = map(np.concatenate, zip(*links, strict=True))
    return [np.concatenate([tracks[row] for row in chain]) for chain in chain_links(earlier, later, gains, len(tracks))]


def link_tracklets(sightings: Sightings, tracks: list[Track], max_cost: float, max_gap: int, width: int) -> list[Track]:
    """Link those whose ends are at most ``max_gap`` frames and ``max_cost`` apart, across short gaps first."""
    for gap in sorted({min(_SHORT_GAP, max_gap), max_gap}) if tracks else ():
        tracks = _link(sightings, tracks, max_cost, gap, width)
    return tracks
