// @ts-check
// Shows confvfi's copies in a livekit-client room, in the elements that the originals are attached to.

import { Camera, copiedTrack } from "./livekit_camera.js";

const CHECK_MS = 50;

/**
 * Whether a participant is a copy, to be left out of tiles and lists.
 * @param {import("livekit-client").Participant} participant
 */
export const isCopy = (participant) => copiedTrack(participant) !== undefined;

/**
 * Plays each camera's copy in its place, for as long as that helps.
 * @param {import("livekit-client").Room} room
 * @param {import("./choice.js").Options} options
 * @returns {() => void} Stops it, and puts the originals back
 */
export function smooth(room, options = {}) {
  /** @type {Map<import("livekit-client").RemoteTrackPublication, Camera>} */
  const cameras = new Map();

  function check() {
    const everyone = [...room.remoteParticipants.values()];
    const [copied, gone] = [new Set(everyone.map(copiedTrack)), new Map(cameras)];
    for (const person of everyone) {
      for (const original of person.videoTrackPublications.values()) {
        if (copied.has(original.trackSid) && !gone.delete(original)) {
          cameras.set(original, new Camera(room, person, original, options));
        }
      }
    }
    gone.forEach((camera, original) => (camera.stop(), cameras.delete(original)));
    cameras.forEach((camera) => camera.refresh());
  }

  const timer = setInterval(check, CHECK_MS);
  return () => (clearInterval(timer), cameras.forEach((camera) => camera.stop()));
}
