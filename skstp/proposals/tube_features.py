"""What the ranker is told about each candidate."""

import numpy as np

from skstp.proposals.pool import TubePool
from skstp.proposals.selection import mean_overlaps
from skstp.table import FeatureTable
from skstp.tubes import box_area, box_iou, box_shared

SOURCE_PREFIX = "source_"
LEAST_CHANGING = 0.08
"""The share of a tube that must change from frame to frame for it to count as moving."""
type Columns = dict[str, np.ndarray]
_MOST_DETECTED = 100  # the tracks of a clip that others are compared with


def _own_features(pool: TubePool, main: TubePool) -> Columns:
    boxes, present = pool.boxes, ~np.isnan(pool.boxes[..., 0])
    duration = present.sum(axis=1)
    sizes = np.nan_to_num(np.log(box_area(boxes).clip(1)))
    mean_size = sizes.sum(axis=1) / duration
    scores, still = np.sort(pool.region_scores[..., 0], axis=1), pool.region_scores[..., 1].mean(axis=1)
    n_samples, mean = scores.shape[1], scores.mean(axis=1)
    best, best_still = main.region_scores.mean(axis=1).max(axis=0, initial=0) + 1e-6

    # Tubes that are tracked from different frames agree only if they follow a real thing.
    tracked = main.sample_boxes[main.tracked]
    agreement = mean_overlaps(np.concatenate([tracked, pool.sample_boxes]), np.arange(len(tracked)))[:, len(tracked) :]
    squares = np.square(agreement * (agreement < 0.999))  # a tube's agreement with itself does not count
    return {
        "region_score": mean,
        "visible_region_score": mean * n_samples / (scores > 0).sum(axis=1).clip(1),
        "lower_quartile_region_score": scores[:, n_samples // 4],
        "median_region_score": scores[:, n_samples // 2],
        "max_region_score": scores[:, -1],
        "relative_region_score": mean / best,
        "still_region_score": still,
        "relative_still_region_score": still / best_still,
        "frame_to_frame_iou": box_iou(boxes[:, 1:], boxes[:, :-1]).sum(axis=1) / (duration - 1).clip(1),
        "log_area_spread": np.sqrt((np.square(sizes - mean_size[:, None]) * present).sum(axis=1) / duration),
        "changing_share": pool.changing_share,
        "is_changing": (pool.changing_share / LEAST_CHANGING).clip(max=1),
        "visible_share": pool.visible.mean(axis=1),
        "duration": duration / boxes.shape[1],
        "mean_agreement": np.square(squares).sum(axis=0) / max(1, len(tracked)),
        "close_agreement": np.sqrt(np.square(np.square(squares)).sum(axis=0)),
    }


def _crowd_features(pool: TubePool, main: TubePool) -> Columns:
    """Compare tubes with the primary ones that a source has scored, which are tracks of separate objects."""
    confidence = (np.nan_to_num(main.source_scores) - 0.45).clip(0) / 0.3 * main.source_primary
    weights = confidence[:, None] * ~np.isnan(main.sample_boxes[..., 0])
    rows = np.argsort(-weights.sum(axis=1), kind="stable")[: min(_MOST_DETECTED, np.count_nonzero(confidence))]
    boxes, others, weights = pool.sample_boxes[:, None], main.sample_boxes[rows], weights[rows]
    overlaps, inside = box_iou(boxes, others), np.nan_to_num(box_shared(boxes, others) / box_area(others).clip(1e-6))
    n_present = (~np.isnan(boxes[:, 0, :, 0])).sum(axis=1).clip(1)
    match = (overlaps * weights).sum(axis=2).max(axis=1, initial=0) / n_present
    return {
        "crowding": np.full(len(pool), np.log1p(max(weights.sum(axis=0).mean() - 1, 0))),
        "detection_match": match,
        "detection_switches": (overlaps * weights).max(axis=1, initial=0).sum(axis=1) / n_present - match,
        "detections_held": np.log1p(((inside * weights).sum(axis=1) - 1).clip(0).sum(axis=1) / n_present),
    }


def _track_features(pool: TubePool) -> Columns:
    """Describe how whole a track is: a real object comes from the frame's edge, or is there when the clip begins."""
    height, width = pool.hierarchy.superpixels.frame_shape
    present, rows = ~np.isnan(pool.boxes[..., 0]), np.arange(len(pool))
    frames = np.array([present.argmax(axis=1), present.shape[1] - 1 - present[:, ::-1].argmax(axis=1)])
    ends = pool.boxes[rows, frames]
    sizes = (ends[..., 2:] - ends[..., :2]).clip(1)
    margins = (np.minimum(ends[..., :2], (width, height) - ends[..., 2:]) / sizes).min(axis=2)
    is_natural = (margins < 0.5) | (frames < 3) | (frames >= present.shape[1] - 3)
    travel = np.hypot(*(ends[1, :, :2] + ends[1, :, 2:] - ends[0, :, :2] - ends[0, :, 2:]).T) / 2
    return {
        "score": 4 * (np.nan_to_num(pool.source_scores) - 0.6),
        "primary": pool.source_primary,
        "natural_ends": is_natural.mean(axis=0),
        "log_frames": np.log(present.sum(axis=1) / 30),
        "seen_share": pool.visible.sum(axis=1) / present.sum(axis=1),
        "travel": np.log1p(travel / np.sqrt(sizes.prod(axis=2)).mean(axis=0)),
    }


def tube_features(pool: TubePool, sources: list[str]) -> FeatureTable:
    """Return the features of a pool's tubes, with one that marks each of these sources.

    Tubes that their source has scored are of another kind than the rest, so each kind has columns of its own, which
    are 0 for the other. A linear model can then weigh them apart.
    """
    main, is_scored = pool if pool.main is None else pool.main, ~np.isnan(pool.source_scores)
    own, crowd = _own_features(pool, main), _crowd_features(pool, main)
    unscored = own | crowd | {"log_clip_frames": np.full(len(pool), np.log(pool.boxes.shape[1] / 50))}
    unscored["crowded_region_score"] = crowd["crowding"] * own["region_score"]
    shared = ("visible_region_score", "relative_region_score", "duration", "log_area_spread", "close_agreement")
    scored = _track_features(pool) | {name: own[name] for name in shared} | {"crowding": crowd["crowding"]}
    scored["lone_region_score"] = own["relative_region_score"] * np.exp(-3 * crowd["crowding"])
    scored["lone"] = np.exp(-3 * crowd["crowding"])
    columns = {name: values * ~is_scored for name, values in unscored.items()}
    columns |= {f"track_{name}": values * is_scored for name, values in scored.items()}
    return FeatureTable.from_columns(columns | {SOURCE_PREFIX + name: pool.sources == name for name in sources})
