"""A pass over a shot in one direction, which takes each object from one of its given frames to the next."""

from typing import NamedTuple

import numpy as np

from skstp.proposals.following.footage import Footage
from skstp.proposals.following.leaving import frames_to_leave, is_near_rim, on_rim
from skstp.proposals.following.stepping import Cues, View, advance, new_objects, start_object
from skstp.proposals.palette import N_CODES
from skstp.tubes import blank_boxes, box_area

_LEAST_INSIDE, _LEAST_INSIDE_HIDDEN = 0.15, 0.6  # of its box; with less in the frame, an object has left
_MAX_HIDDEN = 48  # frames; an object that is hidden for longer is taken to be gone
# What a frame adds to the variance of a box's sides, in its size squared: always, by its misfit, and while unseen.
_DRIFT, _DRIFT_BY_MISFIT, _DRIFT_UNSEEN = 5e-5, 0.063, 0.0033


class Trace(NamedTuple):
    """What a pass found of some objects in some frames. At a given frame it holds how the pass arrived there."""

    boxes: np.ndarray  # (n_objects, n_frames, 4), in working pixels; NaN where an object is not being followed
    variance: np.ndarray  # (n_objects, n_frames): of the box's sides, gathered since the last given frame
    trust: np.ndarray  # (n_objects, n_frames): in the region
    is_hidden: np.ndarray  # (n_objects, n_frames)
    has_left: np.ndarray  # (n_objects, n_frames): whether it is not being followed because it left the frame


def blank_trace(*shape: int) -> Trace:
    return Trace(blank_boxes(*shape), *np.zeros((2, *shape), np.float32), *np.zeros((2, *shape), bool))


class Pass:
    """The state of a pass, which may go on from one window of a shot into the next.

    Parameters
    ----------
    n_objects : int
    way : {1, -1}
        Forward or backward.
    cues : Cues

    Attributes
    ----------
    is_active, is_met : bool arrays of shape (n_objects,)
        Which objects are being followed, and which have been at all.
    """

    def __init__(self, n_objects: int, way: int, cues: Cues) -> None:
        self._objects, self._way, self._cues = new_objects(n_objects), way, cues
        self._variance, self._time_left = np.zeros((2, n_objects))
        self._last_given, self._since_given = blank_boxes(n_objects, 1)[:, 0], np.zeros(n_objects)
        self._last_codes = np.empty(0, np.uint32)
        self.is_active, self.is_met, self._has_left = np.zeros((3, n_objects), bool)

    def run(
        self,
        footage: Footage,
        frames: range,
        rows: np.ndarray,
        given: np.ndarray,
        regions: np.ndarray,
        ends: np.ndarray,
    ) -> tuple[Trace, np.ndarray]:
        """Go through some frames of the footage, which must also hold the frame at which the pass last stopped.

        Parameters
        ----------
        footage : Footage
        frames : range
        rows : int array of shape (n,)
            The objects that may be met.
        given : array of shape (n, n_frames of the footage, 4)
            Their given boxes, in working pixels.
        regions : bool array of shape (n, n_superpixels)
            Their superpixels in those boxes.
        ends : array of shape (n,)
            The given frames beyond which they are not followed, or infinity.

        Returns
        -------
        trace : Trace
            On ``frames``.
        beliefs : uint8 array of shape (n, n_superpixels)
            In 0..255, that a superpixel is an object's.
        """
        trace, beliefs = blank_trace(len(rows), len(frames)), np.zeros(regions.shape, np.uint8)
        self._enter(footage, frames[:: self._way][0] - self._way)
        objects, is_given, flow = self._objects, ~np.isnan(given[..., 0]), footage.links[1 + (self._way < 0)]
        for frame in frames[:: self._way]:
            within, pixels = footage.within(frame), footage.frames[frame]
            view = View(footage.scene, footage.own_flow, footage.objectness, frame, pixels, footage.superpixels.maps)
            if len(places := np.flatnonzero(self.is_active[rows])):
                advance(view, self._way, flow, objects, rows[places], footage.work, self._cues)
                self._record(footage, Trace(*(array[:, frame - frames.start] for array in trace)), places, rows[places])
                beliefs[places, within] = 255 * objects.beliefs[rows[places], : within.stop - within.start]
            self._since_given += 1
            trace.has_left[:, frame - frames.start] = self._has_left[rows]
            for place in np.flatnonzero(is_given[:, frame]):
                self._start(footage, view, rows[place], given[place, frame], regions[place, within])
                self.is_active[rows[place]] = frame != ends[place]
        self._last_codes = footage.scene.codes[within].copy()
        return trace, beliefs

    def _start(self, footage: Footage, view: View, row: int, box: np.ndarray, region: np.ndarray) -> None:
        tracks, states, size = self._objects.tracks, self._objects.states, (view.scene.width, view.scene.height)
        tracks["box"][row] = box
        start_object(view, self._objects, row, region, footage.work, self._cues)
        if self.is_met[row] and self._since_given[row] > 2:  # Over fewer frames, the flow is the better guide.
            velocity = (box - self._last_given[row]) / self._since_given[row]
        else:
            velocity = self._way * np.tile(tracks["motion"][row, 1], 2)
        self._time_left[row] = frames_to_leave(box, velocity, size)
        states["is_entering"][row] = on_rim(box, size) & np.isinf(self._time_left[row])
        self._last_given[row], self._since_given[row], self._variance[row] = box, 0, 0
        self.is_met[row], self._has_left[row] = True, False

    def _enter(self, footage: Footage, last: int) -> None:
        """Fit the state to a new window. Its palette is another, and the frame that both hold maps the colours."""
        beliefs = self._objects.beliefs
        lacking = max(np.diff(footage.scene.offsets).max() - beliefs.shape[1], 0)
        self._objects = self._objects._replace(beliefs=np.pad(beliefs, ((0, 0), (0, lacking))))
        if self.is_active.any():
            codes, counts = footage.scene.codes[footage.within(last)], np.zeros((N_CODES, N_CODES), np.float32)
            np.add.at(counts, (self._last_codes[: len(codes)], codes[: len(self._last_codes)]), 1)
            tracks = self._objects.tracks
            tracks["histograms"][..., :N_CODES] @= counts / counts.sum(axis=1, keepdims=True).clip(1)
            tracks["odds"][..., :N_CODES] @= counts / counts.sum(axis=0).clip(1)

    def _record(self, footage: Footage, column: Trace, places: np.ndarray, rows: np.ndarray) -> None:
        """Write the objects ``rows`` to their ``places`` in one frame of a trace, and let go of those that are gone."""
        boxes, states = self._objects.tracks["box"][rows], self._objects.states[rows]
        size = footage.scene.width, footage.scene.height
        inside, is_hidden = boxes.clip(0, size * 2), states["n_hidden"] > 0
        self._time_left[rows] = np.where(is_near_rim(boxes, size), self._time_left[rows] - 1, np.inf)
        self._variance[rows] += _DRIFT + _DRIFT_BY_MISFIT * states["misfit"] + _DRIFT_UNSEEN * (1 - states["seen"])
        least_inside = np.where(is_hidden, _LEAST_INSIDE_HIDDEN, _LEAST_INSIDE)
        self._has_left[rows] = (box_area(inside) < least_inside * box_area(boxes)) | (self._time_left[rows] < 0)
        stays = self.is_active[rows] = ~self._has_left[rows] & (states["n_hidden"] <= _MAX_HIDDEN)
        column.boxes[places[stays]], column.variance[places] = inside[stays], self._variance[rows]
        column.trust[places], column.is_hidden[places] = states["trust"], is_hidden
