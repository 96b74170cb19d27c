"""From the detections of keyframes to tubes."""

from collections import Counter
from typing import NamedTuple

import cv2
import numpy as np

from skstp.detections.record import FrameDetections
from skstp.foreground.association import Track, find_tracklets, link_tracks
from skstp.foreground.detection import Detections
from skstp.masks.runs import NO_RUNS, RunLengthMask
from skstp.superpixels import Superpixels
from skstp.tubes import Tubes, blank_boxes

_N_BANDS = 3
_LEAST_DETECTIONS = 3


class Keyframe(NamedTuple):
    frame: int
    found: FrameDetections
    colours: np.ndarray

    def above(self, min_score: float) -> "Keyframe":
        is_kept = self.found.scores >= min_score
        return Keyframe(self.frame, self.found.take(is_kept), self.colours[is_kept])


def _middle(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return the middle half of a box's columns, which seldom shows the background. It has at least one pixel."""
    inset = (box[2] - box[0]) / 4
    x0, y0 = np.minimum([box[0] + inset, box[1]], np.subtract(image.shape[1::-1], 1)).astype(int)
    return image[y0 : max(y0 + 1, round(box[3])), x0 : max(x0 + 1, round(box[2] - inset))]


def band_colours(frame: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return the mean colour, in 8-bit Lab, of each box's top, middle and bottom: (n, 9)."""
    bands = (cv2.resize(_middle(frame, box), (1, _N_BANDS), interpolation=cv2.INTER_AREA) for box in boxes)
    return np.array([cv2.cvtColor(each, cv2.COLOR_RGB2LAB) for each in bands], np.float32).reshape(-1, 3 * _N_BANDS)


def box_motion(superpixels: Superpixels, flow: np.ndarray, box: np.ndarray, frames: range) -> np.ndarray:
    """Return how far, in pixels of the input, the superpixels' ``flow`` carries a box's middle through these frames."""
    box, moved = superpixels.to_working(box), np.zeros(2)
    for frame in frames:
        labels = _middle(superpixels.maps[frame], (box + np.tile(moved, 2)).clip(0))
        moved += np.median(flow[superpixels.offsets[frame] + labels[::2, ::2].ravel()], axis=0)
    return moved * np.divide(superpixels.frame_shape, superpixels.maps.shape[1:])[::-1]


def link_keyframes(
    keyframes: list[Keyframe], superpixels: Superpixels, flow: np.ndarray, max_cost: float, max_gap: int
) -> Tubes:
    """Return the tracks as tubes with boxes on keyframes alone. A box's ``confidence`` is its detection's score."""
    times = np.array([each.frame for each in keyframes])
    found = FrameDetections(*map(np.concatenate, zip(*(each.found for each in keyframes), strict=True)))
    steps = np.repeat(np.arange(len(times)), [len(each.colours) for each in keyframes])
    spans = list(map(range, times, [*times[1:], times[-1]]))
    motions = [box_motion(superpixels, flow, box, spans[step]) for box, step in zip(found.boxes, steps, strict=True)]
    scores = found.scores.clip(0.01, 1)
    detections = Detections(steps, found.boxes, scores, np.concatenate([each.colours for each in keyframes]))
    max_steps = max(2, min(len(times) - 1, max_gap * len(times) // superpixels.n_frames))
    tracks = link_tracks(detections, find_tracklets(detections, np.reshape(motions, (-1, 2))), max_cost, max_steps)
    tracks = [track for track in tracks if len(track) >= min(_LEAST_DETECTIONS, (len(times) + 1) // 2)]
    return _as_tubes(tracks, found._replace(scores=scores), times[steps], superpixels)


def _as_tubes(tracks: list[Track], found: FrameDetections, frames: np.ndarray, superpixels: Superpixels) -> Tubes:
    boxes, names, masks = blank_boxes(len(tracks), superpixels.n_frames), [], []
    confidence = np.full(boxes.shape[:2], np.nan)
    for row, track in enumerate(tracks):
        boxes[row, frames[track]], confidence[row, frames[track]] = found.boxes[track], found.scores[track]
        names.append(Counter(found.names[track].tolist()).most_common(1)[0][0])
        runs = dict(zip(frames[track].tolist(), found.runs[track], strict=True))
        masks.append(RunLengthMask([runs.get(t, NO_RUNS) for t in range(boxes.shape[1])], superpixels.frame_shape))
    return Tubes(
        boxes,
        [found.scores[track].mean() for track in tracks],
        masks=masks if all(runs.size for runs in found.runs) else None,
        names=names,
        confidence=confidence,
        frame_shape=superpixels.frame_shape,
    )


def _own_speed(labels: np.ndarray, own_flow: np.ndarray, box: np.ndarray) -> float:
    size = box[2:] - box[:2]
    x0, y0, x1, y1 = (box + np.r_[-1, -1, 1, 1] * np.tile(0.3 * size + 4, 2)).clip(0).astype(int)
    around = labels[y0:y1, x0:x1]
    inner = np.median(own_flow[_middle(labels, box).ravel()], axis=0)
    outer = np.median(own_flow[np.r_[around[0], around[-1], around[:, 0], around[:, -1]]], axis=0)
    return min(np.hypot(*inner), np.hypot(*(inner - outer))) / np.sqrt(size.prod())


def own_speeds(tracks: Tubes, superpixels: Superpixels, own_flow: np.ndarray) -> np.ndarray:
    """Return how fast each track moves against both the camera and its surroundings, in its own sizes a frame."""
    boxes, speeds = superpixels.to_working(tracks.boxes), np.full(tracks.present.shape, np.nan)
    for row, frame in np.argwhere(tracks.present).tolist():
        flow = own_flow[superpixels.offsets[frame] :]
        speeds[row, frame] = _own_speed(superpixels.maps[frame], flow, boxes[row, frame])
    return np.nanmedian(speeds, axis=1) if len(tracks) else np.zeros(0)
