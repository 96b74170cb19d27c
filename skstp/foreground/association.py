"""From detections to tracks: short, sure tracklets first, which are then linked across ever longer gaps."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from skstp.foreground.detection import Detections
from skstp.tubes import box_iou

Track = np.ndarray
"""The rows of a track's detections, in the order of time."""

_LEAST_IOU, _LEAST_MARGIN = 0.3, 0.25
_MOST_COLOUR_CHANGE = 30  # in 8-bit Lab, for each band
_GAPS = (2, 6, 16)
INTERIOR_ALLOWANCE = 2  # times the usual cost, for a link between ends that are away from the frame's edges
_MOTION_FRAMES, _COLOUR_FRAMES = 8, 30
_SLACK = np.array([-1, -1, 1, 1], np.float32)  # so that boxes of a few pixels overlap from frame to frame


def centres_and_sizes(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([(boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]], axis=-1)


def _colour_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.sqrt(3 * np.square(first - second).mean(axis=-1))


def find_tracklets(detections: Detections, motions: np.ndarray | None = None) -> list[Track]:
    """Chain detections of consecutive frames, as long as each is plainly the other's only match.

    ``motions`` (n, 2) is how far each moves to the next frame, if that was measured. By default it goes on as before.
    """
    frames, boxes, _, colours = detections
    if not len(frames):
        return []
    offsets, centres = np.searchsorted(frames, np.arange(frames[-1] + 2)), centres_and_sizes(boxes)[:, :2]
    chains, velocities = np.arange(len(frames)), np.zeros((len(frames), 2), np.float32)
    for first, middle, end in zip(offsets, offsets[1:], offsets[2:], strict=False):
        expected = boxes[first:middle] + np.tile((velocities if motions is None else motions)[first:middle], 2)
        overlaps = box_iou(expected[:, None] + _SLACK, boxes[None, middle:end] + _SLACK)
        old, new = linear_sum_assignment(overlaps, maximize=True)
        matched, overlaps[old, new] = overlaps[old, new], 0
        rivals = np.maximum(overlaps.max(axis=1, initial=0)[old], overlaps.max(axis=0, initial=0)[new])
        old, new = first + old, middle + new
        is_sure = (matched > _LEAST_IOU) & (matched > rivals + _LEAST_MARGIN)
        is_sure &= _colour_distance(colours[old], colours[new]) < _MOST_COLOUR_CHANGE
        old, new = old[is_sure], new[is_sure]
        chains[new], velocities[new] = chains[old], 0.7 * velocities[old] + 0.3 * (centres[new] - centres[old])
    order = np.argsort(chains, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(chains[order])) + 1)


class TrackEnds(NamedTuple):
    frame: np.ndarray
    centre: np.ndarray
    velocity: np.ndarray
    precision: np.ndarray  # of the velocity
    size: np.ndarray
    colour: np.ndarray


def describe_ends(detections: Detections, tracks: list[Track], end: int) -> TrackEnds:
    """Return the state of each track at its first (0) or last (-1) frame, from a weighted fit of a straight line."""
    lengths, rows = np.array(list(map(len, tracks))), np.concatenate(tracks)
    starts, ends = lengths.cumsum() - lengths, np.array([track[end] for track in tracks])
    times = (detections.frames[rows] - detections.frames[ends].repeat(lengths))[:, None]
    shapes, trust = centres_and_sizes(detections.boxes[rows]), detections.scores[rows, None] ** 3
    weights = trust * np.exp(-abs(times) / _MOTION_FRAMES)

    def mean(values: np.ndarray, weights: np.ndarray = weights) -> np.ndarray:
        return np.add.reduceat(values * weights, starts) / np.add.reduceat(weights, starts)

    time, shape = mean(times), mean(shapes)
    support = np.add.reduceat(weights, starts) / np.maximum.reduceat(weights, starts)
    spread = mean(times * times) - time * time + 2 / support  # the last term shrinks the velocity of a short track
    velocity = (mean(times * shapes[:, :2]) - time * shape[:, :2]) / spread
    return TrackEnds(
        frame=detections.frames[ends],
        centre=(shape[:, :2] - velocity * time + centres_and_sizes(detections.boxes[ends])[:, :2]) / 2,
        velocity=velocity,
        precision=1 / (1 / (spread * support) + 0.01),
        size=shape[:, 2:] + 2,
        colour=mean(detections.colours[rows], trust * np.exp(-abs(times) / _COLOUR_FRAMES)),
    )


