"""An outline is the logits of one mask, on a small square that spans the frame. It is positive inside."""

import cv2
import numpy as np

from skstp.io.video import shrink
from skstp.pixels.flow import estimate_flow

SIDE = 256
SURE = 6.0
"""The largest logit. Were there no limit, the surer of two outlines would win any blend."""
_FLOW_SIDE = 400
_GRID = np.dstack([*np.indices((SIDE, SIDE), np.float32)[::-1]])


def from_logits(logits: np.ndarray) -> np.ndarray:
    return cv2.resize(logits, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC).clip(-SURE, SURE)


def to_square(image: np.ndarray) -> np.ndarray:
    return cv2.resize(shrink(image, 2 * SIDE), (SIDE, SIDE), interpolation=cv2.INTER_LINEAR)


def from_mask(mask: np.ndarray) -> np.ndarray:
    return (to_square(mask * np.uint8(255)) / np.float32(127.5) - 1) * np.float32(SURE)


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Return the intersection over union of two outlines' masks."""
    shared, either = (int(np.count_nonzero(combine(first, second) > 0)) for combine in (np.minimum, np.maximum))
    return shared / max(either, 1)


def bounds(outline: np.ndarray, frame_shape: tuple[int, ...]) -> np.ndarray:
    """Return the box around an outline's mask, in pixels of the frame. It has no area if the mask is empty."""
    x, y, width, height = cv2.boundingRect((outline > 0).view(np.uint8))
    return np.array([x, y, x + width, y + height]) * np.tile(frame_shape[1::-1], 2) / SIDE


def correspondence(frame: np.ndarray, keyframe: np.ndarray) -> np.ndarray:
    """Return where on a keyframe's square each point of a frame's square lies."""
    flow = estimate_flow(shrink(frame, _FLOW_SIDE), shrink(keyframe, _FLOW_SIDE))
    return _GRID + cv2.resize(flow, (SIDE, SIDE)) * np.divide(SIDE, flow.shape[1::-1], dtype=np.float32)


def warp(outline: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return a keyframe's outline or square in another frame, given their `correspondence`."""
    return cv2.remap(outline, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def draw(outline: np.ndarray, frame_shape: tuple[int, ...]) -> np.ndarray:
    """Return an outline's mask at the frame's resolution."""
    mask, scale = np.zeros(frame_shape[:2], bool), np.divide(SIDE, frame_shape[1::-1])
    box = bounds(outline, frame_shape) + np.r_[-1 / scale, 1 / scale]
    x0, y0, x1, y1 = box.round().clip(0, frame_shape[1::-1] * 2).astype(int).tolist()
    if x1 > x0 and y1 > y0:
        to_square = np.column_stack([np.diag(scale), (np.array([x0, y0]) + 0.5) * scale - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        logits = cv2.warpAffine(outline, to_square, (x1 - x0, y1 - y0), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        mask[y0:y1, x0:x1] = logits > 0
    return mask
