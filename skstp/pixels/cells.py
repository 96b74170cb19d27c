"""A light pass over the pixels for over-segmentation: thousands of tiny cells a frame, and only their means."""

import os
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from skstp.hierarchy import number_from_zero
from skstp.io.cache import Arrays
from skstp.io.video import Video
from skstp.pixels.camera import fit_camera
from skstp.pixels.edges import FULL_CONTRAST, colour_gradient, motion_boundaries
from skstp.pixels.flow import FlowFunction
from skstp.pixels.frame import PixelSettings
from skstp.pixels.neighbours import borders, follow_flow
from skstp.pixels.slic import slic_clusters
from skstp.pixels.statistics import euclidean
from skstp.pixels.stream import Trio, cached_pass, onward_flow, with_neighbours
from skstp.runtime import progress
from skstp.runtime.jit import kernel
from skstp.runtime.threads import thread_map
from skstp.superpixels import Superpixels

N_CELLS = 5400  # about 7 pixels each at 240×160
_LEAST_AREA = 4
_COMPACTNESS = 1.5
_LEAST_LINK = 0.08  # of a cell's pixels
_LINK = 1.3  # the contact of a pixel carried over, in pixels of border
_STEP, _MOTION_BOUNDARY, _DRIFT = 0.65, 0.6, 1.4  # weights in a contrast, in which the image's edge has 1
_FAINT_SLOPE, _FAINT_EDGE = 2.0, 0.02  # below these, gradients are mostly noise


class Cells(NamedTuple):
    """One float32 row per cell of the video, and the pairs of cells that meet in a frame or are linked by the flow."""

    area: np.ndarray
    centroids: np.ndarray  # (n, 2)
    colour: np.ndarray  # (n, 3) mean Lab
    own_flow: np.ndarray  # (n, 2) mean motion, without the camera's
    texture: np.ndarray  # (n, 4) means of the edge map, and of `_texture`
    pairs: np.ndarray  # int32 (m, 2)
    contacts: np.ndarray  # (m,) the length of each pair's border, or the pixels that the flow carries over
    contrasts: np.ndarray  # (m,) how sharply the two are divided there


class _Frame(NamedTuple):
    labels: np.ndarray
    lab: np.ndarray
    flow: np.ndarray
    cells: Cells


@kernel
def _sum_maps(labels: np.ndarray, n_labels: int, maps: np.ndarray) -> np.ndarray:
    """Return by label the number of pixels, and then the sum of each of ``maps`` (k, height, width)."""
    sums = np.zeros((n_labels, 1 + len(maps)), np.float32)
    for (y, x), label in np.ndenumerate(labels):
        sums[label, 0] += np.float32(1)
        for index in range(len(maps)):
            sums[label, 1 + index] += maps[index, y, x]
    return sums


def _texture(lightness: np.ndarray, edges: np.ndarray) -> list[np.ndarray]:
    """Return three maps: how busy the surroundings are, and their grain as the cosine and sine of twice its angle."""
    dx, dy = (cv2.Sobel(lightness, -1, order, 1 - order, scale=1 / 8) for order in (1, 0))
    strength = np.square(np.sqrt(dx * dx + dy * dy) + _FAINT_SLOPE)
    grain = [cv2.GaussianBlur(part / strength, (9, 9), 1.5) for part in (dx * dx - dy * dy, 2 * dx * dy)]
    return [cv2.GaussianBlur(np.log(edges + _FAINT_EDGE), (17, 17), 3), *grain]


def _outlines(edges: np.ndarray) -> np.ndarray:
    """Discount the edges that lie among others: those are texture, and a lone one is more often an object's."""
    return edges / (3 * cv2.GaussianBlur(edges, (21, 21), 4) + 0.25)


