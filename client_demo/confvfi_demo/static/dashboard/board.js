// The dashboard's figures, charts and tables, from one poll of streams and workers.

import { byId, make, setText } from "../dom.js";
import { verdict } from "../words.js";
import { Chart } from "./chart.js";
import { Table } from "./table.js";

const METHODS = ["real", "interpolated", "predicted", "held"];

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const mean = (items, value) => sum(items, value) / items.length;
const most = (items, value) => (items.length ? Math.max(...items.map(value)) : NaN);
const rounded = (value, unit) => (Number.isFinite(value) ? `${Math.round(value)} ${unit}` : "–");
const delay = (stream) => stream.added_delay_ms;
const load = (worker) => 100 * worker.load;

function frozenTimeRemoved(streams) {
  const before = sum(streams, (stream) => stream.frozen_seconds_before);
  return rounded(100 * (1 - sum(streams, (stream) => stream.frozen_seconds_after) / before), "%");
}

export class Board {
  #earlier = new Map();
  #polledAt = NaN;
  #rates = new Chart("Frames a second, per stream", 40, { in: "real", out: "interpolated" });
  #methods = new Chart(
    "Output frames a second",
    40,
    Object.fromEntries(METHODS.map((m) => [m, m])),
  );
  #delays = new Chart("Added delay, ms", 200, { worst: "held", mean: "interpolated" });
  #loads = new Chart("Worker load, %", 100, { busiest: "held", mean: "interpolated" });
  #workers = new Table(byId("workers"), {
    Worker: (worker) => worker.index,
    Device: (worker) => worker.device,
    State: (worker) => worker.state,
    Models: (worker) => worker.models.join(", "),
    Streams: (worker) => worker.streams,
    Load: (worker) => rounded(load(worker), "%"),
    Queued: (worker) => worker.queued,
    "Frames made": (worker) => worker.rendered.toLocaleString(),
    Restarts: (worker) => worker.restarts,
  });
  #streams;

  constructor(endStream) {
    byId("charts").append(
      ...[this.#rates, this.#methods, this.#delays, this.#loads].map((c) => c.element),
    );
    const columns = {
      Stream: (stream) => stream.name,
      Video: (stream) => (stream.width ? `${stream.codec} ${stream.width}×${stream.height}` : "–"),
      "In → out": (stream) =>
        `${Math.round(stream.input_fps)} → ${rounded(stream.output_fps, "fps")}`,
      Delay: (stream) => `${Math.round(delay(stream))} of ${stream.controls.budget_ms} ms`,
      Model: (stream) => stream.model ?? "–",
      Viewers: (stream) => stream.viewers,
      Now: verdict,
    };
    const button = (name) =>
      make("button", {
        textContent: "End",
        ariaLabel: `End ${name}`,
        onclick: () => endStream(name),
      });
    this.#streams = new Table(byId("streams"), columns, button);
  }

  show(streams, workers) {
    const now = performance.now();
    const filling = streams.filter((stream) => stream.mode === "filling");
    setText(byId("removed"), frozenTimeRemoved(streams));
    setText(byId("delay"), rounded(mean(filling, delay), "ms"));
    setText(byId("filling"), `${filling.length} of ${streams.length}`);
    setText(byId("viewers"), String(sum(streams, (stream) => stream.viewers)));

    const growth = (method) => (stream) =>
      (stream.frames[method] ?? 0) - (this.#before(stream).frames[method] ?? 0);
    const rate = (method) => [
      method,
      (1000 * sum(streams, growth(method))) / (now - this.#polledAt),
    ];
    this.#methods.add(now, Object.fromEntries(METHODS.map(rate)));
    this.#rates.add(now, {
      in: mean(streams, (s) => s.input_fps),
      out: mean(streams, (s) => s.output_fps),
    });
    this.#delays.add(now, { worst: most(filling, delay), mean: mean(filling, delay) });
    this.#loads.add(now, { busiest: most(workers, load), mean: mean(workers, load) });

    this.#streams.show(streams);
    this.#workers.show(workers);
    byId("no-streams").hidden = streams.length > 0;
    this.#earlier = new Map(streams.map((stream) => [stream.name, stream]));
    this.#polledAt = now;
  }

  // A name may have been published anew since the last poll.
  #before(stream) {
    const earlier = this.#earlier.get(stream.name);
    return earlier?.started_at === stream.started_at ? earlier : stream;
  }
}
