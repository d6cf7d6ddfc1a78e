// @ts-check
// Plays a stream over WHEP, and its smoothed copy whenever that is there and better.

import { choose } from "./choice.js";

const CHECK_MS = 250;
const RETRY_MS = 1000;
const SILENCE_MS = 5000; // a server may keep a dead publisher's path open for much longer

const pause = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** One WHEP URL, which is connected to again and again for as long as it is wanted. */
class Line {
  /** @type {RTCPeerConnection | undefined} */ peer;
  stream = new MediaStream();
  /** @type {AbortController | undefined} */ #wanted;
  #url;
  #headers;
  #iceServers;
  #onStream;

  /** @param {string} url @param {WhepOptions} options @param {() => void} onStream */
  constructor(url, { token, iceServers }, onStream) {
    this.#url = url;
    this.#headers = /** @type {Record<string, string>} */ (
      token ? { Authorization: `Bearer ${token}` } : {}
    );
    this.#iceServers = iceServers;
    this.#onStream = onStream;
  }

  get video() {
    return this.peer?.getReceivers().find(({ track }) => track.kind === "video");
  }

  /** @param {boolean} wanted */
  want(wanted) {
    if (wanted === Boolean(this.#wanted)) return;
    this.#wanted?.abort();
    this.#wanted = wanted ? new AbortController() : undefined;
    if (this.#wanted) this.#keepUp(this.#wanted.signal);
  }

  /** @param {AbortSignal} signal */
  async #keepUp(signal) {
    while (!signal.aborted) {
      const iceServers = this.#iceServers;
      const peer = new RTCPeerConnection({ bundlePolicy: "max-bundle", iceServers });
      await this.#play(peer, signal).catch(() => pause(RETRY_MS));
      peer.close();
    }
  }

  /** @param {RTCPeerConnection} peer @param {AbortSignal} signal */
  async #play(peer, signal) {
    const stream = new MediaStream();
    peer.ontrack = ({ track }) => stream.addTrack(track);
    const { receiver } = peer.addTransceiver("video", { direction: "recvonly" });
    peer.addTransceiver("audio", { direction: "recvonly" });
    await peer.setLocalDescription();
    // A server with a public address needs none of our candidates; one behind TURN does.
    while (this.#iceServers && peer.iceGatheringState !== "complete") await pause(20);
    const reply = await this.#offer(peer.localDescription?.sdp, signal);
    const session = new URL(reply.headers.get("Location") ?? "", reply.url);
    try {
      await peer.setRemoteDescription({ type: "answer", sdp: await reply.text() });
      signal.throwIfAborted();
      [this.peer, this.stream] = [peer, stream];
      this.#onStream();
      await lasts(receiver, signal);
    } finally {
      const headers = session.origin === new URL(reply.url).origin ? this.#headers : {};
      fetch(session, { method: "DELETE", headers }).catch(() => {});
    }
  }

  /**
   * Resolves once the stream is live.
   * @param {string | undefined} body
   * @param {AbortSignal} signal
   */
  async #offer(body, signal) {
    const headers = { ...this.#headers, "Content-Type": "application/sdp" };
    for (;;) {
      signal.throwIfAborted();
      const reply = await fetch(this.#url, { method: "POST", headers, body }).catch(() => {});
      if (reply?.ok) return reply;
      await pause(RETRY_MS);
    }
  }
}

/**
 * Resolves when the server has hung up or fallen silent.
 * @param {RTCRtpReceiver} receiver
 * @param {AbortSignal} signal
 */
async function lasts(receiver, signal) {
  let [packets, heardAt] = [0, performance.now()];
  while (!signal.aborted && performance.now() - heardAt < SILENCE_MS) {
    if (["closed", "failed"].includes(receiver.transport?.state ?? "")) return;
    await pause(CHECK_MS);
    (await receiver.getStats()).forEach(({ type, packetsReceived }) => {
      if (type !== "inbound-rtp" || packetsReceived === packets) return;
      [packets, heardAt] = [packetsReceived, performance.now()];
    });
  }
}

/**
 * @typedef {object} WhepOptions
 * @property {string} original The source's WHEP URL
 * @property {string} copy The copy's WHEP URL
 * @property {string} [token] A bearer token for both
 * @property {RTCIceServer[]} [iceServers]
 * @property {boolean} [standby] Keep receiving the original too, to be back on it at once
 */

/**
 * @param {HTMLVideoElement} video
 * @param {WhepOptions & import("./choice.js").Options} options
 * @returns {() => void} Stops it
 */
export function play(video, options) {
  /** @type {import("./choice.js").Feed} */ let shown = "original";
  const show = () => {
    const { peer, stream } = lines[shown];
    const open = peer && peer.signalingState !== "closed"; // until then, the last picture stays
    if (open && video.srcObject !== stream) video.srcObject = stream;
  };
  const lines = {
    original: new Line(options.original, options, show),
    copy: new Line(options.copy, options, show),
  };
  video.autoplay = true;
  /** @type {import("./choice.js").Person} */
  const person = {
    copy: () => options.copy,
    receiver: (feed) => lines[feed].video,
    tile: () => video,
    apply(plan) {
      shown = plan.show;
      lines.original.want(plan.original || Boolean(options.standby));
      lines.copy.want(plan.copy);
      show();
    },
  };
  const stop = choose(person, options);
  return () => {
    stop();
    Object.values(lines).forEach((line) => line.want(false));
  };
}
