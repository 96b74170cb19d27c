"""Training scenes with many objects, composed from the masks of videos that have few."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from skstp.io.video import Video, open_video, read_video
from skstp.tubes import Tubes

_HEIGHT, _WIDTH, _N_FRAMES = 200, 300, 48
_POSES = 24  # frames of a cut-out, which are played back and forth
_LOOSENESS = 0.08  # the most that a side of a box stands off, as a share of the box
_UPRIGHT = 1.8  # the least height over width of what walks in a street

type Cutout = list[np.ndarray]


class Material(NamedTuple):
    """What one video gives: its first frame without its objects, and each whole object as RGBA images."""

    background: np.ndarray
    cutouts: list[Cutout]


def cut_out(video: Video, truth: Tubes) -> Material:
    """Take a video with masks apart."""
    frames = read_video(open_video(video, stop=min(_POSES, truth.n_frames)))
    cutouts, covered = [], np.zeros(frames.shape[1:3], np.uint8)
    for index, boxes in enumerate(truth.boxes[:, : len(frames)]):
        covered |= truth.frame_mask(index, 0)
        if (boxes[:, :2] > 0).all() and (boxes[:, 2:] < frames.shape[2:0:-1]).all():
            layers = (np.dstack([frame, truth.frame_mask(index, t) * np.uint8(255)]) for t, frame in enumerate(frames))
            cutouts.append(
                [layer[y0:y1, x0:x1].copy() for layer, (x0, y0, x1, y1) in zip(layers, boxes.astype(int), strict=True)]
            )
    image, hole = (cv2.resize(each, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA) for each in (frames[0], covered))
    return Material(cv2.inpaint(image, cv2.dilate(hole, np.ones((5, 5), np.uint8)), 3, cv2.INPAINT_TELEA), cutouts)


def _draw_animal(rng: np.random.Generator) -> Cutout:
    """Return the poses of a plain body with faint limbs, as small animals look from above."""
    girth, reach, n_limbs = rng.uniform(4, 14), rng.uniform(20, 40), rng.choice([0, 2, 6, 6])
    colour, poses = (rng.choice([25, 100, 200, 200]) + rng.uniform(-25, 25, 3)).tolist(), []
    faint, tail_girth = rng.uniform(75, 130), girth * rng.uniform(0.8, 1.7 if n_limbs else 1)
    for _ in range(8):
        alpha = np.zeros((100, 100), np.uint8)
        if n_limbs and rng.random() < 0.3:  # a wing
            cv2.ellipse(alpha, (55, 32), (20, 9), rng.uniform(50, 90), 0, 360, 75, -1)
        for angle in rng.uniform(0, 2 * np.pi, n_limbs):
            cv2.line(alpha, (60, 50), (int(60 + reach * np.cos(angle)), int(50 + reach * np.sin(angle))), faint, 2)
        cv2.ellipse(alpha, (35, 50), (28, int(tail_girth)), rng.normal(0, 8), 0, 360, faint, -1)
        cv2.ellipse(alpha, (48, 50), (24, int(0.8 * girth)), 0, 0, 360, 170, -1)
        cv2.ellipse(alpha, (64, 50), (18, int(girth)), 0, 0, 360, 255, -1)
        x, y, width, height = cv2.boundingRect(alpha)
        layer = np.dstack([np.full((100, 100, 3), colour, np.uint8), cv2.blur(alpha, (3, 3))])
        poses.append(layer[y : y + height, x : x + width])
    return poses


class _Actor(NamedTuple):
    cutout: Cutout
    anchors: np.ndarray  # (n_frames, 2): where it stands, or seen from above its middle
    sizes: np.ndarray  # (n_frames,): its longer side
    angles: np.ndarray  # (n_frames,), in degrees


def _speeds(rng: np.random.Generator, size: float) -> np.ndarray:
    speeds = np.full(_N_FRAMES, max(0.7, size * rng.uniform(0.02, 0.09) * rng.choice([0.4, 1, 1, 1])))
    if rng.random() < 0.25:  # it pauses
        speeds[rng.integers(_N_FRAMES) :][: rng.integers(5, 20)] = 0
    return speeds


def _street(rng: np.random.Generator, cutouts: list[Cutout]) -> list[_Actor]:
    """Objects that cross a ground plane, some of them side by side. Most streets have only upright ones."""
    size, horizon, is_mixed = np.exp(rng.uniform(np.log(22), np.log(110))), rng.uniform(-300, 75), rng.random() < 0.3
    upright = [poses for poses in cutouts if poses[0].shape[0] > _UPRIGHT * poses[0].shape[1]]
    choices, actors = cutouts if is_mixed or not upright else upright, list[_Actor]()
    for _ in range(rng.integers(2, 10)):
        heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.02, _N_FRAMES).cumsum()
        path = (np.column_stack([np.cos(heading), np.sin(heading) / 4]) * _speeds(rng, size)[:, None]).cumsum(axis=0)
        path += rng.uniform((20, 110), (_WIDTH - 20, 185)) - path[_N_FRAMES // 2]
        if actors and rng.random() < 0.25:
            beside = rng.uniform(0.3, 0.6) * rng.choice([-1, 1]), rng.normal(0, 0.05)
            path = actors[-1].anchors + size * (beside + rng.normal(0, 0.005, (_N_FRAMES, 2)).cumsum(axis=0))
        sizes = (
            size * rng.lognormal(0, 0.35 if is_mixed else 0.06) * ((path[:, 1] - horizon) / (150 - horizon)).clip(0.2)
        )
        poses, way, tint = choices[rng.integers(len(choices))], rng.choice([-1, 1]), [*rng.uniform(0.6, 1.3, 3), 1]
        poses = [(pose[:, ::way] * tint).clip(0, 255).astype(np.uint8) for pose in poses]
        actors.append(_Actor(poses, path, sizes, np.zeros(_N_FRAMES)))
    return actors


def _arena(rng: np.random.Generator, cutout: Cutout) -> list[_Actor]:
    """Like objects seen from above, which turn as they go, keep together, and jostle."""
    size = np.exp(rng.uniform(np.log(4), np.log(60)))  # Small fish are lost unless many scenes have tiny objects.
    count, middle = rng.integers(2, 3 + min(8, int(100 // size))), np.array([_WIDTH, _HEIGHT]) / 2
    room = np.minimum(middle, size * np.sqrt(count) * rng.uniform(0.2, 1.2))
    spacing, followers = rng.uniform(0.45, 0.8), np.flatnonzero(rng.random(count - 1) < 0.5) + 1
    places, headings = middle + rng.uniform(-room, room, (count, 2)), rng.uniform(0, 2 * np.pi, count)
    speeds, paths, angles = np.transpose([_speeds(rng, size) for _ in range(count)]), [], []
    for speed in speeds:
        inward = np.arctan2(*(middle - places).T[::-1]) - headings
        headings = (
            headings + rng.normal(0, 0.12, count) + 0.2 * np.sin(inward) * (abs(places - middle) > room).any(axis=1)
        )
        # A follower closes in on the one before it, and then stays in contact.
        lead = places[followers - 1] - places[followers]
        places[followers] += 0.15 * lead * (np.linalg.norm(lead, axis=1, keepdims=True) > spacing * size)
        apart = places[:, None] - places
        push = (1 - np.linalg.norm(apart, axis=2, keepdims=True) / (spacing * size)).clip(0) * apart
        places = places + speed[:, None] * np.column_stack([np.cos(headings), np.sin(headings)]) + push.sum(axis=1) / 2
        paths.append(places)
        angles.append(-np.degrees(headings))
    sizes = size * rng.lognormal(0, 0.08, (count, 1)).repeat(_N_FRAMES, axis=1)
    return [_Actor(cutout, *motion) for motion in zip(np.stack(paths, 1), sizes, np.transpose(angles), strict=True)]


@dataclass(frozen=True, eq=False, repr=False)
class _LabelMask:
    labels: np.ndarray
    label: int

    def __getitem__(self, frame: int) -> np.ndarray:
        return self.labels[frame] == self.label


def _layers(actor: _Actor, frame: int, phase: int, shear: float | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Return an actor as an RGBA frame and, given the ``shear`` of a street's light, its shadow."""
    step = (frame + phase) % (2 * len(actor.cutout))
    pose = actor.cutout[min(step, 2 * len(actor.cutout) - 1 - step)]
    width, height = (np.array(pose.shape[1::-1]) * actor.sizes[frame] / max(pose.shape[:2])).round().clip(2).astype(int)
    pose, (x, y) = cv2.resize(pose, (width, height), interpolation=cv2.INTER_AREA), actor.anchors[frame]
    anchor = width / 2, height / 2 if shear is None else float(height)
    matrix = cv2.getRotationMatrix2D(anchor, actor.angles[frame], 1)
    matrix[:, 2] += actor.anchors[frame] - anchor
    layer = cv2.warpAffine(pose, matrix, (_WIDTH, _HEIGHT))
    if shear is None:
        return layer, None
    flattened = np.array([[1, shear, x - width / 2 - shear * height], [0, -0.15, y + 0.12 * height]])
    return layer, cv2.blur(cv2.warpAffine(pose[..., 3], flattened, (_WIDTH, _HEIGHT)), (3, 3))


