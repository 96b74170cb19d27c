"""The one pass over a video's pixels, whose result is all that later stages need."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, repeat

import cv2
import numpy as np

from skstp.io.cache import Arrays
from skstp.io.video import Video
from skstp.pixels.frame import Edges, PixelSettings, analyse_frame, link_frames
from skstp.pixels.statistics import Statistics
from skstp.pixels.stream import cached_pass, with_neighbours
from skstp.runtime import progress
from skstp.runtime.threads import thread_map
from skstp.superpixels import Superpixels

_EDGE_COLUMNS = {"spatial": 6, "second_order": 3, "temporal": 3, "links": 2}


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """The graph of a video's superpixels, with its cues unweighted. Rows are in the order of the frames.

    Attributes
    ----------
    statistics : Statistics
        One row per superpixel.
    spatial : Edges
        Superpixels that touch, with d_μ, d_col, d_flow, d_mb and d_edge (equation 1), and the border's length.
    second_order : Edges
        Neighbours of neighbours, with d_μ, d_col and d_flow (equation 2).
    detours : int32 array of shape (n_detours, 3)
        A row of ``second_order``, and two rows of ``spatial`` that join the same superpixels.
    temporal : Edges
        Reciprocal matches in the next frame, with d_μ, d_col and d_flow (equation 3).
    links : Edges
        Every pair between which the flow carries pixels, with their number, and the part of it that keeps its colour.
    """

    statistics: Statistics
    spatial: Edges
    second_order: Edges
    detours: np.ndarray
    temporal: Edges
    links: Edges

    def __repr__(self) -> str:
        return f"Analysis({len(self.statistics.area)} superpixels, {len(self.spatial.pairs)} spatial edges)"

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Analysis":
        edges = {name: Edges(arrays[f"{name}_pairs"], arrays[f"{name}_values"]) for name in _EDGE_COLUMNS}
        return cls(Statistics(*(arrays[name] for name in Statistics._fields)), detours=arrays["detours"], **edges)


def _measure(
    frames: Iterator[np.ndarray], maps: np.ndarray | None, settings: PixelSettings, n_jobs: int, length: int | None
) -> Arrays:
    """Stream the frames through `analyse_frame`, and number the superpixels across the video."""
    parts: dict[str, list[np.ndarray]] = {name: [] for name in ("maps", "detours", *Statistics._fields)}
    for name, n_columns in _EDGE_COLUMNS.items():
        parts[f"{name}_pairs"] = [np.empty((0, 2), np.int32)]
        parts[f"{name}_values"] = [np.empty((0, n_columns), np.float32)]

    def add(name: str, edges: Edges, first: int, second: int) -> None:
        parts[f"{name}_pairs"].append(edges.pairs + np.array([first, second], np.int32))
        parts[f"{name}_values"].append(edges.values)

    offsets, n_spatial, n_far, previous = [0], 0, 0, None
    jobs = zip(with_neighbours(frames), repeat(None) if maps is None else maps, strict=maps is not None)
    for frame in thread_map(lambda job: analyse_frame(*job[0], job[1], settings), jobs, n_jobs):
        parts["maps"].append(frame.labels[None])
        for name, values in frame.statistics._asdict().items():
            parts[name].append(values)
        add("spatial", frame.spatial, offsets[-1], offsets[-1])
        add("second_order", frame.second_order, offsets[-1], offsets[-1])
        parts["detours"].append(frame.detours + np.array([n_far, n_spatial, n_spatial], np.int32))
        if previous is not None:
            for name, edges in zip(("temporal", "links"), link_frames(previous, frame), strict=True):
                add(name, edges, offsets[-2], offsets[-1])
        offsets.append(offsets[-1] + len(frame.statistics.area))
        n_spatial, n_far, previous = n_spatial + len(frame.spatial.pairs), n_far + len(frame.second_order.pairs), frame
        progress.report("pixels", len(offsets) - 1, length)
    return {name: np.concatenate(parts.pop(name)) for name in list(parts)} | {"offsets": np.array(offsets)}


def analyse(
    video: Video, settings: PixelSettings, memory: str | os.PathLike[str] | None, max_frames: int | None, n_jobs: int
) -> tuple[Superpixels, Analysis]:
    """Find a video's superpixels and measure them, or take both from the cache."""

    def measure(frames: Iterator[np.ndarray]) -> Arrays:
        first = next(frames)
        small = map(settings.shrink, chain([first], frames))
        shape = np.array(video.input_shape or first.shape[:2])
        return _measure(small, None, settings, n_jobs, video.estimated_length) | {"frame_shape": shape}

    arrays = cached_pass(video, ("analysis", *settings), memory, max_frames, measure)
    height, width = arrays["frame_shape"].tolist()
    return Superpixels(arrays["maps"], arrays["offsets"], (height, width)), Analysis.from_arrays(arrays)


def analyse_given(
    video: Video, superpixels: Superpixels, settings: PixelSettings, memory: str | None, n_jobs: int
) -> Analysis:
    """Measure superpixels that were made elsewhere, or take the result from the cache."""

    def measure(frames: Iterator[np.ndarray]) -> Arrays:
        small = (cv2.resize(frame, superpixels.maps.shape[:0:-1], interpolation=cv2.INTER_AREA) for frame in frames)
        arrays = _measure(small, superpixels.maps, settings, n_jobs, superpixels.n_frames)
        del arrays["maps"]
        return arrays

    return Analysis.from_arrays(cached_pass(video, (superpixels.fingerprint, *settings), memory, None, measure))
