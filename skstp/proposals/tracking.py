"""Carry a region of one frame forward and backward through the video, by flow and by its own appearance.

In each frame the superpixels around the expected box are weighed, and those that win become the region. Where none
wins the object is taken to be hidden: its box coasts, and may pick it up again.
"""

from typing import Any, NamedTuple

import numpy as np

from skstp.prim.regions import NO_BOX, group_boxes, grow_box
from skstp.proposals.palette import N_CODES
from skstp.proposals.scene import Rows, Scene
from skstp.runtime.jit import kernel, piece, vector_kernel
from skstp.runtime.threads import count_threads, thread_map

N_GRADES = 8  # objectness is one more kind of appearance, so it counts only for objects that stand out in it

# What each cue adds to a superpixel's odds of belonging, found by following known objects from their best regions.
_FLOW, _NEIGHBOURS, _APPEARANCE, _OBJECTNESS = map(np.float32, (6.0, 4.5, 1.8, 1.9))
_MOTION, _OUTSIDE, _BIAS = map(np.float32, (0.8, 0.8, -0.45))
_RARE = np.float32(0.008)  # a bin with less than this share of the object and of its surround says little
# How quickly the box, the area and the two histograms follow what is seen. The object's is slow, lest it drift.
_BOX_RATE, _AREA_RATE, _SURROUND_RATE, _OBJECT_RATE = 0.33, 0.05, 0.09, 0.04
N_BESIDE, _N_ALONG = 6, 4  # the links that a superpixel keeps within its frame, and to the frame before or after
_HALF, _ONE = np.float32(0.5), np.float32(1)

TRACK = np.dtype(
    [
        ("box", np.float32, 4),
        ("area", np.float32),
        ("motion", np.float32, (2, 2)),  # the mean flow of the surround, and of the object
        ("histograms", np.float32, (2, N_CODES + N_GRADES)),  # their histograms
        ("odds", np.float32, N_CODES + N_GRADES),  # in -1..1, how much each bin speaks for the object
    ]
)


class Links(NamedTuple):
    """The strongest entries of each row of `Rows`, as arrays (n_rows, width). Loops of one length run much faster."""

    others: np.ndarray
    weights: np.ndarray


class Work(NamedTuple):
    """What one thread needs to track. It serves one object after another."""

    beside: Links
    grades: np.ndarray  # (n_superpixels,): the bin of each one's objectness
    belief: np.ndarray  # (n_superpixels,): in 0..1, and 0 outside the windows of the present run
    odds: np.ndarray  # (n_superpixels,)
    visited: np.ndarray  # (n_superpixels + 1,): those windows, one after another
    near: np.ndarray  # flags for one frame
    counts: np.ndarray  # (2, n_bins): this frame's histograms
    sums: np.ndarray  # (2, 3): its area and summed flow
    box: np.ndarray  # (1, 4): its box


@kernel
def strongest_links(rows: Rows, width: int) -> Links:
    """Return the ``width`` heaviest entries of each row. A shorter row is filled up with weights of 0."""
    others, weights = (
        np.empty((len(rows.starts) - 1, width), np.uint32),
        np.zeros((len(rows.starts) - 1, width), np.float32),
    )
    for n in range(len(others)):
        for place in range(width):
            others[n, place] = n
        for entry in range(rows.starts[n], rows.starts[n + 1]):
            slot: Any = np.int64(entry) - np.int64(rows.starts[n])
            if slot >= width:
                slot = 0
                for place in range(1, width):
                    slot = place if weights[n, place] < weights[n, slot] else slot
            if rows.weights[entry] > weights[n, slot]:
                others[n, slot], weights[n, slot] = rows.others[entry], rows.weights[entry]
    return Links(others, weights)


def grade(objectness: np.ndarray) -> np.ndarray:
    """Return the bin that each objectness has in the histograms, after those of the palette."""
    return (N_CODES + np.sqrt(objectness.clip(0, 0.999)) * N_GRADES).astype(np.uint32)


def tracking_links(scene: Scene, n_jobs: int | None) -> list[Links]:
    """Return the links of each superpixel within its frame, to the frame before, and to the frame after."""
    jobs = [(scene.beside, N_BESIDE), (scene.before, _N_ALONG), (scene.after, _N_ALONG)]
    return list(thread_map(lambda job: strongest_links(*job), jobs, n_jobs))


