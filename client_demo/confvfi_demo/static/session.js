// A WHIP or WHEP connection.

const PATIENCE_MS = 8000;

export class Session {
  peer = new RTCPeerConnection({ bundlePolicy: "max-bundle" });

  // The relay learns our address from our first packet, so there are no candidates to wait for.
  async connect(url) {
    await this.peer.setLocalDescription();
    const response = await fetch(url, {
      method: "POST",
      headers: { "Content-Type": "application/sdp" },
      body: this.peer.localDescription.sdp,
    }).catch(() => {
      throw new Error("The relay does not answer. Is confvfi serve still running?");
    });
    const sdp = await response.text();
    if (!response.ok) throw new Error(sdp);
    await this.peer.setRemoteDescription({ type: "answer", sdp });
    await this.#connected();
  }

  #connected() {
    const problem = "The browser cannot open a media connection. It needs a network to be up.";
    return new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error(problem)), PATIENCE_MS);
      this.peer.addEventListener("connectionstatechange", () => {
        if (this.peer.connectionState === "connected") resolve();
      });
    });
  }

  onLost(callback) {
    const [{ receiver }] = this.peer.getTransceivers();
    const check = () => {
      const lost = this.peer.connectionState === "failed" || receiver.transport.state === "closed";
      if (lost && this.peer.signalingState !== "closed") callback();
    };
    this.peer.addEventListener("connectionstatechange", check);
    receiver.transport.addEventListener("statechange", check);
  }

  // Closing the connection tells the relay, so no DELETE is needed.
  close() {
    this.peer.close();
  }
}
