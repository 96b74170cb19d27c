"""The features that tell whether a region of one frame is a whole object."""

from typing import NamedTuple

import numpy as np

from skstp.prim.regions import empty_boxes, grow_box
from skstp.proposals.palette import N_CODES
from skstp.proposals.scene import Scene
from skstp.runtime.jit import piece, vector_kernel
from skstp.table import FeatureTable

STILL_CUES = ("mean_color_enclosure", "mean_texture")
REGION_CUES = (*STILL_CUES, "mean_speed", "mean_change", "lasting_activity", "objectness")
N_STILL_FEATURES = 15
_N_CUES = len(REGION_CUES)

# The columns of the sums over a region. Those from _CUES on are sums of cues: within it, and then along its outside.
_AREA, _RIM, _BORDER, _COLOUR, _MOTION, _LEAK, _INNER, _INNER_COLOUR, _INNER_MOTION, _DISTINCT, _CUES = range(11)


class FrameRegions(NamedTuple):
    """Regions of single frames. Region k has the superpixels ``members[starts[k]:starts[k + 1]]``."""

    starts: np.ndarray
    members: np.ndarray

    def member_list(self, index: int) -> np.ndarray:
        return self.members[self.starts[index] : self.starts[index + 1]]

    def frames(self, scene: Scene) -> np.ndarray:
        return scene.frames[self.members[self.starts[:-1]]]

    @classmethod
    def join(cls, parts: list[FrameRegions]) -> FrameRegions:
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        return cls(np.append(0, np.cumsum(sizes)), np.concatenate([part.members for part in parts]))


@piece
def _sum_members(scene: Scene, cues: np.ndarray, members: np.ndarray, row: np.ndarray, histogram: np.ndarray) -> None:
    for n in members:
        area = scene.area[n]
        row[_AREA] += area
        row[_RIM] += scene.rim[n]
        histogram[scene.codes[n]] += area
        for cue in range(_N_CUES):
            row[_CUES + cue] += area * cues[n, cue]


@piece
def _sum_inner_borders(
    scene: Scene, members: np.ndarray, inside: np.ndarray, row: np.ndarray, leaving: np.ndarray
) -> int:
    """Also write the entries of ``scene.beside`` that lead out of the region to ``leaving``, and count them."""
    count, length, colour, motion = np.uint64(0), np.float32(0), np.float32(0), np.float32(0)
    for n in members:
        for entry in range(scene.beside.starts[n], scene.beside.starts[n + 1]):
            is_inner, leaving[count] = inside[scene.beside.others[entry]], entry
            count += np.uint64(1 - is_inner)  # no branch: which neighbours are inside cannot be predicted
            length += is_inner * scene.borders[entry, 0]
            colour += is_inner * scene.borders[entry, 1]
            motion += is_inner * scene.borders[entry, 2]
    row[_INNER], row[_INNER_COLOUR], row[_INNER_MOTION] = length, colour, motion
    return int(count)


@piece
def _sum_outline(scene: Scene, cues: np.ndarray, leaving: np.ndarray, row: np.ndarray, histogram: np.ndarray) -> None:
    for entry in leaving:
        other, length = scene.beside.others[entry], scene.borders[entry, 0]
        for column in range(3):
            row[_BORDER + column] += scene.borders[entry, column]
        row[_LEAK] += scene.beside.weights[entry]
        histogram[scene.codes[other]] += length
        for cue in range(_N_CUES):
            row[_CUES + _N_CUES + cue] += length * cues[other, cue]


@vector_kernel
def _sum_regions(scene: Scene, cues: np.ndarray, regions: FrameRegions, sums: np.ndarray, boxes: np.ndarray) -> None:
    inside, leaving = np.zeros(len(scene.area), np.uint8), np.empty(len(scene.borders) + 1, np.uint32)
    histograms = np.empty((2, N_CODES), np.float32)
    for region in range(len(sums)):
        members, row = regions.members[regions.starts[region] : regions.starts[region + 1]], sums[region]
        histograms[:] = 0
        for n in members:
            inside[n] = 1
            grow_box(boxes, region, scene.boxes, n)
        _sum_members(scene, cues, members, row, histograms[0])
        n_leaving = _sum_inner_borders(scene, members, inside, row, leaving)
        _sum_outline(scene, cues, leaving[:n_leaving], row, histograms[1])
        for n in members:
            inside[n] = 0
        shared = np.float32(0)
        for code in range(N_CODES):
            shared += min(histograms[0, code] * row[_BORDER], histograms[1, code] * row[_AREA])
        row[_DISTINCT] = 1 - shared / (row[_AREA] * row[_BORDER] + 1e-6)


def region_features(scene: Scene, cues: np.ndarray, regions: FrameRegions) -> tuple[FeatureTable, np.ndarray]:
    """Return the features and the boxes (n, 4) of regions, none of which is empty.

    ``cues`` has the columns `REGION_CUES`, which are compared between a region and its surround.
    The first `N_STILL_FEATURES` features owe nothing to motion.
    """
    count = len(regions.starts) - 1
    rows, boxes = np.zeros((count, _CUES + 2 * _N_CUES), np.float32), empty_boxes(count)
    _sum_regions(scene, cues, regions, rows, boxes)
    sums, (x0, y0, x1, y1) = np.ascontiguousarray(rows.T), boxes.T.astype(np.float32)
    area, border, inner = sums[_AREA], sums[_BORDER] + 1e-3, sums[_INNER] + 1e-3
    width, height = x1 - x0, y1 - y0
    within, around = sums[_CUES : _CUES + _N_CUES] / area, sums[_CUES + _N_CUES :] / border
    mass = within[-1] * area
    frames_mass = np.add.reduceat(cues[:, -1] * scene.area, scene.offsets[:-1])[regions.frames(scene)] + 1e-3

    def compared(names: tuple[str, ...]) -> dict[str, np.ndarray]:
        rows = {name: REGION_CUES.index(name) for name in names}
        inside = {name: within[row] for name, row in rows.items()}
        return inside | {f"{name}_contrast": within[row] - around[row] for name, row in rows.items()}

    columns = {
        "box_area": width * height / (scene.width * scene.height),
        "fill": area / (width * height),
        "aspect_ratio": height / width,
        "perimeter": (border + sums[_RIM]) / (width + height),
        "frame_border_share": sums[_RIM] / (sums[_RIM] + border),
        "extent": np.maximum(width / scene.width, height / scene.height),
        "boundary_color": sums[_COLOUR] / border,
        "boundary_color_margin": sums[_COLOUR] / border - sums[_INNER_COLOUR] / inner,
        "inner_color": sums[_INNER_COLOUR] / inner,
        "leakage": sums[_LEAK] * np.sqrt(area / np.diff(regions.starts)) / border,
        "histogram_contrast": sums[_DISTINCT],
        **compared(STILL_CUES),
        "center_distance": np.hypot((x0 + x1) / scene.width - 1, (y0 + y1) / scene.height - 1),
        "boundary_motion": sums[_MOTION] / border,
        "boundary_motion_margin": sums[_MOTION] / border - sums[_INNER_MOTION] / inner,
        "objectness_recall": mass / frames_mass,
        "objectness_iou": mass / (frames_mass + area - mass),
        "surround_ratio": around[-1] / (within[-1] + 1e-3),
        "surround_objectness": around[-1],
        **compared(REGION_CUES[len(STILL_CUES) :]),
    }
    return FeatureTable.from_columns(columns), boxes.astype(np.float32)
