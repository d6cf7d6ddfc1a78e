// Your place in a room: one socket for presence, and your published stream. When either is lost,
// both are made again.

import { GONE, Refusal, pause } from "../api.js";
import { Session } from "../session.js";

const SILENCE_MS = 8000; // the server speaks several times a second
const REMOVED = 410;
const RETRY_MS = [250, 500, 1000, 2000];

export class Seat {
  // The server's welcome: { id, name, stream, token, invitation, models, ice_servers }.
  pass = null;
  // Lets a new connection replace our old one before the server has missed it.
  #key;
  #socket = null;
  #state = {};
  #left = false;
  #hangUp = () => {};

  // `on` has welcome(), live(), people(list), status(message), controls(controls),
  // stalled(stalled) and lost(reason).
  constructor(room, name, token, outgoing, on) {
    Object.assign(this, { room, name, token, outgoing, on });
    this.#key =
      sessionStorage[`removed ${room}`] ?? crypto.getRandomValues(new BigUint64Array(2)).join("");
  }

  // Resolves after leave(), and rejects when the room will not have us.
  async stay() {
    for (let failures = 0; !this.#left;) {
      const began = performance.now();
      const error = await this.#connect();
      if (this.#left) return;
      if (error.status === REMOVED) sessionStorage[`removed ${this.room}`] = this.#key;
      if (!this.pass || [401, 403, REMOVED].includes(error.status)) throw error;
      this.on.lost(error.message);
      if (performance.now() - began > SILENCE_MS) failures = 0;
      await pause(RETRY_MS[failures++] ?? RETRY_MS.at(-1));
    }
  }

  leave() {
    this.#left = true;
    this.#hangUp();
  }

  tell(change) {
    Object.assign(this.#state, change);
    if (this.#socket) this.#socket.send(JSON.stringify(this.#state));
  }

  // Resolves with whatever ended the connection.
  async #connect() {
    const { promise: ended, resolve: end } = Promise.withResolvers();
    this.#hangUp = end;
    const socket = new WebSocket(
      `${location.origin.replace("http", "ws")}/api/v1/rooms/${this.room}`,
    );
    let silence;
    const heard = () => {
      clearTimeout(silence);
      silence = setTimeout(() => end(new Error(GONE)), SILENCE_MS);
    };
    heard();
    socket.onopen = () => {
      const { name, token, pass } = this;
      socket.send(JSON.stringify({ name, token, key: this.#key, former_name: pass?.name }));
    };
    socket.onclose = () => end(new Error(GONE));
    socket.onmessage = ({ data }) => {
      heard();
      const message = JSON.parse(data);
      if (message.type === "refusal") end(new Refusal(message.status, message.reason));
      if (message.type === "people") this.on.people(message.people);
      if (message.type === "status") this.on.status(message);
      if (message.type === "controls") this.on.controls(message.controls);
      if (message.type === "welcome") {
        [this.pass, this.#socket] = [message, socket];
        this.tell({ ...this.outgoing.flags, live: false, stalled: false });
        this.on.welcome();
        this.#publish(ended)
          .catch((error) => error)
          .then(end);
      }
    };
    const error = await ended;
    clearTimeout(silence);
    this.#socket = socket.onmessage = null;
    socket.close();
    return error;
  }

  async #publish(ended) {
    const session = new Session(this.pass.ice_servers, (stalled) => {
      this.tell({ stalled });
      this.on.stalled(stalled);
    });
    ended.then(() => session.close());
    this.outgoing.sendOn(session);
    await session.connect(`/whip/${this.pass.stream}`, this.pass.token);
    this.tell({ live: true });
    this.on.live();
    await session.ended;
    return new Error("Your video connection dropped.");
  }
}
