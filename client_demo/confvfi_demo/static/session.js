// A WHIP or WHEP connection.

import { pause, request } from "./api.js";

const PATIENCE_MS = 15_000;
// A live connection hears a report every second, or else a reply to a check every 2.7 s.
const CHECK_MS = 500;
const [CHECKS_UNTIL_STALLED, CHECKS_UNTIL_LOST] = [6, 16];
const NO_MEDIA = "Video cannot reach the server. A firewall may block UDP, or no network is up.";

export class Session {
  #end = Promise.withResolvers();
  // Resolves when the connection is lost or closed.
  ended = this.#end.promise;

  // `onStall(stalled)` hears when nothing has come for three seconds, and when something does again.
  constructor(iceServers, onStall) {
    this.onStall = onStall;
    this.peer = new RTCPeerConnection({ bundlePolicy: "max-bundle", iceServers });
  }

  // The relay learns our address from our first packet, so there are no candidates to wait for.
  async connect(url, token) {
    const { peer } = this;
    await peer.setLocalDescription();
    const offer = { token, type: "application/sdp", body: peer.localDescription.sdp };
    const response = await request("POST", url, offer);
    await peer.setRemoteDescription({ type: "answer", sdp: await response.text() });
    this.#watchForStalls();

    const { transport } = peer.getReceivers()[0];
    const timer = setTimeout(() => this.close(), PATIENCE_MS);
    await new Promise((resolve, reject) => {
      const check = () => {
        if (peer.connectionState === "connected") resolve();
        if (peer.connectionState === "failed" || transport.state === "closed") this.close();
      };
      peer.addEventListener("connectionstatechange", check);
      transport.addEventListener("statechange", check);
      this.ended.then(() => reject(new Error(NO_MEDIA)));
      check();
    }).finally(() => clearTimeout(timer));
  }

  // Closing the connection tells the relay, so no DELETE is needed.
  close() {
    this.peer.close();
    this.#end.resolve();
  }

  // A browser takes 16 s to call a connection failed.
  async #watchForStalls() {
    const { peer } = this;
    for (let heard = 0, silent = 0; ; await pause(CHECK_MS)) {
      const stats = await peer.getStats().catch(() => []);
      if (peer.signalingState === "closed") return;
      let signs = 0;
      for (const { type, bytesReceived, responsesReceived } of stats.values()) {
        if (type === "candidate-pair") signs += (bytesReceived ?? 0) + (responsesReceived ?? 0);
      }
      if (signs !== heard && silent >= CHECKS_UNTIL_STALLED) this.onStall(false);
      [heard, silent] = [signs, signs === heard ? silent + 1 : 0];
      if (silent === CHECKS_UNTIL_STALLED) this.onStall(true);
      if (silent >= CHECKS_UNTIL_LOST && peer.connectionState === "disconnected") this.close();
    }
  }
}
