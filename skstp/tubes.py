"""Tubes: a box per frame for each of several objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from skstp.masks import TubeMask

if TYPE_CHECKING:
    from skstp.io.video import Video

MAX_ID = 2**53 - 1
"""The largest id, which is the largest integer that every reader of JSON keeps exact."""


def box_of(mask: np.ndarray) -> np.ndarray:
    """Return the tight box around a frame's mask, or NaN if it is empty."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1] if rows.size else [np.nan] * 4, np.float32)


def box_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the intersection over union of boxes that broadcast together; 0 where either is missing or empty."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    shared = width.clip(0) * height.clip(0)
    union = box_area(a) + box_area(b) - shared
    return np.divide(shared, union, out=np.zeros(union.shape, np.result_type(union, np.float32)), where=union > 0)


def box_area(boxes: np.ndarray) -> np.ndarray:
    """Return the areas of boxes of shape (..., 4)."""
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def _check_boxes(boxes: Any) -> np.ndarray:
    boxes = np.asarray(boxes, np.float32)
    if boxes.ndim not in (2, 3) or boxes.shape[-1] != 4:
        raise ValueError(f"Boxes must have the shape (n_tubes, n_frames, 4) or (n_frames, 4); got {boxes.shape}.")
    boxes = boxes[None] if boxes.ndim == 2 else boxes
    x0, y0, x1, y1 = np.moveaxis(boxes, -1, 0)
    sound = ((x0 <= x1) & (y0 <= y1) & np.isfinite(x1 - x0 + y1 - y0)) | (
        np.isnan(x0) & np.isnan(y0) & np.isnan(x1) & np.isnan(y1)
    )
    if not sound.all():
        tube, frame = np.argwhere(~sound)[0]
        fault = "inverted" if np.isfinite(boxes[tube, frame]).all() else "not finite"
        raise ValueError(
            f"The box {boxes[tube, frame].tolist()} of tube {tube} in frame {frame} is {fault}. Give x0, y0, x1, y1 "
            "(corners, not a width and a height), or four NaN for a frame with no box."
        )
    return boxes


def _check_ids(ids: Any, n_tubes: int) -> np.ndarray:
    ids = np.arange(n_tubes) if ids is None else np.array(ids, ndmin=1)
    if ids.shape != (n_tubes,):
        raise ValueError(f"There are {n_tubes} tubes but ids has the shape {ids.shape}. Give one for each tube.")
    if n_tubes and (ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() > MAX_ID):
        raise ValueError(f"ids must be integers from 0 to {MAX_ID}; got {ids}. Put text in names.")
    values, counts = np.unique(ids, return_counts=True)
    if len(values) < n_tubes:
        raise ValueError(f"Several tubes have the id {values[counts > 1][0]}. Give each tube its own.")
    return ids.astype(np.int64)


