// What a stream is doing, in plain words.

export const rounded = (value, unit) =>
  Number.isFinite(value) ? `${Math.round(value)} ${unit}` : "–";

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const MODES = {
  off: "Not filling: smoothing is switched off.",
  screen: "Not filling: a shared screen is passed on untouched, so that text stays sharp.",
};

const REASONS = {
  cut: "the scene changed, and there is nothing between two scenes",
  size_change: "the picture changed size",
  screen: "what changed looks like text, which must stay sharp",
  clock_jump: "the sender's clock jumped",
  long_hole: "the gap was too long to fill truthfully",
  lost: "frames were lost, and a fresh start is on its way",
  over_budget: "the next frame comes later than the latency budget allows",
  delay_rising: "the delay is still growing to cover the gaps",
  late: "the model finished too late",
  overtaken: "the real frame came after all",
  overload: "the server is too busy",
  warming_up: "the model is warming up",
  worker_failed: "the model stopped, and is being restarted",
  too_large: "the picture is too large for the model",
  slow_decoder: "the server cannot decode this video fast enough",
  slow_model: "the model is too slow for this video on this server",
  slow_encoder: "the server cannot encode this video fast enough",
  undecodable: "the server cannot decode this video",
  unwatched: "nobody is watching the smoothed picture",
  off: "smoothing was switched off",
  forwarding: "the stream was healthy until a moment ago",
  end: "the stream ended",
};

export function verdict(stream) {
  const { mode, reason, input_fps: input, output_fps: output, controls } = stream;
  if (stream.undecodable) return "Not filling: the video that arrives cannot be decoded.";
  if (MODES[mode]) return MODES[mode];
  if (!input) return "Not filling: no new pictures are arriving.";
  const filling = mode === "filling" && output > input + 1;
  const mostly = filling || (mode === "filling" && output > 0.9 * controls.fps);
  if (!mostly && ["late", "slow_model"].includes(reason) && controls.model !== "auto")
    return `Not filling: ${controls.model} is too slow for this picture here. Choose auto.`;
  if (reason) return `${mostly ? "Holding some frames" : "Not filling"}: ${REASONS[reason]}.`;
  if (filling) return "Filling the gaps.";
  return mode === "filling" ? "No gaps just now." : "Nothing to fill: passed on as it came.";
}