def new_work(scene: Scene, beside: Links, grades: np.ndarray) -> Work:
    count = len(scene.area)
    return Work(
        beside=beside,
        grades=grades,
        belief=np.zeros(count, np.float32),
        odds=np.empty(count, np.float32),
        visited=np.empty(count + 1, np.uint32),
        near=np.empty(np.diff(scene.offsets).max(), np.uint8),
        counts=np.empty((2, N_CODES + N_GRADES), np.float32),
        sums=np.empty((2, 3), np.float32),
        box=np.empty((1, 4), np.int32),
    )


@piece
def superpixel_spacing(scene: Scene) -> float:
    return np.sqrt(scene.width * scene.height / scene.offsets[1])


@piece
def search_margin(scene: Scene, box: np.ndarray) -> np.float32:
    """Return how far around its expected box an object is looked for."""
    return np.float32(0.12 * np.sqrt((box[2] - box[0]) * (box[3] - box[1])) + 2 * superpixel_spacing(scene))


@piece
def squash(odds: np.float32) -> np.float32:
    """Return the belief, in 0..1, that some odds amount to."""
    return _HALF + _HALF * odds / np.sqrt(_ONE + odds * odds)


@piece
def pull(links: Links, width: int, n: int, belief: np.ndarray) -> np.float32:
    """Return, in -0.5..0.5, how much the superpixels that ``n`` is linked to speak for it."""
    total = np.float32(0)
    for place in range(width):
        total += links.weights[n, place] * (belief[links.others[n, place]] - _HALF)
    return total


@piece
def open_window(scene: Scene, frame: int, box: np.ndarray, margin: np.float32, work: Work, start: int) -> int:
    """Append the superpixels within ``margin`` of a box to ``work.visited[:start]``, and return the new end."""
    first, end = scene.offsets[frame], scene.offsets[frame + 1]
    x, y = scene.x[first:end], scene.y[first:end]
    x0, y0, x1, y1 = box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin
    low, high = len(x), 0
    for n in range(len(x)):
        near = work.near[n] = (x[n] > x0) & (x[n] < x1) & (y[n] > y0) & (y[n] < y1)
        low, high = min(low, n if near else len(x)), max(high, n + 1 if near else 0)
    for n in range(low, high):
        work.visited[start] = first + n
        start += work.near[n]
    return start


@piece
def weigh(scene: Scene, flow: Links, window: np.ndarray, track: np.void, margin: np.float32, work: Work) -> None:
    """Set the belief of each superpixel in the window."""
    box, motion, odds_of = track["box"], track["motion"], track["odds"]
    dx, dy = motion[1, 0] - motion[0, 0], motion[1, 1] - motion[0, 1]
    apart = dx * dx + dy * dy + np.float32(2)
    halfway = (motion[0, 0] + dx * _HALF) * dx + (motion[0, 1] + dy * _HALF) * dy
    for n in window:
        outside = max(box[0] - scene.x[n], scene.x[n] - box[2], box[1] - scene.y[n], scene.y[n] - box[3]) / margin
        along = (scene.flow[n, 0] * dx + scene.flow[n, 1] * dy - halfway) / apart
        odds = _BIAS + _FLOW * pull(flow, _N_ALONG, n, work.belief) - _OUTSIDE * max(outside, np.float32(-0.2))
        odds += _APPEARANCE * odds_of[scene.codes[n]] + _OBJECTNESS * odds_of[work.grades[n]]
        work.odds[n] = odds + _MOTION * min(max(along, -_HALF), _HALF)
        work.belief[n] = squash(work.odds[n])
    for n in window:
        work.odds[n] += _NEIGHBOURS * pull(work.beside, N_BESIDE, n, work.belief)
    for n in window:
        work.belief[n] = squash(work.odds[n])


@piece
def collect(scene: Scene, window: np.ndarray, work: Work) -> None:
    """Measure the winners of a window, and their surround, into ``work``."""
    for side in range(2):
        work.box[0, side], work.box[0, side + 2] = NO_BOX, 0
        work.sums[side, 0] = work.sums[side, 1] = work.sums[side, 2] = 0
        for code in range(work.counts.shape[1]):
            work.counts[side, code] = 0
    for n in window:
        inside, area = np.uint32(work.belief[n] > _HALF), scene.area[n]
        work.counts[inside, scene.codes[n]] += area
        work.counts[inside, work.grades[n]] += area
        work.sums[inside, 0] += area
        work.sums[inside, 1] += area * scene.flow[n, 0]
        work.sums[inside, 2] += area * scene.flow[n, 1]
        if inside:
            grow_box(work.box, np.int64(0), scene.boxes, n)


