"""Follow objects through one stretch of a shot, from their boxes or masks on a few frames."""

from dataclasses import replace

import numpy as np

from skstp.proposals.objectness_map import ObjectnessMap
from skstp.proposals.targets import object_shares
from skstp.proposals.tracking import track_regions
from skstp.tubes import Tubes


def follow_given(objectness: ObjectnessMap, given: Tubes) -> Tubes:
    """Return a tube with masks and a confidence for each of ``given``, which is on the frames of ``objectness``."""
    scene, frames = objectness.scene, np.arange(given.n_frames)
    inside = object_shares(objectness.merges.graph, scene, given) > 0.5
    members, confidence = np.zeros(inside.shape, bool), np.zeros(given.present.shape)
    for row, present in enumerate(given.present):
        seeds = {t: np.flatnonzero(inside[row] & (scene.frames == t)) for t in np.flatnonzero(present)}
        if seeds := {t: seed for t, seed in seeds.items() if len(seed)}:
            runs = track_regions(scene, objectness.values, list(seeds.values()))
            runs = np.unpackbits(runs, axis=1, count=len(scene.area), bitorder="little")
            distances = abs(frames[:, None] - list(seeds))
            members[row] = runs[distances.argmin(axis=1)[scene.frames], np.arange(len(scene.area))]
            confidence[row] = 0.98 ** distances.min(axis=1)
    found = objectness.make_tubes(members)
    boxes = np.where(given.present[..., None], given.boxes, found.boxes)
    return replace(found, boxes=boxes, confidence=confidence, ids=given.ids, names=given.names)
