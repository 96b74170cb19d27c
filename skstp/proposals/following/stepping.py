"""Take several objects from one frame to the next.

An object's box moves with the flow, and then to where its template fits. The region tracker finds its superpixels
around there, against those of the other objects. The box then closes on that region, as far as the region is trusted.
"""

from typing import NamedTuple

import numpy as np

from skstp.proposals.following.templates import (
    TEMPLATE,
    learn_cost,
    learn_template,
    match_template,
    redetect,
    visibility,
)
from skstp.proposals.scene import Scene
from skstp.proposals.tracking import (
    TRACK,
    Links,
    Work,
    collect,
    learn,
    open_window,
    search_margin,
    squash,
    superpixel_spacing,
    weigh,
)
from skstp.runtime.jit import piece, vector_kernel

_LEAST_SIDE = 2.0  # working pixels
# A given object should keep its extent more than a proposal does. So the odds of every superpixel are lowered by a
# bias, and the penalty for lying outside the box is scaled up.
_ODDS_BIAS, _OUTSIDE_SCALE = 0.4, 2.0
_OCCLUSION_THRESHOLD = 0.3  # An object is hidden if both its region and its template show less of it than this.
_REDETECTION_ODDS = 4.0  # added within the box of an object that is found again, as no flow leads there
_ZOOM_GAIN = 1.6  # scales the flow's divergence, which its smoothing makes too small
# An object counts as static below this speed, in working pixels a frame, and this cost of its template's match.
_STATIC_SPEED, _STATIC_COST = 0.4, 0.6
_SLACK_DECAY, _LAG_DECAY, _VELOCITY_RATE = 0.028, 0.08, 0.23  # the shares by which these change in each frame


class Cues(NamedTuple):
    """The weights that benchmarks/follow.py turns off, one at a time."""

    template: float = 0.75  # the share of the way to the best match that the box goes
    competition: float = 6.4  # the odds that a superpixel loses by another object's belief in it
    region: float = 1.0  # scales the trust in the region
    inertia: float = 1.6  # how much a sudden change of velocity is doubted
    search: int = 3  # how far a hidden object is looked for, in halves of its box
    lag: float = 0.17  # how quickly it is learned that the flow falls short of an object's motion


_STATE = np.dtype(
    [
        ("velocity", np.float32, 2),  # a running mean of its motion, without the camera's
        ("step", np.float32, 2),  # its motion to the next frame, likewise
        ("lag", np.float32, 2),  # how far the flow falls short of that, as it does for small and fast objects
        ("zoom", np.float32),  # the share by which it grows to the next frame
        ("slack", np.float32, 4),  # how far each side of the box lies from the region's, in widths or heights
        ("is_entering", np.uint8, 4),  # the sides that have been on the rim of the frame since they were given
        ("visibility", np.float32),  # by its template, in 0..1
        ("cost", np.float32),  # of the template's match
        ("seen", np.float32),  # the share of its usual area that its region has
        ("n_hidden", np.int32),  # for how many frames it has been out of sight
        ("trust", np.float32),  # in its region, in 0..1
        ("misfit", np.float32),  # the mean square of how far the region's sides are from the box's, in its size
    ]
)


class Objects(NamedTuple):
    """What is known of each followed object, as of the last frame that it was taken to."""

    tracks: np.ndarray
    states: np.ndarray
    templates: np.ndarray
    beliefs: np.ndarray  # (n_objects, at least the superpixels of a frame)


class View(NamedTuple):
    """The footage, with one frame in view."""

    scene: Scene
    own_flow: np.ndarray
    objectness: np.ndarray
    frame: int
    pixels: np.ndarray
    maps: np.ndarray  # of all frames


def new_objects(count: int) -> Objects:
    tracks, states, templates = (np.zeros(count, kind) for kind in (TRACK, _STATE, TEMPLATE))
    return Objects(tracks, states, templates, np.zeros((count, 0), np.float32))