def compose_scene(materials: list[Material], rng: np.random.Generator) -> tuple[np.ndarray, Tubes]:
    """Return a clip of a still camera, and its tubes.

    A box holds the hidden parts of its object too. It is a little loose, as those that people draw are, or the ranker
    would expect of every clean track an overlap that no real labels give.
    """
    cutouts = [cutout for material in materials for cutout in material.cutouts]
    background, shear = materials[rng.integers(len(materials))].background.astype(np.float32), None
    if rng.random() < 0.45:
        actors, shear = _street(rng, cutouts), rng.normal(0, 0.5)
    elif rng.random() < 0.2:
        actors = _arena(rng, cutouts[rng.integers(len(cutouts))])
    else:
        actors = _arena(rng, animal := _draw_animal(rng))
        background = np.float32(0.1) * background + np.float32(170 if animal[0][0, 0, 0] < 150 else 5)
    shade, noise, phases = rng.uniform(0, 0.4), rng.uniform(0.5, 3), rng.integers(2 * _POSES, size=len(actors))
    frames, labels = [], np.zeros((_N_FRAMES, _HEIGHT, _WIDTH), np.uint8)
    boxes = np.full((len(actors), _N_FRAMES, 4), np.nan)
    for frame in range(_N_FRAMES):
        image = background.copy()
        for index in np.argsort([actor.anchors[frame, 1] * (shear is not None) for actor in actors], kind="stable"):
            layer, shadow = _layers(actors[index], frame, phases[index], shear)
            if shadow is not None:
                image *= 1 - np.float32(shade / 255) * shadow[..., None]
            x, y, width, height = cv2.boundingRect((cover := layer[..., 3] > 70).view(np.uint8))
            if width * height >= 4:
                part = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
                image[part] += (layer[part][..., :3] - image[part]) * (layer[part][..., 3:] / 255)
                labels[frame][cover], boxes[index, frame] = index + 1, (x, y, x + width, y + height)
        image += noise * rng.standard_normal((_HEIGHT, _WIDTH, 1), np.float32)
        frames.append(image.clip(0, 255).astype(np.uint8))
    margins = rng.uniform(0, _LOOSENESS, (len(actors), 1, 4)) * [-1, -1, 1, 1]
    boxes = (boxes + margins * np.tile(boxes[..., 2:] - boxes[..., :2], 2)).clip(0, [_WIDTH, _HEIGHT] * 2)
    masks = [_LabelMask(labels, index + 1) for index in range(len(actors))]
    tubes = Tubes(boxes, masks=masks, frame_shape=(_HEIGHT, _WIDTH))
    return np.array(frames), tubes[tubes.present.any(axis=1)]
