// Save a review as a file, and load one.

import { all, byId, counted } from "./dom.js";
import { download, fileName, fromText } from "./file.js";
import { clip } from "./results.js";
import { commit, say, state } from "./state.js";
import { tracksOf } from "./tracks.js";

function leftOut() {
  const { suggested, reviewed } = tracksOf(state.review);
  const unseen = clip.shots.length > 1 ? clip.shots.length - reviewed.size : 0;
  const parts = [
    suggested.length > 0 && `${counted(suggested.length, "suggested tube")} that you have not kept`,
    unseen > 0 && `${counted(unseen, "shot")} in which you have kept or dropped nothing`,
  ].filter(Boolean);
  return parts.length > 0 ? `The export leaves out ${parts.join(", and ")}.` : "";
}

export function save() {
  download(state.review);
  const kept = state.review.tubes.length;
  byId("saved-title").textContent = kept
    ? `Saved, with ${counted(kept, "tube")} kept`
    : "Saved, but no tube is kept yet";
  byId("left-out").textContent = leftOut();
  byId("saved").showModal();
}

async function load({ target }) {
  const [file] = target.files;
  if (!file) return;
  try {
    commit(fromText(await file.text()), { selected: null, under: null });
    say(`Loaded ${file.name}, with ${counted(state.review.tubes.length, "tube")} kept.`);
  } catch (error) {
    say(`${file.name} ${error.message}`);
  }
  target.value = ""; // or choosing the same file again would do nothing
}

export function connectSaving() {
  byId("file").onchange = load;
  // Beside an index.html lies the record of a run, which knows the video. Other pages cannot tell their results.
  const results = /\/(index\.html)?$/.test(location.pathname) ? "." : "RESULTS.tubes --video VIDEO";
  for (const command of all(".command")) {
    command.textContent = `skstp export ${results} --review ${fileName} --format yolo`;
  }
}
