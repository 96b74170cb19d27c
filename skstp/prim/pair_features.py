"""The features of a pair of supervoxels: the eight of section 4.2, and ours."""

import numpy as np

from skstp.pixels.analysis import Analysis
from skstp.pixels.statistics import chi_squared, colour_histograms, euclidean, flow_histograms
from skstp.prim.regions import Regions, group_boxes, group_sums
from skstp.runtime.jit import kernel
from skstp.superpixels import Superpixels
from skstp.tubes import box_area

PAPER_FEATURES = ("color", "flow", "size", "fill", "size2d", "fill2d", "duration", "overlap")
RICH_FEATURES = (
    *PAPER_FEATURES,
    "mean_color",
    "motion_difference",
    "relative_motion_difference",
    "border_color",
    "border_motion",
    "border_edge",
    "border_share",
    "flow_share",
    "size_ratio",
    "small_size2d",
    "least_speed",
    "most_speed",
    "least_change",
    "most_change",
    "least_texture",
    "most_texture",
    "most_rim",
)


@kernel
def _sum_shared_frames(regions: Regions, fills: np.ndarray, motion: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return three sums over the frames that have both of a pair: of 1, of the fill gained, and of the motion apart."""
    sums = np.empty((3, len(pairs)))
    first, starts, areas, boxes = regions.first, regions.starts, regions.areas, regions.boxes
    for pair in range(len(pairs)):
        n, m = pairs[pair, 0], pairs[pair, 1]
        n_shared, fill, apart = 0, 0.0, 0.0
        end = min(first[n] + starts[n + 1] - starts[n], first[m] + starts[m + 1] - starts[m])
        for frame in range(max(first[n], first[m]), end):
            a, b = starts[n] + frame - first[n], starts[m] + frame - first[m]
            if areas[a] and areas[b]:  # their joint fill replaces the two single ones
                width = max(boxes[a, 2], boxes[b, 2]) - min(boxes[a, 0], boxes[b, 0])
                height = max(boxes[a, 3], boxes[b, 3]) - min(boxes[a, 1], boxes[b, 1])
                fill += (areas[a] + areas[b]) / (width * height) - fills[a] - fills[b]
                apart += np.sqrt(np.square(motion[a, 0] - motion[b, 0]) + np.square(motion[a, 1] - motion[b, 1]))
                n_shared += 1
        sums[0, pair], sums[1, pair], sums[2, pair] = n_shared, fill, apart
    return sums


def _compare_frames(regions: Regions, motion: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return for each pair: the frames with either, those with both, and sums over frames of fill and of motion apart.

    ``motion`` has a mean flow for each row of the regions.
    """
    fills = regions.areas / box_area(regions.boxes.astype(float))
    both, fill, apart = _sum_shared_frames(regions, fills, motion, pairs)
    n_frames, own_fill = (np.add.reduceat(each, regions.starts[:-1], dtype=float) for each in (fills > 0, fills))
    n, m = pairs.T
    return n_frames[n] + n_frames[m] - both, both, own_fill[n] + own_fill[m] + fill, apart


def _box_volumes(regions: Regions, pairs: np.ndarray) -> np.ndarray:
    """Return the volume of the 3D box around each pair."""
    durations = np.diff(regions.starts)
    boxes = group_boxes(np.repeat(np.arange(len(durations)), durations), regions.boxes, len(durations))
    low, high = (
        np.column_stack([boxes[:, :2], regions.first]),
        np.column_stack([boxes[:, 2:], regions.first + durations]),
    )
    n, m = pairs.T
    return (np.maximum(high[n], high[m]) - np.minimum(low[n], low[m])).prod(axis=1, dtype=float)


def rim_lengths(superpixels: Superpixels, boxes: np.ndarray) -> np.ndarray:
    """Return about how many pixels of each superpixel lie on the rim of the frame."""
    height, width = superpixels.maps.shape[1:]
    x0, y0, x1, y1 = boxes.T
    return (((x0 == 0) | (x1 == width)) * (y1 - y0) + ((y0 == 0) | (y1 == height)) * (x1 - x0)).astype(np.float32)


def pair_features(
    superpixels: Superpixels, analysis: Analysis, regions: Regions, pairs: np.ndarray, indices: np.ndarray | None
) -> np.ndarray:
    """Return `PAPER_FEATURES` as float32 (n_pairs, 8), or with ``indices`` `RICH_FEATURES`.

    ``indices`` is what `contract` gives for the spatial edges followed by the links.
    """
    statistics, count, volumes = analysis.statistics, len(regions.first), regions.volumes
    n_frames, frame_area = superpixels.n_frames, superpixels.maps[0].size
    colours = colour_histograms(group_sums(regions.labels, statistics.colour_counts, count), volumes)
    flows = flow_histograms(group_sums(regions.labels, statistics.flow_sums, count), volumes)
    motion = group_sums(regions.rows, statistics.own_flow * statistics.area[:, None], len(regions.areas))
    motion /= regions.areas.clip(1)[:, None]
    either, both, fill, apart = _compare_frames(regions, motion, pairs)
    n, m = pairs.T
    size = volumes[n] + volumes[m]
    columns = [
        chi_squared(colours, colours, pairs),
        chi_squared(flows, flows, pairs),
        size / (n_frames * frame_area),
        size / _box_volumes(regions, pairs),
        size / frame_area / either,
        fill / either,
        either / n_frames,
        both / either,
    ]
    if indices is None:
        return np.array(columns, np.float32).T

    plain = np.column_stack([statistics.colour, statistics.change, statistics.texture]) * statistics.area[:, None]
    means = (group_sums(regions.labels, plain, count) / volumes[:, None]).astype(np.float32)
    colour, change, texture = means[:, :3].copy(), means[:, 3], means[:, 4]
    speed = np.add.reduceat(np.hypot(*motion.T) * regions.areas, regions.starts[:-1]) / volumes
    speed /= (usual_speed := 0.2 + np.sqrt(np.average(speed**2, weights=volumes)))
    change = change / (0.5 + np.average(change, weights=volumes))

    cues, n_spatial = analysis.spatial.values, len(analysis.spatial.values)
    along = np.column_stack([cues[:, 5], cues[:, 0] * cues[:, 5], cues[:, 3] * cues[:, 5], cues[:, 4] * cues[:, 5]])
    length, *crossings = group_sums(indices[:n_spatial], along, len(pairs) + 1)[1:].T
    carried = np.bincount(indices[n_spatial:], analysis.links.values[:, 1], len(pairs) + 1)[1:]
    on_rim = np.bincount(regions.labels, rim_lengths(superpixels, statistics.boxes), count)
    perimeter, exchange = (
        1 + np.bincount(n, values, count) + np.bincount(m, values, count) for values in (length, carried)
    )
    rim = on_rim / (on_rim + perimeter)
    apart = np.where(both > 0, apart / both.clip(1) / usual_speed, abs(speed[n] - speed[m]))
    columns += [
        euclidean(colour, colour, pairs),
        apart,
        apart / (0.2 + speed[n] + speed[m]),
        *(crossing / length.clip(1) for crossing in crossings),
        length / perimeter[n],
        carried / exchange[n],
        volumes[n] / volumes[m],
        volumes[n] / frame_area / np.diff(regions.starts)[n],
        *(extreme(values[n], values[m]) for values in (speed, change, texture) for extreme in (np.minimum, np.maximum)),
        np.maximum(rim[n], rim[m]),
    ]
    return np.array(columns, np.float32).T
