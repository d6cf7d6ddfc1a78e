// The columns of each of the dashboard's tables.

import { byId } from "../dom.js";
import { counted, rounded, verdict } from "../words.js";
import { streamWidgets } from "./actions.js";
import { Table } from "./table.js";

const MAIN_REASONS = 3;
const PROBLEMS = {
  ice_failed: "Could not connect",
  dtls_failed: "The handshake failed",
  no_picture: "No picture",
  process_lost: "Cut off",
};

const plain = (label) => label.replaceAll("_", " ");
const who = (name, shown) => (shown ? [shown, name] : name);
const size = ({ width, height }) => (width ? `${width}×${height}` : "No picture");
const rates = (input, output) =>
  input || output ? `${Math.round(input)} → ${rounded(output ?? 0, "fps")}` : "–";

function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? date.toLocaleTimeString() : date.toLocaleString();
}

function duration(seconds) {
  if (seconds < 120) return rounded(seconds, "s");
  return seconds < 7200 ? rounded(seconds / 60, "min") : `${(seconds / 3600).toFixed(1)} h`;
}

function sources({ copies, last_error: error }) {
  const states = Object.entries(Object.groupBy(copies, (copy) => copy.state));
  const explained = copies.find(({ reason }) => reason && reason !== error?.message);
  return [
    states.map(([state, { length }]) => `${length} ${plain(state)}`).join(", ") || "None",
    explained &&
      [explained.display_name ?? explained.source, explained.reason].filter(Boolean).join(": "),
  ];
}

// Over the sources that are there, and those that left after a copy helped or would have.
function benefit({ copies, departed, config }) {
  const totals = [...copies, ...departed].flatMap((source) => source.totals ?? []);
  if (!totals.length) return "–";
  const time = (field) => duration(totals.reduce((sum, one) => sum + one[field], 0));
  const verb = config.mode === "measure_only" ? "Would have helped" : "Helped";
  return [`${verb} for ${time("helped_s")}`, `of ${time("watched_s")} watched`];
}

const STREAMS = {
  Stream: (stream) => who(stream.name, stream.display_name),
  Video: (stream) => [size(stream), `${stream.codec}, ${counted(stream.viewers, "viewer")}`],
  "In → out": (stream) => [
    rates(stream.input_fps, stream.output_fps),
    `${rounded(stream.added_delay_ms, "ms")} delay`,
  ],
  Now: (stream) => [verdict(stream), stream.model],
};

const PROBLEM_COLUMNS = {
  Stream: (problem) => who(problem.stream, problem.display_name),
  When: (problem) => [when(1000 * problem.at), problem.count > 1 ? `${problem.count} times` : ""],
  What: (problem) => [PROBLEMS[problem.cause], `A ${problem.role}`],
  Why: (problem) => `${problem.message}.`,
};

const SUMMARIES = {
  Stream: (ended) => who(ended.name, ended.display_name),
  Ended: (ended) => [
    when(1000 * ended.ended_at),
    `after ${duration(ended.ended_at - ended.started_at)}`,
  ],
  Video: (ended) => [size(ended), ended.codec],
  "In → out": (ended) => [
    rates(ended.input_fps, ended.output_fps),
    ended.input_fps && `harmonic ${rates(ended.input_harmonic_fps, ended.output_harmonic_fps)}`,
  ],
  Filled: (ended) =>
    ended.filled_seconds
      ? [duration(ended.filled_seconds), `${rounded(ended.mean_delay_ms, "ms")} delay`]
      : "Never",
  "Unfilled slots": (ended) =>
    Object.entries(ended.unfilled)
      .slice(0, MAIN_REASONS)
      .map(([reason, slots]) => `${slots.toLocaleString()} ${plain(reason)}`)
      .join(", ") || "None",
};

const BRIDGES = {
  Bridge: ({ name, config }) => [name, `${config.kind}, ${plain(config.mode)}`],
  State: (bridge) => plain(bridge.state),
  Sources: sources,
  Benefit: benefit,
  "Last error": ({ last_error: error }) => (error ? [error.message, when(error.at)] : "None"),
};

const WORKERS = {
  Worker: (worker) => `${worker.index} on ${worker.device}`,
  State: (worker) => worker.state,
  Models: (worker) => worker.models.join(", ") || "–",
  Streams: (worker) => worker.streams,
  Load: (worker) => rounded(100 * worker.load, "%"),
  Queued: (worker) => worker.queued,
  "Frames made": (worker) => worker.rendered.toLocaleString(),
  Restarts: (worker) => worker.restarts,
};

const PROCESSES = {
  Process: (process) => process.index,
  State: (process) => (process.up ? "ready" : "not answering"),
  Streams: (process) => process.streams,
  Restarts: (process) => process.restarts,
};

// By the id of each one's element. A name may be published anew, so a key has the start too.
export function makeTables(relay) {
  const streamKey = (stream) => `${stream.name} ${stream.started_at}`;
  const table = (id, ...details) => [id, new Table(byId(id), ...details)];
  return new Map([
    table("streams", streamKey, STREAMS, streamWidgets(relay)),
    table("problems", (problem) => `${problem.stream} ${problem.at}`, PROBLEM_COLUMNS),
    table("summaries", streamKey, SUMMARIES),
    table("bridges", (bridge) => bridge.name, BRIDGES),
    table("workers", (worker) => worker.index, WORKERS),
    table("processes", (process) => process.index, PROCESSES),
  ]);
}
