"""Ask SAM 2 for the outline of a tube in one frame."""

from typing import NamedTuple

import numpy as np

from skstp.detections.pretrained import detect
from skstp.networks.detr import Detr
from skstp.networks.network import Memory
from skstp.networks.sam import Embedding, Sam
from skstp.refinement import outlines
from skstp.tubes import box_area, box_iou, box_shared

_LEAST_SCORE = 0.5  # of a detection that may be a part
_PART = 0.4  # the share of a detection's mask that must lie in the tube's
_WHOLE = 0.5  # the overlap of the parts with the tube, below which some of it is of no known class
_LEAST_OVERLAP = 0.3  # of an answer with the tube's mask; with less, it is of another thing
_SAME_BOX, _COPY = 0.8, 0.995  # overlaps of two boxes
_LEAST_SIDE = 20  # in the network's pixels


class Networks(NamedTuple):
    sam: Sam
    detr: Detr | None
    memory: Memory


def is_large(boxes: np.ndarray, frame_shape: tuple[int, ...], size: int) -> np.ndarray:
    """Return which boxes a network of this size outlines better than superpixels do."""
    return box_area(boxes) / np.prod(frame_shape[:2]) > (_LEAST_SIDE / size) ** 2


class Prompter:
    """Outlines things in one frame. The networks run when they are first needed, and once for all tubes.

    Asked with the box of a horse and its rider, SAM 2 outlines one of them. So it is asked with each of the detector's
    boxes that lie in the tube, and with the tube's own box only for what the detector does not know.
    """

    def __init__(self, frame: np.ndarray, networks: Networks) -> None:
        self.frame, self._networks = frame, networks
        self._embedding: Embedding | None = None
        self._detected: np.ndarray | None = None
        self._answers: dict[bytes, np.ndarray] = {}

    @property
    def embedding(self) -> Embedding:
        if self._embedding is None:
            self._embedding = self._networks.sam.embed(self.frame, self._networks.memory)
        return self._embedding

    def _ask(self, box: np.ndarray) -> np.ndarray:
        if (key := box.tobytes()) not in self._answers:
            self._answers[key] = outlines.from_logits(self._networks.sam.segment(self.embedding, box)[0])
        return self._answers[key]

    def _detections_in(self, box: np.ndarray, least_share: float) -> np.ndarray:
        if (detr := self._networks.detr) is None:
            return np.empty((0, 4))
        if self._detected is None:
            found = detect(detr, self.frame, self._networks.memory)
            self._detected = found.distinct(_LEAST_SCORE, self.frame.shape).boxes
        return self._detected[box_shared(box, self._detected) > least_share * box_area(self._detected)]

    def outline(self, box: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
        """Return the outline of what a rough mask is on or, if there is none, of what fills a box."""
        return self._of_mask(box, mask) if mask is not None and mask.any() else self._of_box(box)

    def _of_mask(self, box: np.ndarray, mask: np.ndarray) -> np.ndarray:
        rough, boxes = outlines.from_mask(mask), self._detections_in(box, _PART)
        if (box_iou(box, boxes) > _COPY).any():  # the tube is a track of the detector's
            return self._ask(box)
        answers = map(self._ask, boxes)
        parts = [each for each in answers if (rough[each > 0] > 0).sum() > _PART * (each > 0).sum()]
        choices = [np.max(parts, axis=0)] if parts else []
        if not choices or outlines.overlap(choices[0], rough) < _WHOLE:
            choices.append(np.max([*parts, self._ask(box)], axis=0))
        best = max(choices, key=lambda each: outlines.overlap(each, rough))
        return best if outlines.overlap(best, rough) >= _LEAST_OVERLAP else rough

    def _of_box(self, box: np.ndarray) -> np.ndarray:
        box = box.clip(0, self.frame.shape[1::-1] * 2)
        boxes = self._detections_in(box, 0.85)
        if len(boxes) < 2 or box_iou(box, boxes).max() > _SAME_BOX:
            return self._ask(box)
        around = np.r_[boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]
        return np.max(list(map(self._ask, boxes if box_iou(box, around) > _SAME_BOX else [*boxes, box])), axis=0)
