"""Make the tubes that a review describes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from skstp.io.resuming import PausedDecoders
from skstp.io.video import Video, open_video
from skstp.review.digest import ResultsDigest
from skstp.review.mending import mended_frames
from skstp.review.record import KeptTube, Review
from skstp.tubes import Tubes, blank_boxes
from skstp.tubes.ids import with_distinct_ids
from skstp.tubes.shots import keep_small
from skstp.tubes.timeline import frame_range

if TYPE_CHECKING:
    from skstp.shots.proposing import Preset

_AGAIN = "Save it from the page again."


def _between(frames: range, first: int, last: int) -> range:
    """Return those of the frames from ``first`` to ``last``."""
    return frames[len(range(frames.start, first, frames.step)) : len(range(frames.start, last + 1, frames.step))]


def _used_tubes(review: Review, tubes: Tubes | Iterable[Tubes]) -> list[Tubes]:
    """Return each shot with only the tubes that the review takes parts of, if it is a review of these results."""
    digest, used = ResultsDigest(), [part[0] for tube in review.tubes for part in tube.parts]

    def picked() -> Iterator[Tubes]:
        for shot in with_distinct_ids([tubes] if isinstance(tubes, Tubes) else tubes):
            digest.add(shot)
            yield shot[np.isin(shot.ids, used)]

    shots = keep_small(picked())
    if digest.hexdigest() != review.results or not shots:
        raise ValueError(
            f"{review.name} is a review of other results: the tubes that its page showed had other ids or boxes. "
            "Give the results that the page was made from, or review these on their own page."
        )
    return shots


def _parts(review: Review, shots: list[Tubes]) -> dict[int, list[Tubes]]:
    """Return the stretches of the results that make up each kept tube, by its id."""
    sources = {tube_id: (shot, row) for shot in shots for row, tube_id in enumerate(shot.ids.tolist())}
    parts: dict[int, list[Tubes]] = {tube.id: [] for tube in review.tubes}
    for tube in review.tubes:
        for source, first, last in tube.parts:
            if source not in sources:
                raise ValueError(f"{review.name} uses tube {source}, which the results do not have. {_AGAIN}")
            shot, row = sources[source]
            if frames := _between(frame_range(shot), first, last):
                parts[tube.id].append(shot[row].reindex(frames))
    return parts


def _video_on(frames: range, video: Any, timeline: Tubes, review: Review) -> Video:
    """Return a handle on these frames of the video that the results were made from."""
    handle: Video | None
    if video is not None:
        # A handle may have chosen frames already, and these are numbered as in its source.
        handle = replace(open_video(video), start=frames.start, stop=frames[-1] + 1, stride=frames.step)
    elif (handle := timeline.reindex(frames).video) is None:
        raise ValueError(f"{review.name} has drawn boxes, and following them takes the video. Pass it too.")
    if timeline.frame_shape not in (None, shape := handle.uncropped.frame_shape):
        raise ValueError(
            f"{handle.name} is {shape[1]}×{shape[0]}, which is not the size of the frames of the results. "
            "Pass the video that they were made from."
        )
    return handle


def _drawn_in_shots(review: Review, timeline: range) -> Iterator[tuple[range, list[KeptTube]]]:
    """Yield the frames of each shot with drawn boxes, and the tubes that those belong to."""
    shots = [_between(timeline, *span) for span in review.shots]
    drawn_on = [tube for tube in review.tubes if tube.boxes]
    for tube in drawn_on:
        if stray := [frame for frame in tube.boxes if not any(frame in shot for shot in shots)]:
            raise ValueError(f"{review.name} has a box in frame {stray[0]}, which is in none of its shots. {_AGAIN}")
    for frames in shots:
        if owners := [tube for tube in drawn_on if any(frame in frames for frame in tube.boxes)]:
            yield frames, owners


def _given_boxes(tube: KeptTube, parts: list[Tubes], frames: range) -> np.ndarray:
    """Return the boxes to follow: those drawn, and those that the tube was followed from, whose confidence is 1."""
    boxes = blank_boxes(1, len(frames))[0]
    for part in (part.reindex(frames) for part in parts):
        np.copyto(boxes, part.boxes[0], where=part.confidence[0, :, None] == 1)
    for frame in filter(frames.__contains__, tube.boxes):
        boxes[frames.index(frame)] = tube.boxes[frame]
    return boxes


def _mended(tube: KeptTube, parts: list[Tubes], followed: Tubes) -> list[Tubes]:
    """Return the parts of a tube, with what was followed in one shot in place of the stretches that it corrects."""
    frames = frame_range(followed)
    frames = _between(frames, tube.first or 0, frames[-1] if tube.last is None else tube.last)
    followed = followed.reindex(frames)
    own, sources = blank_boxes(1, len(frames))[0], np.full(len(frames), -1)
    for part in (part.reindex(frames) for part in parts):
        (present,) = part.present
        own[present], sources[present] = part.boxes[0, present], part.ids[0]
    drawn = np.isin(followed.frames, list(tube.boxes))
    mended = followed.frames[mended_frames(own, sources, followed.boxes[0], followed.confidence[0], drawn)]
    untouched = [piece for part in parts for piece in _stretches(part, ~np.isin(part.frames, mended))]
    return [*untouched, *_stretches(followed, np.isin(followed.frames, mended))]


def _runs(flags: np.ndarray) -> list[list[int]]:
    """Return the start and the stop of each run of true flags."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _stretches(tubes: Tubes, chosen: np.ndarray) -> list[Tubes]:
    """Cut out each run of chosen frames."""
    return [tubes[:, first:stop] for first, stop in _runs(chosen)]


