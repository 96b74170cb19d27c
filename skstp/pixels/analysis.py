"""The one pass over a video's pixels, whose result is all that later stages need."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import cv2
import numpy as np

from skstp.io.cache import Arrays
from skstp.io.video import Video
from skstp.pixels.frame import Edges, Picture, PixelSettings, analyse_frame, link_frames
from skstp.pixels.neighbours import best_matches, reciprocal
from skstp.pixels.statistics import PixelSums, Statistics, appearance_distances, statistics_of
from skstp.pixels.stream import cached_pass, with_neighbours
from skstp.runtime import progress
from skstp.runtime.threads import run_together, thread_map
from skstp.superpixels import Superpixels

_EDGES = "spatial", "second_order", "temporal", "links"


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
    def from_arrays(cls, arrays: Arrays) -> Analysis:
        edges = {name: Edges(arrays[f"{name}_pairs"], arrays[f"{name}_values"]) for name in _EDGES}
        return cls(Statistics(*(arrays[name] for name in Statistics._fields)), detours=arrays["detours"], **edges)


def _join(parts: list[Edges], shifts: np.ndarray, n_columns: int) -> Edges:
    """Join the edges of frames, whose labels are raised by ``shifts`` (n_frames, 2), and empty the list."""
    empty = Edges(np.empty((0, 2), np.int32), np.empty((0, n_columns), np.float32))
    pairs, values = zip(empty, *parts, strict=True)
    parts.clear()
    return Edges(_join_shifted(pairs[1:] or pairs, shifts), np.concatenate(values))


def _join_shifted(parts: Sequence[np.ndarray], shifts: np.ndarray) -> np.ndarray:
    """Join arrays of indices, adding a row of ``shifts`` to each."""
    joined = np.concatenate(parts)
    if len(joined):
        joined += np.repeat(shifts.astype(np.int32), list(map(len, parts)), axis=0)
    return joined


def _starts(parts: Sequence[np.ndarray]) -> np.ndarray:
    return np.cumsum([0, *map(len, parts)])


def _matches(onward: Edges, back: Edges, count: int) -> np.ndarray:
    """Return the pairs of superpixels that give each other the most votes."""
    return reciprocal(
        best_matches(onward.pairs[:, 0], onward.pairs[:, 1], onward.values[:, 1], count),
        best_matches(back.pairs[:, 1], back.pairs[:, 0], back.values[:, 1], count),
    )


def _measure(
    frames: Iterator[np.ndarray], maps: np.ndarray | None, settings: PixelSettings, n_jobs: int, length: int | None
) -> Arrays:
    """Stream the frames through `analyse_frame`, and keep all of its results but the images."""
    pictures = (Picture(frame, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)) for frame in frames)
    jobs = zip(with_neighbours(pictures), repeat(None) if maps is None else maps, strict=maps is not None)
    parts, previous = defaultdict[str, list[Any]](list), None
    for frame in thread_map(lambda job: analyse_frame(*job, settings), jobs, n_jobs):
        found = {name: getattr(frame, name) for name in ("labels", "camera", "spatial", "far_pairs", "detours")}
        for name, part in (found | frame.sums._asdict() | (link_frames(previous, frame) if previous else {})).items():
            parts[name].append(part)
        previous = frame
        progress.report("pixels", len(parts["labels"]), length)
    return _across_frames(parts, n_jobs)


def _across_frames(parts: dict[str, list[Any]], n_jobs: int) -> Arrays:
    """Number the superpixels across the video, and compare them. The parts are let go one by one."""
    offsets = _starts(parts["boxes"])
    within, between = np.column_stack([offsets[:-1]] * 2), np.column_stack([offsets[:-2], offsets[1:-1]])
    far_starts, spatial_starts = _starts(parts["far_pairs"]), _starts([edges.pairs for edges in parts["spatial"]])
    detours = _join_shifted(parts.pop("detours"), np.column_stack([far_starts, spatial_starts, spatial_starts])[:-1])

    def join_edges() -> tuple[Edges, Edges, np.ndarray]:
        spatial, links = _join(parts["spatial"], within, 3), _join(parts["links"], between, 2)
        onward, back = (_join(parts[name], between, 2) if parts.get(name) else links for name in ("onward", "back"))
        return spatial, links, _matches(onward, back, offsets[-1])

    def join_sums() -> Statistics:
        sums = PixelSums(*(np.concatenate(parts.pop(name)) for name in PixelSums._fields))
        return statistics_of(sums, np.array(parts["camera"]), offsets)

    far_pairs = _join_shifted(parts.pop("far_pairs"), within)
    statistics, (spatial, links, matches), maps = run_together(
        join_sums, join_edges, lambda: np.stack(parts.pop("labels")), n_jobs=n_jobs
    )
    near, far, in_time = appearance_distances(statistics, [spatial.pairs, far_pairs, matches], n_jobs)
    edges = {
        "spatial": (spatial.pairs, np.column_stack([*near, spatial.values])),
        "second_order": (far_pairs, np.column_stack(far)),
        "temporal": (matches, np.column_stack(in_time)),
        "links": links,
    }
    arrays = {f"{name}_{part}": each[k] for name, each in edges.items() for k, part in enumerate(Edges._fields)}
    return arrays | statistics._asdict() | {"maps": maps, "offsets": offsets, "detours": detours}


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
