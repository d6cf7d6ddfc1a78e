// @ts-check
// One LiveKit camera that has a copy: what is asked of the server, and what its tiles show.

import { choose } from "./choice.js";
import { HeldSound } from "./held_sound.js";

/** @typedef {import("livekit-client").RemoteParticipant} RemoteParticipant */
/** @typedef {import("livekit-client").RemoteTrackPublication} Publication */

const AGENT = 4; // ParticipantKind.AGENT
const HIGH = 2; // VideoQuality.HIGH
const ASK_AGAIN_MS = 1000;
/** @type {import("./choice.js").Plan} */
const ORIGINAL = { show: "original", original: true, copy: false };

/**
 * The SID of the track that a participant is a copy of. People may be allowed to set their own
 * attributes, but only the holder of the API secret can make an agent.
 * @param {import("livekit-client").Participant} participant
 */
export const copiedTrack = ({ kind, attributes }) =>
  kind === AGENT ? attributes["confvfi.copy_of"] : undefined;

export class Camera {
  #room;
  #person;
  #original;
  #stopChoosing;
  #plan = ORIGINAL;
  /** @type {RemoteParticipant | undefined} */ #asked;
  #askedAt = 0;
  /** @type {Map<HTMLMediaElement, MediaStreamTrack>} */ #replaced = new Map();
  #sound = new HeldSound();

  /**
   * @param {import("livekit-client").Room} room
   * @param {RemoteParticipant} person
   * @param {Publication} original
   * @param {import("./choice.js").Options} options
   */
  constructor(room, person, original, options) {
    this.#room = room;
    this.#person = person;
    this.#original = original;
    const leaving = () => this.#publisher()?.attributes["confvfi.leaving"];
    this.#stopChoosing = choose(
      {
        copy: () => (original.isMuted ? undefined : this.#publisher()),
        receiver: (feed) => (feed === "copy" ? this.#copy() : original)?.track?.receiver,
        tile: () => (leaving() ? undefined : this.#largestTile()),
        apply: (plan) => ((this.#plan = plan), this.refresh()),
      },
      options,
    );
  }

  refresh() {
    const { show, original, copy } = this.#plan;
    const shown = show === "copy" ? this.#copy()?.track : undefined;
    this.#pauseOriginal(!original);
    this.#show(shown?.mediaStreamTrack);
    this.#receive(copy ? this.#publisher() : undefined);
    const microphone = this.#person.getTrackPublication(/** @type {any} */ ("microphone"));
    const delay = Number(this.#asked?.attributes["confvfi.delay_ms"]) || 0;
    this.#sound.follow(microphone?.track?.receiver, shown?.receiver, delay);
  }

  stop() {
    this.#stopChoosing();
    this.#plan = ORIGINAL;
    this.refresh();
  }

  /** The newest: that of a relay that died stays in the room for a while. */
  #publisher() {
    return [...this.#room.remoteParticipants.values()]
      .filter((participant) => copiedTrack(participant) === this.#original.trackSid)
      .sort((a, b) => Number(a.joinedAt) - Number(b.joinedAt))
      .at(-1);
  }

  #copy() {
    return [...(this.#asked?.videoTrackPublications.values() ?? [])].at(-1);
  }

  /** None while the application, or adaptive streaming, has switched the original off. */
  #largestTile() {
    const original = this.#original;
    if (!Reflect.get(Object.getPrototypeOf(original), "isEnabled", original)) return undefined;
    const tiles = [...(original.track?.attachedElements ?? [])];
    return tiles.sort((a, b) => b.clientHeight - a.clientHeight)[0];
  }

  /**
   * Masks `isEnabled`, since `setEnabled` would override adaptive streaming for good.
   * @param {boolean} paused
   */
  #pauseOriginal(paused) {
    const original = this.#original;
    if (paused === Object.hasOwn(original, "isEnabled")) return;
    if (paused) Object.defineProperty(original, "isEnabled", { value: false, configurable: true });
    else Reflect.deleteProperty(original, "isEnabled");
    original.emitTrackUpdate();
  }

  /**
   * A copy admits only those who ask.
   * @param {RemoteParticipant | undefined} publisher
   */
  #receive(publisher) {
    if (publisher !== this.#asked) {
      this.#copy()?.setSubscribed(false);
      this.#tell("off");
      [this.#asked, this.#askedAt] = [publisher, -Infinity];
    }
    const copy = this.#copy();
    if (copy?.track) {
      // It is attached to nothing, so it takes the size that the original would have had.
      const original = /** @type {any} */ (this.#original);
      const size = original.requestedVideoDimensions ?? original.videoDimensionsAdaptiveStream;
      copy.setEnabled(true);
      if (size && original.videoQuality === HIGH) copy.setVideoDimensions(size);
      else copy.setVideoQuality(original.videoQuality);
    } else if (copy && performance.now() - this.#askedAt > ASK_AGAIN_MS) {
      this.#askedAt = performance.now();
      this.#tell("on");
      copy.setSubscribed(true);
    }
  }

  /** @param {"on" | "off"} word */
  #tell(word) {
    if (!this.#asked) return;
    const to = { reliable: true, topic: "confvfi", destinationIdentities: [this.#asked.identity] };
    // If that fails, the original goes on playing.
    this.#room.localParticipant.publishData(new TextEncoder().encode(word), to).catch(() => {});
  }

  /** @param {MediaStreamTrack | undefined} copy */
  #show(copy) {
    const { track, isMuted } = this.#original;
    const tiles = track?.attachedElements ?? [];
    for (const [tile, old] of this.#replaced) {
      if (copy && tiles.includes(tile)) continue;
      this.#replaced.delete(tile);
      const back = tiles.includes(tile) && !isMuted ? track?.mediaStreamTrack : undefined;
      if (videoIn(tile) === old) play(tile, back);
    }
    if (copy) tiles.forEach((tile) => (this.#replaced.set(tile, copy), play(tile, copy)));
  }
}

const streamIn = (/** @type {HTMLMediaElement} */ tile) => /** @type {MediaStream?} */ (tile.srcObject);
const videoIn = (/** @type {HTMLMediaElement} */ tile) => streamIn(tile)?.getVideoTracks()[0];

/**
 * Changes the video in a tile's own stream, which keeps its last picture until the next comes.
 * @param {HTMLMediaElement} tile
 * @param {MediaStreamTrack | undefined} track
 */
function play(tile, track) {
  const old = videoIn(tile);
  if (track && track !== old) streamIn(tile)?.addTrack(track);
  if (old && track !== old) streamIn(tile)?.removeTrack(old);
}
