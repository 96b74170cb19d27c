// Tie the commands to their buttons and keys. No command has a letter, so that typing one begins a name.

import { commands } from "./commands.js";
import { all, byId, make, setText } from "./dom.js";
import { startNaming } from "./panel.js";
import { state } from "./state.js";

const SAME_KEYS = { " ": "Space", "Backspace": "Delete", "Ctrl+Y": "Ctrl+Shift+Z" };
const ARROWS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const buttons = all("[data-command]");
const byKey = new Map(Object.values(commands).map((command) => [command.key, command]));

const isReady = (command) => !command.isReady || Boolean(command.isReady());
const attempt = (command) => isReady(command) && command.run();

function keyOf(event) {
  // On many keyboards [ and # need AltGr or Option, and Windows reports AltGr as Control with Alt.
  const hasControl = (event.ctrlKey && !event.altKey) || event.metaKey;
  const shift = event.shiftKey ? "Shift+" : "";
  if (hasControl) return `Ctrl+${shift}${event.key.toUpperCase()}`;
  return event.key.length === 1 ? event.key : `${event.altKey ? "Alt+" : ""}${shift}${event.key}`;
}

/** Return whether a key belongs to the control that has the focus. */
function isOwnKey(target, key) {
  if (target.matches("input[type=text]")) return key !== "Ctrl+S";
  if (target.matches("button")) return key === "Enter" || key === "Space";
  return target.matches("#alternatives, select") && /^(Arrow|Page|Home|End)/.test(key);
}

function onKey(event) {
  const key = SAME_KEYS[keyOf(event)] ?? keyOf(event);
  if (all("dialog[open]").length > 0 || isOwnKey(event.target, key)) return;
  if (byKey.has(key)) {
    event.preventDefault();
    byId("name").blur(); // which keeps the name that was being typed
    attempt(byKey.get(key));
  } else if (state.selected !== null && /^([\p{L}\p{N}]|Dead|Process)$/u.test(key)) startNaming();
}

export function showControls() {
  for (const button of buttons) {
    const command = commands[button.dataset.command];
    button.disabled = !isReady(command);
    if (command.isOn) button.ariaPressed = command.isOn();
    if (command.text) setText(button, command.text());
  }
}

export function connectControls() {
  for (const [name, command] of Object.entries(commands)) {
    const button = buttons.find(({ dataset }) => dataset.command === name);
    button?.addEventListener("click", () => attempt(command));
    if (!command.key) continue;
    const key = command.key.replace(/Arrow\w+/, (arrow) => ARROWS[arrow]);
    const entry = [make("dt", {}, make("kbd", {}, key)), make("dd", {}, command.help ?? button.title)];
    byId("keys").append(make("div", {}, ...entry));
    if (button) button.title += ` (${key})`;
  }
  addEventListener("keydown", onKey);
  byId("name-of-all").onkeydown = ({ key, isComposing, target }) => {
    if (key !== "Enter" || isComposing) return;
    attempt(commands.keepAll);
    target.blur();
  };
  // What was clicked gives up the focus, or the next Space or arrow would go to it and not to the video.
  const release = ({ target, detail }) => detail > 0 && target.closest("button, input[type=range]")?.blur();
  addEventListener("click", release, { capture: true });
}
