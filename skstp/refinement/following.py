"""Follow given objects through one shot with SAM 2's memory on keyframes, and the flow between them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from skstp.io.video import Video, open_video
from skstp.networks.sam_tracker import SamTracker
from skstp.refinement import outlines
from skstp.refinement.between import Between, Keyframe
from skstp.refinement.canvas import Canvas, draw
from skstp.refinement.prompting import Networks, Prompter, is_large
from skstp.runtime import progress
from skstp.runtime.threads import thread_map
from skstp.tubes import Tubes, box_iou, interpolate_boxes

_LEAST_ARRIVAL = 0.5  # the overlap of a track with the next given object, below which it went astray
_TIGHT = 0.8  # the overlap of a given box with its mask's, below which the user draws boxes in another way
_USUALLY_TIGHT = 0.86  # the mean of that overlap over an object's given frames, below which they say more than masks do
_NEAR = 0.3  # the overlap of the two trackers' boxes, if they are on one object
_MOST_HIDDEN = 48  # frames, after which an object is no longer looked for
_FADING = 30  # frames over which a given box's difference to its mask's is forgotten
_SURE, _HIDDEN = 0.92, 0.4  # the usual overlap of a box with the true one, on a keyframe and where nothing is seen
_BACKWARD_BLOCK = 24  # frames that are decoded at once
type Frames = list[tuple[int, np.ndarray]]


def _backward(video: Video, last: int) -> Iterator[tuple[int, np.ndarray]]:
    for stop in range(last + 1, 0, -_BACKWARD_BLOCK):
        start = max(0, stop - _BACKWARD_BLOCK)
        yield from reversed(list(enumerate(open_video(video, start=start, stop=stop).frames(), start)))


def _stretches(frames: Iterable[tuple[int, np.ndarray]], is_keyframe: np.ndarray) -> Iterator[Frames]:
    """Yield the frames up to and with each keyframe."""
    stretch = []
    for item in frames:
        stretch.append(item)
        if is_keyframe[item[0]]:
            yield stretch
            stretch = []


@dataclass
class _Track:
    tracker: SamTracker
    start: int
    last_seen: int
    fit: float  # the overlap of the given box with the one around its mask
    is_at_edge: bool = False


class ShotRefollower:
    """Replaces what another tracker found in one shot, wherever the network can follow the object.

    The other's tubes stay where the object is too small, and between two given frames if the network does not arrive
    from the first at the second. Its boxes also stay there if it trusts them more than the network's arrival merits,
    as with people who walk straight, and if the given boxes are not those around masks, as with the legs of flies. Past
    the last given frame, the two boxes are then averaged.
    """

    def __init__(self, tubes: Tubes, given: Tubes, video: Video, networks: Networks, spacing: int) -> None:
        self._tubes, self._given, self._video, self._networks, self._spacing = tubes, given, video, networks, spacing
        self._canvas, self._is_given = Canvas(tubes, video.frame_shape), given.present
        self._is_new, self._confidence = np.zeros(given.present.shape, bool), np.zeros(given.present.shape)
        self._shares = np.zeros(given.present.shape)  # of the network in each box; the rest is the other tracker's
        self._tracks: dict[int, _Track] = {}

    def run(self, extend: bool, n_jobs: int) -> Tubes:
        frames, is_given = np.arange(self._tubes.n_frames), self._is_given
        firsts, lasts = is_given.argmax(axis=1), frames[-1] - is_given[:, ::-1].argmax(axis=1)
        forward = enumerate(open_video(self._video, start=int(firsts.min())).frames(), int(firsts.min()))
        self._pass(forward, is_given, frames < lasts[:, None], 1, extend, n_jobs)
        fits = np.where(is_given, self._confidence, 0)  # which is 0 where the object is too small, too
        is_loose = fits.sum(axis=1) < _USUALLY_TIGHT * np.count_nonzero(fits, axis=1)
        self._shares[is_loose[:, None] & (frames < lasts[:, None])] = 0
        if extend and firsts.any():
            is_first = is_given & (frames == firsts[:, None]) & (frames > 0)
            self._pass(_backward(self._video, int(firsts.max())), is_first, np.zeros_like(is_first), -1, True, n_jobs)
        return self._finish()

    def _pass(
        self,
        frames: Iterable[tuple[int, np.ndarray]],
        is_prompt: np.ndarray,
        is_awaited: np.ndarray,
        way: int,
        extend: bool,
        n_jobs: int,
    ) -> None:
        """Go through the frames one way. ``is_awaited`` is where an object has a further given frame ahead."""
        is_keyframe = np.count_nonzero(is_prompt, axis=0) > 0
        n_left, self._tracks, last = is_keyframe.sum(), {}, Keyframe(-1, np.empty(0), {})
        is_keyframe[:: self._spacing] = is_keyframe[-1] = True
        stretches = _stretches(frames, is_keyframe)
        while (n_left or self._tracks) and (batch := list(islice(stretches, n_jobs))):
            prompters = [Prompter(stretch[-1][1], self._networks) for stretch in batch]
            if self._tracks:
                list(thread_map(lambda prompter: prompter.embedding, prompters, n_jobs))
            for (*inside, (frame, image)), prompter in zip(batch, prompters, strict=True):
                carried, prompted = list(self._tracks), np.flatnonzero(is_prompt[:, frame]).tolist()
                steps = thread_map(partial(self._find, frame, prompter), carried, n_jobs)
                keyframe = Keyframe(frame, image, dict(zip(carried, steps, strict=True)))
                for row in prompted:
                    self._prompt(row, keyframe, prompter, extend or is_awaited[row, frame])
                fill = partial(self._between, [last, keyframe], carried)
                for between in thread_map(fill, inside if carried else (), n_jobs):
                    self._canvas.add(draw(between))
                drawn = [row for row in keyframe.outlines if way > 0 or row not in prompted]
                self._canvas.add(draw(keyframe._replace(outlines={row: keyframe.outlines[row] for row in drawn})))
                self._end_lost_tracks(frame, is_awaited[:, frame])
                last, n_left = keyframe, n_left - bool(prompted)
                progress.report("masks", frame + 1 if way > 0 else len(is_keyframe) - frame, len(is_keyframe))
        for row in list(self._tracks):
            self._accept(row, len(is_keyframe) if way > 0 else -1)

    def _find(self, frame: int, prompter: Prompter, row: int) -> np.ndarray:
        logits, probability = (track := self._tracks[row]).tracker.find(prompter.embedding)
        self._confidence[row, frame] = min(_SURE, track.fit) * probability
        if (inside := logits > 0).any():
            track.last_seen, track.is_at_edge = frame, bool(inside[[0, -1]].any() or inside[:, [0, -1]].any())
        return outlines.from_logits(logits)

    def _prompt(self, row: int, keyframe: Keyframe, prompter: Prompter, goes_on: bool) -> None:
        """Judge the track that arrives at a given frame, and start another."""
        frame, shape, given = keyframe.frame, keyframe.image.shape, self._given
        box, mask = given.boxes[row, frame], given.frame_mask(row, frame) if given.masks else np.zeros(0, bool)
        if not (can_start := is_large(box, shape, self._networks.sam.size)) and row not in self._tracks:
            return
        outline = outlines.from_mask(mask) if mask.any() else prompter.outline(box)
        fit = float(box_iou(box, around := outlines.bounds(outline, shape)))
        if track := self._tracks.pop(row, None):
            on_box, on_mask = box_iou(outlines.bounds(keyframe.outlines[row], shape), np.array([box, around]))
            stretch = row, slice(track.start + 1, frame)
            self._is_new[stretch] = max(on_box, on_mask) >= _LEAST_ARRIVAL
            to_beat = self._tubes.confidence[stretch].sum() / max(1, frame - track.start - 1)
            self._shares[stretch] = min(on_box, track.fit, fit) > to_beat
        keyframe.outlines[row], self._confidence[row, frame] = outline, min(_SURE, fit)
        if can_start and (outline > 0).any():
            self._is_new[row, frame] = True
            if goes_on:
                sam = self._networks.sam
                tracker = SamTracker(sam, prompter.embedding, outlines.draw(outline, (sam.size, sam.size)))
                self._tracks[row] = _Track(tracker, frame, frame, fit)

    def _between(self, ends: list[Keyframe], rows: list[int], item: tuple[int, np.ndarray]) -> Keyframe:
        between = Between(*item, ends)
        for row in rows:
            at_ends = self._confidence[row, [end.frame for end in ends]].mean()
            self._confidence[row, item[0]] = at_ends * (1 + between.agreement(row)) / 2
        return between.outline(rows)

    def _end_lost_tracks(self, frame: int, is_awaited: np.ndarray) -> None:
        for row, track in list(self._tracks.items()):
            if not is_awaited[row] and abs(frame - track.last_seen) > _MOST_HIDDEN * (not track.is_at_edge):
                self._accept(row, self._tubes.n_frames if frame > track.start else -1)

    def _accept(self, row: int, end: int) -> None:
        """End a track that has no given frame ahead, and let it answer for the frames up to ``end``."""
        low, high = sorted(((track := self._tracks.pop(row)).start, end))
        self._is_new[row, low + 1 : high] = True
        self._shares[row, low + 1 : high] = 1 if track.fit >= _TIGHT else 0.5

    def _offsets(self, row: int) -> np.ndarray:
        """Return how the given boxes differ from those around their masks, spread over the frames: (n_frames, 4)."""
        differences, frames = self._given.boxes[row] - self._canvas.boxes[row], np.arange(self._tubes.n_frames)
        if not len(known := np.flatnonzero(~np.isnan(differences[:, 0]))):
            return np.zeros((len(frames), 4))
        beyond = abs(frames - frames.clip(known[0], known[-1]))
        spread = np.transpose([np.interp(frames, known, side) for side in differences[known].T])
        return spread * np.exp(-beyond / _FADING)[:, None]

    def _finish(self) -> Tubes:
        tubes, is_new, drawn = self._tubes, self._is_new, self._canvas.boxes
        moved = (drawn + [self._offsets(row) for row in range(len(tubes))]).clip(0, self._video.frame_shape[::-1] * 2)
        moved = np.where((moved[..., 2:] > moved[..., :2]).all(axis=2, keepdims=True), moved, drawn)
        is_seen, is_near = ~np.isnan(drawn[..., 0]), box_iou(moved, tubes.boxes) > _NEAR
        has_box = is_new & (self._shares > 0)
        is_new, is_hidden = has_box | (is_new & is_near), has_box & ~is_seen
        shares = np.where(is_near, self._shares, 1)[..., None]
        boxes = np.where(has_box[..., None], shares * moved + (1 - shares) * np.nan_to_num(tubes.boxes), tubes.boxes)
        boxes[is_hidden] = interpolate_boxes(boxes)[is_hidden]
        return replace(
            tubes,
            boxes=boxes,
            masks=self._canvas.masks(is_new),
            occluded=np.where(is_new, is_hidden, tubes.occluded),
            confidence=np.where(has_box, np.where(is_hidden, _HIDDEN, self._confidence), tubes.confidence),
        )
