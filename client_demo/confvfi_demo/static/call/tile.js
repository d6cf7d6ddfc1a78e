// One person: their smoothed video, and the original beside it when they are being compared.

import { complain, fromTemplate, setText } from "../dom.js";
import { Pane } from "./pane.js";

export class Tile {
  element = fromTemplate("tile");
  #smooth = new Pane(this.#find(".smooth"));
  #original = new Pane(this.#find(".original"));
  #timer = setInterval(() => (this.#smooth.count(), this.#original.count()), 1000);

  constructor(onCompare) {
    this.#find(".compare").onclick = onCompare;
    this.#find(".enlarge").hidden = !document.fullscreenEnabled;
    this.#find(".enlarge").onclick = () =>
      (document.fullscreenElement
        ? document.exitFullscreen()
        : this.element.requestFullscreen()
      ).catch(() => complain("The browser did not allow full screen."));
    this.#find(".divider").oninput = ({ target }) => {
      this.element.style.setProperty("--split", `${target.value}%`);
    };
  }

  // `own` is your Outgoing, on your own tile only.
  update(person, { pass, own, compared, alone }) {
    const name = own ? `${person.name} (you)` : person.name;
    const { classList } = this.element;
    classList.toggle("compared", compared);
    classList.toggle("sharing", person.sharing);
    classList.toggle("stalled", person.stalled && person.live);
    this.element.ariaLabel = name;
    this.#find(".enlarge").ariaLabel = `Full screen: ${name}`;
    setText(this.#find(".name"), name);
    setText(this.#find(".avatar"), [...person.name][0].toUpperCase());
    setText(this.#find(".why"), person.live ? "" : "Connecting…");
    this.#find(".cover").hidden = !person.camera_off && (person.live || Boolean(own));
    this.#find(".muted").hidden = !person.muted;
    const compare = { ariaPressed: String(compared), ariaLabel: `Compare ${name}`, hidden: alone };
    Object.assign(this.#find(".compare"), compare);

    const url = `/whep/${person.stream}`;
    const relayed = person.live && (compared || !own);
    if (relayed) this.#smooth.watch(url, pass, own ? ["video"] : ["video", "audio"]);
    else this.#smooth.show(own?.video ?? null);
    if (relayed && compared) this.#original.watch(`${url}?variant=original`, pass, ["video"]);
    else this.#original.show(null);
    classList.toggle("mirrored", Boolean(own?.source?.track) && !person.sharing);
  }

  setFilled(filled) {
    this.element.classList.toggle("filled", filled);
    setText(this.#find(".smooth .variant"), filled ? "Smoothed" : "Not smoothed");
  }

  remove() {
    clearInterval(this.#timer);
    this.#smooth.show(null);
    this.#original.show(null);
    this.element.remove();
  }

  #find(selector) {
    return this.element.querySelector(selector);
  }
}
