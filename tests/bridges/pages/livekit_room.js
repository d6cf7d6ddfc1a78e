// A plain livekit-client application.

import { Room, VideoPresets } from "./livekit-client.js";
import { observe, slidingTile } from "./scene.js";

const videoEncoding = VideoPresets.h720.encoding; // a small camera's default is 20 fps

window.people = {};

// `watches` gives the height of each tile, by name. A `helped` client has the manual's lines.
window.join = async ({ name, url, token, sends, watches = {}, helped, publishing }) => {
  const room = new Room({ adaptiveStream: true, dynacast: true });
  const me = (people[name] = { room, tiles: {}, met: new Set() });

  function tileOf({ identity }) {
    me.met.add(identity);
    if (me.tiles[identity]) return me.tiles[identity].video;
    const video = document.body.appendChild(document.createElement("video"));
    const height = watches[identity] ?? 90;
    video.style = `position: fixed; top: 0; height: ${height}px; width: ${(height * 16) / 9}px`;
    me.tiles[identity] = { video, seen: identity === "ann" && observe(video) };
    return video;
  }

  window.client = { room, tileOf };
  if (helped) await import(`./manual.js?${name}`);
  else room.on("trackSubscribed", (track, _, participant) => track.attach(tileOf(participant)));
  // It takes the people whom it watches, and any stranger that it is allowed.
  const take = (publication, { identity }) => {
    if (identity in watches || !["ann", "bob", "cat"].includes(identity)) publication.setSubscribed(true);
  };
  room.on("trackPublished", take);
  await room.connect(url, token, { autoSubscribe: false });
  room.remoteParticipants.forEach((who) => who.trackPublications.forEach((one) => take(one, who)));

  const camera = { video: { width: { ideal: 1280 }, frameRate: 30 }, audio: true };
  const tracks = sends ? (await navigator.mediaDevices.getUserMedia(camera)).getTracks() : [];
  if (sends === "tile") {
    // Her camera is healthy until `slowDown`.
    const tile = slidingTile(2);
    const sent = () => room.localParticipant.getTrackPublication("camera").track;
    me.slowDown = () => sent().replaceTrack(tile.getVideoTracks()[0]);
    tracks.splice(tracks.findIndex(({ kind }) => kind === "audio"), 1, ...tile.getAudioTracks());
  }
  for (const track of tracks) {
    const source = track.kind === "video" ? "camera" : "microphone";
    await room.localParticipant.publishTrack(track, { source, videoEncoding, dtx: false, ...publishing });
  }
  return room.engine.latestJoinResponse.iceServers.flatMap(({ urls }) => urls);
};

window.bytesReceived = async (name) => {
  const { publisher, subscriber } = people[name].room.engine.pcManager;
  const reports = await Promise.all([publisher, subscriber].map((peer) => peer?.getStats()));
  const inbound = reports.flatMap((all) => [...(all?.values() ?? [])]);
  return inbound.reduce((sum, one) => sum + (one.type === "inbound-rtp" && one.kind === "video" ? one.bytesReceived : 0), 0);
};

// What a client's tile has in it: "original", "copy" or nothing.
window.shown = (name, person) => {
  const { room, tiles } = people[name];
  const { track } = room.remoteParticipants.get(person).getTrackPublication("camera");
  const [video] = tiles[person].video.srcObject.getVideoTracks();
  return video && (video === track.mediaStreamTrack ? "original" : "copy");
};
