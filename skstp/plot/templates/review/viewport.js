// Zoom and pan: the map between points of the frame and pixels of the stage.

import { byId } from "./dom.js";
import { clamp, contains } from "./geometry.js";
import { clip } from "./results.js";
import { state, update } from "./state.js";

export const MOST_ZOOM = 32;
const frameSize = [clip.width, clip.height];

/** The size of the stage. It is measured when it changes, as measuring while drawing would force a layout. */
export const stageSize = [1, 1];

/** Return the stage's pixels for one of the frame, and where the frame's corner lies. The frame never leaves the stage. */
export function mapping({ zoom, centre } = state.view) {
  const scale = zoom * Math.min(stageSize[0] / clip.width, stageSize[1] / clip.height);
  const corner = frameSize.map((side, axis) => {
    const room = stageSize[axis] - side * scale;
    return room >= 0 || !centre ? room / 2 : clamp(stageSize[axis] / 2 - centre[axis] * scale, room, 0);
  });
  return { scale, corner };
}

export function toStage(box) {
  const { scale, corner } = mapping();
  return box.map((value, side) => value * scale + corner[side % 2]);
}

export function toFrame(point) {
  const { scale, corner } = mapping();
  return point.map((value, side) => (value - corner[side % 2]) / scale);
}

const middleOfStage = () => stageSize.map((side) => side / 2);

/** Magnify by a factor, and bring what was at one point of the stage to another. */
export function move(factor, from = middleOfStage(), to = from) {
  const zoom = clamp(state.view.zoom * factor, 1, MOST_ZOOM);
  const { scale } = mapping({ zoom });
  const centre = toFrame(from).map((value, axis) => value + (stageSize[axis] / 2 - to[axis]) / scale);
  update({ view: { zoom, centre } });
}

/** Pan to a box of the frame, if its middle is out of sight. */
export function reveal([x0, y0, x1, y1]) {
  const point = toStage([(x0 + x1) / 2, (y0 + y1) / 2]);
  if (!contains([0, 0, ...stageSize], point)) move(1, point, middleOfStage());
}

export function connectViewport() {
  byId("stage").style.setProperty("--aspect", clip.width / clip.height);
  new globalThis.ResizeObserver(([{ contentRect }]) => {
    stageSize.splice(0, 2, contentRect.width, contentRect.height);
    move(1);
  }).observe(byId("stage"));
}
