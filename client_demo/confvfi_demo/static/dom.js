// Small helpers for both pages. Text only ever enters a page as text.

export const byId = (id) => document.getElementById(id);

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Screen readers announce a live region on every write, even of the same words.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const tokenInLink = () => new URLSearchParams(location.hash.slice(1)).get("token");

export function legendEntry(label, colour) {
  const entry = make("li", { textContent: label });
  entry.style.setProperty("--colour", `var(--${colour})`);
  return entry;
}

// A canvas knows neither var() nor light-dark(), so the element resolves them.
export function resolveColour(element, name) {
  element.style.color = `var(--${name})`;
  return getComputedStyle(element).color;
}

// Clears a canvas, and returns its context scaled to CSS pixels.
export function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
