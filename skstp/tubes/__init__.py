"""Tubes: a box per frame for each of several objects."""

from skstp.tubes.boxes import blank_boxes, box_area, box_iou, box_of, box_shared, clip_boxes, interpolate_boxes
from skstp.tubes.record import Tubes
from skstp.tubes.timeline import frame_shape_of
from skstp.tubes.truth import check_truth

__all__ = [
    "Tubes",
    "blank_boxes",
    "box_area",
    "box_iou",
    "box_of",
    "box_shared",
    "check_truth",
    "clip_boxes",
    "frame_shape_of",
    "interpolate_boxes",
]
