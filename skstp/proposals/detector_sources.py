"""Sources that link a detector's boxes into tubes: the user's own detector, or a pretrained one."""

import os
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.pipeline import Pipeline

from skstp.detections.files import DetectionFiles, check_distinct, detections_in
from skstp.detections.functions import cached_detections, call_detector
from skstp.detections.joining import append_tubes, carried, join_tracks, novel
from skstp.detections.pretrained import LIVING, SIZE, detect
from skstp.detections.record import FrameDetections
from skstp.detections.tracks import Keyframe, band_colours, link_keyframes, own_speeds, unsure_gaps
from skstp.io.video import Video, open_video
from skstp.networks.detr import DETR, Detr
from skstp.networks.network import DEVICE, PRECISION
from skstp.proposals.boxes import hold_ends, video_tubes
from skstp.proposals.following import follow_given
from skstp.proposals.objectness_map import ObjectnessMap
from skstp.proposals.sources import TubeSource
from skstp.runtime import progress
from skstp.runtime.estimator import CALLABLE, N_JOBS, PATH, Rule, as_tuple, integer, number, one_or_several
from skstp.runtime.threads import thread_map
from skstp.tubes import Tubes, interpolate_boxes

_FILES = DetectionFiles()
_TYPICAL_OVERLAP = 0.75  # of a sure and long track with its object
_LONG_TRACK = 75  # frames
_MOST_ALTERNATIVES = 20
_LEAST_SPEED = 0.005  # in its own sizes a frame, of a thing that moves


def _scores(tracks: Tubes) -> np.ndarray:
    """Estimate each track's overlap with an object. A short one is often only a piece of it."""
    lengths = (~np.isnan(interpolate_boxes(tracks.boxes)[..., 0])).sum(axis=1) / min(_LONG_TRACK, tracks.n_frames)
    return _TYPICAL_OVERLAP * tracks.scores * np.sqrt(lengths.clip(max=1))


class DetectionSource(TubeSource):
    """The base of sources whose tubes are not pooled and ranked, but join the ranked list by their own scores."""

    _is_trusted: ClassVar[bool]
    _rules: ClassVar[dict[str, Rule]] = {
        "spacing": integer(1, 100),
        "min_score": one_or_several(number(0, 1)),
        "max_link_cost": number(0),
        "max_gap": integer(1, 1000),
    }
    spacing: int
    min_score: float | tuple[float, ...]
    max_link_cost: float
    max_gap: int

    def _check_videos(self, videos: list[Video | None]) -> None:
        """Raise unless the source can serve all of these videos."""

    def _video(self, objectness: ObjectnessMap) -> Video:
        if (video := objectness.hierarchy.video) is None:
            raise ValueError(f"{type(self).__name__} needs the frames. Pass video= to skstp.io.read_hierarchy.")
        return video

    def _keyframes(
        self,
        objectness: ObjectnessMap,
        detect: Callable[[int, np.ndarray], FrameDetections],
        chosen: Collection[int],
        n_jobs: int | None = None,
    ) -> list[Keyframe]:
        """Return what ``detect`` finds in the chosen frames."""
        keyframes = []

        def look(item: tuple[int, np.ndarray]) -> Keyframe:
            found = detect(*item).distinct(min(as_tuple(self.min_score)), item[1].shape)
            return Keyframe(item[0], found, band_colours(item[1], found.boxes))

        stream = (item for item in enumerate(self._video(objectness).frames() if chosen else ()) if item[0] in chosen)
        for keyframe in thread_map(look, stream, n_jobs):
            keyframes.append(keyframe)
            progress.report("detector", len(keyframes), len(chosen))
        return keyframes

    def _tubes(self, objectness: ObjectnessMap, keyframes: list[Keyframe]) -> Tubes:
        """Return the tracks at the first ``min_score``, and then the best of those that each further one adds."""
        superpixels, flow = objectness.hierarchy.superpixels, objectness.statistics.flow
        tracks, *further = (
            link_keyframes(
                [each.above(score) for each in keyframes], superpixels, flow, self.max_link_cost, self.max_gap
            )
            for score in as_tuple(self.min_score)
        )
        tubes = self._complete(objectness, tracks)
        tubes = replace(tubes, primary=self._are_primary(objectness, tracks, tubes, [each.frame for each in keyframes]))
        for tracks in further:
            rows = novel(interpolate_boxes(tracks.boxes), tubes.boxes)
            rows = rows[np.argsort(-_scores(tracks)[rows], kind="stable")[:_MOST_ALTERNATIVES]]
            tubes = append_tubes(tubes, self._complete(objectness, tracks[rows]))
        return tubes

    def _are_primary(self, objectness: ObjectnessMap, tracks: Tubes, tubes: Tubes, frames: list[int]) -> np.ndarray:
        """Return which tracks, with boxes on keyframes alone and as whole ``tubes``, belong in the head."""
        return np.ones(len(tracks), bool)

    def _complete(self, objectness: ObjectnessMap, tracks: Tubes) -> Tubes:
        """Return the tracks with boxes and masks between their keyframes."""
        followed = follow_given(objectness, tracks, extend=False) if len(tracks) else replace(tracks, masks=())
        return video_tubes(
            objectness.hierarchy,
            interpolate_boxes(tracks.boxes),
            scores=_scores(tracks),
            masks=followed.masks,
            names=tracks.names if any(tracks.names or ()) else None,
            occluded=(followed.occluded | ~followed.present) & ~tracks.present,
        )

    def _join(self, ranked: Tubes, objectness: ObjectnessMap, full_duration: bool) -> Tubes:
        (tracks,) = self.transform([objectness])
        if full_duration:
            tracks = replace(tracks, boxes=hold_ends(tracks.boxes), occluded=tracks.occluded | ~tracks.present)
        return join_tracks(ranked, tracks, self._is_trusted)