def _as_pieces_of(tube: KeptTube, parts: list[Tubes], score: float, has_masks: bool) -> Iterator[Tubes]:
    """Give the parts of a tube all that they must share to be joined."""
    for part in parts:
        masks = part.masks if has_masks else None
        yield replace(part, ids=[tube.id], names=[tube.name], scores=[score], primary=[True], masks=masks)  # type: ignore[arg-type]


def _labelled_frames(review: Review, timeline: Tubes, kept: Tubes) -> np.ndarray:
    """Return the frames in which the kept tubes are all the objects that there are.

    Labels of every fifth frame, say, have no boxes in those between. An object that was followed through these does
    not make them labelled, or the others would be exported as background there.
    """
    labelled, frames = np.array(kept.present.any(axis=0)), kept.frames
    for first, last in review.shots:
        labelled[np.searchsorted(frames, first) : np.searchsorted(frames, last, "right")] = True
    for first, stop in _runs(~timeline.observed):
        if first > 0 and stop < kept.n_frames:
            is_around = ~np.isnan(kept.boxes[:, [first - 1, stop], 0]).any(axis=1)
            labelled[first:stop] &= ~np.isnan(kept.boxes[is_around, first:stop, 0]).any(axis=0)
    is_drawn = np.isin(frames, [frame for tube in review.tubes for frame in tube.boxes])
    return kept.observed & (labelled | is_drawn)


def apply_review(
    review: Review,
    tubes: Tubes | Iterable[Tubes],
    video: Any = None,
    preset: "Preset" = "default",
    *,
    n_jobs: int | None = None,
) -> Tubes:
    """Return the tubes that a review keeps: named, trimmed, split, joined, and corrected by its drawn boxes.

    Parameters
    ----------
    review : Review
        From `read_review`.
    tubes : Tubes or iterable of Tubes
        The results that the page was made from, whole or shot by shot. Any others are refused.
    video : path, array or Video, optional
        The source, in which drawn boxes are followed. It is needed only if there are any, and the tubes do not know
        their video.
    preset, n_jobs
        As in `skstp.follow`.

    Returns
    -------
    Tubes
        On all frames of the results, with the ids that the page showed. A shot in which nothing was kept or dropped is
        not ``observed``, so it is not exported as empty. A tube has the score of its first part, or 1 if it was only
        drawn.
    """
    if not isinstance(review, Review):
        raise TypeError(f"apply_review takes a Review, then tubes; got a {type(review).__name__}. Use read_review.")
    shots = _used_tubes(review, tubes)
    timeline, parts = Tubes.concatenate([shot[:0] for shot in shots]), _parts(review, shots)
    scores = {tube_id: own[0].scores[0] if own else 1.0 for tube_id, own in parts.items()}
    if review.n_boxes:
        from skstp.shots.following import follow

        decoders = PausedDecoders()
        for frames, owners in _drawn_in_shots(review, frame_range(timeline)):
            boxes = [_given_boxes(tube, parts[tube.id], frames) for tube in owners]
            given = Tubes(boxes, start=frames.start, stride=frames.step)
            shot = _video_on(frames, video, timeline, review)
            found = replace(follow(decoders.resume(shot), given, preset, n_jobs=n_jobs), video=shot.uncropped)
            for tube, followed in zip(owners, found, strict=True):
                parts[tube.id] = _mended(tube, parts[tube.id], followed)
    has_masks = all(shot.masks is not None for shot in shots if len(shot))
    pieces = [
        piece for tube in review.tubes for piece in _as_pieces_of(tube, parts[tube.id], scores[tube.id], has_masks)
    ]
    kept = Tubes.concatenate([timeline, *pieces], shared_ids="merge")
    observed = _labelled_frames(review, timeline, kept)
    names = kept.names if any(kept.names or ()) else None
    return replace(kept, boxes=np.where(observed[:, None], kept.boxes, np.nan), observed=observed, names=names)
