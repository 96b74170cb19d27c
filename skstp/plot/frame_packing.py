"""The boxes and masks of each frame, packed for the review page. ``templates/review/frames.js`` unpacks them.

A frame is a zlib stream of sections, each after its length in bytes. All numbers are little-endian.

- The tubes that have a box, as rows of int32: the tube's place in its shot, then x0, y0, x1, y1.
- Any number of layers, each of five sections. A layer divides a rectangle of the frame into regions, and says which
  of them some tubes hold. Proposals share their superpixels, so a thousand masks take a layer or two.

  1. int32: the rectangle, the height and width of its map of regions, then the places of its tubes.
  2. A bit for each pixel of the map: whether its region differs from that above it.
  3. A bit for each of those that differ: whether it also differs from the pixel before it.
  4. uint16: the region of each of those.
  5. For each region, a bit for each tube, padded to whole bytes.
"""

import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skstp.masks import SuperpixelMask, TubeMask
from skstp.masks.cropped import Crop, PlacedMask
from skstp.masks.packing import StoredMask, basis_of
from skstp.masks.patches import patch_of
from skstp.masks.piecewise import Piece, pieces_of
from skstp.superpixels import resize_labels
from skstp.tubes import Tubes


class _Layer(NamedTuple):
    rectangle: Crop
    regions: np.ndarray  # (height, width)
    places: np.ndarray  # (n_tubes,)
    members: np.ndarray  # bits (n_regions, n_tubes), packed along the tubes


def _bits(flags: np.ndarray) -> np.ndarray:
    return np.packbits(flags, axis=-1, bitorder="little")


def _sections(layer: _Layer) -> list[np.ndarray]:
    pixels, width = layer.regions.ravel(), layer.regions.shape[1]
    differs = np.concatenate([np.ones(width, bool), pixels[width:] != pixels[:-width]])
    at = np.flatnonzero(differs)
    is_new = (pixels[at] != pixels[at - 1]) | (at == 0)
    header = np.concatenate([layer.rectangle, layer.regions.shape, layer.places]).astype("<i4")
    return [header, _bits(differs), _bits(is_new), pixels[at[is_new]].astype("<u2"), layer.members]


def _unwrapped(mask: TubeMask, rectangle: Crop) -> tuple[TubeMask, Crop]:
    """Return what a mask is made of, and where that lies in the frame."""
    if isinstance(mask, StoredMask):
        return _unwrapped(mask.fetch(), rectangle)
    if isinstance(mask, PlacedMask):
        x0, y0, x1, y1 = np.add(mask.crop, rectangle[:2] * 2).tolist()
        return _unwrapped(mask.inner, (x0, y0, x1, y1))
    return mask, rectangle


class _Group:
    """Pieces of masks that have one origin in time, and share their superpixels if they have any."""

    def __init__(self, members: list[tuple[int, Piece]], whole: Crop) -> None:
        self._pieces, self._whole = [piece for _, piece in members], whole
        self.places, self.firsts, self.stops = np.array([(place, *piece[:2]) for place, piece in members]).T
        self.first, self.stop = self.firsts.min(), self.stops.max()

    @cached_property
    def _masks(self) -> list[tuple[TubeMask, Crop]]:
        return [_unwrapped(piece.mask, self._whole) for piece in self._pieces]

    @cached_property
    def _members(self) -> np.ndarray | None:
        unions = [mask.members for mask, _ in self._masks if isinstance(mask, SuperpixelMask)]
        return np.stack(unions) if len(unions) == len(self._masks) else None

    def layers(self, boxes: np.ndarray, frame: int, scale: float) -> Iterator[_Layer]:
        """Yield the layers of a frame of the shot, whose ``boxes`` are (n_tubes, 4)."""
        is_shown = (self.firsts <= frame) & (frame < self.stops) & ~np.isnan(boxes[self.places, 0])
        rows, own_frame = np.flatnonzero(is_shown), frame - self._pieces[0].origin
        if self._members is None:
            for row in rows.tolist():
                yield from self._drawn(row, own_frame, boxes[self.places[row]], scale)
        elif len(rows):
            yield self._shared(rows, own_frame, self._members)

    def _shared(self, rows: np.ndarray, frame: int, members: np.ndarray) -> _Layer:
        """Merge the superpixels that belong to the same tubes, as most borders between them need not be stored."""
        mask, rectangle = self._masks[0]
        assert isinstance(mask, SuperpixelMask)
        first, end = mask.superpixels.offsets[frame : frame + 2]
        inside = np.unpackbits(members[rows, first // 8 : end // 8 + 1], axis=1, bitorder="little")
        owners = _bits(np.ascontiguousarray(inside[:, first % 8 :][:, : end - first].T))
        _, examples, regions = np.unique(owners.view(f"V{owners.shape[1]}")[:, 0], True, True)
        labels = regions.astype(np.uint16).take(mask.superpixels.maps[frame])
        return _Layer(rectangle, labels, self.places[rows], owners[examples])

    def _drawn(self, row: int, frame: int, box: np.ndarray, scale: float) -> Iterator[_Layer]:
        """Give a mask of any other kind a layer of its own, within its box and as fine as the picture."""
        patch = patch_of(self._pieces[row].mask, frame, box.tolist())
        if (inside := patch.draw()).size:
            height, width = inside.shape
            rectangle = patch.left, patch.top, patch.left + width, patch.top + height
            regions = resize_labels(inside, (max(1, round(height * scale)), max(1, round(width * scale))))
            yield _Layer(rectangle, regions, self.places[[row]], np.array([[0], [1]], np.uint8))


def _groups(tubes: Tubes, frame_shape: tuple[int, int]) -> list[_Group]:
    members: dict[Hashable, list[tuple[int, Piece]]] = defaultdict(list)
    for place, mask in enumerate(tubes.masks or ()):
        for piece in pieces_of(mask, tubes.n_frames):
            members[piece.origin, basis_of(piece.mask)].append((place, piece))
    return [_Group(group, (0, 0, frame_shape[1], frame_shape[0])) for group in members.values()]


def packed_frames(tubes: Tubes, frames: range, frame_shape: tuple[int, int], scale: float) -> Iterator[bytes]:
    """Yield some frames of a shot. ``scale`` is the size of the page's picture, as a share of the frame's."""
    waiting = sorted(_groups(tubes, frame_shape), key=lambda group: -group.first)
    active: list[_Group] = []
    for frame in frames:
        while waiting and waiting[-1].first <= frame:
            active.append(waiting.pop())
        active = [group for group in active if frame < group.stop]  # which frees the masks of the others
        boxes = tubes.boxes[:, frame]
        places = np.flatnonzero(~np.isnan(boxes[:, 0]))
        sections = [np.column_stack([places, np.rint(boxes[places]).clip(-(2**30), 2**30)]).astype("<i4")]
        for group in active:
            for layer in group.layers(boxes, frame, scale):
                sections += _sections(layer)
        yield zlib.compress(b"".join(part.nbytes.to_bytes(4, "little") + part.tobytes() for part in sections), 3)
