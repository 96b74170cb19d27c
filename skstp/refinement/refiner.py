"""`MaskRefiner`: from `Tubes` to `Tubes` with better masks."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from skstp.detections.pretrained import SIZE
from skstp.io.video import Video
from skstp.networks.detr import DETR, Detr
from skstp.networks.network import DEVICE, PRECISION
from skstp.networks.sam import SAM, Sam
from skstp.proposals.base import TubePredictor
from skstp.refinement.canvas import Canvas
from skstp.refinement.following import ShotRefollower
from skstp.refinement.prompting import Networks, is_large
from skstp.refinement.redrawing import Redrawer
from skstp.runtime.estimator import N_JOBS, PATH, Rule, integer, one_of
from skstp.runtime.threads import count_threads, map_videos
from skstp.tubes import Tubes, box_iou, box_of

_SAME_IOU = 0.9
_N_SAMPLES = 9
_SIZES = Rule(lambda value: integer(128, 1024).accepts(value) and value % 32 == 0, "a multiple of 32 from 128 to 1024")


def _frames_of(video: Video, tubes: Tubes) -> Iterator[np.ndarray]:
    count = 0
    for count, frame in enumerate(video.frames(), 1):  # noqa: B007
        yield frame
    if count < tubes.n_frames:
        raise ValueError(f"The tubes go on after the end of {video.name}. Give them the video that they belong to.")


def _have_tight_boxes(tubes: Tubes, wanted: np.ndarray) -> np.ndarray:
    """Return which tubes' boxes are just those around their masks, by a few of the ``wanted`` frames.

    Other boxes come from a detector or a person. They hold legs and hidden parts too, and so are better than a mask's.
    """
    is_tight = np.zeros(len(tubes), bool)
    for row, mask in enumerate(tubes.masks or ()):
        frames = np.flatnonzero(wanted[row])[:: wanted[row].sum() // _N_SAMPLES + 1].tolist()
        is_tight[row] = 2 * sum(np.allclose(box_of(mask[t]), tubes.boxes[row, t], atol=0.5) for t in frames) > len(
            frames
        )
    return is_tight


def _repeats(tubes: Tubes, boxes: np.ndarray) -> list[int]:
    """Return the alternatives in a list of proposals whose new boxes repeat those of an earlier tube."""
    rows = np.flatnonzero(~np.isnan(boxes[..., 0]).all(axis=1) & tubes.primary.any())
    drawn = boxes[rows]
    return [
        row
        for place, row in enumerate(rows.tolist())
        if not tubes.primary[row]
        and box_iou(drawn[place], drawn[:place]).sum(axis=1).max(initial=0) > _SAME_IOU * tubes.present[row].sum()
    ]


class MaskRefiner(TubePredictor):
    """Draw the outlines of tubes at the input's resolution, with SAM 2 on keyframes and the flow between them.

    It maps each video's `Tubes` to `Tubes` in the same order, with the same ids, names and scores. They must know their
    ``video``, as proposals do, and what ``read_tubes(path, video=)`` gives. Boxes that were tight around their masks
    follow the new ones. Other boxes are kept, and get masks within them, whether or not they had any. Hidden stretches
    stay as they are, and so do masks that are too small for the network, and alternatives that would become copies of
    earlier tubes. It learns nothing, and needs the extra ``detect``.

    Parameters
    ----------
    model : str or path, default "facebook/sam2.1-hiera-tiny"
        The name on the Hugging Face hub, or the folder, of a SAM 2 video model.
    detector : str, path or None, default "facebook/detr-resnet-50"
        A DETR, whose boxes are the prompts for the parts of a tube, such as a horse and its rider. With None, each
        tube's own box is the only prompt, which is faster.
    size : int, default 448
        The side of the square to which frames are scaled: a multiple of 32, up to 1024. Larger outlines smaller
        objects, and 1024 takes several times as long.
    spacing : int, default 3
        The least frames from one keyframe to the next. Where the flow carries a mask well, they are twice as far
        apart. A higher value is faster, and misses quick changes of shape. Try 1 to 8.
    n_tubes : int or None, default 20
        How many tubes, from the first, to refine. The head of a list, and tubes with no masks, are refined however
        many they are. None is all. Try 1 to 100.
    device : str, default "auto"
        A device of PyTorch. ``"auto"`` is a CUDA GPU if there is one, and otherwise the CPU.
    precision : {"auto", "float32", "bfloat16"}, default "auto"
        ``"auto"`` is bfloat16 on a CPU that has instructions for it, where it is faster, and otherwise float32.
    memory : path or None, default None
        A folder in which to cache the networks' outputs, at 1.6 MB a keyframe. In `skstp.propose` and `skstp.follow`,
        None takes the segmenter's.
    n_jobs : int or None, default None
        Threads, over videos and within them. None is 1, and -1 is all cores. The result does not depend on it.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "model": PATH,
        "detector": PATH | one_of(None),
        "size": _SIZES,
        "spacing": integer(1, 32),
        "n_tubes": integer(0) | one_of(None),
        "device": DEVICE,
        "precision": PRECISION,
        "memory": PATH | one_of(None),
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        model: str | os.PathLike[str] = SAM,
        *,
        detector: str | os.PathLike[str] | None = DETR,
        size: int = 448,
        spacing: int = 3,
        n_tubes: int | None = 20,
        device: str = "auto",
        precision: str = "auto",
        memory: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.model = model
        self.detector = detector
        self.size = size
        self.spacing = spacing
        self.n_tubes = n_tubes
        self.device = device
        self.precision = precision
        self.memory = memory
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters, and that X has a `Tubes` for each video."""
        self._check_records(X, Tubes, "TubeProposer")
        return self

    def predict(self, X: Any) -> list[Tubes]:
        """Return each video's `Tubes`, refined."""
        return map_videos(self._refine, self._check_records(X, Tubes, "TubeProposer"), self.n_jobs)

    def _networks(self) -> Networks:
        detr = None if self.detector is None else Detr(self.detector, SIZE, self.device, self.precision)
        return Networks(Sam(self.model, self.size, self.device, self.precision), detr, self.memory)

    def _load(self) -> None:
        for network in filter(None, self._networks()[:2]):
            network.load()

    def _video_of(self, tubes: Tubes) -> Video:
        if tubes.video is None:
            raise ValueError("MaskRefiner needs the tubes' frames. Read them with read_tubes(path, video=video).")
        if tubes.frame_shape not in (None, shape := tubes.video.frame_shape):
            raise ValueError(
                f"The tubes are for frames of the shape {tubes.frame_shape}, but {tubes.video.name} has {shape}. "
                "Give them the video that they belong to."
            )
        # Tubes that were given their handle later may count from its first frame, or be given all of the source.
        start, stride = max(tubes.start, tubes.video.start), max(tubes.stride, tubes.video.stride)
        return replace(tubes.video, start=start, stop=start + (tubes.n_frames - 1) * stride + 1, stride=stride)

    def _wanted(self, tubes: Tubes, frame_shape: tuple[int, int]) -> np.ndarray:
        """Return which masks to draw: (n_tubes, n_frames)."""
        wanted = tubes.present & ~tubes.occluded
        if tubes.masks:
            is_chosen = tubes.primary.copy()
            is_chosen[: self.n_tubes] = True
            wanted &= is_chosen[:, None] & is_large(tubes.boxes, frame_shape, self.size)
        return wanted

    def _refine(self, tubes: Tubes, n_jobs: int) -> Tubes:
        if not tubes.present.any():
            return tubes
        video = self._video_of(tubes)
        canvas, wanted = Canvas(tubes, video.frame_shape), self._wanted(tubes, video.frame_shape)
        for masks in Redrawer(tubes, wanted, self._networks(), self.spacing).run(_frames_of(video, tubes), n_jobs):
            canvas.add(masks)
        is_new = ~np.isnan(canvas.boxes[..., 0])
        is_new[_repeats(tubes, canvas.boxes) if tubes.masks else []] = False
        is_moved = is_new & _have_tight_boxes(tubes, wanted)[:, None]
        boxes = np.where(is_moved[..., None], canvas.boxes, tubes.boxes)
        return replace(tubes, boxes=boxes, masks=canvas.masks(is_new), frame_shape=video.frame_shape)

    def _follow(self, tubes: Tubes, given: Tubes, video: Video, extend: bool) -> Tubes:
        """Return what `skstp.follow` found in one shot, followed again by the network. ``given`` has the same rows."""
        follower = ShotRefollower(tubes, given, video, self._networks(), self.spacing)
        return follower.run(extend, count_threads(self.n_jobs))
