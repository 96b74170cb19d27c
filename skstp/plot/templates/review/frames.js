// Unpack the boxes and masks of a frame. frame_packing.py describes the format.

import { byId, bytesOf } from "./dom.js";
import { contains } from "./geometry.js";
import { frames } from "./results.js";

const REMEMBERED = 16;
const packed = byId("frames").textContent.split(" ");
const recent = new Map();

const bit = (bytes, place) => (bytes[place >> 3] >> (place & 7)) & 1;

function* sectionsOf(buffer) {
  const view = new DataView(buffer);
  for (let start = 0; start < buffer.byteLength;) {
    const end = start + 4 + view.getUint32(start, true);
    yield buffer.slice(start + 4, end);
    start = end;
  }
}

function regionsOf(width, height, differs, isNew, labels) {
  const regions = new Uint16Array(width * height);
  for (let pixel = 0, change = 0, label = 0; pixel < regions.length; pixel++) {
    if (!bit(differs, pixel)) regions[pixel] = regions[pixel - width];
    else regions[pixel] = bit(isNew, change++) ? labels[label++] : regions[pixel - 1];
  }
  return regions;
}

/** Yield the place of each tube of a layer, with its mask. */
function* masksOf([header, differs, isNew, labels, bits]) {
  const [x0, y0, x1, y1, height, width, ...places] = new Int32Array(header);
  const regions = regionsOf(width, height, new Uint8Array(differs), new Uint8Array(isNew), new Uint16Array(labels));
  const layer = { rectangle: [x0, y0, x1, y1], width, height, scale: [width / (x1 - x0), height / (y1 - y0)] };
  const members = new Uint8Array(bits);
  const bitsOfRegion = 8 * Math.ceil(places.length / 8);
  for (const [column, place] of places.entries()) {
    yield [place, { layer, has: (pixel) => bit(members, regions[pixel] * bitsOfRegion + column) }];
  }
}

async function unpack(index) {
  const stream = new Response(bytesOf(packed[index])).body.pipeThrough(new DecompressionStream("deflate"));
  const [table, ...layers] = sectionsOf(await new Response(stream).arrayBuffer());
  const { number, shot } = frames[index];
  const shapes = new Map();
  const rows = new Int32Array(table);
  for (let row = 0; row < rows.length; row += 5) {
    shapes.set(shot.tubes[rows[row]].id, { box: [...rows.subarray(row + 1, row + 5)] });
  }
  for (let start = 0; start < layers.length; start += 5) {
    for (const [place, mask] of masksOf(layers.slice(start, start + 5))) shapes.get(shot.tubes[place].id).mask = mask;
  }
  return { index, number, shot, shapes };
}

/** Promise a frame, with the box and any mask of each tube in it as `shapes`, by id. */
export function frameAt(index) {
  if (!recent.has(index)) recent.set(index, unpack(index));
  if (recent.size > REMEMBERED) recent.delete(recent.keys().next().value);
  return recent.get(index);
}

/** Return where a point of the frame lies on the map of a layer. */
export const onMap = ({ rectangle, scale }, point) =>
  point.map((value, axis) => (value - rectangle[axis]) * scale[axis]);

export function maskContains({ layer, has }, point) {
  const [x, y] = onMap(layer, point).map(Math.floor);
  return contains(layer.rectangle, point) && Boolean(has(y * layer.width + x));
}
