"""An object's appearance template, which places its box more finely than superpixels can, and detects occlusion."""

import numpy as np

from skstp.runtime.jit import piece, vector_kernel

SIDE = 14  # points along each side of a box, whatever its size
_RADIUS = 4  # of the search, in steps of that grid
_SPAN = SIDE + 2 * _RADIUS
_CHROMA = np.float32(1.9)  # the weight of a difference in colour, where one in lightness has 1
_TOLERANCE = np.float32(25**2)  # a point that differs by much more than this costs no more
_SHIFT_COST = 0.009  # the cost of a move by one step from where the flow leads
_REDETECTION_VISIBILITY = 0.9  # the visibility at which a match far from the expected place is believed
_RATE, _USUAL_RATE = 0.025, 0.045  # the learning rates of the template, and of its running mean cost

TEMPLATE = np.dtype(
    [
        ("colours", np.float32, (3, SIDE * SIDE)),
        ("weights", np.float32, SIDE * SIDE),  # they sum to 1, and are highest on the object's region
        ("usual_cost", np.float32),  # negative before the first match
    ]
)


@piece
def _sample(frame: np.ndarray, box: np.ndarray, border: int, colours: np.ndarray) -> None:
    """Fill ``colours`` (3, n_points) with luma and chroma on the grid of a box, with ``border`` more points around."""
    height, width, count = frame.shape[0], frame.shape[1], SIDE + 2 * border
    step_x, step_y = (box[2] - box[0]) / SIDE, (box[3] - box[1]) / SIDE
    for row in range(count):
        y = min(max(box[1] + (row - border + 0.5) * step_y - 0.5, 0), height - 1)
        top, bottom, down = int(y), min(int(y) + 1, height - 1), np.float32(y - int(y))
        for column in range(count):
            x = min(max(box[0] + (column - border + 0.5) * step_x - 0.5, 0), width - 1)
            left, right, across = int(x), min(int(x) + 1, width - 1), np.float32(x - int(x))
            point = row * count + column
            for channel in range(3):
                above = frame[top, left, channel] * (1 - across) + frame[top, right, channel] * across
                below = frame[bottom, left, channel] * (1 - across) + frame[bottom, right, channel] * across
                colours[channel, point] = above + down * (below - above)
            red, blue = colours[0, point], colours[2, point]
            luma = 0.3 * red + 0.59 * colours[1, point] + 0.11 * blue
            colours[0, point], colours[1, point], colours[2, point] = (
                luma,
                _CHROMA * (red - luma),
                _CHROMA * (blue - luma),
            )


@vector_kernel
def _costs(template: np.void, around: np.ndarray) -> np.ndarray:
    """Return, in 0..1, how badly the template fits at each shift, which has the index ``down * _SPAN + across``."""
    costs, colours = np.zeros(2 * _RADIUS * (_SPAN + 1) + 1, np.float32), template["colours"]
    for point in range(SIDE * SIDE):
        first, weight = point // SIDE * _SPAN + point % SIDE, template["weights"][point]
        luma, red, blue = around[0, first:], around[1, first:], around[2, first:]
        own_luma, own_red, own_blue = colours[0, point], colours[1, point], colours[2, point]
        for shift in range(len(costs)):  # one long loop vectorises, which repays the shifts that wrap around
            a, b, c = luma[shift] - own_luma, red[shift] - own_red, blue[shift] - own_blue
            costs[shift] += weight * (a * a + b * b + c * c) / (a * a + b * b + c * c + _TOLERANCE)
    return costs


@piece
def _vertex(before: float, least: float, after: float) -> float:
    """Return where the parabola through three costs has its minimum, within half a step of the middle one."""
    return min(max((before - after) / max(2 * (before + after - 2 * least), 1e-4), -0.5), 0.5)


