// Paint masks on a canvas.

import { make } from "./dom.js";
import { onMap } from "./frames.js";
import { clamp, rectangleOf } from "./geometry.js";
import { rgbOf } from "./results.js";

const scratch = make("canvas");

/** A mask never leaves its box, so only that is searched. */
function fill(pixels, { id, box, mask: { layer, has }, opacity }) {
  const [colour] = new Uint32Array(Uint8ClampedArray.of(...rgbOf(id), 255 * opacity).buffer);
  const limits = [layer.width, layer.height];
  const [[x0, y0], [x1, y1]] = [box.slice(0, 2), box.slice(2)].map((corner) =>
    onMap(layer, corner).map((value, axis) => clamp(Math.round(value), 0, limits[axis]))
  );
  for (let y = y0; y < y1; y++) {
    for (let pixel = y * layer.width + x0; pixel < y * layer.width + x1; pixel++) {
      if (has(pixel)) pixels[pixel] = colour;
    }
  }
}

/** Paint shapes, { id, box, mask, opacity }, on a context whose units are pixels of the frame. The last is on top. */
export function paintMasks(context, shapes) {
  for (const [layer, members] of Map.groupBy(shapes.filter(({ mask }) => mask), ({ mask }) => mask.layer)) {
    const image = new ImageData(layer.width, layer.height);
    for (const shape of members) fill(new Uint32Array(image.data.buffer), shape);
    Object.assign(scratch, { width: layer.width, height: layer.height });
    scratch.getContext("2d").putImageData(image, 0, 0);
    const { x, y, width, height } = rectangleOf(layer.rectangle);
    context.drawImage(scratch, x, y, width, height);
  }
}
