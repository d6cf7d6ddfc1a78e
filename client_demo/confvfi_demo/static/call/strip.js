// A running strip with one bar per output frame. Kinds differ in height as well as colour.

import { freshContext, legendEntry, resolveColour } from "../dom.js";

const HEIGHTS = { real: 1, interpolated: 0.66, predicted: 0.45, held: 0.14 };
const PITCH = 6;

export class Strip {
  #slots = [];

  constructor(canvas, legend) {
    this.canvas = canvas;
    legend.append(...Object.keys(HEIGHTS).map((kind) => legendEntry(kind, kind)));
    this.legend = legend;
  }

  clear() {
    this.#slots = [];
    this.add([]);
  }

  add(slots) {
    const { canvas } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    this.#slots = [...this.#slots, ...slots].slice(-Math.max(1, Math.floor(width / PITCH)));
    const context = freshContext(canvas);
    Object.entries(HEIGHTS).forEach(([kind, share], position) => {
      context.fillStyle = resolveColour(canvas, kind);
      context.beginPath();
      this.#slots.forEach((slot, index) => {
        const left = width - (this.#slots.length - index) * PITCH;
        if (slot === kind)
          context.roundRect(left, height * (1 - share), PITCH - 2, height * share, 2);
      });
      context.fill();
      const count = this.#slots.filter((slot) => slot === kind).length;
      this.legend.children[position].textContent = `${count} ${kind}`;
    });
  }
}
