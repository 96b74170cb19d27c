// The tubes as a review leaves them. A track is a kept tube of the review, or a tube of the results in the same form:
// { id, name, parts: [{ tube, first, last }], boxes: [{ frame, box }], first, last }, with a status and a score.

import { clip, tubesById } from "./results.js";

export const isWithin = (frame, { first, last }) => first <= frame && frame <= last;
export const labelOf = ({ id, name }) => `${id} ${name}`.trimEnd();

/** Return what lies from `first` to `last` of each of some spans. */
export const clipped = (spans, first, last) =>
  spans
    .map((span) => ({ ...span, first: Math.max(span.first, first), last: Math.min(span.last, last) }))
    .filter((span) => span.first <= span.last);

/** Return the runs of frames in which the parts of a track have a box, or in which that is in doubt. */
export const spansOf = (track, kind = "spans") =>
  track.parts.flatMap(({ tube, first, last }) =>
    clipped(tubesById.get(tube)[kind].map(([first, last]) => ({ tube, first, last })), first, last)
  );

/** Return the first and the last frame in which a track has a box. Without any, the first is the later. */
export function extentOf(track) {
  const spans = spansOf(track);
  const frames = [spans[0]?.first, spans.at(-1)?.last, track.boxes[0]?.frame, track.boxes.at(-1)?.frame];
  const known = frames.filter((frame) => frame !== undefined);
  return { first: Math.min(...known), last: Math.max(...known) };
}

/** Return the box and any mask of a track in an unpacked frame. */
export function shapeOf(track, frame) {
  const drawn = track.boxes.find((entry) => entry.frame === frame.number);
  return drawn ?? frame.shapes.get(track.parts.find((part) => isWithin(frame.number, part))?.tube);
}

function shotsOf({ parts, boxes }) {
  const drawnIn = boxes.map(({ frame }) => clip.shots.find((shot) => isWithin(frame, shot)));
  return new Set([...parts.map(({ tube }) => tubesById.get(tube).shot), ...drawnIn]);
}

function keptTrack(tube) {
  const source = tubesById.get(tube.parts[0]?.tube);
  const rank = (tubesById.get(tube.id) ?? source)?.rank ?? tubesById.size;
  return { ...tube, status: "kept", score: source?.score ?? null, rank };
}

function sourceTrack({ id, name, score, rank, suggested, shot }, isDropped) {
  const status = isDropped ? "dropped" : suggested ? "suggested" : "alternative";
  const parts = [{ tube: id, first: shot.first, last: shot.last }];
  return { id, name, parts, boxes: [], first: null, last: null, status, score, rank };
}

class Tracks {
  #kept;
  #keptByShot = new Map();
  #taken;
  #dropped;
  #byShot = new Map();
  #suggested;

  constructor({ tubes, dropped }) {
    this.#kept = new Map(tubes.map((tube) => [tube.id, keptTrack(tube)]));
    this.#taken = new Set(tubes.flatMap(({ id, parts }) => [id, ...parts.map((part) => part.tube)]));
    this.#dropped = new Set(dropped);
    for (const track of this.#kept.values()) {
      for (const shot of shotsOf(track)) this.#keptByShot.set(shot, [...(this.#keptByShot.get(shot) ?? []), track]);
    }
    /** The shots in which something is kept or dropped. */
    this.reviewed = new Set([...this.#keptByShot.keys(), ...dropped.map((id) => tubesById.get(id).shot)]);
  }

  /** Return a track by its id. A tube of the results that has gone into a kept one is no track. */
  get(id) {
    const source = this.#taken.has(id) ? undefined : tubesById.get(id);
    return source?.spans.length ? sourceTrack(source, this.#dropped.has(id)) : this.#kept.get(id);
  }

  /** Return the tracks of a shot in the order of the results, which keeping and dropping do not change. */
  of(shot) {
    if (!this.#byShot.has(shot)) {
      const others = shot.tubes.filter(({ id }) => !this.#taken.has(id)).flatMap(({ id }) => this.get(id) ?? []);
      const all = [...(this.#keptByShot.get(shot) ?? []), ...others];
      this.#byShot.set(shot, all.sort((a, b) => a.rank - b.rank || a.id - b.id));
    }
    return this.#byShot.get(shot);
  }

  get suggested() {
    this.#suggested ??= [...tubesById.values()]
      .flatMap(({ id, suggested }) => (suggested && this.get(id)) || [])
      .filter(({ status }) => status === "suggested");
    return this.#suggested;
  }
}

let latest = {};

export function tracksOf(review) {
  if (latest.review !== review) latest = { review, tracks: new Tracks(review) };
  return latest.tracks;
}

/** Return the tracks of a shot that the timeline lists: all but the alternatives that were not asked for. */
export function listedTracks({ review, alternatives, selected }, shot) {
  let room = alternatives;
  return tracksOf(review).of(shot).filter(({ id, status }) =>
    status !== "alternative" || room-- > 0 || id === selected
  );
}
