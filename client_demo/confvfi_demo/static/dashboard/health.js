// What is wrong with the relay just now, in sentences.

import { counted } from "../words.js";

const RECENT_SECONDS = 120;

export function warnings({ relay, streams, workers, bridges, problems }) {
  const down = relay.media_processes.filter((process) => !process.up).length;
  const ready = workers.filter((worker) => worker.state === "ready").length;
  const shed = streams.filter((stream) => stream.shed).length;
  const failing = bridges.filter((bridge) => bridge.state === "retrying");
  const recent = problems.filter((problem) => relay.time - problem.at < RECENT_SECONDS);
  const lost = recent.filter((problem) => problem.cause === "process_lost").length;
  return [
    relay.draining &&
      "The relay is stopping. Live streams go on for now, and new ones are refused.",
    down && `Media processes not answering: ${down}. Their streams are missing here.`,
    lost && "A media process was lost, and its streams ended. See Problems.",
    !ready && "No worker is ready, so video is passed on unfilled.",
    ready && ready < workers.length && `Only ${ready} of ${workers.length} workers are ready.`,
    shed && `The CPU is short: ${counted(shed, "stream")} passed on unfilled.`,
    failing.length && `Bridges that keep failing: ${failing.map(({ name }) => name).join(", ")}.`,
    recent.length > lost && "Someone had no picture in the last two minutes. See Problems.",
  ].filter(Boolean);
}
