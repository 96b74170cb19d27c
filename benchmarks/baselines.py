"""Two simple ways to propose tubes, which ours must beat."""

import cv2
import numpy as np
from common import run_contrib

from skstp.io import open_video
from skstp.io.video import shrink
from skstp.pixels.flow import estimate_flow
from skstp.tubes import Tubes, box_area, box_iou

SEARCH_RESOLUTION = 240


def still_boxes(truth, training_truths, count=1000):
    """Return boxes that never move, drawn around those of the training objects."""
    known = np.concatenate([each.boxes[each.present] / np.tile(each.frame_shape[::-1], 2) for each in training_truths])
    rng = np.random.default_rng(0)
    corners = (rng.choice(known, count) + rng.normal(0, 0.02, (count, 4))).clip(0, 1).reshape(-1, 2, 2)
    boxes = np.sort(corners, axis=1).reshape(-1, 1, 4) * np.tile(truth.frame_shape[::-1], 2)
    return Tubes(boxes.repeat(truth.n_frames, axis=1))


def moved(boxes, flow):
    """Shift each box by the mean flow within it."""
    sums = cv2.integral(flow)
    x0, y0, x1, y1 = (inside := boxes.clip(0, np.tile(flow.shape[1::-1], 2)).round().astype(int)).T
    total = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]
    return boxes + np.tile(total / box_area(inside).clip(1)[:, None], 2).astype(np.float32)


def linked_selective_search(video):
    """Follow the middle frame's boxes by flow, and snap each to a box of the next frame that overlaps it by half."""
    video = open_video(video)
    frames = np.array([shrink(frame, SEARCH_RESOLUTION) for frame in video.frames()])
    found = {int(index): boxes.astype(np.float32) for index, boxes in run_contrib("selective-search", frames).items()}
    middle = len(frames) // 2
    tubes = np.repeat(found[middle][:, None], len(frames), axis=1)
    for way, end in ((1, len(frames)), (-1, -1)):
        for frame in range(middle + way, end, way):
            expected = moved(tubes[:, frame - way], estimate_flow(frames[frame - way], frames[frame]))
            overlaps = box_iou(expected[:, None], found[frame])
            tubes[:, frame] = np.where(
                overlaps.max(axis=1)[:, None] > 0.5, found[frame][overlaps.argmax(axis=1)], expected
            )
    return Tubes(tubes * np.tile(np.divide(video.frame_shape, frames.shape[1:3])[::-1], 2))
