// The video. The boxes are those of the frame that it shows, whatever was asked of it.

import { byId, bytesOf } from "./dom.js";
import { frameAt } from "./frames.js";
import { clamp } from "./geometry.js";
import { clip, frames } from "./results.js";
import { state, update } from "./state.js";

export const video = byId("picture");
let shown = null;

const indexAt = (seconds) => clamp(Math.floor(seconds * clip.fps), 0, frames.length - 1);
/** The middle of a frame, which rounding cannot turn into its neighbour. */
const timeOf = (index) => (index + 0.5) / clip.fps;

async function show(index) {
  shown = index;
  const frame = await frameAt(index);
  if (shown === index) update({ frame });
  frameAt((index + 1) % frames.length);
}

/** One seek runs at a time, or a slider that keeps moving would never let one finish. */
function catchUp() {
  if (video.readyState > 0 && !video.seeking) video.currentTime = timeOf(state.index);
}

function onSeeked() {
  if (state.playing || video.seeking) return; // The event of one seek may come after the next has begun.
  show(indexAt(video.currentTime));
  if (shown !== state.index) catchUp();
}

function onPresented(_, { mediaTime }) {
  video.requestVideoFrameCallback(onPresented);
  if (!state.playing) return;
  state.index = indexAt(mediaTime + 0.5 / clip.fps);
  show(state.index);
}

/** Pause on a frame. */
export function seek(index) {
  video.pause();
  update({ playing: false, index: clamp(index, 0, frames.length - 1) });
  frameAt(state.index);
  catchUp();
}

export const pause = () => state.playing && seek(state.index);

export function play() {
  if (indexAt(video.currentTime) !== state.index) video.currentTime = timeOf(state.index);
  update({ playing: true });
  video.play().catch(() => video.paused && pause());
}

export function setSpeed(speed) {
  video.playbackRate = speed;
  update({ speed });
}

/** Stop playing while a control that moves through time is held, and go on when it is let go. */
export function holdWhilePressed(control) {
  control.addEventListener("pointerdown", () => {
    if (!state.playing) return;
    pause();
    const released = new AbortController();
    const resume = () => {
      released.abort();
      setTimeout(play); // after the control's own last event
    };
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, resume, { signal: released.signal });
  });
}

export function connectPlayer() {
  video.onloadedmetadata = catchUp;
  video.onseeked = onSeeked;
  video.onpause = () => video.paused && pause();
  video.onerror = () => update({ message: "This browser cannot play H.264 video. Open the page in another one." });
  video.requestVideoFrameCallback(onPresented);
  video.src = URL.createObjectURL(new Blob([bytesOf(byId("movie").textContent)], { type: "video/mp4" }));
  byId("movie").remove();
}