@piece
def _place(box: np.ndarray, dx: float, dy: float, zoom: float) -> None:
    """Shift a box, and let it grow by the share ``zoom``."""
    for axis in range(2):
        middle = (box[axis] + box[axis + 2]) / 2 + (dy if axis else dx)
        radius = max((box[axis + 2] - box[axis]) * (1 + zoom), _LEAST_SIDE) / 2
        box[axis], box[axis + 2] = middle - radius, middle + radius


@piece
def _predict_box(view: View, way: int, box: np.ndarray, state: np.void) -> None:
    """Move a box into the frame in view, by the object's own motion and the camera's."""
    scene, earlier = view.scene, max(view.frame - (way > 0), 0)
    x = int(min(max((box[0] + box[2]) / 2, 0), scene.width - 1))
    y = int(min(max((box[1] + box[3]) / 2, 0), scene.height - 1))
    n = scene.offsets[earlier] + view.maps[earlier, y, x]
    dx = state["step"][0] + state["lag"][0] + scene.flow[n, 0] - view.own_flow[n, 0]
    dy = state["step"][1] + state["lag"][1] + scene.flow[n, 1] - view.own_flow[n, 1]
    _place(box, way * dx, way * dy, way * state["zoom"])


@vector_kernel
def _mean_flow(view: View, window: np.ndarray, belief: np.ndarray, box: np.ndarray) -> tuple[float, float, float]:
    """Return the own motion ``dx, dy`` of the middle of a box and its growth, from the flow of the object in it."""
    scene, radius_x, radius_y = view.scene, (box[2] - box[0]) / 2, (box[3] - box[1]) / 2
    dx = dy = zoom = 0.0
    for is_robust in (False, True):  # The second round discounts the superpixels that move unlike the first's mean.
        sums = np.zeros(9)
        sums[0] = 1e-30
        for n in window:
            x, y = scene.x[n] - box[0] - radius_x, scene.y[n] - box[1] - radius_y
            (u, v), (whole_u, whole_v) = view.own_flow[n], scene.flow[n]
            weight = (belief[n] + 0.07) * np.exp(-3 * ((x / (radius_x + 4)) ** 2 + (y / (radius_y + 4)) ** 2))
            if is_robust:
                weight /= 1 + ((u - dx) ** 2 + (v - dy) ** 2) / (0.5 + 0.1 * (dx * dx + dy * dy))
            for index, term in enumerate((1.0, x, y, u * 1.0, v * 1.0, whole_u * 1.0, whole_v * 1.0)):
                sums[index] += weight * term
            sums[7] += weight * (x * x + y * y)
            sums[8] += weight * (x * whole_u + y * whole_v)
        _, x, y, dx, dy, whole_dx, whole_dy, spread, divergence = sums / sums[0]
        # The constant keeps a box of few superpixels, whose flow says little of its growth, at its size.
        zoom = (divergence - x * whole_dx - y * whole_dy) / (spread - x * x - y * y + 60)
    return dx - zoom * x, dy - zoom * y, zoom


@vector_kernel
def _learn_motion(
    view: View, window: np.ndarray, belief: np.ndarray, box: np.ndarray, state: np.void, cues: Cues
) -> None:
    """Set the next step. The flow may be an occluder's, so it counts less if the object is hidden or would swerve."""
    dx, dy, zoom = _mean_flow(view, window, belief, box)
    velocity, doubt = state["velocity"], 1 - state["trust"]
    swerve = np.hypot(dx - velocity[0], dy - velocity[1]) / (0.5 + np.hypot(velocity[0], velocity[1]))
    gain = (1 - doubt * (1 - state["visibility"])) / (1 + cues.inertia * doubt * swerve)
    for axis, measured in enumerate((dx, dy)):
        state["step"][axis] = velocity[axis] + gain * (measured - velocity[axis])
        velocity[axis] += _VELOCITY_RATE * (state["step"][axis] - velocity[axis])
    state["zoom"] = min(max(_ZOOM_GAIN * state["visibility"] * zoom, -0.2), 0.2)


