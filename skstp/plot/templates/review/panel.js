// The panel of the chosen track: its facts and its name.

import { keepAs, named } from "./choosing.js";
import { byId, make, whenChanged } from "./dom.js";
import { colourOf } from "./results.js";
import { selectedTrack, state } from "./state.js";
import { extentOf } from "./tracks.js";

const field = byId("name");

function factsOf(track) {
  const { first, last } = extentOf(track);
  const facts = [first === last ? `Frame ${first}` : `Frames ${first} to ${last}`];
  if (track.score !== null) facts.push(`score ${track.score.toFixed(2)}`);
  if (track.boxes.length > 0) facts.push(`${track.boxes.length} drawn`);
  return facts.join(", ");
}

const offerNames = whenChanged((...names) => {
  const offer = (name) =>
    make("button", { type: "button", title: "Keep with this name", onclick: () => keepAs(name) }, name);
  byId("names").replaceChildren(...names.map(offer));
});

const describe = whenChanged(() => {
  const track = selectedTrack();
  byId("welcome").hidden = Boolean(track);
  byId("chosen").hidden = !track;
  if (!track) return;
  byId("chosen").style.setProperty("--colour", colourOf(track.id));
  byId("chosen-title").textContent = `Tube ${track.id}`;
  byId("chosen-facts").textContent = factsOf(track);
  Object.assign(byId("status"), { textContent: track.status, className: track.status });
  field.value = named(track).name;
  offerNames(...new Set(state.review.tubes.map(({ name }) => name).filter(Boolean)));
});

export const showPanel = () => describe(state.review, state.selected, state.lastName);

/** Let the letter that is being typed begin a new name. */
export function startNaming() {
  field.focus();
  field.select();
}

export function connectPanel() {
  field.onfocus = () => field.select();
  field.onchange = () => selectedTrack() && field.value !== named(selectedTrack()).name && keepAs(field.value);
  field.onkeydown = ({ key, isComposing }) => {
    if (isComposing || !["Enter", "Escape"].includes(key)) return;
    if (key === "Enter") keepAs(field.value);
    else field.value = named(selectedTrack()).name;
    field.blur();
  };
  // A name that is half typed goes to its own track, before a click or a tap can choose another.
  addEventListener("pointerdown", ({ target }) => target !== field && field.blur(), { capture: true });
}
