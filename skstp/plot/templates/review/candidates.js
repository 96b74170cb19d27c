// Small pictures of the tracks that were under the pointer.

import { choose } from "./choosing.js";
import { byId, counted, make, whenChanged } from "./dom.js";
import { rectangleOf } from "./geometry.js";
import { paintMasks } from "./masks.js";
import { video } from "./player.js";
import { clip, colourOf } from "./results.js";
import { state, update } from "./state.js";
import { shapeOf, tracksOf } from "./tracks.js";

const SIDE = 168;
const MOST = 60;

function thumbnail(id, shape) {
  const canvas = make("canvas", { width: SIDE, height: SIDE });
  const context = canvas.getContext("2d");
  const { x, y, width, height } = rectangleOf(shape.box);
  const scale = SIDE / (1.25 * Math.max(width, height, 16));
  context.transform(scale, 0, 0, scale, SIDE / 2 - scale * (x + width / 2), SIDE / 2 - scale * (y + height / 2));
  context.drawImage(video, 0, 0, clip.width, clip.height);
  paintMasks(context, [{ ...shape, id, opacity: 0.4 }]);
  Object.assign(context, { strokeStyle: colourOf(id), lineWidth: 3 / scale });
  context.strokeRect(x, y, width, height);
  return canvas;
}

function candidate(track, frame) {
  const { id, score } = track;
  const button = make(
    "button",
    {
      type: "button",
      value: id,
      title: score === null ? `Tube ${id}` : `Tube ${id}, with the score ${score.toFixed(2)}`,
      onclick: () => choose(tracksOf(state.review).get(id), state.under),
      onpointerenter: ({ pointerType }) => pointerType === "mouse" && update({ hovered: id }),
      onpointerleave: () => update({ hovered: null }),
    },
    thumbnail(id, shapeOf(track, frame)),
  );
  button.append(score === null ? `${id}` : `${id} · ${score.toFixed(2)}`);
  return button;
}

const list = whenChanged((under) => {
  const { tracks, frame } = under ?? { tracks: [] };
  const first = tracks.length > MOST ? `, the first ${MOST}` : "";
  byId("under").hidden = !under;
  byId("under-title").textContent = `${counted(tracks.length, "tube")} under the pointer${first}`;
  byId("candidates").replaceChildren(...tracks.slice(0, MOST).map((track) => candidate(track, frame)));
});

const mark = whenChanged((_, review, selected) => {
  for (const button of byId("candidates").children) {
    button.disabled = !tracksOf(review).get(Number(button.value));
    button.ariaPressed = Number(button.value) === selected;
  }
});

export function showCandidates() {
  list(state.under);
  mark(state.under, state.review, state.selected);
}
