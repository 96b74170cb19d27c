"""All the work on one frame, and on one pair of consecutive frames."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from skstp.io.video import shrink
from skstp.pixels.camera import fit_camera
from skstp.pixels.edges import colour_gradient, motion_boundaries
from skstp.pixels.flow import FlowFunction, estimate_flow
from skstp.pixels.geodesic import geodesic_distances, place_seeds
from skstp.pixels.neighbours import best_matches, borders, follow_flow, reciprocal, two_hops
from skstp.pixels.slic import slic
from skstp.pixels.statistics import Appearance, Statistics, measure
from skstp.pixels.stream import onward_flow

FrameFunction = Callable[[np.ndarray], np.ndarray]
MAX_SUPERPIXELS = 2**16
_LEAST_SAMPLED = 60  # the mean area of superpixels from which a quarter of their pixels gives their links


class PixelSettings(NamedTuple):
    """Everything that the pixel work depends on besides the video. `SupervoxelSegmenter` explains each."""

    resolution: int | None = None
    n_superpixels: int = 1000
    compactness: float = 10.0
    superpixels: str | FrameFunction = "slic"
    flow: str | FlowFunction = "dis"
    edges: str | FrameFunction = "gradient"
    backward_flow: bool = False
    geodesic: bool = False
    second_order: bool = False
    detail_resolution: int | None = None

    @property
    def detail_side(self) -> int | None:
        """The most pixels on the longer side of the frames that any step works on."""
        return self.resolution and max(self.resolution, self.detail_resolution or 0)

    def shrink(self, frame: np.ndarray) -> np.ndarray:
        """Bring a frame to ``resolution``, with the same result if it has been shrunk to `detail_side` before."""
        return shrink(shrink(frame, self.detail_side), self.resolution)


class Edges(NamedTuple):
    """Pairs of superpixels, int32 (m, 2), and a row of float32 values for each."""

    pairs: np.ndarray
    values: np.ndarray


class Frame(NamedTuple):
    """One frame's results, in its own labels. `Analysis` explains the edges."""

    labels: np.ndarray
    lab: np.ndarray
    forward: np.ndarray
    backward: np.ndarray | None
    statistics: Statistics
    appearance: Appearance
    spatial: Edges
    second_order: Edges
    detours: np.ndarray


def _call_superpixels(function: FrameFunction, rgb: np.ndarray) -> np.ndarray:
    labels = np.asarray(function(rgb.copy()))
    if labels.shape != rgb.shape[:2] or labels.dtype.kind not in "iub":
        raise ValueError(
            f"superpixels= must return integers of shape {rgb.shape[:2]}; it gave {labels.dtype} {labels.shape}."
        )
    distinct, labels = np.unique(labels, return_inverse=True)
    if len(distinct) > MAX_SUPERPIXELS:
        raise ValueError(f"superpixels= gave {len(distinct)} labels in a frame. Make at most {MAX_SUPERPIXELS}.")
    return labels.reshape(rgb.shape[:2]).astype(np.uint16)


def _call_edges(function: FrameFunction, rgb: np.ndarray) -> np.ndarray:
    edges = np.asarray(function(rgb.copy()))
    if edges.shape != rgb.shape[:2] or not ((edges >= 0) & (edges <= 1)).all():
        raise ValueError(
            f"edges= must return values in 0..1 of shape {rgb.shape[:2]}; "
            f"it gave {edges.min()}..{edges.max()} of shape {edges.shape}."
        )
    return np.array(edges, np.float32, order="C")


def _change(rgb: np.ndarray, before: np.ndarray | None, after: np.ndarray | None, camera: np.ndarray) -> np.ndarray:
    """Return what the camera's motion does not explain. The lesser of two differences has no ghost of the object."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    differences = []
    for other, way in ((before, -1), (after, 1)):
        if other is not None:
            aligned = cv2.warpAffine(
                cv2.cvtColor(other, cv2.COLOR_RGB2GRAY),
                np.eye(2, 3) + way * camera,
                grey.shape[::-1],
                dst=grey.copy(),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_TRANSPARENT,
            )
            differences.append(cv2.absdiff(grey, aligned))
    return np.minimum(differences[0], differences[-1]) if differences else np.zeros_like(grey)


def analyse_frame(
    before: np.ndarray | None,
    rgb: np.ndarray,
    after: np.ndarray | None,
    labels: np.ndarray | None,
    settings: PixelSettings,
) -> Frame:
    """Measure a frame, given those around it. If ``labels`` is None, find its superpixels first."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    if labels is None and isinstance(settings.superpixels, str):
        labels = slic(lab, settings.n_superpixels, settings.compactness)
    elif labels is None:
        labels = _call_superpixels(settings.superpixels, rgb)  # type: ignore[arg-type]

    forward, backward = onward_flow((before, rgb, after), settings.flow), None
    if settings.backward_flow and before is not None:
        backward = -forward if after is None else estimate_flow(rgb, before, settings.flow)
    camera = fit_camera(forward)

    edges = colour_gradient(lab) if isinstance(settings.edges, str) else _call_edges(settings.edges, rgb)
    boundaries = motion_boundaries(forward)
    statistics = measure(labels, lab, forward, camera, (edges, boundaries, _change(rgb, before, after, camera)))
    appearance, count = Appearance.of(statistics), len(statistics.area)

    pairs, lengths, crossings = borders(labels, count, edges, boundaries)
    if settings.geodesic:
        seeds = place_seeds(labels, statistics.centroids)
        crossings = np.column_stack([geodesic_distances(cost, seeds, pairs) for cost in (boundaries, edges)])
    spatial = Edges(pairs, np.column_stack([appearance.distances(appearance, pairs), crossings, lengths]))
    second_order, detours = Edges(pairs[:0], np.empty((0, 3), np.float32)), np.empty((0, 3), np.int32)
    if settings.second_order:
        far_pairs, detours = two_hops(pairs, count)
        second_order = Edges(far_pairs, appearance.distances(appearance, far_pairs))
    return Frame(labels, lab, forward, backward, statistics, appearance, spatial, second_order, detours)


def link_frames(first: Frame, second: Frame) -> tuple[Edges, Edges]:
    """Return the reciprocal matches between two consecutive frames, and all their links by the forward flow."""
    onward = first.labels, first.lab, first.forward, second.labels, second.lab
    links = Edges(*follow_flow(*onward, 2 if first.labels.size >= _LEAST_SAMPLED * len(first.statistics.area) else 1))
    (pairs, sums), (back_pairs, back_sums) = links, (links.pairs[:, ::-1], links.values)
    if second.backward is not None:  # as in the paper, every pixel votes
        pairs, sums = follow_flow(*onward)
        back_pairs, back_sums = follow_flow(second.labels, second.lab, second.backward, first.labels, first.lab)
    matches = reciprocal(
        best_matches(pairs[:, 0], pairs[:, 1], sums[:, 1], len(first.statistics.area)),
        best_matches(back_pairs[:, 0], back_pairs[:, 1], back_sums[:, 1], len(second.statistics.area)),
    )
    return Edges(matches, first.appearance.distances(second.appearance, matches)), links
