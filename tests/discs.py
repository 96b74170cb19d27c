"""Coloured discs on grey gravel, and stand-ins for the networks that know them by their colours."""

import numpy as np
from skimage import data

from skstp import Tubes
from skstp.networks.detr import Detr
from skstp.networks.network import Network
from skstp.networks.sam import Sam
from skstp.refinement import following, outlines
from skstp.tubes import box_of

SHAPE = (96, 160)
NAMES = ("person", "car", "no known class")  # of the red, the green and the blue disc


def film(*paths, radius=14, n_frames=14):
    """Return a video and its tubes. Each disc has ``x, y, dx, dy``, or is left out with None."""
    y, x = np.indices(SHAPE)
    video = np.tile(data.gravel()[: SHAPE[0], : SHAPE[1], None] // 2 + 40, (n_frames, 1, 1, 3))
    masks = np.zeros((len(paths), n_frames, *SHAPE), bool)
    for channel, path in enumerate(paths):
        for t in range(n_frames) if path else ():
            inside = np.hypot(x - path[0] - t * path[2], y - path[1] - t * path[3]) < radius
            video[t, inside] = np.where(np.arange(3) == channel, 240, 20)
            masks[:, t, inside], masks[channel, t] = False, inside
    return video, Tubes.from_masks(masks[[path is not None for path in paths]])


def discs_in(frame):
    """Return the mask of each colour: (3, height, width)."""
    return np.moveaxis(frame > 200, 2, 0)


def detect_discs(frame):
    masks = discs_in(frame)
    is_there = masks.any(axis=(1, 2))
    return {"masks": masks[is_there], "names": np.array(NAMES)[is_there]}


def mask_overlap(first, second):
    return (first & second).sum() / (first | second).sum()


class _Tracker:
    def __init__(self, sam, frame, mask):
        self.colour = np.argmax([outlines.overlap(*map(outlines.from_mask, (mask, each))) for each in discs_in(frame)])

    def find(self, frame):
        mask = discs_in(frame)[self.colour]
        return outlines.from_mask(mask), float(mask.any())


def stand_in_for_networks(monkeypatch):
    """Return the list of the frames that SAM 2 encodes. As the real one does, it outlines only one thing in a box."""
    encoded = []

    def segment(self, frame, box):
        x0, y0, x1, y1 = np.rint(box).astype(int)
        masks = discs_in(frame)
        return outlines.from_mask(masks[masks[:, y0:y1, x0:x1].sum(axis=(1, 2)).argmax()]), 1.0

    def detect_classes(self, frame, memory):
        boxes = np.array([box_of(mask) for mask in discs_in(frame)[:2]])
        (classes,) = np.nonzero(~np.isnan(boxes[:, 0]))
        return boxes[classes], np.full(len(classes), 0.99), classes

    monkeypatch.setattr(Network, "load", lambda self: None)
    monkeypatch.setattr(Sam, "embed", lambda self, frame, memory: encoded.append(frame) or frame)
    monkeypatch.setattr(Sam, "segment", segment)
    monkeypatch.setattr(Detr, "classes", NAMES)
    monkeypatch.setattr(Detr, "detect_classes", detect_classes)
    monkeypatch.setattr(following, "SamTracker", _Tracker)
    return encoded
