// What the relay is doing to one stream, under the stage.

import { byId, setText } from "../dom.js";
import { verdict } from "../words.js";
import { Strip } from "./strip.js";

const READING_MS = 800; // words that change faster cannot be read
const FIGURES = ["fps-in", "fps-out", "delay", "model-used"];

export class Insight {
  #strip = new Strip(byId("strip"), byId("legend"));
  #person = null;
  #writtenAt = 0;

  follow(person, isYou, compared) {
    if (person.stream !== this.#person?.stream) this.clear();
    this.#person = person;
    setText(byId("whose"), isYou ? "Your video" : `${person.name}’s video`);
    byId("view").hidden = !compared;
  }

  clear() {
    this.#person = null;
    this.#strip.clear();
    byId("spent").value = 0;
    setText(byId("verdict"), "Waiting for video…");
    for (const id of FIGURES) setText(byId(id), "–");
  }

  show({ stream: status, slots }) {
    if (!status || status.name !== this.#person?.stream) return;
    this.#strip.add(slots);
    if (performance.now() - this.#writtenAt < READING_MS) return;
    this.#writtenAt = performance.now();
    this.#strip.count();
    const { controls } = status;
    const words = verdict(status);
    setText(byId("verdict"), this.#person.camera_off ? "Not filling: the camera is off." : words);
    setText(byId("fps-in"), `${Math.round(status.input_fps)} fps`);
    setText(byId("fps-out"), `${Math.round(status.output_fps)} fps`);
    setText(byId("delay"), `${Math.round(status.added_delay_ms)} of ${controls.budget_ms} ms`);
    setText(byId("model-used"), status.model ?? "none");
    byId("spent").value = status.added_delay_ms / (controls.budget_ms || 1);
  }
}
