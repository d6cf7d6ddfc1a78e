// Copies a source's frames to a track, leaving out those that a bad call would lose.

import { make } from "../dom.js";

const FULL_RATE = 30;
const FRAME_MS = 1000 / FULL_RATE;
const IDLE_MS = 250;
const BURST_EVERY_MS = 1000;
const BURST_MS = 3 * FRAME_MS;

export class Thinner {
  fps = FULL_RATE;
  bursts = false;
  #context = make("canvas").getContext("2d", { alpha: false });
  #ticker = new Worker(new URL("ticker.js", import.meta.url));
  #tickAt = 0;
  #source = null;
  #due = 0;
  #burstAt = 0;
  #presentedAt = 0;

  constructor() {
    [this.track] = this.#context.canvas.captureStream().getVideoTracks();
    this.track.contentHint = "motion";
    this.#ticker.onmessage = () => this.#tick();
    this.#tick();
  }

  get harmless() {
    return this.fps === FULL_RATE && !this.bursts;
  }

  follow(source) {
    if (source === this.#source) return;
    this.#source = source;
    const presented = () => {
      if (source !== this.#source) return;
      this.#presentedAt = performance.now();
      this.#offer();
      source.video.requestVideoFrameCallback(presented);
    };
    source?.video?.requestVideoFrameCallback(presented);
  }

  // A video sets the pace with its own frames, but reports none while the tab is hidden. Each tick
  // asks for the next, so that none pile up on a slow device.
  #tick() {
    const now = performance.now();
    const needed = this.#source && now - this.#presentedAt > IDLE_MS;
    this.#tickAt = Math.max(now, this.#tickAt + (needed ? FRAME_MS : IDLE_MS));
    this.#ticker.postMessage(this.#tickAt - now);
    if (needed) this.#offer();
  }

  #offer() {
    const now = performance.now();
    const interval = 1000 / this.fps;
    if (!this.#source || now < this.#due - FRAME_MS / 2) return;
    // The schedule drifts along with the source, so that jitter never picks between two frames.
    this.#due = Math.max(this.#due, now - FRAME_MS / 4) + interval;
    if (this.bursts && now - this.#burstAt > BURST_EVERY_MS) this.#burstAt = now;
    if (now - this.#burstAt < BURST_MS - FRAME_MS / 2) return;
    this.#source.draw(this.#context);
  }
}
