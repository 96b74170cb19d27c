"""A web page that sums up an evaluation."""

import io
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from skstp.io.atomic import check_not_input
from skstp.metrics.overlap import average_overlap
from skstp.metrics.proposals import Curves, bao_by_video, bao_curves, class_table
from skstp.plot.curves import BAOCurveDisplay, CorLocCurveDisplay, proposal_counts
from skstp.plot.footage import choose_frames
from skstp.plot.html import data_url, image_url, write_page
from skstp.plot.sheets import tubes_sheet
from skstp.tubes import Tubes


class _Object(NamedTuple):
    bao: float
    video: int
    position: int
    id: int


def round_counts(y_pred: Sequence[Tubes]) -> list[int]:
    """Return 1, 10, 100 and so on, and last the most tubes of any video."""
    most = proposal_counts(y_pred)[-1]
    return sorted({most, *(10**power for power in range(len(str(most))))})


def _curves_url(curves: Curves) -> str:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    BAOCurveDisplay(curves.n_proposals, curves.mbao).plot(left)
    CorLocCurveDisplay(curves.n_proposals, curves.corloc).plot(right)
    figure.savefig(content := io.BytesIO(), format="svg", metadata={"Date": None})
    return data_url(content.getvalue(), "image/svg+xml")


def _describe_miss(found: _Object, truth: Tubes, tubes: Tubes, video: Any) -> dict[str, Any]:
    """Draw an object beside the proposal that comes closest to it, on frames in which it is annotated."""
    target = truth[found.position]
    closest = tubes[average_overlap(target.boxes, tubes)[0].argmax()] if len(tubes) else tubes
    picture = None
    if video is not None or tubes.video is not None:
        frames = choose_frames(4, np.flatnonzero(target.present[0]))
        picture = image_url(tubes_sheet(closest, video, frames, columns=4, truth=target))
    label, tube_id = target.names[0] if target.names else "", int(closest.ids[0]) if len(closest) else None
    return {"object": found, "label": label, "tube": tube_id, "picture": picture}


def write_evaluation_page(
    y_true: Any,
    y_pred: Any,
    path: str | os.PathLike[str],
    videos: Sequence[Any] | None = None,
    *,
    names: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    threshold: float = 0.5,
    n_worst: int = 8,
    title: str = "Evaluation",
    overwrite: bool = False,
) -> None:
    """Write one HTML file with the scores, their curves, and pictures of the objects that were found worst.

    Parameters
    ----------
    y_true, y_pred : sequence of Tubes or of arrays of boxes
        The objects and the proposals of each video.
    path : path
    videos : sequence, optional
        The videos, for the pictures. Proposals know theirs.
    names, classes : sequence of str, optional
        One for each video. With classes, the page has a table by class.
    threshold : float
        The overlap above which CorLoc counts an object as found.
    n_worst : int
        How many objects to show.
    title : str
    overwrite : bool
        Whether to replace an existing file.
    """
    by_video = bao_by_video(y_true, y_pred)
    truths, predictions = ([x if isinstance(x, Tubes) else Tubes(x) for x in y] for y in (y_true, y_pred))
    if names is None:
        names = [tubes.video.name if tubes.video else f"video {index}" for index, tubes in enumerate(predictions)]
    sources = [None] * len(predictions) if videos is None else videos
    if not len(names) == len(sources) == len(predictions):
        raise ValueError(f"There are proposals for {len(predictions)} videos. Give as many names and videos.")
    check_not_input(path, [*sources, *(tubes.video for tubes in predictions)])
    objects = sorted(
        _Object(score, video, position, int(truths[video].ids[position]))
        for video, scores in enumerate(by_video)
        for position, score in enumerate(scores.tolist())
        if not np.isnan(score)
    )
    write_page(
        "report.html",
        path,
        overwrite,
        title=title,
        names=names,
        objects=objects,
        threshold=threshold,
        scores=zip(*bao_curves(y_true, y_pred, round_counts(predictions), threshold=threshold), strict=True),
        curves=_curves_url(bao_curves(y_true, y_pred, proposal_counts(predictions), threshold=threshold)),
        classes=[] if classes is None else class_table(y_true, y_pred, classes, threshold=threshold),
        worst=[_describe_miss(x, truths[x.video], predictions[x.video], sources[x.video]) for x in objects[:n_worst]],
    )
