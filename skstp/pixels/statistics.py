"""What we know of each superpixel: sums and extremes over its pixels, and distances between them."""

from typing import NamedTuple

import cv2
import numpy as np

from skstp.pixels.edges import FULL_CONTRAST
from skstp.pixels.slic import LIGHTNESS
from skstp.runtime.jit import kernel, piece, vector_kernel

COLOUR_BINS = 10
FLOW_BINS = 9
STILL = 0.25  # pixels a frame; slower flow has no trustworthy direction, and counts for less in the histogram

# The ten bins of a and b span -50..50, where nearly all colours of real videos lie; the outer ones take the rest.
_LEVELS = np.arange(256)
_CHROMA_BINS = ((_LEVELS - 128 + 55) // 11).clip(0, COLOUR_BINS - 1)
_BIN_OF = np.array([_LEVELS * COLOUR_BINS // 256, _CHROMA_BINS + COLOUR_BINS, _CHROMA_BINS + 2 * COLOUR_BINS], np.uint8)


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


@kernel
def _sum_pixels(
    labels: np.ndarray,
    n_labels: int,
    lab: np.ndarray,
    flow: np.ndarray,
    speed: np.ndarray,
    angle: np.ndarray,
    maps: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return by label: the sums of 1, x, y, Lab, flow and the three ``maps``; the box; and the two histograms."""
    sums = np.zeros((n_labels, 11), np.float32)
    boxes = np.zeros((n_labels, 4), np.int32)
    boxes[:, :2] = max(labels.shape)
    colour_counts = np.zeros((n_labels, 3 * COLOUR_BINS), np.float32)
    flow_sums = np.zeros((n_labels, FLOW_BINS), np.float32)
    texture, motion_boundary, change = maps
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            sums[label, 0] += np.float32(1)
            sums[label, 1] += np.float32(x)
            sums[label, 2] += np.float32(y)
            for channel in range(3):
                sums[label, 3 + channel] += np.float32(lab[y, x, channel])
                colour_counts[label, _BIN_OF[channel, lab[y, x, channel]]] += np.float32(1)
            sums[label, 6] += flow[y, x, 0]
            sums[label, 7] += flow[y, x, 1]
            sums[label, 8] += texture[y, x]
            sums[label, 9] += motion_boundary[y, x]
            sums[label, 10] += np.float32(change[y, x])
            orientation = min(np.uint32(angle[y, x] * np.float32(FLOW_BINS / 360)), np.uint32(FLOW_BINS - 1))
            flow_sums[label, orientation] += speed[y, x]
            boxes[label, 0], boxes[label, 1] = min(boxes[label, 0], x), min(boxes[label, 1], y)
            boxes[label, 2], boxes[label, 3] = max(boxes[label, 2], x + 1), y + 1
    return sums, boxes, colour_counts, flow_sums


def measure(
    labels: np.ndarray,
    lab: np.ndarray,
    flow: np.ndarray,
    camera: np.ndarray,
    maps: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> Statistics:
    """Reduce a frame to its superpixels. ``maps`` are those behind ``texture``, ``motion_boundary`` and ``change``."""
    dx, dy = cv2.split(flow)
    speed, angle = cv2.cartToPolar(dx, dy, angleInDegrees=True)
    sums, boxes, colour_counts, flow_sums = _sum_pixels(labels, int(labels.max()) + 1, lab, flow, speed, angle, maps)
    means = sums / sums[:, :1]
    cameras_share = means[:, 1:2] * camera[:, 0] + means[:, 2:3] * camera[:, 1] + camera[:, 2]
    return Statistics(
        area=sums[:, 0].copy(),
        boxes=boxes,
        centroids=means[:, 1:3] + np.float32(0.5),
        colour=means[:, 3:6] * np.array([LIGHTNESS, 1, 1], np.float32) - np.array([0, 128, 128], np.float32),
        flow=means[:, 6:8].copy(),
        own_flow=(means[:, 6:8] - cameras_share).astype(np.float32),
        texture=means[:, 8].copy(),
        motion_boundary=means[:, 9].copy(),
        change=means[:, 10] * np.float32(LIGHTNESS),
        colour_counts=colour_counts,
        flow_sums=flow_sums,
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


@piece
def _distance(first: np.ndarray, n: int, second: np.ndarray, m: int) -> float:
    total = 0.0
    for column in range(first.shape[1]):
        total += (first[n, column] - second[m, column]) ** 2
    return float(np.sqrt(total))


@kernel
def euclidean(first: np.ndarray, second: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return the distance between the rows ``first[n]`` and ``second[m]`` of each pair n, m."""
    distances = np.empty(len(pairs), np.float32)
    for pair in range(len(pairs)):
        distances[pair] = _distance(first, pairs[pair, 0], second, pairs[pair, 1])
    return distances


class Appearance(NamedTuple):
    """What equations 1 to 3 compare, for each superpixel of a frame."""

    colour: np.ndarray
    colour_histograms: np.ndarray
    flow_histograms: np.ndarray

    @classmethod
    def of(cls, statistics: Statistics) -> "Appearance":
        return cls(
            statistics.colour,
            colour_histograms(statistics.colour_counts, statistics.area),
            flow_histograms(statistics.flow_sums, statistics.area),
        )

    def distances(self, other: "Appearance", pairs: np.ndarray) -> np.ndarray:
        """Return d_μ, d_col and d_flow, each in 0..1, from our superpixel n to the other's m: (n_pairs, 3)."""
        return _distances(self, other, pairs)


@kernel
def _distances(first: Appearance, second: Appearance, pairs: np.ndarray) -> np.ndarray:
    found = np.empty((len(pairs), 3), np.float32)
    colour = chi_squared(first.colour_histograms, second.colour_histograms, pairs)
    flow = chi_squared(first.flow_histograms, second.flow_histograms, pairs)
    for pair in range(len(pairs)):
        mean = _distance(first.colour, pairs[pair, 0], second.colour, pairs[pair, 1]) / FULL_CONTRAST
        found[pair, 0], found[pair, 1], found[pair, 2] = min(mean, 1.0), colour[pair], flow[pair]
    return found
