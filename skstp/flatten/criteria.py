"""Feature criteria: one pass over the pixels that leaves a histogram for each superpixel."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from skstp.flatten.detector import Detector
from skstp.flatten.motion import STILL, motion_bins
from skstp.flatten.objectness import objectness
from skstp.hierarchy import Hierarchy
from skstp.io.cache import Arrays, cached
from skstp.pixels.flow import FlowFunction
from skstp.pixels.identity import identify
from skstp.pixels.stream import onward_flow, with_neighbours
from skstp.runtime.progress import report

type Scorer = Callable[[np.ndarray], np.ndarray]
SCORERS: dict[str, Scorer] = {"objectness": objectness, "person": Detector("person"), "car": Detector("car")}
_SCORE_CUTS = 1 - 0.5 ** np.arange(1, 6)  # 1/2, 3/4, ... 31/32 of the frame's range


def _resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return image if image.shape[:2] == shape else cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA)


def score_map(scorer: Scorer, frame: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return a score for each pixel of a map of that shape: the scorer's own, or the sum of the windows over it."""
    found = np.asarray(scorer(frame), np.float64)
    are_windows = found.size == 0 or (found.ndim == 2 and found.shape[1] == 5)
    if not (are_windows or found.shape == frame.shape[:2]) or not np.isfinite(found).all():
        raise ValueError(
            f"criterion= must return finite scores of shape {frame.shape[:2]}, or windows of shape (n, 5) as "
            f"x0, y0, x1, y1, score; it gave the shape {found.shape}."
        )
    if found.shape == frame.shape[:2]:
        # Resizing has rounding errors, which binning by the frame's range would magnify in a constant map.
        return _resize(found - found.min(), shape)
    scores, windows = np.zeros(shape), found.reshape(-1, 5)
    sides = np.tile(shape[::-1], 2)
    corners = np.rint(windows[:, :4] * sides / np.tile(frame.shape[1::-1], 2)).clip(0, sides).astype(int)
    for (x0, y0, x1, y1), score in zip(corners, windows[:, 4], strict=True):
        scores[y0:y1, x0:x1] += score
    return scores


def score_bins(scores: np.ndarray) -> np.ndarray:
    """Return each pixel's bin. Bins narrow towards the frame's highest score, so entropy is highest on objects."""
    return np.digitize((scores - scores.min()) / (np.ptp(scores) or 1), _SCORE_CUTS)


def histograms(
    hierarchy: Hierarchy, criterion: str | Scorer, compensate_camera: bool, flow: str | FlowFunction
) -> np.ndarray:
    """Return the number of each superpixel's pixels in each bin of the criterion: (n_superpixels, n_bins)."""
    video, superpixels = hierarchy.video, hierarchy.superpixels
    if video is None:
        raise ValueError("The slice needs the frames, and this hierarchy has none. Use read_hierarchy(..., video=).")
    shape = superpixels.maps.shape[1:]

    def frames() -> Iterator[np.ndarray]:
        count = 0
        for count, frame in enumerate(video.frames(), 1):
            if count > hierarchy.n_frames:
                break
            yield frame
            report("slice", count, hierarchy.n_frames)
        if count != hierarchy.n_frames:
            raise ValueError(f"{video.name} no longer has {hierarchy.n_frames} frames. Segment it again.")

    def compute() -> Arrays:
        if criterion == "motion":
            flows = (onward_flow(trio, flow) for trio in with_neighbours(_resize(frame, shape) for frame in frames()))
            n_bins, bins = STILL + 1, (motion_bins(each, compensate_camera) for each in flows)
        else:
            scorer = SCORERS[criterion] if isinstance(criterion, str) else criterion
            n_bins, bins = len(_SCORE_CUTS) + 1, (score_bins(score_map(scorer, frame, shape)) for frame in frames())
        counts = np.zeros((len(superpixels), n_bins), np.int32)
        for frame, binned in enumerate(bins):
            rows = counts[superpixels.offsets[frame] : superpixels.offsets[frame + 1]]
            cells = superpixels.maps[frame].astype(np.intp) * n_bins + binned
            rows[:] = np.bincount(cells.ravel(), minlength=rows.size).reshape(rows.shape)
        return {"counts": counts}

    settings = (criterion, compensate_camera, flow) if criterion == "motion" else (criterion,)
    identity = hierarchy.memory and identify(settings)
    memory = hierarchy.memory if identity else None
    return cached(memory, lambda: ("slice", video.fingerprint(), superpixels.fingerprint, identity), compute)["counts"]
