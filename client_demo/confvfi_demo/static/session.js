// A WHIP or WHEP connection.

import { request } from "./api.js";

const PATIENCE_MS = 15_000;
const NO_MEDIA = "Video cannot reach the server. A firewall may block UDP, or no network is up.";

export class Session {
  #end = Promise.withResolvers();
  // Resolves when the connection is lost or closed.
  ended = this.#end.promise;

  constructor(iceServers = []) {
    this.peer = new RTCPeerConnection({ bundlePolicy: "max-bundle", iceServers });
  }

  // The relay learns our address from our first packet, so there are no candidates to wait for.
  async connect(url, token) {
    const { peer } = this;
    await peer.setLocalDescription();
    const offer = { token, type: "application/sdp", body: peer.localDescription.sdp };
    const response = await request("POST", url, offer);
    await peer.setRemoteDescription({ type: "answer", sdp: await response.text() });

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
}
