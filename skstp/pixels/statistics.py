"""What we know of each superpixel: sums and extremes over its pixels, and distances between them."""

from typing import NamedTuple

import numpy as np

from skstp.pixels.edges import FULL_CONTRAST
from skstp.pixels.slic import LIGHTNESS
from skstp.runtime.jit import piece, vector_kernel
from skstp.runtime.threads import run_together

COLOUR_BINS = 10
FLOW_BINS = 9
STILL = 0.25  # pixels a frame; slower flow has no trustworthy direction, and counts for less in the histogram

# The ten bins of a and b span -50..50, where nearly all colours of real videos lie; the outer ones take the rest.
_LEVELS = np.arange(256)
_CHROMA_BINS = ((_LEVELS - 128 + 55) // 11).clip(0, COLOUR_BINS - 1)
_BIN_OF = np.array([_LEVELS * COLOUR_BINS // 256, _CHROMA_BINS + COLOUR_BINS, _CHROMA_BINS + 2 * COLOUR_BINS], np.uint8)
_ODD_ROW_TRUST = 1e-3  # The change is measured in even rows. An odd row borrows that above it, for want of any other.
_BIN_COSINES = np.cos(2 * np.pi / FLOW_BINS * np.arange(1, FLOW_BINS // 2 + 1)).astype(np.float32)


class Statistics(NamedTuple):
    """What is measured of a video's superpixels: arrays with a row for each, in working pixels.

    Attributes
    ----------
    area : array of shape (n,)
    boxes : int array of shape (n, 4)
    centroids : array of shape (n, 2)
        x and y.
    colour : array of shape (n, 3)
        The mean in Lab.
    flow, own_flow : array of shape (n, 2)
        The mean motion to the next frame, with and without the camera's.
    texture, motion_boundary : array of shape (n,)
        The mean strength of the image's edges, and of the flow's.
    change : array of shape (n,)
        The mean difference in lightness to the frames around, once the camera's motion is undone.
    colour_counts : array of shape (n, 30)
        The pixels in ten bins for each of L, a and b.
    flow_sums : array of shape (n, 9)
        The summed speed in each of nine orientations.
    """

    area: np.ndarray
    boxes: np.ndarray
    centroids: np.ndarray
    colour: np.ndarray
    flow: np.ndarray
    own_flow: np.ndarray
    texture: np.ndarray
    motion_boundary: np.ndarray
    change: np.ndarray
    colour_counts: np.ndarray
    flow_sums: np.ndarray


class PixelSums(NamedTuple):
    """What is added up over the pixels of superpixels, with a row for each. `Statistics` explains the last three."""

    sums: np.ndarray  # of 1, x, y, L, a, b, the flow, texture, motion boundary, change times its trust, and that trust
    boxes: np.ndarray
    colour_counts: np.ndarray
    flow_sums: np.ndarray


@piece
def _to_polar(flow: np.ndarray, speeds: np.ndarray, orientations: np.ndarray) -> None:
    """Write the speed and the bin of the orientation for a row of flow, which is flat."""
    for x in range(len(speeds)):
        dx, dy, n_passed = flow[2 * x], flow[2 * x + 1], 0
        speed = speeds[x] = np.sqrt(dx * dx + dy * dy)
        for edge in range(FLOW_BINS // 2):  # which saves an arctangent
            n_passed += dx < speed * _BIN_COSINES[edge]
        orientations[x] = n_passed if dy >= 0 else FLOW_BINS - 1 - n_passed


@vector_kernel
def _sum_pixels(
    labels: np.ndarray, lab: np.ndarray, flow: np.ndarray, maps: tuple[np.ndarray, ...], found: PixelSums
) -> None:
    """Add each run of equal labels to ``found``. The rows of ``lab`` and ``flow`` are flat."""
    sums, boxes, colour_counts, flow_sums = found
    texture, motion_boundary, change = maps
    height, width = labels.shape
    speeds, orientations = np.empty(width, np.float32), np.empty(width, np.uint32)
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)  # unsigned indices need no test for being negative
    for y in range(height):
        _to_polar(flow[y], speeds, orientations)
        x, trust = np.uint64(0), _ODD_ROW_TRUST if y & 1 else 1.0
        while x < np.uint64(width):
            label, first = labels[y, x], x
            lightness = a = b = changed = np.int64(0)
            dx = dy = edges = boundaries = np.float32(0)
            while x < np.uint64(width) and labels[y, x] == label:
                colour = lab[y, three * x], lab[y, three * x + one], lab[y, three * x + two]
                lightness, a, b = lightness + np.int64(colour[0]), a + np.int64(colour[1]), b + np.int64(colour[2])
                for channel in range(3):
                    colour_counts[label, _BIN_OF[channel, colour[channel]]] += 1
                dx, dy = dx + flow[y, two * x], dy + flow[y, two * x + one]
                edges, boundaries = edges + texture[y, x], boundaries + motion_boundary[y, x]
                changed += np.int64(change[y >> 1, x])
                flow_sums[label, orientations[x]] += speeds[x]
                x += one
            start, end = np.int64(first), np.int64(x)
            n = end - start
            run = n, (n * (start + end - 1)) >> 1, n * y, lightness, a, b
            for column in range(6):
                sums[label, column] += np.float32(run[column])
            rest = dx, dy, edges, boundaries, np.float32(trust * changed), np.float32(trust * n)
            for column in range(6):
                sums[label, 6 + column] += rest[column]
            boxes[label, 0], boxes[label, 1] = min(np.int64(boxes[label, 0]), start), min(np.int64(boxes[label, 1]), y)
            boxes[label, 2], boxes[label, 3] = max(np.int64(boxes[label, 2]), end), y + 1


def sum_pixels(labels: np.ndarray, lab: np.ndarray, flow: np.ndarray, maps: tuple[np.ndarray, ...]) -> PixelSums:
    """Reduce a frame to its superpixels.

    ``maps`` are those behind ``texture``, ``motion_boundary`` and ``change``. The last has only the even rows.
    """
    count, boxes = int(labels.max()) + 1, [labels.shape[1], labels.shape[0], 0, 0]
    found = PixelSums(
        np.zeros((count, 12), np.float32),
        np.full((count, 4), boxes, np.int32),
        np.zeros((count, 3 * COLOUR_BINS), np.int32),
        np.zeros((count, FLOW_BINS), np.float32),
    )
    _sum_pixels(labels, lab.reshape(len(lab), -1), flow.reshape(len(flow), -1), maps, found)
    return found


def centroids_of(found: PixelSums) -> np.ndarray:
    return found.sums[:, 1:3] / found.sums[:, :1] + np.float32(0.5)


def statistics_of(found: PixelSums, cameras: np.ndarray, offsets: np.ndarray) -> Statistics:
    """Turn a video's sums into means. Frame t has the rows ``offsets[t]:offsets[t + 1]``, and ``cameras[t]`` (2, 3)."""
    area, *sums, change, trust = np.ascontiguousarray(found.sums.T)
    x, y, lightness, a, b, dx, dy, texture, motion_boundary = (each / area for each in sums)
    camera = np.repeat(cameras.transpose(1, 2, 0).astype(np.float32), np.diff(offsets), axis=2)
    own_flow = [
        moved - (by_x * x + by_y * y + shift) for moved, (by_x, by_y, shift) in zip((dx, dy), camera, strict=True)
    ]
    return Statistics(
        area=area.copy(),
        boxes=found.boxes,
        centroids=centroids_of(found),
        colour=np.column_stack([lightness * np.float32(LIGHTNESS), a - 128, b - 128]),
        flow=np.column_stack([dx, dy]),
        own_flow=np.column_stack(own_flow),
        texture=texture,
        motion_boundary=motion_boundary,
        change=change / trust * np.float32(LIGHTNESS),
        colour_counts=found.colour_counts.astype(np.float32),
        flow_sums=found.flow_sums,
    )


def colour_histograms(counts: np.ndarray, area: np.ndarray) -> np.ndarray:
    """Scale colour counts (n, 30) to sum to 1."""
    return (counts / (3 * area[:, None])).astype(np.float32, copy=False)


def flow_histograms(sums: np.ndarray, area: np.ndarray) -> np.ndarray:
    """Scale flow sums (n, 9) to sum to nearly 1 where there is motion, and to nearly 0 where there is none."""
    return (sums / (np.einsum("ij->i", sums) + STILL * area)[:, None]).astype(np.float32, copy=False)


@vector_kernel
def chi_squared(first: np.ndarray, second: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the χ² distance, in 0..1, between the histograms ``first[n]`` and ``second[m]`` of each pair n, m."""
    distances = np.empty(len(pairs), np.float32)
    for pair in range(len(pairs)):
        n, m = np.uint32(pairs[pair, 0]), np.uint32(pairs[pair, 1])
        total = np.float32(0)
        for column in range(first.shape[1]):
            p, q = first[n, column], second[m, column]
            total += (p - q) * (p - q) / (p + q + np.float32(1e-12))
        distances[pair] = total / 2
    return distances


@vector_kernel
def euclidean(first: np.ndarray, second: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the distance between the rows ``first[n]`` and ``second[m]`` of each pair n, m."""
    distances = np.empty(len(pairs), np.float32)
    for pair in range(len(pairs)):
        n, m, total = np.uint32(pairs[pair, 0]), np.uint32(pairs[pair, 1]), np.float32(0)
        for column in range(first.shape[1]):
            step = first[n, column] - second[m, column]
            total += step * step
        distances[pair] = np.sqrt(total)
    return distances


def appearance_distances(statistics: Statistics, pairs: list[np.ndarray], n_jobs: int) -> list[list[np.ndarray]]:
    """Return d_μ, d_col and d_flow of equations 1 to 3, each in 0..1, for each array (m, 2) of pairs of superpixels."""

    def of_colours() -> list[np.ndarray]:
        histograms = colour_histograms(statistics.colour_counts, statistics.area)
        return [chi_squared(histograms, histograms, each) for each in pairs]

    def of_flows() -> list[np.ndarray]:
        histograms = flow_histograms(statistics.flow_sums, statistics.area)
        return [chi_squared(histograms, histograms, each) for each in pairs]

    def of_means() -> list[np.ndarray]:
        return [(euclidean(statistics.colour, statistics.colour, each) / FULL_CONTRAST).clip(max=1) for each in pairs]

    colours, flows, means = run_together(of_colours, of_flows, of_means, n_jobs=n_jobs)
    return [list(each) for each in zip(means, colours, flows, strict=True)]