def _check_flags(flags: Any, name: str, shape: tuple[int, ...], default: bool) -> np.ndarray:
    flags = np.full(shape, default) if flags is None else np.array(flags, ndmin=len(shape))
    if flags.shape != shape or (flags.size and flags.dtype != bool):
        raise ValueError(
            f"{name} must be a bool array of the shape {shape}, to match the boxes; got {flags.dtype} {flags.shape}."
        )
    return flags.astype(bool, copy=False)


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Tubes:
    """The tubes of one video or shot: proposals, best first, or ground truth.

    Index it with an integer, a slice, or an array of indices or of booleans to get another `Tubes`.
    A tube that is picked more than once keeps its id the first time, and its copies get new ones.

    Parameters
    ----------
    boxes : array of shape (n_tubes, n_frames, 4) or (n_frames, 4)
        ``x0, y0, x1, y1`` in pixels of the input, 0-based, with exclusive ends. NaN marks a frame with no box.
    scores : array of shape (n_tubes,), optional
        Each tube's estimated overlap with an object. NaN by default.
    masks : sequence, optional
        For each tube a bool array (n_frames, height, width), or an object that gives one frame of it when indexed.
    names : sequence of str, optional
        The class of each tube, which many may share.
    ids : int array of shape (n_tubes,), optional
        The identity of each tube: unique, and not negative. It stays with the tube through indexing, files, pages and
        overlays. By default, 0 to ``n_tubes - 1``.
    observed : bool array of shape (n_frames,), optional
        The frames that were looked at or labelled; by default, all. The others hold no box, which there does not mean
        that they hold no object, so they are never exported as empty.
    occluded : bool array of shape (n_tubes, n_frames), optional
        Where a tube has a box but is hidden. False by default, and wherever there is no box.
    frame_shape : (int, int), optional
        The height and width of the video.
    start, stride : int
        ``boxes[:, k]`` belongs to frame ``start + k * stride`` of the source.
    video : Video, optional
        A lazy handle on the frames that the boxes belong to, for display.

    Examples
    --------
    >>> tubes = Tubes([[[0, 0, 4, 2], [1, 0, 5, 2]]], scores=[0.8])
    >>> tubes[tubes.scores > 0.5]
    Tubes(1 tube, 2 frames)
    """

    boxes: np.ndarray
    scores: np.ndarray
    masks: tuple[TubeMask, ...] | None
    names: tuple[str, ...] | None
    ids: np.ndarray
    observed: np.ndarray
    occluded: np.ndarray
    frame_shape: tuple[int, int] | None
    start: int
    stride: int
    video: "Video | None" = field(default=None)

    def __init__(
        self,
        boxes: Any,
        scores: Any = None,
        *,
        masks: Sequence[TubeMask] | np.ndarray | None = None,
        names: Sequence[str] | None = None,
        ids: Any = None,
        observed: Any = None,
        occluded: Any = None,
        frame_shape: Sequence[int] | None = None,
        start: int = 0,
        stride: int = 1,
        video: "Video | None" = None,
    ) -> None:
        boxes = _check_boxes(boxes)
        per_tube: dict[str, Any] = {
            "scores": np.full(len(boxes), np.nan, np.float32)
            if scores is None
            else np.array(scores, np.float32, ndmin=1),
            "masks": None if masks is None else tuple(masks),
            "names": None if names is None else tuple(map(str, names)),
        }
        for name, values in per_tube.items():
            if values is not None and len(values) != len(boxes):
                raise ValueError(f"There are {len(boxes)} tubes but {len(values)} {name}. Give one for each tube.")
        shape = None if frame_shape is None else (int(frame_shape[0]), int(frame_shape[1]))
        for mask in per_tube["masks"] or ():
            if isinstance(mask, np.ndarray):
                shape = shape or mask.shape[-2:]
                if mask.shape != (expected := (boxes.shape[1], *shape)):
                    raise ValueError(f"A mask has the shape {mask.shape}. Give each the boxes' frames: {expected}.")
        present = ~np.isnan(boxes[..., 0])
        observed = _check_flags(observed, "observed", present.shape[1:], True)
        if (unobserved := np.flatnonzero(present.any(axis=0) & ~observed)).size:
            raise ValueError(f"Frame {unobserved[0]} has a box but is not observed. Set observed there, or remove it.")
        occluded = _check_flags(occluded, "occluded", present.shape, False) & present
        vars(self).update(ids=_check_ids(ids, len(boxes)), observed=observed, occluded=occluded)
        vars(self).update(per_tube, boxes=boxes, frame_shape=shape, start=int(start), stride=int(stride), video=video)

    @classmethod
    def from_masks(cls, masks: Any, **attributes: Any) -> "Tubes":
        """Make tubes from masks of shape (n_tubes, n_frames, height, width) or (n_frames, height, width)."""
        masks = np.asarray(masks, bool)
        if masks.ndim not in (3, 4):
            raise ValueError(f"Masks must have the shape (n_tubes, n_frames, height, width); got {masks.shape}.")
        masks = masks[None] if masks.ndim == 3 else masks
        boxes = np.reshape([[box_of(frame) for frame in mask] for mask in masks], (*masks.shape[:2], 4))
        return cls(boxes, masks=masks, frame_shape=masks.shape[2:], **attributes)

    @property
    def n_frames(self) -> int:
        return int(self.boxes.shape[1])

    @property
    def frames(self) -> np.ndarray:
        """The number in the source of each frame."""
        return self.start + self.stride * np.arange(self.n_frames)

    @property
    def present(self) -> np.ndarray:
        """Whether each tube has a box in each frame, of shape (n_tubes, n_frames)."""
        return ~np.isnan(self.boxes[..., 0])

    def frame_mask(self, index: int, frame: int) -> np.ndarray:
        """Return a tube's mask in one frame, a bool array (height, width). It never leaves the tube's box."""
        if self.masks is None:
            raise ValueError("These tubes have boxes only. Use their boxes, or build them with Tubes.from_masks.")
        frame = range(self.n_frames)[frame]
        whole = self.masks[index][frame]
        mask = np.zeros(whole.shape, bool)
        if not np.isnan(box := self.boxes[index, frame]).any():
            x0, y0, x1, y1 = np.rint(box).clip(0).astype(int)
            mask[y0:y1, x0:x1] = whole[y0:y1, x0:x1]
        return mask

    def mask(self, index: int) -> np.ndarray:
        """Return a tube's mask, a bool array (n_frames, height, width)."""
        return np.stack([self.frame_mask(index, frame) for frame in range(self.n_frames)])

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, key: Any) -> "Tubes":
        chosen = np.atleast_1d(np.arange(len(self))[key])
        ids = self.ids[chosen]
        is_repeat = np.ones(len(ids), bool)
        is_repeat[np.unique(ids, return_index=True)[1]] = False
        ids[is_repeat] = self.ids.max(initial=0) + 1 + np.arange(is_repeat.sum())
        return replace(
            self,
            ids=ids,
            occluded=self.occluded[chosen],
            boxes=self.boxes[chosen],
            scores=self.scores[chosen],
            masks=self.masks and tuple(self.masks[index] for index in chosen),
            names=self.names and tuple(self.names[index] for index in chosen),
        )

    def __iter__(self) -> Iterator["Tubes"]:
        return (self[index] for index in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """Be one element to NumPy, not a sequence, so that ``cross_val_predict`` can join lists of tubes."""
        holder = np.empty(1, object)
        holder[0] = self
        return holder.reshape(())

    def _repr_html_(self) -> str:
        from skstp.plot.notebook import tubes_html  # only a notebook pays for the import

        return tubes_html(self)

    def __repr__(self) -> str:
        start = f" from frame {self.start}" if self.start else ""
        return (
            f"Tubes({len(self)} tube{'s' * (len(self) != 1)}, {self.n_frames} frame{'s' * (self.n_frames != 1)}{start})"
        )


def check_truth(
    y: Any, names: Sequence[str], lengths: Sequence[int], shapes: Sequence[Any] | None = None
) -> list[Tubes]:
    """Return the truth ``y`` as one `Tubes` for each video, given their names, frame counts and known frame shapes."""
    if y is None:
        raise ValueError("This needs ground truth, but y is None. Pass one Tubes or array of boxes per video.")
    if isinstance(y, Tubes) or (isinstance(y, np.ndarray) and y.dtype != object and y.ndim < 3):
        raise TypeError("y must have one entry per video, and got the tubes of a single one. Wrap it in a list.")
    if len(y) != len(names):
        raise ValueError(f"X has {len(names)} videos but y has {len(y)} entries. Give one entry of y per video.")
    truths = []
    for index, (entry, name, length) in enumerate(zip(y, names, lengths, strict=True)):
        try:
            truth = entry if isinstance(entry, Tubes) else Tubes(entry)
        except (TypeError, ValueError) as error:
            raise ValueError(f"y[{index}], the truth of {name}: {error}") from None
        if truth.n_frames != length:
            raise ValueError(
                f"{name} has {length} frames but y[{index}] has {truth.n_frames}. "
                "Give a box for every frame, with NaN where there is none."
            )
        if shapes and shapes[index] and truth.frame_shape not in (None, tuple(shapes[index])):
            raise ValueError(
                f"{name} has frames of the shape {shapes[index]} but y[{index}] is for {truth.frame_shape}. "
                "Give boxes and masks at the resolution of the video."
            )
        truths.append(truth)
    return truths