def link_costs(detections: Detections, tracks: list[Track], max_gap: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pairs of a track and one that begins at most ``max_gap`` frames after its end, and their costs."""
    tails, heads = (describe_ends(detections, tracks, end) for end in (-1, 0))
    by_start = np.argsort(heads.frame, kind="stable")
    low, high = (np.searchsorted(heads.frame[by_start], tails.frame + step) for step in (1, max_gap + 1))
    earlier = np.repeat(np.arange(len(tracks)), high - low)
    later = by_start[np.concatenate(list(map(np.arange, low, high, strict=True)))]
    a, b = TrackEnds(*(values[earlier] for values in tails)), TrackEnds(*(values[later] for values in heads))

    gap, size = (b.frame - a.frame)[:, None], (a.size + b.size) / 2
    velocity = (a.velocity * a.precision + b.velocity * b.precision) / (a.precision + b.precision)
    drift = 0.02 * np.sqrt(size.prod(axis=1)) + 0.25 * np.hypot(*velocity.T)  # how far it may stray in a frame
    miss = np.hypot(*((b.centre - a.centre - velocity * gap) / (0.2 * size + gap * drift[:, None])).T)
    growth = abs(np.log(a.size / b.size)).mean(axis=1)
    return earlier, later, miss + 0.08 * _colour_distance(a.colour, b.colour) + 2 * growth + 0.02 * gap[:, 0]


def chain_links(earlier: np.ndarray, later: np.ndarray, gains: np.ndarray, n_tracks: int) -> list[list[int]]:
    """Return the chains of tracks that the one-to-one links with the greatest sum of gains make."""
    # Each track has a column of its own, which stands for no link.
    useful, own = gains > 0, np.arange(n_tracks)
    places = np.append(earlier[useful], own).astype(np.int32), np.append(later[useful], n_tracks + own).astype(np.int32)
    matrix = csr_array((1 + np.append(gains[useful], np.zeros(n_tracks)), places), shape=(n_tracks, 2 * n_tracks))
    pairs = np.transpose(min_weight_full_bipartite_matching(matrix, maximize=True)).tolist()
    successors = {old: new for old, new in pairs if new < n_tracks}
    chains = [[row] for row in sorted({*range(n_tracks)} - {*successors.values()})]
    for chain in chains:
        while chain[-1] in successors:
            chain.append(successors[chain[-1]])
    return chains


def link_tracks(detections: Detections, tracks: list[Track], max_cost: float, max_gap: int) -> list[Track]:
    """Link tracks whose ends are at most ``max_gap`` frames and ``max_cost`` apart, across short gaps first."""
    for gap in sorted({min(gap, max_gap) for gap in (*_GAPS, max_gap)}):
        if not tracks:
            break
        earlier, later, costs = link_costs(detections, tracks, gap)
        lengths = np.array(list(map(len, tracks)))
        trust = np.minimum(lengths[earlier], lengths[later]).clip(max=10) ** 0.3  # long tracks choose first
        chains = chain_links(earlier, later, (max_cost - costs) * trust, len(tracks))
        tracks = [np.concatenate([tracks[row] for row in chain]) for chain in chains]
        # What is still this short is mostly a false detection, and would draw real tracks astray across long gaps.
        tracks = [track for track in tracks if len(track) >= 3 or gap == _GAPS[0]]
    return tracks


def _is_interior(boxes: np.ndarray, frame_shape: tuple[int, int]) -> np.ndarray:
    margins = np.minimum(boxes[:, :2], frame_shape[::-1] - boxes[:, 2:])
    return margins.min(axis=1) > 0.4 * (boxes[:, 2:] - boxes[:, :2]).min(axis=1)


def interior_links(
    detections: Detections, tracks: list[Track], earlier: np.ndarray, later: np.ndarray, frame_shape: tuple[int, int]
) -> np.ndarray:
    """Return which links lead from an end amid the frame to a beginning there."""
    begins, ends = (_is_interior(detections.boxes[[track[end] for track in tracks]], frame_shape) for end in (0, -1))
    return ends[earlier] & begins[later]


def join_interior_ends(
    detections: Detections, tracks: list[Track], max_cost: float, max_gap: int, frame_shape: tuple[int, int]
) -> list[Track]:
    """Link a track that ends amid the frame to one that begins there, even at a higher cost.

    Objects come and go at the frame's edges, so such a pair is most often one object that turned while it was hidden.
    """
    if not tracks:
        return tracks
    earlier, later, costs = link_costs(detections, tracks, max_gap)
    gains = (INTERIOR_ALLOWANCE * max_cost - costs) * interior_links(detections, tracks, earlier, later, frame_shape)
    return [np.concatenate([tracks[row] for row in chain]) for chain in chain_links(earlier, later, gains, len(tracks))]


def find_tracks(
    detections: Detections, max_costs: tuple[float, ...], max_gap: int, least: int, frame_shape: tuple[int, int]
) -> tuple[list[Track], int]:
    """Return the distinct tracks of at least ``least`` detections that the costs give, and how many the first gave."""
    tracklets, counts = find_tracklets(detections), []
    distinct: dict[bytes, Track] = {}
    for cost in max_costs:
        tracks = [track for track in link_tracks(detections, tracklets, cost, max_gap) if len(track) >= least]
        tracks = join_interior_ends(detections, tracks, cost, max_gap, frame_shape)
        distinct |= {track.tobytes(): track for track in tracks}
        counts.append(len(distinct))
    return list(distinct.values()) if counts[0] else [], counts[0]  # alternatives to nothing would pass for objects