@piece
def learn(track: np.void, work: Work, is_seed: bool) -> np.float32:
    """Update all of the track but its box from a frame, by the share of its object that is seen, and return that."""
    seen, histograms, odds = min(work.sums[1, 0] / track["area"], _ONE), track["histograms"], track["odds"]
    for side in range(2):
        if work.sums[side, 0] > 0:
            rate = min(4 * seen, 1.0) if side else 1.0
            for axis in range(2):
                track["motion"][side, axis] += rate * (
                    work.sums[side, 1 + axis] / work.sums[side, 0] - track["motion"][side, axis]
                )
            rate32 = np.float32(1.0 if is_seed else _OBJECT_RATE * seen if side else _SURROUND_RATE)
            scale = _ONE / work.sums[side, 0]
            for code in range(len(odds)):
                histograms[side, code] += rate32 * (work.counts[side, code] * scale - histograms[side, code])
    for code in range(len(odds)):
        odds[code] = (histograms[1, code] - histograms[0, code]) / (histograms[1, code] + histograms[0, code] + _RARE)
    if seen > 0:
        track["area"] += _AREA_RATE * (work.sums[1, 0] - track["area"])
    return np.float32(seen)


@vector_kernel
def _run(
    scene: Scene, seed: np.ndarray, way: int, flow: Links, track: np.void, work: Work, members: np.ndarray
) -> None:
    """Follow ``seed`` to one end of the video, or until it leaves the frame. ``track`` starts with its box and area."""
    box, start = track["box"], np.int64(scene.frames[seed[0]])
    n_visited = np.int64(0)
    for n in seed:
        work.belief[n] = 1
    for frame in range(start, len(scene.offsets) - 1 if way > 0 else -1, way):
        if box[2] < 0 or box[3] < 0 or box[0] > scene.width or box[1] > scene.height:
            break
        margin = search_margin(scene, box)
        first, n_visited = n_visited, open_window(scene, frame, box, margin, work, n_visited)
        if frame != start:
            weigh(scene, flow, work.visited[first:n_visited], track, margin, work)
        collect(scene, work.visited[first:n_visited], work)
        seen = learn(track, work, frame == start)
        for side in range(4):
            box[side] += _BOX_RATE * seen * (work.box[0, side] - box[side])
            box[side] += way * track["motion"][1, side % 2]
    for n in work.visited[:n_visited]:
        members[n >> 3] |= np.uint8(work.belief[n] > _HALF) << (n & 7)  # a branch here would often be mispredicted
        work.belief[n] = 0


def track_regions(
    scene: Scene, objectness: np.ndarray, seeds: list[np.ndarray], n_jobs: int | None = None
) -> np.ndarray:
    """Return the tube that each seed, the superpixels of a region of one frame, leads to: packed bits (n, n_bytes)."""
    grades, n_jobs = grade(objectness), count_threads(n_jobs)
    beside, before, after = tracking_links(scene, n_jobs)
    members = np.zeros((len(seeds), (len(scene.area) + 7) // 8), np.uint8)
    tracks, joined = np.zeros((len(seeds), 2), TRACK), np.concatenate([np.empty(0, np.uint32), *seeds])
    owners = np.repeat(np.arange(len(seeds)), list(map(len, seeds)))
    tracks["box"] = group_boxes(owners, scene.boxes[joined], len(seeds))[:, None]
    tracks["area"] = np.bincount(owners, scene.area[joined], len(seeds))[:, None]

    def track_some(first: int) -> None:
        work = new_work(scene, beside, grades)
        for seed, both, bits in zip(seeds[first::n_jobs], tracks[first::n_jobs], members[first::n_jobs], strict=True):
            _run(scene, seed, 1, before, both[0], work, bits)
            _run(scene, seed, -1, after, both[1], work, bits)

    list(thread_map(track_some, range(n_jobs), n_jobs))
    return members
