// WHIP and WHEP: one POST to connect, one DELETE to hang up.

export class Session {
  peer = new RTCPeerConnection({ bundlePolicy: "max-bundle" });
  #location = null;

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
    this.#location = response.headers.get("Location");
    await this.peer.setRemoteDescription({ type: "answer", sdp });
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

  close() {
    if (this.#location) fetch(this.#location, { method: "DELETE", keepalive: true }).catch(() => {});
    this.#location = null;
    this.peer.close();
  }
}