@piece
def _trust(view: View, window: np.ndarray, track: np.void, state: np.void, work: Work, contested: float) -> float:
    """Return how far to trust a region: more if it is large, moves unlike its surround, and has no objects around."""
    scene, box, motion, lag, clutter = view.scene, track["box"], track["motion"], state["lag"], 0.0
    for n in window:
        clutter += scene.area[n] * view.objectness[n] * (work.belief[n] <= 0.5)
    size = min(box[2] - box[0], box[3] - box[1]) / superpixel_spacing(scene)
    contrast = np.hypot(motion[1, 0] - motion[0, 0], motion[1, 1] - motion[0, 1]) + np.hypot(lag[0], lag[1]) + 0.1
    crowding = 9 * clutter / (work.sums[0, 0] + 1) + 23 * contested / (work.sums[0, 0] + work.sums[1, 0])
    odds = 0.135 * size * contrast * np.exp(-crowding)
    # An object that neither moves nor changes has the box that it had, wherever its region wanders.
    speed = np.hypot(state["velocity"][0] + lag[0], state["velocity"][1] + lag[1])
    activity = (speed / _STATIC_SPEED) ** 4 + (state["cost"] / _STATIC_COST) ** 4
    return odds / (1 + odds) * activity / (1 + activity)


@piece
def _close_on_region(scene: Scene, box: np.ndarray, region: np.ndarray, state: np.void, lag_rate: float) -> None:
    """Move each side of a box towards the region's, but for the slack between them that was given."""
    width, height = box[2] - box[0], box[3] - box[1]
    for side in range(4):
        size, rim = height if side % 2 else width, (0, 0, scene.width, scene.height)[side]
        gap = region[side] + state["slack"][side] * size - box[side]
        state["slack"][side] *= 1 - _SLACK_DECAY
        state["is_entering"][side] &= region[side] == rim
        if region[side] == rim and (box[side] > rim) == (side > 1):
            continue  # The rim cuts the region off, and so says nothing of where the object ends.
        # The region of an object that is partly hidden is too small, so the box gives way to it less readily.
        move = state["trust"] * gap * (1 if (gap > 0) == (side > 1) else state["seen"] ** 2)
        box[side] = rim if state["is_entering"][side] else box[side] + move
        state["lag"][side % 2] += lag_rate * state["seen"] * move / 2
        state["misfit"] += (gap / size) ** 2 / 4
    _place(box, 0.0, 0.0, 0.0)


@vector_kernel
def _update_models(view: View, window: np.ndarray, objects: Objects, row: int, work: Work, cues: Cues) -> None:
    """Learn an object's appearance and motion in the frame in view, and move its beliefs out of ``work``."""
    state, box = objects.states[row], objects.tracks[row]["box"]
    belief = work.belief[view.scene.offsets[view.frame] : view.scene.offsets[view.frame + 1]]
    learn_template(objects.templates[row], view.pixels, view.maps[view.frame], belief, box, state["visibility"])
    _learn_motion(view, window, work.belief, box, state, cues)
    for n in range(len(belief)):
        objects.beliefs[row, n], belief[n] = belief[n], 0


@vector_kernel
def start_object(view: View, objects: Objects, row: int, region: np.ndarray, work: Work, cues: Cues) -> None:
    """Begin afresh with an object whose box is set, from its ``region``: a flag for each superpixel of the frame."""
    scene, track, state = view.scene, objects.tracks[row], objects.states[row]
    box, first = track["box"], scene.offsets[view.frame]
    _place(box, 0.0, 0.0, 0.0)
    window = work.visited[: open_window(scene, view.frame, box, search_margin(scene, box), work, 0)]
    for n in window:
        work.belief[n] = region[n - first]
    collect(scene, window, work)
    track["area"] = work.sums[1, 0] + 1
    learn(track, work, True)
    for side in range(4):
        size = box[side % 2 + 2] - box[side % 2]
        state["slack"][side] = (box[side] - work.box[0, side]) / size if work.sums[1, 0] else 0
    state["visibility"] = state["trust"] = state["seen"] = 1
    state["lag"][:], state["n_hidden"] = 0, 0
    objects.templates[row]["usual_cost"] = -1
    _update_models(view, window, objects, row, work, cues)
    state["velocity"][:] = state["step"]