@vector_kernel
def match_template(template: np.void, frame: np.ndarray, box: np.ndarray) -> tuple[float, float, float]:
    """Return the shift ``dx, dy`` at which a box fits the template best, and its cost there."""
    around = np.empty((3, _SPAN * _SPAN), np.float32)
    _sample(frame, box, _RADIUS, around)
    costs, width, height = _costs(template, around), box[2] - box[0], box[3] - box[1]
    least, best_x, best_y = np.inf, 0, 0
    for y in range(1 - _RADIUS, _RADIUS):
        for x in range(1 - _RADIUS, _RADIUS):
            cost = costs[(y + _RADIUS) * _SPAN + x + _RADIUS] + _SHIFT_COST * (
                x * x * width / height + y * y * height / width
            )
            if cost < least:
                least, best_x, best_y = cost, x, y
    best = (best_y + _RADIUS) * _SPAN + best_x + _RADIUS
    dx = best_x + _vertex(costs[best - 1], costs[best], costs[best + 1])
    dy = best_y + _vertex(costs[best - _SPAN], costs[best], costs[best + _SPAN])
    return dx * width / SIDE, dy * height / SIDE, float(costs[best])


@piece
def visibility(template: np.void, cost: float) -> float:
    """Return, in 0..1, how well an object is seen: hardly, if its match costs more than twice the usual."""
    if template["usual_cost"] < 0:
        template["usual_cost"] = cost + 0.05
    return 1 / (1 + np.exp(min(4 * ((cost + 0.03) / (template["usual_cost"] + 0.03) - 2), 30)))


@vector_kernel
def redetect(template: np.void, frame: np.ndarray, box: np.ndarray, reach: int) -> bool:
    """Look for a hidden object within ``reach`` halves of its box. If it is plainly seen, move the box there."""
    half_x, half_y, tried = (box[2] - box[0]) / 2, (box[3] - box[1]) / 2, box.copy()
    least, best_x, best_y = 1.0, 0.0, 0.0
    for down in range(-reach, reach + 1):
        for across in range(-reach, reach + 1):
            for side in range(4):
                tried[side] = box[side] + (down * half_y if side % 2 else across * half_x)
            dx, dy, cost = match_template(template, frame, tried)
            if cost < least:
                least, best_x, best_y = cost, across * half_x + dx, down * half_y + dy
    if visibility(template, least) < _REDETECTION_VISIBILITY:
        return False
    for side in range(4):
        box[side] += best_y if side % 2 else best_x
    return True


@piece
def learn_cost(template: np.void, cost: float, seen: float) -> None:
    template["usual_cost"] += _USUAL_RATE * seen * (cost - template["usual_cost"])


@vector_kernel
def learn_template(
    template: np.void, frame: np.ndarray, labels: np.ndarray, belief: np.ndarray, box: np.ndarray, seen: float
) -> None:
    """Move the template towards what a box holds, by how well the object is ``seen``. A new one takes all of it.

    ``labels`` is the frame's map of superpixels, and ``belief`` says of each whether it is the object's.
    """
    colours, weights = np.empty((3, SIDE * SIDE), np.float32), np.empty(SIDE * SIDE, np.float32)
    _sample(frame, box, 0, colours)
    for point in range(SIDE * SIDE):
        across, down = (point % SIDE + 0.5) / SIDE, (point // SIDE + 0.5) / SIDE
        x = int(min(max(box[0] + across * (box[2] - box[0]), 0), labels.shape[1] - 1))
        y = int(min(max(box[1] + down * (box[3] - box[1]), 0), labels.shape[0] - 1))
        weights[point] = (belief[labels[y, x]] + 0.14) * (1.2 - (2 * across - 1) ** 2) * (1.2 - (2 * down - 1) ** 2)
    rate, total = 1.0 if template["usual_cost"] < 0 else _RATE * seen, weights.sum()
    for point in range(SIDE * SIDE):
        template["weights"][point] += rate * (weights[point] / total - template["weights"][point])
        for channel in range(3):
            template["colours"][channel, point] += rate * (
                colours[channel, point] - template["colours"][channel, point]
            )