class DetectorSource(DetectionSource):
    """A source that turns the boxes or masks of your own detector into tubes with masks. It needs no PyTorch.

    Detections are linked by the flow, and by their sizes, colours and names. A tube keeps the detector's boxes, goes
    in a line between them, and has the name that most of them have. In a `TubeProposer` these tubes join the head of
    the list, where they replace those of other sources on the same objects. Adding this source needs no refit.

    Parameters
    ----------
    detector : callable or path
        A callable takes an RGB frame. It returns boxes (n, 4) as ``x0, y0, x1, y1`` in pixels, those with a score
        (n, 5), bool masks (n, height, width), or a dict with ``"boxes"`` or ``"masks"``, and optionally ``"scores"``
        and ``"names"``. Its results are cached in the segmenter's ``memory``. A path is a file of detections as MOT,
        COCO or CSV, or a folder of YOLO labels. It needs no ids, and any are ignored. ``{stem}`` in it stands for the
        video's name without its suffix. A file that has served one video is refused for another.
    spacing : int, default 1
        The frames from one keyframe to the next. A higher value is faster, and loses quick objects. Try 1 to 6.
    min_score : float or tuple of float, default 0.5
        Detections with a lower score are left out. Those with none count as 1. Try 0.2 to 0.9. Further values add
        alternatives, which come after the head.
    max_link_cost : float, default 3.5
        How unlike in position, size and colour two tracks may be and still be linked. A higher value gives fewer
        broken tracks, and more that switch to another object. Try 2.5 to 4.5.
    max_gap : int, default 64
        About the most frames from one detection of an object to the next. Try one to three seconds' worth.

    Examples
    --------
    >>> import skstp
    >>> video = np.zeros((8, 48, 64, 3), np.uint8)
    >>> video[:, 10:30, 20:44] = 255
    >>> source = DetectorSource(lambda frame: {"masks": frame[None, ..., 0] > 0, "names": ["lamp"]})
    >>> tubes = skstp.propose(video, "auto", skstp.load_pipeline().set_params(propose__sources=[source]))
    >>> tubes.names, tubes.boxes[0, 0].tolist()
    (('lamp',), [20.0, 10.0, 44.0, 30.0])
    """

    _is_trusted = True
    _rules: ClassVar[dict[str, Rule]] = DetectionSource._rules | {"detector": CALLABLE | PATH}

    def __init__(
        self,
        detector: Callable[[np.ndarray], Any] | str | os.PathLike[str] | None = None,
        *,
        spacing: int = 1,
        min_score: float | tuple[float, ...] = 0.5,
        max_link_cost: float = 3.5,
        max_gap: int = 64,
    ) -> None:
        self.detector = detector
        self.spacing = spacing
        self.min_score = min_score
        self.max_link_cost = max_link_cost
        self.max_gap = max_gap

    def find_tubes(self, objectness: ObjectnessMap) -> Tubes:
        """Return the tubes of one video."""
        detector, video, hierarchy = self.detector, self._video(objectness), objectness.hierarchy
        if callable(detector):
            frames = self._spaced(range(hierarchy.n_frames))
            known = cached_detections(detector, video, frames, hierarchy.memory)
            keyframes = self._keyframes(
                objectness, lambda t, frame: known[t] if known else call_detector(detector, frame), frames
            )
        else:
            listed = _FILES.read(str(detector), video, hierarchy.n_frames)
            frames = self._spaced(np.flatnonzero(listed.observed).tolist() or [0])
            keyframes = self._keyframes(objectness, lambda t, frame: detections_in(listed, t, frame.shape), frames)
        return self._tubes(objectness, keyframes)

    def _spaced(self, frames: Sequence[int]) -> set[int]:
        return {*frames[:: self.spacing], frames[-1]}

    def _check_videos(self, videos: list[Video | None]) -> None:
        if not callable(self.detector):
            check_distinct(str(self.detector), filter(None, videos))


