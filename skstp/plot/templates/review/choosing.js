// Choose tracks, by a point of the picture or from a list, and give them names and boxes.

import { blank, join, keep, withBox } from "./edits.js";
import { frameAt, maskContains } from "./frames.js";
import { area, contains, grown } from "./geometry.js";
import { seek } from "./player.js";
import { indexOf } from "./results.js";
import { commit, here, say, selectedTrack, state, update } from "./state.js";
import { extentOf, isWithin, listedTracks, shapeOf, spansOf, tracksOf } from "./tracks.js";
import { mapping, reveal } from "./viewport.js";

const SLACK = 6; // pixels of the screen by which a click may miss a box

/** Return a track with the name that keeping it gives it: its own, or else the last one that was used. */
export const named = (track) => track.status === "kept" ? track : { ...track, name: track.name || state.lastName };

export function keepAs(text) {
  const name = text.trim().toWellFormed();
  commit(keep(state.review, { ...selectedTrack(), name }), { lastName: name });
}

/** Return the tracks at a point: the kept and suggested ones, smallest first, and then the others, best first. */
function tracksUnder(point) {
  const found = tracksOf(state.review).of(state.frame.shot).flatMap((track) => {
    const shape = shapeOf(track, state.frame);
    if (!shape || !contains(grown(shape.box, SLACK / mapping().scale), point)) return [];
    const isOnIt = contains(shape.box, point) && (!shape.mask || maskContains(shape.mask, point));
    if (track.status === "kept" || track.status === "suggested") return [{ track, order: [+!isOnIt, area(shape.box)] }];
    return isOnIt ? [{ track, order: [track.status === "dropped" ? 3 : 2, track.rank] }] : [];
  });
  return found.sort(({ order: a }, { order: b }) => a[0] - b[0] || a[1] - b[1]).map(({ track }) => track);
}

function joinWith(other) {
  const track = selectedTrack();
  if (other.id === track.id) return;
  const review = join(state.review, other.name ? track : named(track), other);
  if (review) commit(review, { under: null });
  else say(`Tube ${track.id} already has a box wherever tube ${other.id} has one. Trim it first.`);
}

/** Select a track, or join it to the selected one if that is what the user set out to do. */
export function choose(track, under = null) {
  if (state.mode === "join") joinWith(track);
  else update({ selected: track.id, under, mode: "pick", message: "" });
}

export function chooseAt(point) {
  const tracks = tracksUnder(point).filter(({ id }) => state.mode !== "join" || id !== state.selected);
  if (tracks.length > 0) choose(tracks[0], { frame: state.frame, tracks });
  else if (state.mode === "pick") update({ selected: null, under: null });
}

/** Choose a track of this shot, and go to where it can be seen. */
export async function chooseAndShow(track) {
  const { number, shot } = here();
  const isJoining = state.mode === "join";
  choose(track);
  if (isJoining) return;
  const spans = [...spansOf(track), ...track.boxes.map(({ frame }) => ({ first: frame, last: frame }))];
  const first = spans.find((span) => isWithin(span.first, shot))?.first ?? extentOf(track).first;
  if (!spans.some((span) => isWithin(number, span))) seek(indexOf(first, shot));
  const shape = shapeOf(track, await frameAt(state.index));
  if (shape) reveal(shape.box);
}

let lastListed = null;

/** Choose the next track of the timeline, or the previous one. After a drop, that goes on from the dropped one. */
export function chooseNeighbour(direction) {
  const tracks = listedTracks(state, here().shot);
  const place = tracks.findIndex(({ id }) => id === (state.selected ?? lastListed));
  const track = tracks.at(place < 0 ? Math.min(direction, 0) : (place + direction) % tracks.length);
  if (!track) return;
  lastListed = track.id;
  chooseAndShow(track);
}

/** Choose the next of the tracks that were under the pointer. */
export function chooseAlternative() {
  const tracks = state.under.tracks.flatMap(({ id }) => tracksOf(state.review).get(id) ?? []);
  const track = tracks[(tracks.findIndex(({ id }) => id === state.selected) + 1) % tracks.length];
  if (track) choose(track, state.under);
}

/** Give the box that was drawn to a new track, or to the selected one. */
export function takeBox(box) {
  const isNew = state.mode === "add";
  const track = withBox(named(isNew ? blank(state.review) : selectedTrack()), state.frame.number, box);
  commit(keep(state.review, track), { selected: track.id, under: null });
  const reach = isNew ? "through the shot." : "until it meets the tube again. A long drift may need several boxes.";
  say(`The export will follow this box ${reach}`);
}
