// One video of a tile, with the frame rate that the browser itself counts.

import { pause } from "../api.js";
import { setText } from "../dom.js";
import { Session } from "../session.js";

const RETRY_MS = 1500;
const SAMPLES = 3;

export class Pane {
  #wanted = null;
  #session = null;
  #turn = 0;
  #counts = [];
  #showStall = (stalled) => this.element.classList.toggle("stalled", stalled);

  constructor(element) {
    this.element = element;
    this.video = element.querySelector("video");
    // Sound has its own element: a video plays none until its first picture, if one ever comes.
    this.audio = element.querySelector("audio");
    this.video.onemptied = () => element.classList.remove("playing");
    this.video.onresize = () => element.classList.toggle("playing", this.video.videoWidth > 0);
  }

  // A local track, or nothing.
  show(track) {
    if (this.#want(track) && track) this.video.srcObject = new MediaStream([track]);
  }

  // Watches a WHEP address until something else is wanted, and connects again when it drops.
  async watch(url, pass, kinds) {
    if (!this.#want(url)) return;
    for (const turn = this.#turn; turn === this.#turn; await pause(RETRY_MS)) {
      const session = (this.#session = new Session(pass.ice_servers, this.#showStall));
      this.#showStall(false);
      for (const kind of kinds) {
        const { receiver } = session.peer.addTransceiver(kind, { direction: "recvonly" });
        this[kind].srcObject = new MediaStream([receiver.track]);
      }
      this.#counts = [];
      await session.connect(url, pass.token).then(
        () => session.ended,
        () => session.close(),
      );
    }
  }

  async count() {
    const session = this.#session;
    const stats = await session?.peer.getStats().catch(() => null);
    const isVideo = ({ type, kind }) => type === "inbound-rtp" && kind === "video";
    const report = [...(stats?.values() ?? [])].find(isVideo);
    if (!report || session !== this.#session) return;
    const latest = { at: performance.now(), frames: report.framesDecoded ?? 0 };
    this.#counts = [...this.#counts, latest].filter(({ frames }) => frames).slice(-SAMPLES);
    if (this.#counts.length < 2) return;
    const [first] = this.#counts;
    this.#label(
      `${Math.round((1000 * (latest.frames - first.frames)) / (latest.at - first.at))} fps`,
    );
  }

  #want(wanted) {
    if (wanted === this.#wanted) return false;
    this.#wanted = wanted;
    this.#turn++;
    this.#session?.close();
    this.#session = this.video.srcObject = null;
    if (this.audio) this.audio.srcObject = null;
    this.#label("");
    this.#showStall(false);
    return true;
  }

  #label(text) {
    setText(this.element.querySelector("b"), text);
  }
}
