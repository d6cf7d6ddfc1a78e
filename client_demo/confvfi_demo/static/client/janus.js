// @ts-check
// Plays confvfi's copies in the tiles of a VideoRoom client that is built on janus.js.

import { Subscription, Tile } from "./janus_tile.js";

/** @typedef {{id: number | string, display?: string}} Participant */
/** @typedef {Record<string, any>} Message A VideoRoom message, as janus.js hands it over. */
/** @typedef {import("./janus_tile.js").Handle} Handle */
/** @typedef {import("./janus_tile.js").Session} Session */

/**
 * @typedef {object} RoomOptions
 * @property {number | string} room
 * @property {string} [pin]
 * @property {string} [token] For a room with signed tokens
 * @property {(copy: Participant) => boolean} [trust] Whether a publisher really is confvfi's
 */

const MARK = "confvfi:";
const isOurs = (/** @type {Participant} */ one) => one.display?.startsWith(MARK) ?? false;

/** The copies of one room. */
export class JanusCopies {
  /** @type {Map<Participant["id"], Participant>} */ #copies = new Map();
  /** @type {Set<Participant["id"]>} */ #hidden = new Set();
  /** @type {Map<string, Tile<Participant>>} */ #tiles = new Map();
  /** @type {Record<string, unknown>} */ #join;
  #janus;
  #trust;
  #options;

  /** @param {Session} janus @param {RoomOptions & import("./choice.js").Options} options */
  constructor(janus, { room, pin, token, trust = () => true, ...options }) {
    this.#janus = janus;
    this.#join = { request: "join", ptype: "subscriber", room, pin, token, autoupdate: false };
    this.#trust = trust;
    this.#options = options;
  }

  /**
   * Takes each message of the publisher's handle, and returns it as if confvfi were not there.
   * @param {Message} message
   * @returns {Message}
   */
  filter(message) {
    const { videoroom, room, publishers, attendees, joining } = message;
    if (videoroom === "joined") this.#join.private_id = message.private_id;
    for (const one of [publishers, attendees, joining].flat().filter(Boolean)) {
      this.#hidden[isOurs(one) ? "add" : "delete"](one.id);
    }
    for (const copy of publishers?.filter(isOurs) ?? []) {
      if (!this.#copies.has(copy.id) && this.#trust(copy)) this.#copies.set(copy.id, copy);
    }
    const gone = message.unpublished ?? message.leaving ?? message.kicked;
    this.#copies.delete(gone);
    this.detach(gone);
    if (this.#hidden.has(gone ?? joining?.id ?? message.id)) return { videoroom: "event", room };
    const people = Object.entries({ publishers, attendees })
      .filter(([, list]) => list)
      .map(([key, list]) => [key, list.filter((/** @type {Participant} */ one) => !isOurs(one))]);
    return { ...message, ...Object.fromEntries(people) };
  }

  /**
   * From now on these elements play the person's copy whenever that is better.
   * @param {Participant["id"]} id The person's feed
   * @param {Handle} subscriber Your handle that receives it
   * @param {HTMLVideoElement} video
   * @param {HTMLAudioElement} [audio] If the sound has an element of its own
   */
  attach(id, subscriber, video, audio) {
    this.detach(id);
    const copy = () =>
      [...this.#copies.values()].reverse().find((one) => one.display?.startsWith(`${MARK}${id}:`));
    const subscribe = (/** @type {Participant} */ { id: feed }) =>
      new Subscription(this.#janus, { ...this.#join, streams: [{ feed }] });
    const elements = audio ? [video, audio] : [video];
    this.#tiles.set(`${id}`, new Tile(subscriber, elements, copy, subscribe, this.#options));
  }

  /**
   * Gives the elements back. It is done for you when the person leaves.
   * @param {unknown} id
   */
  detach(id) {
    this.#tiles.get(`${id}`)?.close();
    this.#tiles.delete(`${id}`);
  }

  close() {
    [...this.#tiles.keys()].forEach((id) => this.detach(id));
  }
}
