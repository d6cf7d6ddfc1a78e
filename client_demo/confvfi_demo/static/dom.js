// Small helpers for both pages. Text only ever enters a page as text.

export const byId = (id) => document.getElementById(id);

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Screen readers announce a live region on every write, even of the same words.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Shows a problem until it is dismissed or replaced. An empty text clears it.
export function complain(text) {
  setText(byId("problem"), text);
  byId("dismiss").onclick = () => complain("");
}

export const tokenInLink = () => new URLSearchParams(location.hash.slice(1)).get("token");

export function legendEntry(label, colour) {
  const entry = make("li", { textContent: label });
  entry.style.setProperty("--colour", `var(--${colour})`);
  return entry;
}

const colours = new Map();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => colours.clear());

// A canvas knows neither var() nor light-dark(), so the element resolves them.
export function resolveColour(element, name) {
  if (!colours.has(name)) {
    element.style.color = `var(--${name})`;
    colours.set(name, getComputedStyle(element).color);
  }
  return colours.get(name);
}

// Setting a side, even to the same length, makes a new bitmap.
export function resize(canvas, width, height) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

// Clears a canvas, and returns its context scaled to CSS pixels.
export function freshContext(canvas) {
  const sides = [canvas.clientWidth, canvas.clientHeight];
  resize(canvas, ...sides.map((side) => Math.round(side * devicePixelRatio)));
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
