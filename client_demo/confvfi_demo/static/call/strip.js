// A running strip with one bar per output frame. Kinds differ in height as well as colour.

import { freshContext, legendEntry, resolveColour, setText } from "../dom.js";

const HEIGHTS = { real: 1, interpolated: 0.66, predicted: 0.45, held: 0.14 };
const PITCH = 6;
const SLOTS_KEPT = 500;

export class Strip {
  #slots = [];
  #shown = [];
  #request = 0;

  constructor(canvas, legend) {
    Object.assign(this, { canvas, legend });
    legend.append(...Object.keys(HEIGHTS).map((kind) => legendEntry(kind, kind)));
  }

  clear() {
    this.#slots = this.#shown = [];
    this.add([]);
    this.count();
  }

  add(slots) {
    this.#slots = [...this.#slots, ...slots].slice(-SLOTS_KEPT);
    cancelAnimationFrame(this.#request);
    this.#request = requestAnimationFrame(() => this.#draw());
  }

  // Writes how many bars of each kind are in view.
  count() {
    Object.keys(HEIGHTS).forEach((kind, position) => {
      const count = this.#shown.filter((slot) => slot === kind).length;
      setText(this.legend.children[position], `${count} ${kind}`);
    });
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const context = freshContext(this.canvas);
    this.#shown = this.#slots.slice(-Math.floor(width / PITCH));
    this.#shown.forEach((kind, index) => {
      const left = width - (this.#shown.length - index) * PITCH;
      context.fillStyle = resolveColour(this.canvas, kind);
      context.fillRect(left, height, PITCH - 2, -height * HEIGHTS[kind]);
    });
  }
}
