"""Features of what lies inside tubes. Each box is resampled to a square patch, so its size in pixels plays no part."""

from collections.abc import Iterator, Sequence
from itertools import product, repeat

import cv2
import numpy as np

from skstp.io.video import Video
from skstp.pixels.camera import camera_flow, fit_camera
from skstp.pixels.flow import FlowFunction
from skstp.pixels.stream import Trio, onward_flow, with_neighbours
from skstp.recognition.boxes import size_of
from skstp.tubes import Tubes, box_area

_SIDE = 24  # of a patch
_BANDS = "top", "middle", "bottom"
_CELLS = tuple(f"fill_{band}_{column}" for band, column in product(_BANDS, ("left", "centre", "right")))
_DIRECTIONS = "right", "down", "left", "up"

# What is measured in each frame. A tube's features are the mean and the standard deviation of each over its frames.
_MEASURES = {
    "shape": _CELLS,
    "flow": tuple(f"{band}_{name}" for band, name in product(_BANDS, (*_DIRECTIONS, "spread_x", "spread_y"))),
    "colour": (*(f"{band}_{channel}" for band, channel in product(_BANDS, "Lab")), *(f"spread_{c}" for c in "Lab")),
}
COLUMNS = {
    group: tuple(f"{name}_{statistic}" for statistic, name in product(("mean", "std"), names))
    for group, names in _MEASURES.items()
}


def _patch(image: np.ndarray, box: np.ndarray) -> np.ndarray | None:
    """Return the part of an image in a box as float32 (side, side, ...), or None if the box is outside it."""
    x0, y0 = np.floor(box[:2] + 0.5).clip(0).astype(int)
    x1, y1 = np.maximum(np.floor(box[2:] + 0.5), np.where(box[2:] > 0, [x0 + 1, y0 + 1], 0)).astype(int)
    crop = image[y0:y1, x0:x1].astype(np.float32)
    return cv2.resize(crop, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) if crop.size else None


def _band_means(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted means (n_bands, k) of a patch (side, side, k). A band with no weight has the overall mean."""
    weighted = (values * weights[..., None]).reshape(len(_BANDS), -1, values.shape[-1]).sum(axis=1)
    totals = weights.reshape(len(_BANDS), -1).sum(axis=1, keepdims=True)
    overall = np.tile(weighted.sum(axis=0) / totals.sum(), (len(_BANDS), 1))
    return np.divide(weighted, totals, out=overall, where=totals > 0)


def _flow(flow: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return for each band the mean speed in each direction, and the mean deviation from the whole patch's motion."""
    deviations = np.abs(flow - np.average(flow.reshape(-1, 2), axis=0, weights=weights.ravel()))
    return _band_means(np.dstack([flow.clip(0), (-flow).clip(0), deviations]), weights).ravel()


def _colour(lab: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the mean colour of each band, and the mean deviation from the whole patch's colour."""
    pixels = lab.reshape(-1, 3)
    deviations = np.abs(pixels - np.average(pixels, axis=0, weights=weights.ravel()))
    return np.append(_band_means(lab, weights), np.average(deviations, axis=0, weights=weights.ravel()))


def _frames(video: Video, tubes: Tubes, resolution: int) -> Iterator[np.ndarray]:
    """Yield the frames with ``resolution`` pixels on their longer side, having checked that they are the tubes'."""
    if tubes.frame_shape not in (None, video.frame_shape):
        raise ValueError(
            f"The tubes are for frames of the shape {tubes.frame_shape}, but their video, {video.name}, has "
            f"{video.frame_shape}. Give them the video that they were made from."
        )
    count = 0
    for count, frame in enumerate(video.frames(), 1):
        if count > tubes.n_frames:
            break
        size = np.maximum(np.rint(np.multiply(frame.shape[1::-1], resolution / max(frame.shape[:2]))), 1).astype(int)
        yield cv2.resize(frame, size.tolist(), interpolation=cv2.INTER_AREA)
    if count != tubes.n_frames:
        raise ValueError(
            f"The tubes have {tubes.n_frames} frames, but their video, {video.name}, has "
            f"{'more' if count > tubes.n_frames else count}. Give them just their own frames, with "
            "skstp.io.open_video(video, start=, stop=, stride=)."
        )


def _images(trio: Trio[np.ndarray], groups: Sequence[str], flow: str | FlowFunction) -> dict[str, np.ndarray]:
    """Return the image of one frame that each of the groups needs: Lab colour, or the flow without the camera's."""
    images = {}
    if "colour" in groups:
        images["colour"] = cv2.cvtColor(trio[1].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    if "flow" in groups:
        motion = onward_flow(trio, flow)
        images["flow"] = motion - camera_flow(fit_camera(motion), motion.shape[:2])
    return images


def _measure(tube: Tubes, frame: int, images: dict[str, np.ndarray], scale: float) -> dict[str, np.ndarray]:
    """Return the measures of a tube in one frame, whose ``images`` are ``scale`` times the input's size.

    Pixels count as far as the mask covers them. A tube with no mask fills its box.
    """
    box = tube.boxes[0, frame]
    weights = np.ones((_SIDE, _SIDE), np.float32) if tube.masks is None else _patch(tube.frame_mask(0, frame), box)
    if weights is None or not weights.any():
        return {}
    measures = {"shape": cv2.resize(weights, (3, 3), interpolation=cv2.INTER_AREA).ravel()}
    for group, image in images.items():
        if (patch := _patch(image, box * scale)) is not None:
            measures[group] = _flow(patch, weights) if group == "flow" else _colour(patch, weights)
    return measures


def patch_features(
    tubes: Sequence[Tubes], video: Video | None, groups: Sequence[str], resolution: int, flow: str | FlowFunction
) -> list[dict[str, np.ndarray]]:
    """Return the `COLUMNS` of the groups for each of several single tubes, in one pass over the frames that they share.

    The video may be None if the groups have neither "flow" nor "colour".
    """
    trios = repeat(None, tubes[0].n_frames) if video is None else with_neighbours(_frames(video, tubes[0], resolution))
    scale = 1.0 if video is None else resolution / max(video.frame_shape)
    visible = np.array([(box_area(tube.boxes[0]) > 0) & ~tube.occluded[0] for tube in tubes])
    by_frame: list[list[dict[str, np.ndarray]]] = [[] for _ in tubes]
    for frame, trio in enumerate(trios if groups else ()):
        images = _images(trio, groups, flow) if trio and visible[:, frame].any() else {}
        for index in np.flatnonzero(visible[:, frame]).tolist():
            by_frame[index].append(_measure(tubes[index], frame, images, scale))
    rows = [{group: _summarise(measures, group) for group in groups} for measures in by_frame]
    if "flow" in groups:
        for tube, row in zip(tubes, rows, strict=True):
            row["flow"] /= scale * size_of(tube) * tube.stride
    return rows


def _summarise(by_frame: list[dict[str, np.ndarray]], group: str) -> np.ndarray:
    values = [measures[group] for measures in by_frame if group in measures]
    return np.append(np.mean(values, axis=0), np.std(values, axis=0)) if values else np.zeros(len(COLUMNS[group]))
