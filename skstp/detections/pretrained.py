"""The detections of the pretrained DETR."""

import numpy as np

from skstp.detections.record import FrameDetections, check_detections
from skstp.networks.detr import Detr
from skstp.networks.network import Memory

SIZE = 800
LIVING = ("person", "bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe")
"""The classes of COCO that count as objects even while they keep still."""


def detect(network: Detr, frame: np.ndarray, memory: Memory) -> FrameDetections:
    """Return the network's boxes in a frame, each with its likeliest class."""
    boxes, scores, classes = network.detect_classes(frame, memory)
    names = np.array(network.classes)[classes]
    return check_detections({"boxes": boxes, "scores": scores, "names": names}, frame.shape)