@vector_kernel
def _search(view: View, way: int, flow: Links, objects: Objects, row: int, work: Work, cues: Cues) -> np.ndarray:
    """Place an object's box in the frame in view, and return the superpixels around it, whose odds are in ``work``."""
    scene, track, state = view.scene, objects.tracks[row], objects.states[row]
    box, template = track["box"], objects.templates[row]
    _predict_box(view, way, box, state)
    reach = min(state["n_hidden"], cues.search)
    is_found = redetect(template, view.pixels, box, reach) if state["n_hidden"] else False
    dx, dy, state["cost"] = match_template(template, view.pixels, box)
    state["visibility"] = visibility(template, state["cost"])
    dx, dy = cues.template * state["visibility"] * dx, cues.template * state["visibility"] * dy
    _place(box, dx, dy, 0.0)
    for axis, shift in enumerate((dx, dy)):
        state["lag"][axis] += way * cues.lag * shift - _LAG_DECAY * state["visibility"] * state["lag"][axis]
    margin, last = search_margin(scene, box), view.frame - way
    window = work.visited[: open_window(scene, view.frame, box, margin, work, 0)].copy()
    before = work.belief[scene.offsets[last] : scene.offsets[last + 1]]
    for n in range(len(before)):
        before[n] = objects.beliefs[row, n]
    weigh(scene, flow, window, track, margin / np.float32(_OUTSIDE_SCALE), work)
    before[:] = 0
    for n in window:
        work.belief[n] = 0
        if is_found and box[0] < scene.x[n] < box[2] and box[1] < scene.y[n] < box[3]:
            work.odds[n] += _REDETECTION_ODDS
    return window


@vector_kernel
def advance(view: View, way: int, flow: Links, objects: Objects, rows: np.ndarray, work: Work, cues: Cues) -> None:
    """Take the objects ``rows`` to the frame in view, from the one before it if ``way`` is 1, or else the one after."""
    scene, first = view.scene, view.scene.offsets[view.frame]
    best, second = np.zeros((2, objects.beliefs.shape[1]), np.float32)  # the two highest beliefs in each superpixel
    winners, windows = np.full(len(best), -1), []
    for row in rows:
        windows.append(_search(view, way, flow, objects, row, work, cues))
        # The last frame's beliefs are not needed any more, so their row holds the odds until all objects have theirs.
        for n in windows[-1]:
            odds = objects.beliefs[row, n - first] = work.odds[n] - _ODDS_BIAS
            belief = squash(np.float32(odds))
            second[n - first] = max(second[n - first], min(best[n - first], belief))
            if belief > best[n - first]:
                best[n - first], winners[n - first] = belief, row
    for index, row in enumerate(rows):
        track, state, window, contested = objects.tracks[row], objects.states[row], windows[index], 0.0
        for n in window:
            odds, is_best = objects.beliefs[row, n - first], winners[n - first] == row
            rival = second[n - first] if is_best else best[n - first]
            contested += scene.area[n] * (rival > 0.5 and cues.competition > 0)
            work.belief[n] = squash(odds if is_best else np.float32(odds - cues.competition * max(rival - 0.3, 0)))
        collect(scene, window, work)
        state["seen"], state["trust"], state["misfit"] = learn(track, work, False), 0, 0
        if state["seen"] > 0:
            state["trust"] = cues.region * _trust(view, window, track, state, work, contested)
            _close_on_region(scene, track["box"], work.box[0], state, way * cues.lag)
        learn_cost(objects.templates[row], state["cost"], max(state["seen"], state["visibility"]))
        is_hidden = max(state["seen"], state["visibility"]) < _OCCLUSION_THRESHOLD
        state["n_hidden"] = state["n_hidden"] + 1 if is_hidden else 0
        _update_models(view, window, objects, row, work, cues)
