"""Learn the template of `ObjectnessEstimator` from a few frames of each labelled video."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.io.cache import Arrays
from skstp.learning.seeding import video_rng
from skstp.learning.templates import LabelledFrame, Windows, fit_template, sample_windows
from skstp.pixels.stream import cached_pass
from skstp.pixels.templates import Template, working_grey
from skstp.prim.merge import MergeGraph
from skstp.proposals.frame_regions import spaced_frames
from skstp.runtime.threads import map_videos
from skstp.tubes import Tubes

_LEAST_FRAMES, _FRAMES_APART = 4, 12


def _labelled_frames(hierarchy: Hierarchy, truth: Tubes) -> list[LabelledFrame]:
    if (video := hierarchy.shrunk_video or hierarchy.video) is None:
        return []
    annotated, shape = np.flatnonzero(truth.present.any(axis=0)), hierarchy.superpixels.maps.shape[1:]
    chosen = annotated[spaced_frames(len(annotated), max(_LEAST_FRAMES, len(annotated) // _FRAMES_APART))].tolist()

    def measure(frames: Iterator[np.ndarray]) -> Arrays:
        numbered = enumerate(islice(frames, chosen[-1] + 1))
        return {"greys": np.array([working_grey(frame, shape) for index, frame in numbered if index in chosen])}

    greys = cached_pass(video, ("greys", shape, chosen), hierarchy.memory, None, measure)["greys"]
    boxes = hierarchy.superpixels.to_working(truth.boxes).astype(np.float32)
    return [LabelledFrame(grey, boxes[truth.present[:, t], t]) for grey, t in zip(greys, chosen, strict=True)]


def learn_templates(
    records: Sequence[MergeGraph],
    truths: Mapping[int, Tubes],
    folds: Mapping[int, int],
    aspect_ratio: float | None,
    seed: int,
    n_jobs: int | None,
) -> tuple[Template | None, dict[int, Template | None]]:
    """Return the template of all the labelled videos, and for each of them that of the other folds."""
    if aspect_ratio is None:
        return None, {}
    labelled = map_videos(lambda index, _: _labelled_frames(records[index].hierarchy, truths[index]), [*truths], n_jobs)
    frames, fit = dict(zip(truths, labelled, strict=True)), partial(fit_template, aspect_ratio=float(aspect_ratio))

    def sample(rough: Template | None) -> list[tuple[int, Windows]]:
        def of_video(index: int, _: int) -> list[tuple[int, Windows]]:
            rng = video_rng(seed, records[index].graph.analysis)
            return [(folds[index], sample_windows(frame, float(aspect_ratio), rng, rough)) for frame in frames[index]]

        return [each for found in map_videos(of_video, [*truths], n_jobs) for each in found]

    examples = sample(None)
    if (rough := fit([windows for _, windows in examples])) is None:
        return None, {}
    examples += sample(rough)
    by_fold = {fold: fit([windows for own, windows in examples if own != fold]) for fold in {*folds.values()}}
    return fit([windows for _, windows in examples]), {index: by_fold[fold] for index, fold in folds.items()}
