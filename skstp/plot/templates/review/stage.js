// Draw the frame with its masks, boxes and tags.

import { byId, makeShape, setText, whenChanged } from "./dom.js";
import { rectangleOf } from "./geometry.js";
import { paintMasks } from "./masks.js";
import { video } from "./player.js";
import { clip, colourOf } from "./results.js";
import { selectedTrack, state } from "./state.js";
import { tagsFor } from "./tags.js";
import { isWithin, labelOf, listedTracks, shapeOf, tracksOf } from "./tracks.js";
import { mapping, stageSize, toStage } from "./viewport.js";

const PROMPTS = {
  add: "Drag a box around the object.",
  correct: "Drag a box around the object, where it really is in this frame.",
  join: "Click the tube to join, in any frame or in the timeline.",
};

export const isDrawing = () => state.mode === "add" || state.mode === "correct";
const isMarked = ({ id }) => id === state.selected || id === state.hovered;

/** Return the tracks in sight, the most important first. */
function visibleTracks() {
  const isAlone = state.solo && state.selected !== null && state.mode !== "join";
  const listed = isAlone ? [] : listedTracks(state, state.frame.shot);
  const marked = [...new Set([state.hovered, state.selected])].flatMap((id) => tracksOf(state.review).get(id) ?? []);
  return [...marked, ...listed.filter((track) => track.status !== "dropped" && !isMarked(track))];
}

function drawMasks(shapes) {
  const { devicePixelRatio } = globalThis;
  const [width, height] = stageSize.map((side) => Math.round(side * devicePixelRatio));
  const context = Object.assign(byId("masks"), { width, height }).getContext("2d");
  const { scale, corner } = mapping();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.transform(scale, 0, 0, scale, ...corner);
  if (state.masks) paintMasks(context, shapes.toReversed());
}

function outline(track, box, ...classes) {
  const marks = ["selected", "hovered"].filter((mark) => state[mark] === track.id);
  return makeShape("rect", {
    ...rectangleOf(toStage(box)),
    "class": [track.status, ...marks, ...classes].join(" "),
    "style": `--colour: ${colourOf(track.id)}`,
    "data-tube": track.id,
  });
}

/** Where the chosen track has no box, show the nearest one that was drawn in this shot, as a guide for the next. */
function ghosts() {
  const [track, { number, shot }] = [selectedTrack(), state.frame];
  if (!track || shapeOf(track, state.frame)) return [];
  const drawn = track.boxes.filter(({ frame }) => isWithin(frame, shot));
  drawn.sort((a, b) => Math.abs(a.frame - number) - Math.abs(b.frame - number));
  return drawn.slice(0, 1).map(({ box }) => outline(track, box, "ghost"));
}

const draw = whenChanged(() => {
  const { x, y, width, height } = rectangleOf(toStage([0, 0, clip.width, clip.height]));
  Object.assign(video.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  if (!state.frame) return;
  const shapes = visibleTracks().flatMap((track) => {
    const shape = shapeOf(track, state.frame);
    return shape ? [{ ...shape, track, id: track.id, opacity: isMarked(track) ? 0.5 : 0.32 }] : [];
  });
  drawMasks(shapes);
  byId("boxes").replaceChildren(...shapes.map(({ track, box }) => outline(track, box)).reverse(), ...ghosts());
  const tagged = shapes.map(({ id, track, box }) => ({
    id,
    text: labelOf(track),
    box: toStage(box),
    isVital: isMarked(track),
  }));
  byId("tags").replaceChildren(...(state.tags ? tagsFor(tagged, stageSize) : []));
  byId("stage").dataset.frame = state.frame.number;
});

export function showStage() {
  const { frame, review, view, selected, hovered, mode, solo, masks, tags, alternatives } = state;
  draw(frame, review, view, selected, hovered, mode, solo, masks, tags, alternatives);
  byId("stage").classList.toggle("drawing", isDrawing());
  setText(byId("message"), state.message || (PROMPTS[mode] ?? ""));
}
