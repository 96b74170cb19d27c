"""Ground truth, as the steps that learn from it need it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skstp.hierarchy import Hierarchy, truth_of
from skstp.tubes import Tubes, box_area

CONTAINED = 0.6
"""The share of a supervoxel that must lie in an object for it to belong there (section 4.2)."""


def training_truth(hierarchies: Sequence[Hierarchy], y: Any) -> list[Tubes]:
    """Check ``y``, and return it without the boxes that hold no pixel, which would teach that nothing is an object."""
    truths = []
    for index, (hierarchy, truth) in enumerate(zip(hierarchies, truth_of(hierarchies, y), strict=True)):
        height, width = hierarchy.superpixels.frame_shape
        usable = box_area(truth.boxes.clip(0, [width, height] * 2)) > 1
        if len(lost := np.flatnonzero(truth.present.any(axis=1) & ~usable.any(axis=1))):
            raise ValueError(
                f"Object {lost[0]} of y[{index}] covers at most a pixel of {hierarchy.name} ({width}×{height}). "
                "Give x0, y0, x1, y1 in the video's pixels, not in fractions of the frame."
            )
        truths.append(replace(truth, boxes=np.where(usable[..., None], truth.boxes, np.nan)))
    return truths


def labelled_videos(hierarchies: Sequence[Hierarchy], y: Any) -> dict[int, Tubes]:
    """Return the truth of each video that has a box, by its place in X.

    They are ordered by their content, so that what is learned does not depend on those places.
    """
    truths = training_truth(hierarchies, y)
    labelled = [index for index, truth in enumerate(truths) if truth.present.any()]
    if not labelled:
        raise ValueError(f"y has no box for {hierarchies[0].name} or any other video. Annotate at least one frame.")
    labelled.sort(key=lambda index: (hierarchies[index].superpixels.fingerprint, truths[index].boxes.tobytes()))
    return {index: truths[index] for index in labelled}
