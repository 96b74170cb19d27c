// The mouse and fingers on the picture: click, drag, wheel and pinch.

import { chooseAt, takeBox } from "./choosing.js";
import { byId, setAttributes } from "./dom.js";
import { clamp, distance, middle, rectangleOf, spanned } from "./geometry.js";
import { pause } from "./player.js";
import { clip } from "./results.js";
import { isDrawing } from "./stage.js";
import { state } from "./state.js";
import { move, toFrame } from "./viewport.js";

const STILL = 5; // pixels that a pointer may move in a click
const WHEEL_PIXELS = [1, 30, 300]; // for each of the units in which a browser may count
const stage = byId("stage");
const pointers = new Map();
/** Where the gesture began, and what it has turned out to be: "click", "draw" or "pan". */
let gesture = null;

function pointOf({ clientX, clientY }) {
  const { left, top } = stage.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

const sketch = (box = [0, 0, 0, 0]) => setAttributes(byId("sketch"), rectangleOf(box));

function onDown(event) {
  if (event.button !== 0 || !state.frame) return;
  stage.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, pointOf(event));
  gesture = { start: pointOf(event), kind: pointers.size > 1 ? "pan" : "click" };
  sketch();
}

function onMove(event) {
  const [from, to] = [pointers.get(event.pointerId), pointOf(event)];
  if (!from) return;
  if (gesture.kind === "click") {
    if (distance(gesture.start, to) <= STILL) return;
    gesture.kind = isDrawing() ? "draw" : "pan";
    if (isDrawing()) pause();
  }
  pointers.set(event.pointerId, to);
  const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
  if (gesture.kind === "draw") sketch(spanned(gesture.start, to));
  else if (other) move(distance(to, other) / (distance(from, other) || 1), middle(from, other), middle(to, other));
  else move(1, from, to);
}

function finishBox(end) {
  const limits = [clip.width, clip.height];
  const box = toFrame(spanned(gesture.start, end)).map((value, side) => clamp(Math.round(value), 0, limits[side % 2]));
  if (box[0] < box[2] && box[1] < box[3]) takeBox(box);
}

function onUp(event) {
  if (!pointers.delete(event.pointerId)) return;
  sketch();
  if (event.type === "pointercancel") return;
  if (gesture.kind === "draw" && isDrawing()) finishBox(pointOf(event));
  if (gesture.kind === "click" && !isDrawing()) {
    pause();
    chooseAt(toFrame(gesture.start));
  }
}

function onWheel(event) {
  event.preventDefault();
  const pixels = event.deltaY * WHEEL_PIXELS[event.deltaMode];
  // A pinch on a touchpad comes as small steps of the wheel, with Control held.
  move(2 ** clamp(-pixels / (event.ctrlKey ? 80 : 300), -0.5, 0.5), pointOf(event));
}

export function connectGestures() {
  Object.assign(stage, { onpointerdown: onDown, onpointermove: onMove, onpointerup: onUp, onpointercancel: onUp });
  stage.addEventListener("wheel", onWheel, { passive: false });
}
