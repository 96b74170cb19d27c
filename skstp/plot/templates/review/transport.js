// The slider over the whole video, with its shots.

import { byId, make, setText, whenChanged } from "./dom.js";
import { holdWhilePressed, seek, setSpeed } from "./player.js";
import { clip, frames } from "./results.js";
import { here, state } from "./state.js";
import { tracksOf } from "./tracks.js";

const slider = byId("frame");

const markShots = whenChanged((review, current) => {
  const { reviewed } = tracksOf(review);
  for (const shot of clip.shots) {
    const { classList } = byId("shots").children[shot.place];
    classList.toggle("reviewed", clip.shots.length > 1 && reviewed.has(shot));
    classList.toggle("current", shot === current);
  }
});

export function showTransport() {
  slider.value = state.index;
  slider.ariaValueText = `frame ${here().number}`;
  setText(byId("frame-number"), slider.ariaValueText);
  byId("speed").value = state.speed;
  markShots(state.review, here().shot);
}

export function connectTransport() {
  slider.max = frames.length - 1;
  slider.oninput = () => seek(slider.valueAsNumber);
  holdWhilePressed(slider);
  byId("speed").onchange = ({ target }) => {
    setSpeed(Number(target.value));
    target.blur();
  };
  for (const { index, length } of clip.shots) {
    const style = `left: ${100 * index / frames.length}%; width: ${100 * length / frames.length}%`;
    byId("shots").append(make("div", { style }));
  }
}