def check_detection_files(pipeline: Pipeline, videos: Sequence[Any]) -> None:
    """Raise if two videos would get one file of detections. Processes that take one video each cannot see that."""
    for part in pipeline.get_params().values():
        if isinstance(part, DetectorSource) and not callable(part.detector):
            part._check_videos(list(map(open_video, videos)))


class DetrSource(DetectionSource):
    """A source that runs a pretrained DETR on keyframes, and links its boxes as `DetectorSource` does.

    It needs the extra ``detect``. Sure tracks of people, of animals and of things that move join the head of the list.
    The others, such as parked cars and carried bags, come soon after it. A tube of another source stays in the head
    if the network finds little on it, so objects of unknown classes are not lost. The network's outputs are cached in
    the segmenter's ``memory``. Adding this source needs no refit.

    Parameters
    ----------
    model : str or path, default "facebook/detr-resnet-50"
        The name on the Hugging Face hub, or the folder, of a DETR with a ResNet-50.
    size : int, default 800
        The longer side to which frames are scaled. Larger finds smaller objects, and is slower. Try 480 to 1333.
    spacing : int, default 3
        The least frames from one keyframe to the next. They are twice as far apart where every detection plainly goes
        on and none is new. A higher value is faster, and loses quick objects. Try 1 to 6.
    min_score : float or tuple of float, default (0.9, 0.5)
        Detections with a lower probability are left out. Try 0.7 to 0.95. Further values add alternatives, among which
        are the objects of classes that the network does not know.
    head_score : float, default 0.97
        The mean probability that a track needs to join the head. A lower value finds more objects, and more false
        ones. Try 0.9 to 0.99.
    max_link_cost : float, default 3.5
    max_gap : int, default 64
        As in `DetectorSource`.
    device : str, default "auto"
        A device of PyTorch. ``"auto"`` is a CUDA GPU if there is one, and otherwise the CPU.
    precision : {"auto", "float32", "bfloat16"}, default "auto"
        ``"auto"`` is bfloat16 on a CPU that has instructions for it, where it is faster, and otherwise float32.
    n_jobs : int or None, default None
        Threads. Within a `TubeProposer`, None takes the proposer's. The result does not depend on it.
    """

    _is_trusted = False
    _rules: ClassVar[dict[str, Rule]] = DetectionSource._rules | {
        "model": PATH,
        "size": integer(32, 4096),
        "head_score": number(0, 1),
        "device": DEVICE,
        "precision": PRECISION,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        model: str | os.PathLike[str] = DETR,
        *,
        size: int = SIZE,
        spacing: int = 3,
        min_score: float | tuple[float, ...] = (0.9, 0.5),
        head_score: float = 0.97,
        max_link_cost: float = 3.5,
        max_gap: int = 64,
        device: str = "auto",
        precision: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.model = model
        self.size = size
        self.spacing = spacing
        self.min_score = min_score
        self.head_score = head_score
        self.max_link_cost = max_link_cost
        self.max_gap = max_gap
        self.device = device
        self.precision = precision
        self.n_jobs = n_jobs

    def find_tubes(self, objectness: ObjectnessMap) -> Tubes:
        """Return the tubes of one video."""
        network, hierarchy, video = self._network(), objectness.hierarchy, self._video(objectness)

        def look_at(frames: set[int]) -> list[Keyframe]:
            return self._keyframes(
                objectness, lambda _, frame: detect(network, frame, hierarchy.memory), frames, self.n_jobs
            )

        # Frames count from the start of the whole video, so that windows and the refiner choose the same ones.
        offset, step, last = video.start // video.stride, 2 * self.spacing, hierarchy.n_frames - 1
        keyframes = look_at({0, *range(-offset % step, last, step), last})
        halfway = range((self.spacing - offset) % step, last, step)
        likely = [each.above(as_tuple(self.min_score)[0]) for each in keyframes]
        gaps = unsure_gaps(likely, hierarchy.superpixels, objectness.statistics.flow, self.head_score)
        times = [each.frame for each in keyframes]
        needed = {frame for frame in halfway if bisect_left(times, frame) - 1 in gaps}
        return self._tubes(objectness, sorted([*keyframes, *look_at(needed)], key=lambda each: each.frame))

    def _are_primary(self, objectness: ObjectnessMap, tracks: Tubes, tubes: Tubes, frames: list[int]) -> np.ndarray:
        moves = own_speeds(tracks, objectness.hierarchy.superpixels, objectness.statistics.own_flow) > _LEAST_SPEED
        # What the network takes for an object only now and then is mostly of a class that it does not know.
        is_steady = 2 * tracks.present.sum(axis=1) > tubes.present[:, frames].sum(axis=1)
        primary = (tracks.scores >= self.head_score) & is_steady & (moves | np.isin(tracks.names or (), LIVING))
        return primary & ~carried(replace(tubes, primary=primary))

    def _network(self) -> Detr:
        return Detr(self.model, self.size, self.device, self.precision)

    def _load(self) -> None:
        self._network().load()
