// Text reaches the page only through textContent, so a name is never read as markup.

const { document } = globalThis;

export const byId = (id) => document.getElementById(id);
export const all = (selector) => [...document.querySelectorAll(selector)];

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export const makeShape = (tag, attributes) =>
  setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);

/** Leave the same text alone, as replacing it would cancel a click on it that is under way. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Return a function that calls `action` only when its arguments differ from those of the last call. */
export function whenChanged(action) {
  let last = null;
  return (...values) => {
    if (last?.length !== values.length || values.some((value, place) => value !== last[place])) action(...values);
    last = values;
  };
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const bytesOf = (base64) => {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return bytes;
};
