// What you send. It emits "change" whenever its tracks or flags may have changed.

import { Thinner } from "./thinner.js";

export const CAN_STALL = "RTCRtpScriptTransform" in window;

export class Outgoing extends EventTarget {
  source = null;
  microphone = null;
  screen = null;
  #muted = false;
  #thinner = new Thinner();
  #staller = new Worker(new URL("staller.js", import.meta.url));

  // A camera goes straight to the encoder unless frames are to be dropped.
  get video() {
    if (this.screen || !this.source) return this.screen;
    return (this.#thinner.harmless && this.source.track) || this.#thinner.track;
  }

  get flags() {
    const muted = this.#muted || !this.microphone;
    return { muted, camera_off: !this.video, sharing: Boolean(this.screen) };
  }

  setSource(source) {
    this.source?.stop();
    this.source = source;
    this.#changed();
  }

  setMicrophone(track) {
    this.microphone?.stop();
    this.microphone = track;
    this.#changed();
  }

  setScreen(track) {
    this.screen?.stop();
    this.screen = track;
    track?.addEventListener("ended", () => this.setScreen(null));
    this.#changed();
  }

  setMuted(muted) {
    this.#muted = muted;
    this.#changed();
  }

  setHarm({ fps, bursts, stalls }) {
    Object.assign(this.#thinner, { fps, bursts });
    this.#staller.postMessage(stalls);
    this.#changed();
  }

  // Keeps a session's senders on the current tracks until it ends.
  sendOn(session) {
    const [video, audio] = ["video", "audio"].map(
      (kind) => session.peer.addTransceiver(kind, { direction: "sendonly" }).sender,
    );
    if (CAN_STALL) video.transform = new RTCRtpScriptTransform(this.#staller);
    const update = () => {
      video.replaceTrack(this.video);
      audio.replaceTrack(this.microphone);
    };
    update();
    this.addEventListener("change", update);
    session.ended.then(() => this.removeEventListener("change", update));
  }

  #changed() {
    if (this.microphone) this.microphone.enabled = !this.#muted;
    this.#thinner.follow(this.video === this.#thinner.track ? this.source : null);
    this.dispatchEvent(new Event("change"));
  }
}
