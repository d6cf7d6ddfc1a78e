// The lobby: who is waiting, whether the invitation holds, and your preview.

import { api, pause } from "../api.js";
import { byId, complain, setText, tokenInLink } from "../dom.js";

const POLL_MS = 2000;
const NAMES_SHOWN = 4;

// Why the room will not have us, or nothing if the error is not of that kind.
export function explainRefusal({ status, message }) {
  if (status === 401 && message.includes("expired"))
    return "This invitation has expired. Ask for a new link.";
  return {
    401: "This room needs a valid invitation. Ask for a new link.",
    403: message.includes("scope")
      ? "This invitation is not for this room. Ask for a new link."
      : message,
    410: message,
  }[status];
}

function whoIsThere(names) {
  if (!names.length) return "";
  const shown = names.slice(0, names.length > NAMES_SHOWN ? NAMES_SHOWN - 1 : NAMES_SHOWN);
  const others = names.length > shown.length ? [`${names.length - shown.length} others`] : [];
  const isolated = shown.map((name) => `\u2068${name}\u2069`); // a name may run right to left
  const list = new Intl.ListFormat("en-GB").format([...isolated, ...others]);
  return `${list} ${names.length > 1 ? "are" : "is"} in the call.`;
}

export class Lobby {
  #refusal = null;

  constructor(room, devices, outgoing) {
    Object.assign(this, { room, devices, outgoing });
    outgoing.addEventListener("change", () => this.showPreview());
    byId("wake").onclick = () => devices.setPictureOn(true);
  }

  // The camera is asked for only once the invitation is known to hold.
  async run() {
    for (let first = true; ; first = false, await pause(POLL_MS)) {
      if (byId("lobby").hidden) continue;
      const refused = this.#refusal;
      await this.#look();
      if (!byId("lobby").hidden && this.#refusal !== refused) complain(this.#refusal ?? "");
      byId("join").disabled = Boolean(this.#refusal);
      if (!this.#refusal && (first || refused)) this.devices.open();
      else if (this.#refusal && !byId("lobby").hidden) this.devices.close();
    }
  }

  showPreview() {
    const { devices, outgoing } = this;
    const track = byId("lobby").hidden ? null : outgoing.video;
    if (byId("preview").srcObject?.getTracks()[0] !== track)
      byId("preview").srcObject = track && new MediaStream([track]);
    byId("preview").classList.toggle("mirrored", Boolean(outgoing.source?.track));
    byId("preview-note").hidden = Boolean(track);
    byId("wake").hidden = Boolean(this.#refusal) || (devices.pictureOn && !devices.closed);
    const microphone = outgoing.microphone ? (outgoing.flags.muted ? "muted" : "on") : "off";
    let note = "Waiting for your camera…";
    if (devices.closed) note = "Your camera and microphone are off.";
    else if (!devices.pictureOn) note = `Your camera is off. Your microphone is ${microphone}.`;
    setText(byId("preview-state"), note);
  }

  async #look() {
    try {
      const { people } = await api("GET", `rooms/${this.room}`, tokenInLink());
      setText(byId("waiting"), whoIsThere(people));
      this.#refusal = null;
    } catch (error) {
      setText(byId("waiting"), "");
      this.#refusal = explainRefusal(error) ?? this.#refusal;
    }
  }
}
