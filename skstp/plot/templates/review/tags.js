// Place the tags of boxes, so that they hide no small object and no other tag.

import { make, makeShape } from "./dom.js";
import { area, touch } from "./geometry.js";
import { colourOf } from "./results.js";

const FONT = "600 12px system-ui, sans-serif";
const HEIGHT = 14;
const MOST_TAGS = 100;
const SMALL = 12; // A box is small if a tag would hide more than one part in this many of it.
const ruler = Object.assign(make("canvas").getContext("2d"), { font: FONT });

/** Return the places around a box, best first. Only a large box has one inside it. */
function placesAround([x0, y0, x1, y1], width) {
  const corners = [
    [x0, y0 - HEIGHT - 2],
    [x0, y1 + 2],
    [x1 + 3, y0],
    [x0 - width - 3, y0],
    [x1 - width, y0 - HEIGHT - 2],
    [x1 - width, y1 + 2],
    [Math.max(x0, 0) + 3, Math.max(y0, 0) + 3],
  ];
  return corners.map(([x, y]) => [x, y, x + width, y + HEIGHT]);
}

/**
 * Return the tags of some boxes on a stage of this size. Each entry is { id, text, box, isVital }, and the first get the
 * best places. A tag with no free place is left out, unless it is vital.
 */
export function tagsFor(entries, [stageWidth, stageHeight]) {
  const taken = [];
  const inSight = entries.filter(({ box }) => touch(box, [0, 0, stageWidth, stageHeight]));
  return inSight.slice(0, MOST_TAGS).flatMap(({ id, text, box, isVital }) => {
    const { width } = ruler.measureText(text);
    const small = inSight.map((other) => other.box).filter((other) => area(other) < SMALL * width * HEIGHT);
    const obstacles = [...taken, ...small];
    const places = placesAround(box, width);
    const onStage = places.filter(([x0, y0, x1, y1]) => x0 >= 0 && y0 >= 0 && x1 <= stageWidth && y1 <= stageHeight);
    const free = onStage.find((place) => !obstacles.some((obstacle) => touch(place, obstacle)));
    const place = free ?? (isVital ? onStage[0] ?? places[0] : null);
    if (!place) return [];
    taken.push(place);
    const tag = makeShape("text", { x: place[0], y: place[3] - 3, style: `--colour: ${colourOf(id)}; font: ${FONT}` });
    tag.textContent = text;
    return [tag];
  });
}