def _steps(first: np.ndarray, second: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return np.minimum(euclidean(first, second, pairs) / np.float32(FULL_CONTRAST), 1)


def _find_cells(rgb: np.ndarray, flow: np.ndarray) -> _Frame:
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    # SLIC's clusters are taken as they are. Making them connected would round off the thin and the broken.
    clusters, planes, *_ = slic_clusters(lab, min(N_CELLS, -(-rgb[..., 0].size // _LEAST_AREA)), _COMPACTNESS)
    labels = number_from_zero(clusters.ravel()).astype(np.uint16).reshape(clusters.shape)
    edges, count = colour_gradient(lab), int(labels.max()) + 1
    ys, xs = np.indices(labels.shape, np.float32)
    sums = _sum_maps(labels, count, np.stack([xs, ys, *planes, *cv2.split(flow), edges, *_texture(planes[0], edges)]))
    centroids, colour, moves, texture = np.hsplit(sums[:, 1:] / sums[:, :1], [2, 5, 7])
    camera = fit_camera(flow).astype(np.float32)
    own_flow = moves - centroids[:, :1] * camera[:, 0] - centroids[:, 1:] * camera[:, 1] - camera[:, 2]
    colour = colour.copy()
    pairs, lengths, crossings = borders(labels, count, _outlines(edges), motion_boundaries(flow))
    contrasts = _STEP * _steps(colour, colour, pairs) + _MOTION_BOUNDARY * crossings[:, 0] + crossings[:, 1]
    cells = Cells(sums[:, 0].copy(), centroids, colour, own_flow, texture, pairs, lengths, contrasts)
    return _Frame(labels, lab, flow, cells)


def _links(first: _Frame, second: _Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pairs, contacts and contrasts from the cells of one frame to those of the next."""
    pairs, sums = follow_flow(first.labels, first.lab, first.flow, second.labels, second.lab)
    strong = sums[:, 1] >= _LEAST_LINK * first.cells.area[pairs[:, 0]]
    pairs = pairs.compress(strong, axis=0)
    return pairs, _LINK * sums[:, 1].compress(strong), _DRIFT * _steps(first.cells.colour, second.cells.colour, pairs)


def _measure(frames: Iterator[np.ndarray], flow: str | FlowFunction, n_jobs: int, length: int | None) -> Arrays:
    def work(trio: Trio[np.ndarray]) -> _Frame:
        return _find_cells(trio[1], onward_flow(trio, flow))

    parts: dict[str, list[np.ndarray]] = {name: [] for name in ("maps", *Cells._fields)}
    offsets, previous = [0], None
    for frame in thread_map(work, with_neighbours(frames), n_jobs):
        if previous is not None:
            pairs, contacts, contrasts = _links(previous, frame)
            parts["pairs"].append(pairs + np.array(offsets[-2:], np.int32))
            parts["contacts"].append(contacts)
            parts["contrasts"].append(contrasts)
        parts["maps"].append(frame.labels[None])
        for name, values in frame.cells._replace(pairs=frame.cells.pairs + offsets[-1])._asdict().items():
            parts[name].append(values)
        offsets.append(offsets[-1] + len(frame.cells.area))
        previous = frame
        progress.report("pixels", len(offsets) - 1, length)
    return {name: np.concatenate(parts.pop(name)) for name in list(parts)} | {"offsets": np.array(offsets)}


def find_cells(
    video: Video, settings: PixelSettings, memory: str | os.PathLike[str] | None, max_frames: int | None, n_jobs: int
) -> tuple[Superpixels, Cells]:
    """Find and measure a video's cells, or take them from the cache. Of the settings, only size and flow count."""

    def measure(frames: Iterator[np.ndarray]) -> Arrays:
        small = map(settings.shrink, frames)
        return _measure(small, settings.flow, n_jobs, video.estimated_length)

    key = "cells", settings.resolution, settings.detail_side, settings.flow
    arrays = cached_pass(video, key, memory, max_frames, measure)
    superpixels = Superpixels(arrays["maps"], arrays["offsets"], video.frame_shape)
    return superpixels, Cells(*(arrays[name] for name in Cells._fields))
