// What the buttons and keys do. A command has `run`, and may have a `key`, `isReady`, `isOn`, `text` and `help`.

import { chooseAlternative, chooseNeighbour, keepAs, named } from "./choosing.js";
import { byId } from "./dom.js";
import { drop, endingAt, erase, freeId, isEmpty, keep, split, startingAt } from "./edits.js";
import { pause, play, seek } from "./player.js";
import { clip, frames } from "./results.js";
import { save } from "./saving.js";
import { commit, here, redo, say, selectedTrack, state, undo, update } from "./state.js";
import { tracksOf } from "./tracks.js";
import { MOST_ZOOM, move } from "./viewport.js";

const toggle = (option) => ({ run: () => update({ [option]: !state[option] }), isOn: () => state[option] });

const mode = (name) => ({
  run() {
    pause();
    update({ mode: state.mode === name ? "pick" : name, message: "" });
  },
  isOn: () => state.mode === name,
});

/** A command that needs a chosen track. It and its test are given that track and the number of the frame. */
const onTrack = ({ run, isReady = () => true, ...rest }) => ({
  ...rest,
  run: () => run(named(selectedTrack()), here().number),
  isReady: () => state.selected !== null && isReady(selectedTrack(), here().number),
});

const trim = (cut) =>
  onTrack({
    run: (track, frame) => commit(keep(state.review, cut(track, frame))),
    isReady: (track, frame) => !isEmpty(cut(track, frame)),
  });

const step = (count) => ({ run: () => seek(state.index + count) });

const shotStep = (count) => ({
  run: () => seek(clip.shots[here().shot.place + count].index),
  isReady: () => here().shot.place + count in clip.shots,
});

function keepAll() {
  const name = byId("name-of-all").value.trim().toWellFormed();
  const { suggested } = tracksOf(state.review);
  commit(keep(state.review, ...suggested.map((track) => ({ ...track, name: name || track.name }))), { lastName: name });
}

function dropTrack(track) {
  commit(drop(state.review, track), { selected: null, hovered: null });
  say(`Dropped tube ${track.id}.`);
}

const cancel = () => update(state.mode === "pick" ? { selected: null, under: null } : { mode: "pick", message: "" });

export const commands = {
  play: { key: "Space", run: () => state.playing ? pause() : play(), text: () => state.playing ? "Pause" : "Play" },
  previousFrame: { key: "ArrowLeft", ...step(-1) },
  nextFrame: { key: "ArrowRight", ...step(1) },
  leapBack: { key: "Shift+ArrowLeft", help: "Ten frames back", ...step(-10) },
  leapOn: { key: "Shift+ArrowRight", help: "Ten frames on", ...step(10) },
  firstFrame: { key: "Home", help: "First frame", ...step(-frames.length) },
  lastFrame: { key: "End", help: "Last frame", ...step(frames.length) },
  previousShot: { key: "PageUp", ...shotStep(-1) },
  nextShot: { key: "PageDown", ...shotStep(1) },
  previousTube: { key: "ArrowUp", help: "Previous tube of the timeline", run: () => chooseNeighbour(-1) },
  nextTube: { key: "ArrowDown", help: "Next tube of the timeline", run: () => chooseNeighbour(1) },
  alternative: { key: ",", help: "Next tube under the pointer", run: chooseAlternative, isReady: () => state.under },
  keep: {
    key: "Enter",
    ...onTrack({ run: () => keepAs(byId("name").value), isReady: ({ status }) => status !== "kept" }),
  },
  keepAll: {
    run: keepAll,
    isReady: () => tracksOf(state.review).suggested.length > 0,
    text: () => `Keep ${tracksOf(state.review).suggested.length} suggested`,
  },
  drop: { key: "Delete", ...onTrack({ run: dropTrack, isReady: ({ status }) => status !== "dropped" }) },
  solo: { key: ".", ...onTrack(toggle("solo")) },
  trimStart: { key: "[", ...trim(startingAt) },
  trimEnd: { key: "]", ...trim(endingAt) },
  split: {
    key: "/",
    ...onTrack({
      run: (track, frame) => commit(split(state.review, track, frame), { selected: freeId(state.review), under: null }),
      isReady: (track, frame) => !isEmpty(endingAt(track, frame - 1)) && !isEmpty(startingAt(track, frame)),
    }),
  },
  join: { key: "&", ...onTrack(mode("join")) },
  correct: { key: "!", ...onTrack(mode("correct")) },
  erase: onTrack({
    run: (track, frame) => commit(erase(state.review, track, frame)),
    isReady: ({ boxes }, frame) => boxes.some((entry) => entry.frame === frame),
  }),
  add: { key: "#", ...mode("add") },
  cancel: { key: "Escape", run: cancel },
  masks: toggle("masks"),
  tags: toggle("tags"),
  zoomIn: { key: "+", run: () => move(1.5), isReady: () => state.view.zoom < MOST_ZOOM },
  zoomOut: { key: "-", run: () => move(1 / 1.5), isReady: () => state.view.zoom > 1 },
  fit: { key: "=", run: () => move(0), isReady: () => state.view.zoom > 1 },
  undo: { key: "Ctrl+Z", run: undo, isReady: () => state.past.length > 0 },
  redo: { key: "Ctrl+Shift+Z", run: redo, isReady: () => state.future.length > 0 },
  save: { key: "Ctrl+S", run: save },
  load: { run: () => byId("file").click() },
  help: { key: "?", run: () => byId("help").showModal() },
};
