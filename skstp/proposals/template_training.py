"""Learn the template of `ObjectnessEstimator` from a few frames of each labelled video."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.io.cache import Arrays, cached, digest_arrays
from skstp.learning.seeding import video_rng
from skstp.learning.templates import LabelledFrame, Windows, fit_template, sample_windows
from skstp.pixels.stream import cached_pass
from skstp.pixels.templates import COLUMNS, ROWS, Template, working_grey
from skstp.prim.merge import MergeGraph
from skstp.proposals.frame_regions import spaced_frames
from skstp.runtime.threads import map_videos
from skstp.superpixels import scale_boxes
from skstp.tubes import Tubes

_LEAST_FRAMES, _FRAMES_APART = 4, 12
_NO_FOLD = -1


def _labelled_frames(hierarchy: Hierarchy, truth: Tubes) -> list[LabelledFrame]:
    (video, shape), annotated = hierarchy.detail, np.flatnonzero(truth.present.any(axis=0))
    if video is None:
        return []
    chosen = annotated[spaced_frames(len(annotated), max(_LEAST_FRAMES, len(annotated) // _FRAMES_APART))].tolist()

    def measure(frames: Iterator[np.ndarray]) -> Arrays:
        numbered = enumerate(islice(frames, chosen[-1] + 1))
        return {"greys": np.array([working_grey(frame, shape) for index, frame in numbered if index in chosen])}

    greys = cached_pass(video, ("greys", shape, chosen), hierarchy.memory, None, measure)["greys"]
    boxes = scale_boxes(truth.boxes, hierarchy.superpixels.frame_shape, shape).astype(np.float32)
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
    frames, memory = dict(zip(truths, labelled, strict=True)), records[0].hierarchy.memory
    rngs = {index: partial(video_rng, seed, records[index].graph.analysis) for index in truths}

    def key() -> object:
        videos = [(digest_arrays(*chain(*frames[index])), folds[index], rngs[index]().random()) for index in truths]
        return "templates", aspect_ratio, videos

    def fit() -> Arrays:
        found = _fit_templates(frames, folds, rngs, float(aspect_ratio), n_jobs)
        return {str(fold): np.append(each.weights, each.bias) for fold, each in found.items() if each is not None}

    templates = {
        int(fold): Template(row[:-1].astype(np.float32).reshape(ROWS, COLUMNS, -1), float(row[-1]), float(aspect_ratio))
        for fold, row in cached(memory, key, fit).items()
    }
    return templates.get(_NO_FOLD), {index: templates.get(fold) for index, fold in folds.items()}


def _fit_templates(
    frames: Mapping[int, list[LabelledFrame]],
    folds: Mapping[int, int],
    rngs: Mapping[int, Callable[[], np.random.Generator]],
    aspect_ratio: float,
    n_jobs: int | None,
) -> dict[int, Template | None]:
    """Return by fold the template that is fitted without it. A first one finds the windows that mislead."""

    def sample(rough: Template | None) -> list[tuple[int, Windows]]:
        def of_video(index: int, _: int) -> list[tuple[int, Windows]]:
            rng = rngs[index]()
            return [(folds[index], sample_windows(frame, aspect_ratio, rng, rough)) for frame in frames[index]]

        return [each for found in map_videos(of_video, [*frames], n_jobs) for each in found]

    examples = sample(None)
    if (rough := fit_template([windows for _, windows in examples], aspect_ratio)) is None:
        return {}
    examples += sample(rough)
    return {
        fold: fit_template([windows for own, windows in examples if own != fold], aspect_ratio)
        for fold in {_NO_FOLD, *folds.values()}
    }
