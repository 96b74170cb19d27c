// The tracks of the current shot, each with its span.

import { choose, chooseAndShow } from "./choosing.js";
import { byId, make, setText, whenChanged } from "./dom.js";
import { clamp } from "./geometry.js";
import { holdWhilePressed, seek } from "./player.js";
import { clip, colourOf, indexOf } from "./results.js";
import { here, state, update } from "./state.js";
import { clipped, isWithin, labelOf, listedTracks, spansOf, tracksOf } from "./tracks.js";

const TICK_PIXELS = 70;
const rows = byId("tubes");

/** Return the share of a shot's lane that lies before a frame, in per cent. */
const along = (frame, shot) => 100 * (frame - shot.first) / (shot.length * shot.step);
const middleOf = (frame, shot) => along(frame + shot.step / 2, shot);

function indexUnder({ clientX }) {
  const [{ left, width }, { shot }] = [byId("ruler").getBoundingClientRect(), here()];
  return shot.index + clamp(Math.floor((clientX - left) / width * shot.length), 0, shot.length - 1);
}

function laneOf(track, shot) {
  const bars = (className, spans) =>
    clipped(spans, shot.first, shot.last).map(({ first, last }) => {
      const [left, right] = [along(first, shot), Math.min(along(last + shot.step, shot), 100)];
      return make("div", { className, style: `left: ${left}%; width: ${right - left}%` });
    });
  const drawn = track.boxes.filter(({ frame }) => isWithin(frame, shot));
  const reach = drawn.length > 0 ? [{ first: track.first ?? shot.first, last: track.last ?? shot.last }] : [];
  const marks = drawn.map(({ frame }) => {
    const title = `Drawn in frame ${frame}`;
    const mark = make("div", { className: "drawn", title, style: `left: ${middleOf(frame, shot)}%` });
    mark.dataset.index = indexOf(frame, shot);
    return mark;
  });
  return [
    ...bars("reach", reach),
    ...bars("span", spansOf(track)),
    ...bars("doubt", spansOf(track, "doubts")),
    ...marks,
  ];
}

/** Fill in a row. Its parts stay in place, so that a click that began on one of them still ends on it. */
function fillRow(row, track, shot) {
  row.className = `tube ${track.status}`;
  setText(row.querySelector(".name"), labelOf(track));
  setText(row.querySelector(".score"), track.score?.toFixed(2) ?? "");
  const layout = JSON.stringify([shot.place, track.parts, track.boxes, track.first, track.last]);
  if (row.dataset.layout !== layout) row.querySelector(".lane").replaceChildren(...laneOf(track, shot));
  row.dataset.layout = layout;
}

function newRow(id) {
  const label = make(
    "button",
    { type: "button" },
    ...["swatch", "name"].map((className) => make("span", { className })),
  );
  const cells = [label, make("span", { className: "score" }), make("div", { className: "lane" })];
  const row = make("li", { style: `--colour: ${colourOf(id)}` }, ...cells);
  row.dataset.tube = id;
  return row;
}

const trackOfRow = (row) => tracksOf(state.review).get(Number(row?.dataset.tube));

const listRows = whenChanged((shot) => {
  const tracks = listedTracks(state, shot);
  const old = new Map([...rows.children].map((row) => [Number(row.dataset.tube), row]));
  const wanted = tracks.map(({ id }) => old.get(id) ?? newRow(id));
  tracks.forEach((track, place) => fillRow(wanted[place], track, shot));
  if (wanted.length !== old.size || wanted.some((row, place) => row !== rows.children[place])) {
    rows.replaceChildren(...wanted);
  }
  wanted[tracks.findIndex(({ id }) => id === state.selected)]?.classList.add("selected");
});

/** Scroll the list alone, as scrolling the page would move the picture away from under a finger. */
const showSelected = whenChanged(() => {
  const row = rows.querySelector(".selected");
  if (!row) return;
  const [inner, outer] = [row, rows].map((element) => element.getBoundingClientRect());
  rows.scrollTop += clamp(0, inner.bottom - outer.bottom, inner.top - outer.top);
});

const showCounts = whenChanged((shot, review, alternatives) => {
  const counts = Object.groupBy(tracksOf(review).of(shot), ({ status }) => status);
  const count = (status) => counts[status]?.length ?? 0;
  const held = shot.tubes.length < shot.found ? `the first ${shot.tubes.length} of ${shot.found}` : shot.found;
  const statuses = ["kept", "suggested", "dropped"].filter(count).map((status) => `${count(status)} ${status}`);
  setText(byId("tally"), [`Tubes: ${held}`, ...statuses].join(" · "));
  const most = count("alternative");
  Object.assign(byId("alternatives"), { max: most, value: alternatives, disabled: most === 0 });
  setText(byId("alternatives-count"), `${Math.min(alternatives, most)} of ${most}`);
});

const showShot = whenChanged((shot) => {
  setText(byId("shot"), `Shot ${shot.place + 1} of ${clip.shots.length}: frames ${shot.first} to ${shot.last}`);
  const least = Math.max(shot.step, shot.length * shot.step * TICK_PIXELS / (byId("ruler").clientWidth || 1));
  const gap = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(least))).find((gap) => gap >= least);
  const ticks = [];
  for (let frame = Math.ceil(shot.first / gap) * gap; frame < shot.last + shot.step - least / 2; frame += gap) {
    ticks.push(make("span", { style: `left: ${along(frame, shot)}%` }, `${frame}`));
  }
  byId("ruler").replaceChildren(...ticks);
});

export function showTimeline() {
  const { number, shot } = here();
  showShot(shot, globalThis.innerWidth);
  showCounts(shot, state.review, state.alternatives);
  listRows(shot, state.review, state.alternatives, state.selected);
  showSelected(state.selected);
  byId("timeline").style.setProperty("--now", `${middleOf(number, shot)}%`);
}

function onRowClick(event) {
  const track = trackOfRow(event.target.closest("li"));
  if (!track) return;
  if (event.target.closest(".lane")) {
    seek(Number(event.target.dataset.index ?? indexUnder(event)));
    choose(track);
  } else chooseAndShow(track);
}

export function connectTimeline() {
  const ruler = byId("ruler");
  byId("shot-bar").hidden = clip.shots.length === 1;
  byId("alternatives").oninput = ({ target }) => update({ alternatives: target.valueAsNumber });
  holdWhilePressed(ruler);
  ruler.addEventListener("pointerdown", (event) => {
    ruler.setPointerCapture(event.pointerId);
    seek(indexUnder(event));
  });
  ruler.onpointermove = (event) => ruler.hasPointerCapture(event.pointerId) && seek(indexUnder(event));
  rows.onclick = onRowClick;
  rows.onpointerover = ({ target, pointerType }) =>
    pointerType === "mouse" && update({ hovered: trackOfRow(target.closest("li"))?.id ?? null });
  rows.onpointerleave = () => update({ hovered: null });
}
