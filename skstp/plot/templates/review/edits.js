// Each edit takes a review, { tubes, dropped }, and returns a new one. To edit a track is to keep it.

import { clip, tubesById } from "./results.js";
import { clipped, extentOf, isWithin, spansOf } from "./tracks.js";

export const EMPTY = { tubes: [], dropped: [] };

const sourcesOf = (tubes) => new Set(tubes.flatMap(({ parts }) => parts.map((part) => part.tube)));
const without = (review, track) => ({ ...review, tubes: review.tubes.filter(({ id }) => id !== track.id) });
const byFrame = (boxes) => boxes.toSorted((a, b) => a.frame - b.frame);
const otherBoxes = (track, frame) => track.boxes.filter((entry) => entry.frame !== frame);

export const isEmpty = (track) => track.boxes.length === 0 && spansOf(track).length === 0;
export const freeId = (review) => review.tubes.reduce((free, { id }) => Math.max(free, id + 1), clip.freeId);
export const blank = (review) => ({ id: freeId(review), name: "", parts: [], boxes: [], first: null, last: null });

export function keep(review, ...tracks) {
  const tubes = new Map(review.tubes.map((tube) => [tube.id, tube]));
  for (const { id, name, parts, boxes, first, last } of tracks) tubes.set(id, { id, name, parts, boxes, first, last });
  const used = sourcesOf(tracks);
  return { tubes: [...tubes.values()], dropped: review.dropped.filter((id) => !used.has(id) && !tubes.has(id)) };
}

export function drop(review, track) {
  const { tubes } = without(review, track);
  const used = sourcesOf(tubes);
  const unused = [track.id, ...sourcesOf([track])].filter((id) => tubesById.has(id) && !used.has(id));
  return { tubes, dropped: [...new Set([...review.dropped, ...unused])] };
}

/** Return a track within new limits, of which null is none. */
function limited(track, first, last) {
  const span = { first: first ?? -Infinity, last: last ?? Infinity };
  const boxes = track.boxes.filter(({ frame }) => isWithin(frame, span));
  return { ...track, first, last, parts: clipped(track.parts, span.first, span.last), boxes };
}

export const startingAt = (track, frame) => limited(track, frame, track.last);
export const endingAt = (track, frame) => limited(track, track.first, frame);

export const split = (review, track, frame) =>
  keep(review, endingAt(track, frame - 1), { ...startingAt(track, frame), id: freeId(review) });

/** Return what is left of some spans outside others. Both are in the order of time. */
function outside(spans, others) {
  const starts = [-Infinity, ...others.map(({ last }) => last + 1)];
  return starts.flatMap((start, place) => clipped(spans, start, (others[place]?.first ?? Infinity) - 1));
}

/** Fill the frames in which a track has no box from another. Return null if that adds nothing. */
export function join(review, track, other) {
  const own = spansOf(track);
  const added = outside(spansOf(other), own);
  const drawn = other.boxes.filter(({ frame }) => !track.boxes.some((entry) => entry.frame === frame));
  if (added.length + drawn.length === 0) return null;
  const [ownExtent, otherExtent] = [track, other].map(extentOf);
  return keep(without(review, other), {
    id: track.id,
    name: track.name || other.name,
    parts: [...own, ...added].sort((a, b) => a.first - b.first),
    boxes: byFrame([...track.boxes, ...drawn]),
    first: (ownExtent.first <= otherExtent.first ? track : other).first,
    last: (ownExtent.last >= otherExtent.last ? track : other).last,
  });
}

/** A box beyond a trim says that the object is there after all, so that trim no longer limits the following. */
export const withBox = (track, frame, box) => ({
  ...track,
  boxes: byFrame([...otherBoxes(track, frame), { frame, box }]),
  first: frame < (track.first ?? -Infinity) ? null : track.first,
  last: frame > (track.last ?? Infinity) ? null : track.last,
});

export function erase(review, track, frame) {
  const rest = { ...track, boxes: otherBoxes(track, frame) };
  return isEmpty(rest) ? without(review, track) : keep(review, rest);
}
