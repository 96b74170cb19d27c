"""From the detections of keyframes to tubes."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from skstp.detections.linking import Sightings, link_tracklets
from skstp.detections.record import FrameDetections, concatenate
from skstp.foreground.association import Track, find_tracklets
from skstp.foreground.detection import Detections
from skstp.masks.runs import NO_RUNS, RunLengthMask
from skstp.superpixels import Superpixels
from skstp.tubes import Tubes, blank_boxes

_BANDS = (0.15, 0.5, 0.9)  # from a box's top: the body and the legs, if it holds a person
_N_LEVELS = 6  # of each of red, green and blue
_COLOUR_SCALE = 450  # with which `find_tracklets` parts two boxes whose colours are 0.8 apart, of at most 1.41
_LEAST_DETECTIONS = 3


class Keyframe(NamedTuple):
    frame: int
    found: FrameDetections
    colours: np.ndarray

    def above(self, min_score: float) -> Keyframe:
        is_kept = self.found.scores >= min_score
        return Keyframe(self.frame, self.found.take(is_kept), self.colours[is_kept])


def _middle(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Return the middle half of a box's columns, which seldom shows the background. It has at least one pixel."""
    inset = (box[2] - box[0]) / 4
    x0, y0 = np.minimum([box[0] + inset, box[1]], np.subtract(image.shape[1::-1], 1)).astype(int)
    return image[y0 : max(y0 + 1, round(box[3])), x0 : max(x0 + 1, round(box[2] - inset))]


def band_colours(frame: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return the square roots of the colour histograms of each box's upper and lower band: (n, n_bins)."""
    colours = np.empty((len(boxes), len(_BANDS) - 1, _N_LEVELS**3), np.float32)
    for own, (x0, y0, x1, y1) in zip(colours, boxes, strict=True):
        for band, (top, bottom) in enumerate(pairwise(y0 + (y1 - y0) * np.array(_BANDS))):
            pixels = _middle(frame, np.array([x0, top, x1, bottom]))
            counts = cv2.calcHist([pixels], [0, 1, 2], None, [_N_LEVELS] * 3, [0, 256] * 3).ravel()
            own[band] = np.sqrt(counts / counts.sum() / len(own))
    return colours.reshape(-1, colours.shape[1] * colours.shape[2])


def box_motion(superpixels: Superpixels, flow: np.ndarray, box: np.ndarray, frames: range) -> np.ndarray:
    """Return how far, in pixels of the input, the superpixels' ``flow`` carries a box's middle through these frames."""
    box, moved = superpixels.to_working(box), np.zeros(2)
    for frame in frames:
        labels = _middle(superpixels.maps[frame], (box + np.tile(moved, 2)).clip(0))
        moved += np.median(flow[superpixels.offsets[frame] + labels[::2, ::2].ravel()], axis=0)
    return moved * np.divide(superpixels.frame_shape, superpixels.maps.shape[1:])[::-1]


def _tracklets(keyframes: Sequence[Keyframe], superpixels: Superpixels, flow: np.ndarray) -> list[Track]:
    """Chain the detections that plainly follow each other, once the flow has carried each to the next keyframe."""
    times, found = [each.frame for each in keyframes], concatenate(each.found for each in keyframes)
    steps = np.repeat(np.arange(len(times)), [len(each.colours) for each in keyframes])
    spans = list(map(range, times, [*times[1:], times[-1]], strict=True))
    motions = [box_motion(superpixels, flow, box, spans[step]) for box, step in zip(found.boxes, steps, strict=True)]
    colours = _COLOUR_SCALE * np.concatenate([each.colours for each in keyframes])
    return find_tracklets(Detections(steps, found.boxes, found.scores, colours), np.reshape(motions, (-1, 2)))


def unsure_gaps(keyframes: list[Keyframe], superpixels: Superpixels, flow: np.ndarray, min_score: float) -> set[int]:
    """Return the places of the keyframes after which a likely detection is lost, or a new one appears."""
    steps = np.repeat(np.arange(len(keyframes)), [len(each.colours) for each in keyframes])
    is_likely = np.concatenate([each.found.scores for each in keyframes]) >= min_score
    tracklets = _tracklets(keyframes, superpixels, flow)
    lost = {steps[track[-1]] for track in tracklets if is_likely[track[-1]]}
    new = {steps[track[0]] - 1 for track in tracklets if is_likely[track[0]]}
    return (lost | new) & {*range(len(keyframes) - 1)}


def link_keyframes(
    keyframes: list[Keyframe], superpixels: Superpixels, flow: np.ndarray, max_cost: float, max_gap: int
) -> Tubes:
    """Return the tracks as tubes with boxes on keyframes alone. A box's ``confidence`` is its detection's score."""
    times, found = [each.frame for each in keyframes], concatenate(each.found for each in keyframes)
    frames = np.repeat(times, [len(each.colours) for each in keyframes])
    velocities = [
        box_motion(superpixels, flow, box, range(t, t + 1)) for box, t in zip(found.boxes, frames, strict=True)
    ]
    colours = np.concatenate([each.colours for each in keyframes])
    sightings = Sightings(frames, found._replace(scores=found.scores.clip(0.01, 1)), colours, np.array(velocities))
    max_gap = max(max_gap, 2 * (times[-1] - times[0]) // max(len(times) - 1, 1))  # a missed keyframe breaks no track
    tracks = link_tracklets(
        sightings, _tracklets(keyframes, superpixels, flow), max_cost, max_gap, superpixels.frame_shape[1]
    )
    tracks = [track for track in tracks if len(track) >= min(_LEAST_DETECTIONS, (len(times) + 1) // 2)]
    return _as_tubes(tracks, sightings, superpixels)


def _as_tubes(tracks: list[Track], sightings: Sightings, superpixels: Superpixels) -> Tubes:
    frames, found = sightings.frames, sightings.found
    boxes, masks = blank_boxes(len(tracks), superpixels.n_frames), []
    confidence = np.full(boxes.shape[:2], np.nan)
    for row, track in enumerate(tracks):
        boxes[row, frames[track]], confidence[row, frames[track]] = found.boxes[track], found.scores[track]
        runs = dict(zip(frames[track].tolist(), found.runs[track], strict=True))
        masks.append(RunLengthMask([runs.get(t, NO_RUNS) for t in range(boxes.shape[1])], superpixels.frame_shape))
    return Tubes(
        boxes,
        [found.scores[track].mean() for track in tracks],
        masks=masks if all(runs.size for runs in found.runs) else None,
        names=list(map(sightings.name_of, tracks)),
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
