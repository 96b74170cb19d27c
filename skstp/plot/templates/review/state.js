// All that the page shows follows from this one object, so the controls and the picture cannot disagree.

import { EMPTY } from "./edits.js";
import { frames } from "./results.js";
import { tracksOf } from "./tracks.js";

const MESSAGE_SECONDS = 7;

export const state = {
  review: EMPTY,
  past: [],
  future: [],
  /** The frame that was asked for, and the unpacked one that the picture shows. They differ while the video seeks. */
  index: 0,
  frame: null,
  playing: false,
  speed: 1,
  /** The ids of tracks. */
  selected: null,
  hovered: null,
  /** The tracks that were under the pointer at the last click: { frame, tracks }. */
  under: null,
  /** What a click or a drag does: "pick", "join", "add" or "correct". */
  mode: "pick",
  solo: false,
  masks: true,
  tags: true,
  alternatives: 0,
  lastName: "",
  message: "",
  /** The magnification, and the point of the frame at the middle of the stage. */
  view: { zoom: 1, centre: null },
};

const listeners = [];
let messageTimer;

export const subscribe = (...added) => listeners.push(...added);
export const here = () => frames[state.index];
export const selectedTrack = () => tracksOf(state.review).get(state.selected);

export function update(changes = {}) {
  Object.assign(state, changes);
  if (!selectedTrack()) Object.assign(state, { selected: null, mode: state.mode === "add" ? "add" : "pick" });
  for (const listener of listeners) listener();
}

export function say(message) {
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => update({ message: "" }), 1000 * MESSAGE_SECONDS);
  update({ message });
}

const snapshot = () => ({ review: state.review, selected: state.selected });

/** Go on to another review, in a step that can be undone. */
export function commit(review, changes = {}) {
  const isNew = JSON.stringify(review) !== JSON.stringify(state.review);
  update({
    mode: "pick",
    message: "",
    ...(isNew && { review, past: [...state.past, snapshot()], future: [] }),
    ...changes,
  });
}

const travel = (from, to) =>
  update({ ...state[from].at(-1), [from]: state[from].slice(0, -1), [to]: [...state[to], snapshot()], message: "" });

export const undo = () => travel("past", "future");
export const redo = () => travel("future", "past");
