"""A video's superpixels, laid out for the kernels that follow objects through them."""

from typing import Any, NamedTuple

import numpy as np

from skstp.pixels.analysis import Analysis
from skstp.pixels.neighbours import adjacency
from skstp.pixels.statistics import euclidean
from skstp.prim.pair_features import rim_lengths
from skstp.proposals.palette import appearance_codes
from skstp.runtime.jit import kernel
from skstp.runtime.threads import thread_map
from skstp.superpixels import Superpixels


class Rows(NamedTuple):
    """A sparse matrix: row n has ``weights[k]`` in the column ``others[k]``, for k in ``starts[n]:starts[n + 1]``."""

    starts: np.ndarray
    others: np.ndarray
    weights: np.ndarray


class Scene(NamedTuple):
    """Arrays have one row per superpixel unless noted."""

    width: int
    height: int
    offsets: np.ndarray  # (n_frames + 1,)
    frames: np.ndarray
    area: np.ndarray
    boxes: np.ndarray
    x: np.ndarray
    y: np.ndarray
    flow: np.ndarray
    rim: np.ndarray  # pixels on the rim of the frame
    codes: np.ndarray  # entries of the palette
    beside: Rows  # neighbours in the frame, by likeness and length of border; a row sums to less than 1
    borders: np.ndarray  # for each entry of `beside`: the border's length, and that times each of the two contrasts
    before: Rows  # where in the last frame its pixels come from, by share of its area
    after: Rows  # where in the next frame they go


@kernel
def _normalise(starts: np.ndarray, weights: np.ndarray, slack: np.ndarray) -> None:
    for row in range(len(slack)):
        total = slack[row]
        for entry in range(starts[row], starts[row + 1]):
            total += weights[entry]
        for entry in range(starts[row], starts[row + 1]):
            weights[entry] /= total


def _rows(starts: np.ndarray, others: np.ndarray, weights: np.ndarray, slack: np.ndarray) -> Rows:
    """Return the matrix with those entries, each row divided by its sum plus ``slack``."""
    rows = Rows(starts.astype(np.uint32), others.view(np.uint32), weights)
    _normalise(rows.starts, rows.weights, slack)
    return rows


@kernel
def flow_contrast(flow: np.ndarray, pairs: np.ndarray, noise: float) -> np.ndarray:
    """Return the difference in ``flow`` within each pair, relative to its speed plus ``noise``."""
    contrasts = np.empty(len(pairs), np.float32)
    for pair in range(len(pairs)):
        n, m = np.uint32(pairs[pair, 0]), np.uint32(pairs[pair, 1])
        u, v, p, q = flow[n, 0], flow[n, 1], flow[m, 0], flow[m, 1]
        speeds = np.sqrt(u * u + v * v) + np.sqrt(p * p + q * q)
        contrasts[pair] = np.sqrt((u - p) * (u - p) + (v - q) * (v - q)) / (noise + 0.25 * speeds)
    return contrasts


def motion_contrast(analysis: Analysis) -> np.ndarray:
    """Return the difference in flow across each spatial edge, relative to how much moves there."""
    return flow_contrast(analysis.statistics.own_flow, analysis.spatial.pairs, 0.3)


def colour_contrast(analysis: Analysis) -> np.ndarray:
    """Return the difference in appearance across each spatial edge, in 0..3."""
    cues = analysis.spatial.values
    return cues[:, 0] + cues[:, 1] + cues[:, 4].clip(max=1)


def _within_frames(analysis: Analysis) -> dict[str, Any]:
    area, length = analysis.statistics.area, analysis.spatial.values[:, 5]
    colour, motion = colour_contrast(analysis), motion_contrast(analysis)
    starts, others, indices = adjacency(analysis.spatial.pairs, len(area))
    likeness = length * np.exp(-2 * colour - motion)
    return {
        "beside": _rows(starts, others, likeness.take(indices), 0.1 * np.sqrt(area)),
        "borders": np.column_stack([length, length * colour, length * motion]).take(indices, axis=0),
    }


def _between_frames(analysis: Analysis) -> dict[str, Any]:
    statistics, (pairs, sums) = analysis.statistics, analysis.links
    votes = sums[:, 1] * np.exp(-euclidean(statistics.colour, statistics.colour, pairs) / 15)
    found = {}
    for side, name in enumerate(("after", "before")):
        starts, others, indices = adjacency(pairs, len(statistics.area), (side, side + 1))
        found[name] = _rows(starts, others, votes.take(indices), 0.02 * statistics.area)
    return found


def describe_scene(superpixels: Superpixels, analysis: Analysis, n_jobs: int = 1) -> Scene:
    statistics = analysis.statistics
    within, between = thread_map(lambda describe: describe(analysis), (_within_frames, _between_frames), n_jobs)
    height, width = superpixels.maps.shape[1:]
    x, y = np.ascontiguousarray(statistics.centroids.T)
    return Scene(
        width=width,
        height=height,
        offsets=superpixels.offsets,
        frames=superpixels.frames,
        area=statistics.area,
        boxes=statistics.boxes,
        x=x,
        y=y,
        flow=statistics.flow,
        rim=rim_lengths(superpixels, statistics.boxes),
        codes=appearance_codes(statistics).view(np.uint32),
        **within,
        **between,
    )
