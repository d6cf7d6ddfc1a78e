// The manual's WHEP player, and a sender for it.

import { observe, slidingTile } from "./scene.js";

const peers = [], Peer = RTCPeerConnection;
window.RTCPeerConnection = function (options) {
  return peers[peers.push(new Peer(options)) - 1];
};
window.playing = () => peers.filter(({ connectionState }) => connectionState === "connected").length;
window.seen = observe(document.querySelector("video"));

window.publish = async (url) => {
  const [peer, stream] = [(window.sender = new Peer()), slidingTile()];
  for (const track of stream.getTracks()) peer.addTransceiver(track, { direction: "sendonly", streams: [stream] });
  await peer.setLocalDescription();
  const headers = { "Content-Type": "application/sdp" };
  const reply = await fetch(url, { method: "POST", headers, body: peer.localDescription.sdp });
  await peer.setRemoteDescription({ type: "answer", sdp: await reply.text() });
};

await import("./manual.js");
