"""What a template says of a frame's foreground: further candidate boxes, and features of all of them."""

import numpy as np

from skstp.pixels.box_features import cell_sums
from skstp.pixels.templates import Template, find_peaks, gradient_cells, lay_out, window_scores
from skstp.tubes import box_area, box_iou, box_shared

MATCH_FEATURES = ("is_window", "template_score", "template_margin", "template_sum", "template_part_score")
_N_PEAKS = 30
_LEAST_SCORE, _NO_MATCH = -4.5, -8.0
_MISFIT = 8  # what a box loses of a peak's score, at an IoU of 0
_CELLS = [(0, 0, 1, 1), (0, 0, 1, 0.25), (0, 0.75, 1, 1)]
_LEAST_FILL = 0.25, 0.08, 0.08  # of those cells of a window, for it to be scored


def _peaks(grey: np.ndarray, mask: np.ndarray, template: Template) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the boxes, scores and summed scores of the best windows on the foreground."""
    pyramid = lay_out(grey.shape, template.aspect_ratio)
    sums = cell_sums(mask, pyramid.boxes.astype(np.int32), _CELLS)
    windows = np.flatnonzero((sums[..., 0] > _LEAST_FILL * sums[..., 1]).all(axis=1))
    scores = np.empty(0, np.float32)
    if len(windows):
        scores = window_scores(gradient_cells(grey, pyramid), pyramid, template, windows)
    rows, boxes, summed = find_peaks(pyramid.boxes[windows], scores, _N_PEAKS)
    is_likely = scores[rows] > _LEAST_SCORE
    return boxes[is_likely], scores[rows][is_likely], summed[is_likely]


def with_windows(
    boxes: np.ndarray, grey: np.ndarray, mask: np.ndarray, template: Template | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return int32 candidate boxes with the template's peaks added, and the `MATCH_FEATURES` of them all."""
    peaks, scores, summed = np.empty((0, 4), np.float32), np.empty(0), np.empty(0)
    if template is not None:
        peaks, scores, summed = _peaks(grey, mask.view(np.uint8), template)
    joined = np.concatenate([boxes, peaks.round().clip(0, grey.shape[::-1] * 2).astype(np.int32)])
    column = joined[:, None].astype(np.float32)
    overlaps, held = box_iou(column, peaks), box_shared(column, peaks) / box_area(peaks)

    def best(values: np.ndarray) -> np.ndarray:
        return values.max(axis=1, initial=_NO_MATCH)

    own = best(scores - _MISFIT * (1 - overlaps))
    return joined, np.column_stack(
        [
            np.arange(len(joined)) >= len(boxes),
            own,
            own - best(np.where(overlaps > 0.15, scores, _NO_MATCH)),
            best(summed - _MISFIT * (1 - overlaps)),
            best(np.where((held > 0.6) & (overlaps < 0.45), scores, _NO_MATCH)),
        ]
    )
