"""The check of ground truth against its videos."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skstp.tubes.record import Tubes


def check_truth(
    y: Any, names: Sequence[str], lengths: Sequence[int], shapes: Sequence[Any] | None = None
) -> list[Tubes]:
    """Return the truth ``y`` as one `Tubes` for each video, given their names, frame counts and known frame shapes."""
    if y is None:
        raise ValueError("This needs ground truth, but y is None. Pass one Tubes or array of boxes per video.")
    if isinstance(y, Tubes) or (isinstance(y, np.ndarray) and y.dtype != object and y.ndim < 3):
        raise TypeError("y must have one entry per video, and got the tubes of a single one. Wrap it in a list.")
    if len(y) != len(names):
        raise ValueError(f"X has {len(names)} videos but y has {len(y)} entries. Give one entry of y per video.")
    truths = []
    for index, (entry, name, length) in enumerate(zip(y, names, lengths, strict=True)):
        try:
            truth = entry if isinstance(entry, Tubes) else Tubes(entry)
        except (TypeError, ValueError) as error:
            raise ValueError(f"y[{index}], the truth of {name}: {error}") from None
        if truth.n_frames != length:
            raise ValueError(
                f"{name} has {length} frames but y[{index}] has {truth.n_frames}. "
                "Give a box for every frame, with NaN where there is none."
            )
        if shapes and shapes[index] and truth.frame_shape not in (None, tuple(shapes[index])):
            raise ValueError(
                f"{name} has frames of the shape {shapes[index]} but y[{index}] is for {truth.frame_shape}. "
                "Give boxes and masks at the resolution of the video."
            )
        truths.append(truth)
    return truths
