"""Draw the masks of tubes anew, with keyframes where they are needed."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, pairwise

import numpy as np

from skstp.refinement.between import Between, Keyframe
from skstp.refinement.canvas import Drawn, draw
from skstp.refinement.prompting import Networks, Prompter
from skstp.runtime import progress
from skstp.runtime.threads import thread_map
from skstp.tubes import Tubes

_AGREEMENT = 0.8  # of the outlines that are carried to a frame from both sides, with which it needs no keyframe
type Images = dict[int, np.ndarray]


class Redrawer:
    """Outlines tubes on every ``2 * spacing``-th frame, and halfway between those where the flow leaves doubt.

    ``wanted`` (n_tubes, n_frames) says which masks to draw. What a tube gets does not depend on the other tubes.
    """

    def __init__(self, tubes: Tubes, wanted: np.ndarray, networks: Networks, spacing: int) -> None:
        self._tubes, self._wanted, self._networks, self._spacing = tubes, wanted, networks, spacing
        self._rows = list(range(len(tubes)))

    def run(self, frames: Iterable[np.ndarray], n_jobs: int) -> Iterator[list[Drawn]]:
        """Yield the masks of one stretch after another. Only the frames of one stretch for each thread are held."""
        stream, step = enumerate(frames), 2 * self._spacing
        last = self._keyframe(dict(islice(stream, 1)), self._rows, 0)
        yield draw(last)
        # Keyframes count from the start of the whole video, as the detector's do, so that DETR runs once on each.
        offset = self._tubes.start // self._tubes.stride
        while images := dict(islice(stream, step * n_jobs - (offset + last.frame) % step)):
            ends = [frame for frame in images if (offset + frame) % step == 0 or frame == max(images)]
            keyframes = [last, *thread_map(partial(self._keyframe, images, self._rows), ends, n_jobs)]
            yield from thread_map(partial(self._stretch, images), pairwise(keyframes), n_jobs)
            last = keyframes[-1]
            progress.report("masks", last.frame + 1, self._tubes.n_frames)

    def _keyframe(self, images: Images, rows: list[int], frame: int) -> Keyframe:
        prompter, tubes = Prompter(images[frame], self._networks), self._tubes
        found = {
            row: prompter.outline(tubes.boxes[row, frame], tubes.frame_mask(row, frame) if tubes.masks else None)
            for row in rows
            if self._wanted[row, frame]
        }
        return Keyframe(frame, images[frame], found)

    def _stretch(self, images: Images, ends: tuple[Keyframe, Keyframe]) -> list[Drawn]:
        return [*self._fill(images, self._rows, *ends), *draw(ends[1])]

    def _fill(self, images: Images, rows: list[int], first: Keyframe, last: Keyframe) -> Iterator[Drawn]:
        """Yield the masks of these tubes between two keyframes."""
        inside = range(first.frame + 1, last.frame)
        if not (rows := [row for row in rows if self._wanted[row, inside].any()]):
            return
        middle = inside[(is_long := len(inside) >= self._spacing) * (self._spacing - 1)]
        halfway = Between(middle, images[middle], [first, last])
        has_keyframe = {*first.outlines, *last.outlines}
        if is_long:
            unsure = [row for row in rows if halfway.agreement(row) < _AGREEMENT]
        else:  # only a tube with neither a keyframe nor masks of its own has nothing to go by
            unsure = [row for row in rows if not (row in has_keyframe or self._tubes.masks)]
        if unsure:
            keyframe = self._keyframe(images, unsure, middle)
            yield from self._fill(images, unsure, first, keyframe)
            yield from draw(keyframe)
            yield from self._fill(images, unsure, keyframe, last)
        for frame in inside:
            if sure := [row for row in rows if row in has_keyframe and row not in unsure and self._wanted[row, frame]]:
                between = halfway if frame == middle else Between(frame, images[frame], [first, last])
                yield from draw(between.outline(sure))
