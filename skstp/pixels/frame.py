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
from skstp.pixels.neighbours import borders, follow_flow, two_hops
from skstp.pixels.slic import slic
from skstp.pixels.statistics import PixelSums, centroids_of, sum_pixels
from skstp.pixels.stream import Trio, onward_flow

type FrameFunction = Callable[[np.ndarray], np.ndarray]
MAX_SUPERPIXELS = 2**16
_LEAST_SAMPLED = 60  # the mean area of superpixels from which a quarter of their pixels gives their links
_IDENTITY, _EVEN_ROWS = np.eye(2, 3), np.array([1, 2, 1])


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


class Picture(NamedTuple):
    rgb: np.ndarray
    grey: np.ndarray


class Frame(NamedTuple):
    """One frame's results, in its own labels. `Analysis` explains the last three."""

    labels: np.ndarray
    lab: np.ndarray
    forward: np.ndarray
    backward: np.ndarray | None
    camera: np.ndarray
    sums: PixelSums
    spatial: Edges  # with d_mb, d_edge and the border's length
    far_pairs: np.ndarray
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


def _change(greys: Trio[np.ndarray], camera: np.ndarray) -> np.ndarray:
    """Return in the even rows what the camera's motion does not explain.

    The lesser of the differences to the frames before and after has no ghost of the object.
    """
    before, grey, after = greys
    rows, differences = grey[::2], []
    for other, way in ((before, -1), (after, 1)):
        if other is not None:
            aligned = cv2.warpAffine(
                other,
                (_IDENTITY + way * camera) * _EVEN_ROWS,
                rows.shape[::-1],
                dst=rows.copy(),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_TRANSPARENT,
            )
            differences.append(cv2.absdiff(rows, aligned))
    return np.minimum(differences[0], differences[-1]) if differences else np.zeros_like(rows)


def analyse_frame(pictures: Trio[Picture], labels: np.ndarray | None, settings: PixelSettings) -> Frame:
    """Measure a frame, given those around it. If ``labels`` is None, find its superpixels first."""
    frames, greys = zip(*(picture or (None, None) for picture in pictures), strict=True)
    lab = cv2.cvtColor(rgb := frames[1], cv2.COLOR_RGB2Lab)
    if labels is None and isinstance(settings.superpixels, str):
        labels = slic(lab, settings.n_superpixels, settings.compactness)
    elif labels is None:
        labels = _call_superpixels(settings.superpixels, rgb)  # type: ignore[arg-type]

    before, now, after = trio = greys if isinstance(settings.flow, str) else frames
    forward, backward = onward_flow(trio, settings.flow), None
    if settings.backward_flow and before is not None:
        backward = -forward if after is None else estimate_flow(now, before, settings.flow)
    camera = fit_camera(forward)

    edges = colour_gradient(lab) if isinstance(settings.edges, str) else _call_edges(settings.edges, rgb)
    boundaries = motion_boundaries(forward)
    sums = sum_pixels(labels, lab, forward, (edges, boundaries, _change(greys, camera)))

    pairs, lengths, crossings = borders(labels, count := len(sums.boxes), edges, boundaries)
    if settings.geodesic:
        seeds = place_seeds(labels, centroids_of(sums))
        crossings = np.column_stack([geodesic_distances(cost, seeds, pairs) for cost in (boundaries, edges)])
    spatial = Edges(pairs, np.column_stack([crossings, lengths]))
    far = two_hops(pairs, count) if settings.second_order else (pairs[:0], np.empty((0, 3), np.int32))
    return Frame(labels, lab, forward, backward, camera, sums, spatial, *far)


def link_frames(first: Frame, second: Frame) -> dict[str, Edges]:
    """Return the ``links`` by the forward flow between two consecutive frames.

    With a backward flow every pixel votes, as in the paper: for a match in the second frame (``onward``), or in the
    first (``back``). All pairs begin with the first frame's superpixel.
    """
    onward = first.labels, first.lab, first.forward, second.labels, second.lab
    step = 2 if first.labels.size >= _LEAST_SAMPLED * len(first.sums.boxes) else 1
    found = {"links": Edges(*follow_flow(*onward, step))}
    if second.backward is not None:
        pairs, sums = follow_flow(second.labels, second.lab, second.backward, first.labels, first.lab)
        found |= {"onward": Edges(*follow_flow(*onward)), "back": Edges(pairs[:, ::-1], sums)}
    return found
