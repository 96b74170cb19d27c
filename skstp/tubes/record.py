"""The record of tubes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from skstp.masks import TubeMask
from skstp.runtime.display import render_html
from skstp.tubes.boxes import box_of
from skstp.tubes.checks import check_boxes, check_confidence, check_flags, check_ids
from skstp.tubes.ids import picked_ids, with_distinct_ids
from skstp.tubes.timeline import concatenated_fields, frame_range, reindexed_fields

if TYPE_CHECKING:
    from skstp.io.video import Video


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Tubes:
    """The tubes of one video or shot: proposals, best first, or ground truth.

    Index it by position with an integer, a slice, or an array of indices or of booleans to get another `Tubes`.
    A tube that is picked more than once keeps its id the first time, and its copies get new ones. A second index,
    an integer or a slice, cuts the tubes in time: ``tubes[:, 40:50]`` is ``boxes[:, 40:50]`` with all that goes
    with it. `select` picks by id, and `reindex` by the source's frame numbers.

    Parameters
    ----------
    boxes : array of shape (n_tubes, n_frames, 4) or (n_frames, 4)
        ``x0, y0, x1, y1`` in pixels of the input, 0-based, with exclusive ends. NaN marks a frame with no box.
    scores : array of shape (n_tubes,), optional
        Each tube's estimated overlap with an object. NaN by default.
    masks : sequence, optional
        For each tube a bool array (n_frames, height, width), or an object that gives one frame of it when indexed.
    names : str or sequence of str, optional
        The class of each tube, which many may share, or one for all.
    ids : int array of shape (n_tubes,), optional
        The identity of each tube: unique, and not negative. It stays with the tube through indexing, files, pages and
        overlays. By default, 0 to ``n_tubes - 1``.
    observed : bool array of shape (n_frames,), optional
        The frames that were looked at or labelled; by default, all. The others hold no box, which there does not mean
        that they hold no object, so they are never exported as empty.
    occluded : bool array of shape (n_tubes, n_frames), optional
        Where a tube has a box but is hidden. False by default, and wherever there is no box.
    confidence : array of shape (n_tubes, n_frames), optional
        How far each box can be trusted, in 0..1, as `skstp.follow` estimates it. NaN where that is not known, which
        is the default, and wherever there is no box.
    primary : bool array of shape (n_tubes,), optional
        Among proposals, the head of the list: the one tube of each object that ``n_proposals="auto"`` returns.
        The others are alternatives. False by default.
    frame_shape : (int, int), optional
        The height and width of the video.
    start, stride : int, optional
        ``boxes[:, k]`` belongs to frame ``start + k * stride`` of the source. By default they are those of ``video``,
        or else 0 and 1.
    reaches_end : bool, optional
        Whether their last frame is the source's last. A ``.tubes`` file keeps this in place of the video, so that an
        export to CVAT can close the tracks of a result that ends early. By default, None: it is not known.
    video : Video, optional
        A lazy handle on the frames that the boxes belong to, for pictures and exports.

    Examples
    --------
    >>> tubes = Tubes([[[0, 0, 4, 2], [1, 0, 5, 2]]], scores=[0.8])
    >>> tubes[tubes.scores > 0.5]
    Tubes(1 tube, 2 frames)
    >>> tubes[:, 1:]
    Tubes(1 tube, 1 frame from frame 1)
    """

    boxes: np.ndarray
    scores: np.ndarray
    masks: tuple[TubeMask, ...] | None
    names: tuple[str, ...] | None
    ids: np.ndarray
    observed: np.ndarray
    occluded: np.ndarray
    confidence: np.ndarray
    primary: np.ndarray
    frame_shape: tuple[int, int] | None
    start: int
    stride: int
    reaches_end: bool | None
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
        confidence: Any = None,
        primary: Any = None,
        frame_shape: Sequence[int] | None = None,
        start: int | None = None,
        stride: int | None = None,
        reaches_end: bool | None = None,
        video: "Video | None" = None,
    ) -> None:
        boxes = check_boxes(boxes)
        start = getattr(video, "start", 0) if start is None else start
        stride = getattr(video, "stride", 1) if stride is None else stride
        if stride < 1 or stride % 1 or start % 1:
            raise ValueError(f"stride must be at least 1, and both it and start whole; got {stride!r} and {start!r}.")
        names = [names] * len(boxes) if isinstance(names, str) else names
        per_tube: dict[str, Any] = {
            "scores": np.array(np.full(len(boxes), np.nan) if scores is None else scores, np.float32).ravel(),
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
        observed = check_flags(observed, "observed", present.shape[1:], True)
        if (unobserved := np.flatnonzero(present.any(axis=0) & ~observed)).size:
            raise ValueError(f"Frame {unobserved[0]} has a box but is not observed. Set observed there, or remove it.")
        occluded = check_flags(occluded, "occluded", present.shape, False) & present
        vars(self).update(ids=check_ids(ids, len(boxes)), observed=observed, occluded=occluded, reaches_end=reaches_end)
        vars(self).update(confidence=check_confidence(confidence, present))
        per_tube["primary"] = check_flags(primary, "primary", present.shape[:1], False)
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

    @classmethod
    def concatenate(
        cls, parts: Iterable["Tubes"], *, shared_ids: Literal["raise", "merge", "renumber"] = "raise"
    ) -> "Tubes":
        """Join tubes of one video: other tubes on the same frames, shots, or pieces that were cut in time.

        Each part lies at its own ``start``, and a tube has no box outside its part. A frame is observed if any part
        observed it. Masks are not drawn.

        Parameters
        ----------
        parts : iterable of Tubes
            With one stride and one frame shape. Either all have masks, or none.
        shared_ids : {"raise", "merge", "renumber"}, default "raise"
            What it means that two parts have the same id. Pieces of one tube share an id, but so do unrelated tubes
            that were each counted from 0, so by default it is an error. ``"merge"`` makes one tube of the pieces,
            which must agree in name and score and not overlap in time. ``"renumber"`` keeps the tubes apart, and
            raises the ids of the later part to follow the greatest so far, as writers do with shots.

        Returns
        -------
        Tubes
            In the order of the parts.

        Examples
        --------
        >>> tubes = Tubes(np.ones((2, 10, 4)), ids=[7, 12])
        >>> Tubes.concatenate([tubes[1], tubes[0]]).ids.tolist()
        [12, 7]
        >>> Tubes.concatenate([tubes[:, :4], tubes[:, 4:]], shared_ids="merge")
        Tubes(2 tubes, 10 frames)
        >>> Tubes.concatenate([tubes, tubes], shared_ids="renumber").ids.tolist()
        [7, 12, 13, 18]
        """
        if shared_ids not in ("raise", "merge", "renumber"):
            raise ValueError(f"shared_ids must be 'raise', 'merge' or 'renumber'; got {shared_ids!r}.")
        if not (parts := list(parts)):
            raise ValueError("There are no tubes to concatenate. Give a list of at least one Tubes.")
        if others := [part for part in parts if not isinstance(part, Tubes)]:
            raise TypeError(f"concatenate takes a list of Tubes; got {type(others[0]).__name__} in it.")
        ids, counts = np.unique(np.concatenate([part.ids for part in parts]), return_counts=True)
        if shared_ids == "raise" and (counts > 1).any():
            raise ValueError(
                f"Several parts have a tube with the id {ids[counts > 1][0]}. Pass shared_ids='merge' if those are "
                "pieces of one tube, or shared_ids='renumber' if they are different tubes."
            )
        return cls(**concatenated_fields(list(with_distinct_ids(parts)) if shared_ids == "renumber" else parts))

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
            x0, y0, x1, y1 = np.rint(box).clip(0, max(whole.shape)).astype(int)
            mask[y0:y1, x0:x1] = whole[y0:y1, x0:x1]
        return mask

    def mask(self, index: int) -> np.ndarray:
        """Return a tube's mask, a bool array (n_frames, height, width)."""
        frames = [self.frame_mask(index, frame) for frame in range(self.n_frames)]
        return np.stack(frames) if frames else np.zeros((0, *(self.frame_shape or (0, 0))), bool)

    def select(self, ids: int | Iterable[int]) -> "Tubes":
        """Return the tubes that have these ids, in the order given. Indexing goes by position instead.

        Examples
        --------
        >>> Tubes(np.ones((3, 5, 4)), ids=[7, 12, 200], names=["cat", "dog", "car"]).select([200, 7]).names
        ('car', 'cat')
        """
        return self[self._positions(ids if isinstance(ids, Iterable) else [ids])]

    def rename(self, names: str | Sequence[str] | Mapping[int, str]) -> "Tubes":
        """Return the tubes with other names: one for all, one for each, or those of a mapping from id to name.

        Tubes that a mapping leaves out keep their names, which are ``""`` if they had none.

        Examples
        --------
        >>> Tubes(np.ones((2, 5, 4)), ids=[7, 12]).rename("dog").rename({12: "cat"}).names
        ('dog', 'cat')
        """
        if isinstance(names, Mapping):
            changes = dict(zip(self._positions(names).tolist(), names.values(), strict=True))
            names = [changes.get(index, name) for index, name in enumerate(self.names or [""] * len(self))]
        return replace(self, names=names)  # type: ignore[arg-type]

    def reindex(self, frames: range) -> "Tubes":
        """Return the tubes on these frames of the source. Those that they did not have are not observed.

        Examples
        --------
        >>> Tubes(np.ones((1, 2, 4)), start=1, stride=2).reindex(range(5)).observed.tolist()
        [False, True, False, True, False]
        """
        if not isinstance(frames, range):
            raise TypeError(f"frames must be a range, such as range(40, 50); got {type(frames).__name__}.")
        if frames.step < 1:
            raise ValueError("Tubes cannot run backwards in time. Give the frames a positive step.")
        is_same = (frames.start, frames.step, len(frames)) == (self.start, self.stride, self.n_frames)
        return self if is_same else replace(self, **reindexed_fields(self, frames))

    def _positions(self, ids: Iterable[Any]) -> np.ndarray:
        known = {tube_id: position for position, tube_id in enumerate(self.ids.tolist())}
        positions = []
        for tube_id in ids:
            if isinstance(tube_id, bool | np.bool_) or tube_id not in known:
                raise ValueError(f"No tube has the id {tube_id!r}. Choose among the ids {self.ids}.")
            positions.append(known[tube_id])
        return np.array(positions, np.intp)

    def _frames_at(self, key: Any) -> range:
        if not isinstance(key, slice | Integral):
            raise TypeError(f"Tubes are cut in time by a slice or an integer, as in tubes[:, 40:50]; got {key!r}.")
        frames = frame_range(self)
        return frames[key] if isinstance(key, slice) else range(frame := frames[int(key)], frame + 1, self.stride)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, key: Any) -> "Tubes":
        if isinstance(key, tuple) and len(key) > 2:
            raise TypeError("Tubes take at most two indices, for tubes and frames. Index their boxes for coordinates.")
        if isinstance(key, tuple) and len(key) == 2:
            is_all = isinstance(key[0], slice) and key[0] == slice(None)
            return (self if is_all else self[key[0]]).reindex(self._frames_at(key[1]))
        chosen = np.atleast_1d(np.arange(len(self))[key])
        return replace(
            self,
            ids=picked_ids(self.ids, chosen),
            occluded=self.occluded[chosen],
            confidence=self.confidence[chosen],
            primary=self.primary[chosen],
            boxes=self.boxes[chosen],
            scores=self.scores[chosen],
            masks=self.masks and tuple(map(self.masks.__getitem__, chosen.tolist())),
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
        return render_html("Tubes", self)

    def __repr__(self) -> str:
        start = f" from frame {self.start}" if self.start else ""
        return (
            f"Tubes({len(self)} tube{'s' * (len(self) != 1)}, {self.n_frames} frame{'s' * (self.n_frames != 1)}{start})"
        )
