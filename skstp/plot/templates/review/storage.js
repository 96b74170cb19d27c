// Keep the review in the browser, so that it survives a reload, and let the tabs of one page share it.

import { whenChanged } from "./dom.js";
import { fileName, fromText, toText } from "./file.js";
import { clip, frames, tubesById } from "./results.js";
import { commit, say, state, subscribe } from "./state.js";

// All local files may share one storage. A page with other tubes or shots could not show the review, and would lose it.
const key = ["skstp", clip.review.results, fileName, tubesById.size, clip.shots.length].join(":");
let stored = state.review;

function orWarn(action) {
  try {
    action();
  } catch {
    queueMicrotask(() => say("This browser cannot remember your work. Save the review before you leave."));
  }
}

const store = whenChanged((review) => {
  if (review === stored) return;
  orWarn(() => {
    const text = toText(review);
    localStorage.setItem(key, text);
    globalThis.history.replaceState({ [key]: text }, "");
    stored = review;
  });
});

function storedReview() {
  const text = localStorage.getItem(key);
  return (stored = text === null ? stored : fromText(text));
}

function restore() {
  // Chromium sometimes finds a local file's storage empty after a reload. The tab's history keeps its copy.
  const copy = globalThis.history.state?.[key];
  if (copy && localStorage.getItem(key) === null) localStorage.setItem(key, copy);
  state.review = storedReview();
  state.lastName = state.review.tubes.at(-1)?.name ?? "";
  const index = Number(sessionStorage.getItem(key));
  state.index = frames[index] ? index : 0;
}

export function connectStorage() {
  const catchUp = () =>
    orWarn(() => {
      commit(storedReview());
      stored = state.review;
    });
  orWarn(restore);
  subscribe(() => store(state.review));
  addEventListener("storage", (event) => event.key === key && catchUp());
  addEventListener("pageshow", (event) => event.persisted && state.review === stored && catchUp());
  addEventListener("pagehide", () => orWarn(() => sessionStorage.setItem(key, state.index)));
  addEventListener("beforeunload", (event) => state.review !== stored && event.preventDefault());
}
