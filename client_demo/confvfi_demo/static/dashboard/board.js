// The dashboard's warnings, figures, charts and tables, from one poll.

import { byId, setText } from "../dom.js";
import { rounded } from "../words.js";
import { Chart } from "./chart.js";
import { warnings } from "./health.js";
import { makeTables } from "./tables.js";

const METHODS = ["real", "interpolated", "predicted", "held"];

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const mean = (items, value) => sum(items, value) / items.length;
const most = (items, value) => (items.length ? Math.max(...items.map(value)) : NaN);
const delay = (stream) => stream.added_delay_ms;
const load = (worker) => 100 * worker.load;

// In and out, over the streams that the metrics count too.
function harmonicRates(streams) {
  const counts = (stream) =>
    stream.input_harmonic_fps &&
    stream.output_harmonic_fps &&
    stream.mode !== "screen" &&
    stream.reason !== "unwatched";
  const rate = (field) => 1 / mean(streams.filter(counts), (stream) => 1 / stream[field]);
  return { in: rate("input_harmonic_fps"), out: rate("output_harmonic_fps") };
}

export class Board {
  #earlier = new Map();
  #polledAt = NaN;
  #relay = null;
  #tables = makeTables(() => this.#relay);
  #rates = new Chart("Harmonic frame rate", 40, { in: "real", out: "interpolated" });
  #methods = new Chart(
    "Output frames a second",
    40,
    Object.fromEntries(METHODS.map((m) => [m, m])),
  );
  #delays = new Chart("Added delay, ms", 200, { worst: "held", mean: "interpolated" });
  #loads = new Chart("Worker load, %", 100, { busiest: "held", mean: "interpolated" });

  constructor() {
    byId("charts").append(
      ...[this.#rates, this.#methods, this.#delays, this.#loads].map((c) => c.element),
    );
  }

  show(poll) {
    const { relay, streams, workers } = poll;
    this.#relay = relay;
    setText(byId("health"), warnings(poll).join("\n"));
    this.#showFigures(streams, workers);
    const processes = relay.media_processes.length > 1 ? relay.media_processes : [];
    for (const [id, table] of this.#tables) table.show({ ...poll, processes }[id]);
    const complete = relay.media_processes.every((process) => process.up);
    const none = complete ? "Nobody is publishing." : "None in the media processes that answer.";
    setText(byId("no-streams"), streams.length ? "" : none);
  }

  #showFigures(streams, workers) {
    const now = performance.now();
    const filling = streams.filter((stream) => stream.model && stream.input_fps);
    const rates = harmonicRates(streams);
    const gain = rates.in ? `${Math.round(rates.in)} → ${rounded(rates.out, "fps")}` : "–";
    setText(byId("harmonic"), gain);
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
    this.#rates.add(now, rates);
    this.#delays.add(now, { worst: most(filling, delay), mean: mean(filling, delay) });
    this.#loads.add(now, { busiest: most(workers, load), mean: mean(workers, load) });
    this.#earlier = new Map(streams.map((stream) => [stream.name, stream]));
    this.#polledAt = now;
  }

  // A name may have been published anew since the last poll.
  #before(stream) {
    const earlier = this.#earlier.get(stream.name);
    return earlier?.started_at === stream.started_at ? earlier : stream;
  }
}
