// @ts-check
// Holds a person's own sound back while their picture comes from a copy.

/** @typedef {RTCRtpReceiver & {jitterBufferTarget?: number | null}} Sound */

const MEASURE_MS = 500;
const SOUND_PATH_MS = 50; // sound takes this much longer than a picture to pack and to play
const MAX_HOLD_MS = 4000; // the most that jitterBufferTarget takes

export class HeldSound {
  /** @type {Sound | undefined} */ #held;
  /** @type {number | null} */ #ownTarget = null;
  #buffered = { delay: 0, frames: 0, ms: 0, at: -Infinity };

  /**
   * @param {Sound | undefined} sound
   * @param {RTCRtpReceiver | undefined} picture The copy's, while it is shown
   * @param {number} delay Of the copy behind the original, in milliseconds
   */
  follow(sound, picture, delay) {
    const held = picture && sound;
    if (held !== this.#held) {
      if (this.#held) this.#held.jitterBufferTarget = this.#ownTarget;
      [this.#held, this.#ownTarget] = [held, held?.jitterBufferTarget ?? null];
    }
    if (!picture || !held) return;
    const target = delay + this.#buffered.ms - SOUND_PATH_MS;
    held.jitterBufferTarget = Math.min(Math.max(target, 0), MAX_HOLD_MS);
    if (performance.now() - this.#buffered.at > MEASURE_MS) this.#measure(picture);
  }

  /**
   * Notes how long the picture waits in this browser.
   * @param {RTCRtpReceiver} picture
   */
  async #measure(picture) {
    const last = this.#buffered;
    last.at = performance.now();
    (await picture.getStats()).forEach((report) => {
      if (report.type !== "inbound-rtp") return;
      const { jitterBufferDelay: delay, jitterBufferEmittedCount: frames } = report;
      const ms = (1000 * (delay - last.delay)) / (frames - last.frames);
      this.#buffered = { delay, frames, ms: frames > last.frames ? ms : last.ms, at: last.at };
    });
  }
}
