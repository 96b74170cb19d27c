"""Join a detector's tracks with the ranked tubes of the other sources, so that each object leads the list once."""

from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from skstp.tubes import Tubes, box_area, box_iou, box_shared

_ON = 0.6  # the share of the smaller of two boxes that they have in common, if they are on one object
_COPY = 0.85  # the spatio-temporal IoU of two tubes that say the same
_LEAST_SCORE = 0.25  # of a tube that the detector does not confirm, in a clip whose other movers it knows
_LEAST_MATCH = 0.25  # the overlap of the first tube with the box around its tracks, below which it is mostly scenery
_LEAST_HELD = 0.7  # the share of its main track's box that it must hold, if that track is about as long
_LEAST_SEEN = 0.1  # the mean overlap of the first tube with the best detections, below which nothing is found on it
_N_NEXT, _AGREED = 20, 0.5  # how many tubes may confirm a track, and their spatio-temporal IoU with it
_SURE = 0.72  # the score of a long track whose detections have a probability of about 0.96
_LEAST_COVER = 0.8  # the share of its tracks' frames that it must have


def _on(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return in which frames each of ``others`` (n, n_frames, 4) lies on, in or around a tube's boxes."""
    return box_shared(box, others) > _ON * np.minimum(box_area(box), box_area(others))


def append_tubes(tubes: Tubes, more: Tubes) -> Tubes:
    """Join two lists of one video. The masks stay as they are, as unions of the same superpixels store compactly."""
    joined = Tubes.concatenate([tubes, more], shared_ids="renumber")
    return replace(joined, masks=(*(tubes.masks or ()), *(more.masks or ())))


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the spatio-temporal IoU of a tube's boxes with each of ``others`` (n, n_frames, 4)."""
    return box_iou(boxes, others).sum(axis=1) / (~np.isnan(boxes[:, 0]) | ~np.isnan(others[..., 0])).sum(axis=1)


def novel(boxes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return the rows of those tubes' boxes (n, n_frames, 4) that are no near copy of a known tube's."""
    return np.flatnonzero([_overlaps(each, known).max(initial=0) < _COPY for each in boxes])


def carried(tracks: Tubes) -> np.ndarray:
    """Return which tracks mostly lie within larger primary ones of other classes, as a bag does within its bearer."""
    names, areas = np.array(tracks.names or [""] * len(tracks)), box_area(tracks.boxes)
    inside = [
        (_on(boxes, tracks.boxes) & (areas > 2 * area))[tracks.primary & (names != name)].any(axis=0).sum()
        for boxes, area, name in zip(tracks.boxes, areas, names, strict=True)
    ]
    return 2 * np.array(inside) > tracks.present.sum(axis=1)


def _is_whole_object(boxes: np.ndarray, tracks: Tubes, own: np.ndarray, main: int) -> bool:
    """Return whether a tube is an object of which the tracks ``own`` are parts or stretches: a horse and its rider.

    In a crowd, where ``main`` has peers of its class and size, such a tube is more likely to be on several objects.
    """
    present, tracked = ~np.isnan(boxes[:, 0]), tracks.present[own].any(axis=0)
    around = np.hstack([np.fmin.reduce(tracks.boxes[own, :, :2]), np.fmax.reduce(tracks.boxes[own, :, 2:])])
    is_alike = tracks.primary & (np.array(tracks.names) == np.array(tracks.names)[main])
    n_peers = (box_area(tracks.boxes[is_alike]) > np.nanmedian(box_area(tracks.boxes[main])) / 3).sum(axis=0)
    both = present & tracks.present[main]
    held = (box_shared(boxes, tracks.boxes[main]) / box_area(tracks.boxes[main]))[both].mean()
    return bool(
        (held > _LEAST_HELD or both.sum() < _LEAST_COVER * present.sum())
        and present[tracked].mean() > _LEAST_COVER
        and box_iou(boxes, around)[tracked & present].mean() > _LEAST_MATCH
        and (n_peers[present] > 1).mean() < 0.5
    )


def _contest(head: Tubes, tracks: Tubes, is_trusted: bool) -> tuple[list[int], np.ndarray, dict[int, int]]:
    """Return which of the head's tubes stay in it, which tracks join it, and the track that best explains each tube."""
    covered = [_on(boxes, tracks.boxes[tracks.primary]).any(axis=0).sum() for boxes in head.boxes]
    is_foreign = 2 * sum(covered) < head.present.sum()  # most of what moves here is unknown to the detector
    kept, joins, mains, lengths = [], tracks.primary.copy(), {}, tracks.present.sum(axis=1)
    for row, (boxes, length) in enumerate(zip(head.boxes, head.present.sum(axis=1), strict=True)):
        shared = _on(boxes, tracks.boxes).sum(axis=1)
        own = tracks.primary & (2 * shared > np.minimum(lengths, length))
        is_explained = 2 * covered[row] > length and (is_trusted or not is_foreign)
        if is_explained and own.any():
            mains[row] = int((box_iou(boxes, tracks.boxes).sum(axis=1) * own).argmax())
        if is_trusted:
            stays = not (is_explained or own.any())
        elif is_explained:
            stays = row == 0 and row in mains and _is_whole_object(boxes, tracks, own, mains[0])
        else:
            stays = is_foreign or head.scores[row] >= _LEAST_SCORE
        if stays:
            kept.append(row)
            joins &= 2 * shared <= (np.minimum(lengths, length) if is_foreign else lengths)
    return kept, joins, mains


def _first_track(ranked: Tubes, tracks: Tubes, joins: np.ndarray) -> int | None:
    """Return the track that should lead, if the detector finds nothing on the first tube, which may then be scenery.

    It must score higher, and match one of the next tubes: two unlike methods then agree on it.
    """
    if (
        not len(ranked)
        or box_iou(ranked.boxes[0], tracks.boxes).max(axis=0, initial=0).sum() > _LEAST_SEEN * ranked.present[0].sum()
    ):
        return None
    rows = np.flatnonzero(joins & (tracks.scores > ranked.scores[0])).tolist()
    agreed = [row for row in rows if _overlaps(tracks.boxes[row], ranked.boxes[:_N_NEXT]).max() > _AGREED]
    return max(agreed, key=lambda row: tracks.scores[row], default=None)


def _namesakes(head: Tubes, tracks: Tubes) -> dict[int, int]:
    """Return the sure track on each tube that has one. It may be no primary one, such as a boat that is followed."""
    sure = np.flatnonzero(tracks.scores > _SURE)
    overlaps = {row: _overlaps(boxes, tracks.boxes[sure]) for row, boxes in enumerate(head.boxes)}
    return {row: int(sure[each.argmax()]) for row, each in overlaps.items() if each.max(initial=0) > _LEAST_MATCH}


def join_tracks(ranked: Tubes, tracks: Tubes, is_trusted: bool) -> Tubes:
    """Return one list. After its head, the other tracks and the other ranked tubes take turns.

    A primary track replaces the tubes of the head that it is on. A detector that is not trusted may be wrong about
    things that it does not know, so a tube on which it finds too little stays instead. So does a first tube that is one
    whole object, as it has the parts which a detector sees apart or not at all.
    """
    kept, joins, mains = _contest(ranked[ranked.primary], tracks, is_trusted)
    offset, scores = len(ranked), np.append(ranked.scores, tracks.scores)
    head = [*kept, *(offset + np.flatnonzero(joins))]
    # As a rule the ranker knows best which object matters most.
    leader = mains[0] if 0 in mains and 0 not in kept else _first_track(ranked, tracks, joins)
    first = 0 if leader is None else offset + leader
    head.sort(key=lambda row: (row != first, -scores[row]))
    others = offset + np.argsort(-tracks.scores, kind="stable"), range(offset)
    turns = zip_longest(*([row for row in rows if row not in head] for rows in others))
    order = np.array([*head, *(row for row in chain(*turns) if row is not None)], int)

    if tracks.names:
        mains = _namesakes(ranked[ranked.primary], tracks) | mains
        ranked = ranked.rename({int(ranked.ids[row]): tracks.names[main] for row, main in mains.items()})
    joined = append_tubes(ranked, tracks)[order]
    return replace(joined, primary=np.arange(len(order)) < len(head), ids=np.arange(len(order)))
