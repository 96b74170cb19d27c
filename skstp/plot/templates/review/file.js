// A review as the text of its file, which skstp.review.read_review reads too.

import { byId, make } from "./dom.js";
import { isEmpty, keep } from "./edits.js";
import { clip, tubesById } from "./results.js";
import { isWithin, tracksOf } from "./tracks.js";

const title = byId("title").textContent;
/** Only letters that are safe in a command, as the page shows one with this name in it. */
const stem = title.replace(/\.\w{1,4}$/, "").replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60).replace(/^-|-$/g, "");
export const fileName = stem ? `${stem}-review.json` : "review.json";

export function toText(review) {
  const { reviewed } = tracksOf(review);
  const shots = clip.shots.filter((shot) => reviewed.has(shot)).map(({ first, last }) => ({ first, last }));
  const head = JSON.stringify({ ...clip.review, video: title, shots, dropped: review.dropped });
  return `${head.slice(0, -1)},"tubes":[\n${review.tubes.map((tube) => JSON.stringify(tube)).join(",\n")}\n]}\n`;
}

const isCount = (value) => Number.isSafeInteger(value) && value >= 0;
const isListOf = (list, isSound) =>
  Array.isArray(list) && list.every((entry, place) => isSound(entry, list[place - 1]));

const isPart = (part, previous) =>
  [part?.tube, part?.first, part?.last].every(isCount) && part.first <= part.last &&
  part.first > (previous?.last ?? -1);

const isDrawn = (entry, previous) =>
  isCount(entry?.frame) && entry.frame > (previous?.frame ?? -1) &&
  clip.shots.some((shot) => isWithin(entry.frame, shot)) &&
  isListOf(entry.box, Number.isFinite) && entry.box.length === 4 &&
  entry.box[0] < entry.box[2] && entry.box[1] < entry.box[3];

const isTube = (tube) =>
  [tube?.id, tube?.first ?? 0, tube?.last ?? 0].every(isCount) && typeof tube.name === "string" &&
  isListOf(tube.parts, isPart) && isListOf(tube.boxes, isDrawn);

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** Return the review in a text, or throw an error whose message ends a sentence about the file. */
export function fromText(text) {
  const content = parsed(text);
  const { format, version, results } = clip.review;
  if (content?.format !== format) throw new Error("is not a review, or is damaged.");
  if (content.version > version) throw new Error("is from a later release of skstp. Make the page again with that.");
  if (content.results !== results) throw new Error("is a review of other results. Open it on their page.");
  const { tubes, dropped } = content;
  if (content.version !== version || !isListOf(tubes, isTube) || !isListOf(dropped, isCount)) {
    throw new Error("is damaged.");
  }
  const missing = tubes.flatMap(({ parts }) => parts).find(({ tube }) => !tubesById.has(tube));
  if (missing) {
    throw new Error(`uses tube ${missing.tube}, which this page leaves out. Make the page with a larger top.`);
  }
  if (tubes.some(isEmpty) || new Set(tubes.map(({ id }) => id)).size < tubes.length) throw new Error("is damaged.");
  const complete = tubes.map((tube) => ({ first: null, last: null, ...tube }));
  return keep({ tubes: [], dropped: dropped.filter((id) => tubesById.has(id)) }, ...complete);
}

export function download(review) {
  const href = URL.createObjectURL(new Blob([toText(review)], { type: "application/json" }));
  make("a", { href, download: fileName }).click();
}
