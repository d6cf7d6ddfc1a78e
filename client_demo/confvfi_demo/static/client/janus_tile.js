// @ts-check
// One person's tile in a Janus client: the subscription to their copy, and the swap.

import { choose } from "./choice.js";

/**
 * The parts of a janus.js plugin handle, and then of its session, that are used here.
 * @typedef {object} Handle
 * @property {(request: {message: object, jsep?: object}) => void} send
 * @property {(request: object) => void} createAnswer
 * @property {() => void} detach
 * @property {{pc?: RTCPeerConnection | null}} webrtcStuff
 */
/** @typedef {{attach: (callbacks: object) => void}} Session */

/** A copy, on a connection of its own, so that the client's own is never negotiated again. */
export class Subscription {
  /** @type {Handle | undefined} */ #handle;
  #closed = false;

  /** @param {Session} janus @param {object} join */
  constructor(janus, join) {
    const start = (/** @type {object} */ jsep) =>
      this.#handle?.send({ message: { request: "start" }, jsep });
    janus.attach({
      plugin: "janus.plugin.videoroom",
      success: (/** @type {Handle} */ handle) => {
        this.#handle = handle;
        if (this.#closed) handle.detach();
        else handle.send({ message: join });
      },
      onmessage: (/** @type {object} */ _, /** @type {object | undefined} */ jsep) =>
        jsep && this.#handle?.createAnswer({ jsep, tracks: [], success: start }),
    });
  }

  /** @param {string} kind */
  receiver(kind) {
    return this.#handle?.webrtcStuff.pc?.getReceivers().find(({ track }) => track.kind === kind);
  }

  close() {
    this.#closed = true;
    this.#handle?.detach();
  }
}

/** A media element, which plays the client's own stream or the same kinds of track from a copy. */
class Player {
  /** @type {MediaStream | null} */ #own = null;
  /** @type {MediaStream | undefined} */ #swapped;
  /** @type {Subscription | undefined} */ #copy;
  #element;

  /** @param {HTMLMediaElement} element @param {AbortSignal} signal */
  constructor(element, signal) {
    this.#element = element;
    // The client may give its element a new stream at any time.
    element.addEventListener("loadstart", () => this.play(this.#copy), { signal });
  }

  get own() {
    const playing = /** @type {MediaStream | null} */ (this.#element.srcObject);
    if (playing !== this.#swapped) this.#own = playing;
    return this.#own;
  }

  /** @param {Subscription | undefined} copy */
  play(copy) {
    const { own } = this;
    if (own && copy && (copy !== this.#copy || this.#element.srcObject === own)) {
      const tracks = own.getTracks().map((track) => copy.receiver(track.kind)?.track ?? track);
      this.#swapped = new MediaStream(tracks);
    }
    this.#copy = copy;
    const stream = (own && copy && this.#swapped) || own;
    if (this.#element.srcObject === stream) return;
    const { paused } = this.#element;
    this.#element.srcObject = stream;
    if (!paused) this.#element.play().catch(() => {}); // the next swap may interrupt it
  }
}

/**
 * Carries out the choice for one person.
 * @template Copy
 */
export class Tile {
  /** @type {{copy: Copy, subscription: Subscription} | undefined} */ #current;
  /** @type {(() => void) | undefined} */ #resume;
  #closing = new AbortController();
  #subscriber;
  #players;
  #subscribe;

  /**
   * @param {Handle} subscriber
   * @param {HTMLMediaElement[]} elements The video first
   * @param {() => Copy | undefined} copy
   * @param {(copy: Copy) => Subscription} subscribe
   * @param {import("./choice.js").Options} options
   */
  constructor(subscriber, elements, copy, subscribe, options) {
    const { signal } = this.#closing;
    this.#subscriber = subscriber;
    this.#subscribe = subscribe;
    this.#players = elements.map((element) => new Player(element, signal));
    /** @type {import("./choice.js").Person} */
    const person = {
      copy,
      receiver: (feed) =>
        feed === "copy" ? this.#current?.subscription.receiver("video") : this.#original?.receiver,
      tile: () => elements[0],
      apply: (plan) => this.#apply(plan, copy()),
    };
    signal.addEventListener("abort", choose(person, options));
  }

  close() {
    this.#closing.abort();
    this.#apply({ show: "original", original: true, copy: false }, undefined);
  }

  get #original() {
    const track = this.#players[0].own?.getVideoTracks()[0];
    const transceivers = this.#subscriber.webrtcStuff.pc?.getTransceivers();
    return transceivers?.find(({ receiver }) => receiver.track === track);
  }

  /** @param {import("./choice.js").Plan} plan @param {Copy | undefined} offered */
  #apply(plan, offered) {
    const [before, copy] = [this.#current, plan.copy ? offered : undefined];
    if (copy !== before?.copy) {
      this.#current = copy && { copy, subscription: this.#subscribe(copy) };
    }
    const shown = plan.show === "copy" ? this.#current?.subscription : undefined;
    this.#players.forEach((player) => player.play(shown));
    if (plan.original) this.#resume?.();
    this.#resume = plan.original ? undefined : (this.#resume ?? this.#pauseOriginal());
    if (before !== this.#current) before?.subscription.close();
  }

  /** Returns what undoes it. */
  #pauseOriginal() {
    if (!this.#original) return undefined;
    const { mid, receiver } = this.#original;
    const { onmute } = receiver.track;
    const configure = (/** @type {boolean} */ send) =>
      this.#subscriber.send({ message: { request: "configure", streams: [{ mid, send }] } });
    receiver.track.onmute = null; // or janus.js would tell the client that the track has gone
    configure(false);
    return () => {
      receiver.track.onmute = onmute;
      configure(true);
    };
  }
}
