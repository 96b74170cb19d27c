"""How much a region of one frame looks like a whole object."""

from typing import NamedTuple

import numpy as np

from skstp.prim.regions import empty_boxes, grow_box
from skstp.proposals.palette import N_CODES
from skstp.proposals.scene import Scene
from skstp.runtime.jit import vector_kernel

SHAPE_CUES = ("mean colour enclosure", "mean texture", "mean speed", "mean change", "lasting activity", "objectness")
N_STILL_FEATURES = 15

# The columns of the sums over a region. Those from _CUES on are sums of cues: within it, and then along its outside.
_AREA, _RIM, _BORDER, _COLOUR, _MOTION, _LEAK, _INNER, _INNER_COLOUR, _INNER_MOTION, _DISTINCT, _CUES = range(11)


class Shapes(NamedTuple):
    """Regions of single frames. Region k has the superpixels ``members[starts[k]:starts[k + 1]]``."""

    starts: np.ndarray
    members: np.ndarray

    def member_list(self, index: int) -> np.ndarray:
        return self.members[self.starts[index] : self.starts[index + 1]]

    def frames(self, scene: Scene) -> np.ndarray:
        return scene.frames[self.members[self.starts[:-1]]]

    @classmethod
    def join(cls, parts: list["Shapes"]) -> "Shapes":
        sizes = np.concatenate([np.diff(part.starts) for part in parts])
        return cls(np.append(0, np.cumsum(sizes)), np.concatenate([part.members for part in parts]))


@vector_kernel
def _sum_shapes(scene: Scene, cues: np.ndarray, shapes: Shapes, sums: np.ndarray, boxes: np.ndarray) -> None:
    inside = np.zeros(len(scene.area), np.uint8)
    looks = np.empty((2, N_CODES), np.float32)
    beside, n_cues = scene.beside, cues.shape[1]
    for shape in range(len(sums)):
        members, row = shapes.members[shapes.starts[shape] : shapes.starts[shape + 1]], sums[shape]
        looks[:] = 0
        for n in members:
            inside[n] = 1
        for n in members:
            area = scene.area[n]
            row[_AREA] += area
            row[_RIM] += scene.rim[n]
            looks[0, scene.codes[n]] += area
            grow_box(boxes, shape, scene.boxes, n)
            for cue in range(n_cues):
                row[_CUES + cue] += area * cues[n, cue]
            for entry in range(beside.starts[n], beside.starts[n + 1]):
                m = beside.others[entry]
                for column in range(3):
                    row[(_INNER if inside[m] else _BORDER) + column] += scene.borders[entry, column]
                if not inside[m]:
                    row[_LEAK] += beside.weights[entry]
                    looks[1, scene.codes[m]] += scene.borders[entry, 0]
                    for cue in range(n_cues):
                        row[_CUES + n_cues + cue] += scene.borders[entry, 0] * cues[m, cue]
        for n in members:
            inside[n] = 0
        shared = np.float32(0)
        for code in range(N_CODES):
            shared += min(looks[0, code] * row[_BORDER], looks[1, code] * row[_AREA])
        row[_DISTINCT] = 1 - shared / (row[_AREA] * row[_BORDER] + 1e-6)


def describe_shapes(scene: Scene, cues: np.ndarray, shapes: Shapes) -> tuple[np.ndarray, np.ndarray]:
    """Return the features (n_features, n) and the boxes (n, 4) of regions, none of which is empty.

    ``cues`` has the columns `SHAPE_CUES`, which are compared between a region and its surround.
    The first `N_STILL_FEATURES` features owe nothing to motion.
    """
    count, n_cues = len(shapes.starts) - 1, cues.shape[1]
    rows, boxes = np.zeros((count, _CUES + 2 * n_cues), np.float32), empty_boxes(count)
    _sum_shapes(scene, cues, shapes, rows, boxes)
    sums, (x0, y0, x1, y1) = np.ascontiguousarray(rows.T), boxes.T.astype(np.float32)
    area, border, inner = sums[_AREA], sums[_BORDER] + 1e-3, sums[_INNER] + 1e-3
    width, height = x1 - x0, y1 - y0
    within, around = sums[_CUES : _CUES + n_cues] / area, sums[_CUES + n_cues :] / border
    still = [
        width * height / (scene.width * scene.height),
        area / (width * height),
        height / width,
        (border + sums[_RIM]) / (width + height),
        sums[_RIM] / (sums[_RIM] + border),
        np.maximum(width / scene.width, height / scene.height),
        sums[_COLOUR] / border,
        sums[_COLOUR] / border - sums[_INNER_COLOUR] / inner,
        sums[_INNER_COLOUR] / inner,
        sums[_LEAK] * np.sqrt(area / np.diff(shapes.starts)) / border,
        sums[_DISTINCT],
        *within[:2],
        *(within - around)[:2],
    ]
    mass = within[-1] * area
    frames_mass = np.add.reduceat(cues[:, -1] * scene.area, scene.offsets[:-1])[shapes.frames(scene)] + 1e-3
    moving = [
        np.hypot((x0 + x1) / scene.width - 1, (y0 + y1) / scene.height - 1),
        sums[_MOTION] / border,
        sums[_MOTION] / border - sums[_INNER_MOTION] / inner,
        mass / frames_mass,
        mass / (frames_mass + area - mass),
        around[-1] / (within[-1] + 1e-3),
        around[-1],
        *within[2:],
        *(within - around)[2:],
    ]
    return np.array(still + moving, np.float32), boxes.astype(np.float32)
