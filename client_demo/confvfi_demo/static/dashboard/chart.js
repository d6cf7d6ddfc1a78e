// A line chart of the last two minutes.

import { freshContext, fromTemplate, legendEntry, resolveColour } from "../dom.js";

const SPAN_MS = 120_000;
const BREAK_MS = 5000; // no line is drawn across a time with no data
const MARGIN = { left: 34, top: 10, bottom: 20 };

// The least of 1, 2, 4, 6 or 10 times a power of ten that is at least `value`.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 4, 6, 10].find((step) => step * power >= value);
}

export class Chart {
  element = fromTemplate("chart");
  #samples = [];

  // `colours` maps each line's label to its colour; the axis reaches at least `least`.
  constructor(title, least, colours) {
    Object.assign(this, { least, colours });
    this.canvas = this.element.querySelector("canvas");
    this.element.querySelector("h2").textContent = title;
    this.canvas.ariaLabel = `${title}, over the last two minutes`;
  }

  // `values` has a number, or NaN for none, per label.
  add(at, values) {
    this.#samples = [...this.#samples.filter((sample) => at - sample.at < SPAN_MS), { at, values }];
    const latest = (label) => (Number.isFinite(values[label]) ? Math.round(values[label]) : "–");
    const entries = Object.entries(this.colours);
    const legend = entries.map(([label, colour]) =>
      legendEntry(`${label} ${latest(label)}`, colour),
    );
    this.element.querySelector("ul").replaceChildren(...legend);
    this.#draw(at);
  }

  #draw(now) {
    const { canvas } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    const context = freshContext(canvas);
    const all = this.#samples
      .flatMap(({ values }) => Object.values(values))
      .filter(Number.isFinite);
    const top = roundUp(Math.max(this.least, ...all));
    const x = (at) => width - ((now - at) / SPAN_MS) * (width - MARGIN.left);
    const y = (value) => MARGIN.top + (1 - value / top) * (height - MARGIN.top - MARGIN.bottom);

    context.fillStyle = resolveColour(canvas, "line");
    for (const level of [0, top / 2, top])
      context.fillRect(MARGIN.left, Math.round(y(level)), width, 1);
    context.fillStyle = resolveColour(canvas, "quiet");
    context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
    context.fillText("2 min ago", MARGIN.left, height - 3);
    context.textAlign = "right";
    context.fillText("now", width, height - 3);
    for (const level of [0, top / 2, top]) context.fillText(level, MARGIN.left - 6, y(level) + 4);

    Object.assign(context, { lineWidth: 2, lineJoin: "round" });
    for (const [label, colour] of Object.entries(this.colours)) {
      context.strokeStyle = resolveColour(canvas, colour);
      context.beginPath();
      let last = -Infinity;
      for (const { at, values } of this.#samples.filter(({ values }) =>
        Number.isFinite(values[label]),
      )) {
        context[at - last > BREAK_MS ? "moveTo" : "lineTo"](x(at), y(values[label]));
        last = at;
      }
      context.stroke();
    }
  }
}
