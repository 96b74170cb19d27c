// The results that the page was made from. A frame has a number in the source, and an index among those of the page.

import { byId } from "./dom.js";
import { clamp } from "./geometry.js";

export const clip = JSON.parse(byId("clip").textContent);
export const tubesById = new Map();
/** The number and the shot of each frame of the page. */
export const frames = [];

/** If the results do not tell which tubes are objects, those with names are suggested, and this many of the first. */
const FEW = 5;
const hasPrimary = clip.shots.some(({ tubes }) => tubes.some(({ primary }) => primary));

clip.shots.forEach((shot, place) => {
  Object.assign(shot, { place, index: frames.length });
  for (let number = shot.first; number <= shot.last; number += shot.step) frames.push({ number, shot });
  shot.length = frames.length - shot.index;
  shot.tubes.forEach((tube, order) => {
    const suggested = hasPrimary ? tube.primary : tube.name !== "" || order < FEW;
    tubesById.set(tube.id, Object.assign(tube, { shot, suggested, rank: tubesById.size }));
  });
});

/** Return the index of the first frame of a shot from this number on, or else of its last. */
export const indexOf = (number, shot) =>
  shot.index + clamp(Math.ceil((number - shot.first) / shot.step), 0, shot.length - 1);

export const rgbOf = (id) => clip.colours[id % clip.colours.length];
export const colourOf = (id) => `rgb(${rgbOf(id)})`;
