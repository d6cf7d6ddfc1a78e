// Everyone's tiles, and who is being compared.

import { byId } from "../dom.js";
import { grid, spotlight } from "./layout.js";
import { Tile } from "./tile.js";

export class Stage {
  #element = byId("stage");
  #tiles = new Map();
  #people = [];
  #pass = null;
  // These go by people's ids, which outlast a reconnection.
  #chosen = null;
  #places = new Map();
  #large = null;
  #outgoing;
  #on;

  // `on.follow(person, compared)` hears whose figures belong under the stage, and
  // `on.presenting(presenting)` when someone's shared screen takes the stage or leaves it.
  constructor(outgoing, on) {
    this.#outgoing = outgoing;
    this.#on = on;
    outgoing.addEventListener("change", () => this.#draw());
    new ResizeObserver(() => this.#arrange()).observe(this.#element);
    byId("view").onchange = ({ target }) => {
      this.#element.classList.toggle("beside", target.value === "beside");
      this.#arrange();
    };
  }

  show(people, pass) {
    const places = this.#places;
    for (const { id } of people) places.set(id, places.get(id) ?? places.size);
    this.#people = people.toSorted((a, b) => places.get(a.id) - places.get(b.id));
    this.#pass = pass;
    for (const [stream, tile] of this.#tiles) {
      if (people.some((person) => person.stream === stream)) continue;
      tile.remove();
      this.#tiles.delete(stream);
    }
    for (const { id, stream } of people.filter((person) => !this.#tiles.has(person.stream))) {
      const tile = new Tile(() => {
        this.#chosen = this.#chosen === id ? null : id;
        this.#draw();
      });
      this.#tiles.set(stream, tile);
      this.#element.append(tile.element);
    }
    this.#draw();
  }

  showStatus({ name, model }) {
    this.#tiles.get(name)?.setFilled(Boolean(model));
  }

  #draw() {
    const [people, pass] = [this.#people, this.#pass];
    const you = people.find((person) => person.stream === pass.stream);
    if (!you) return;
    const alone = people.length === 1;
    const compared = alone ? you : people.find((person) => person.id === this.#chosen);
    this.#large = (compared ?? people.find((person) => person.sharing && person !== you))?.stream;
    const presenting = Boolean(this.#large) && !compared;
    if (presenting !== this.#element.classList.contains("presenting"))
      this.#on.presenting(this.#element.classList.toggle("presenting"));
    for (const person of people) {
      const own = person === you ? this.#outgoing : null;
      this.#tiles
        .get(person.stream)
        .update(person, { pass, own, alone, compared: person === compared });
    }
    this.#arrange();
    this.#on.follow(compared ?? you, Boolean(compared));
  }

  #arrange() {
    const { clientWidth: width, clientHeight: height } = this.#element;
    const large = this.#tiles.get(this.#large);
    const tiles = this.#people.map(({ stream }) => this.#tiles.get(stream));
    tiles.sort((a, b) => (b === large) - (a === large));
    const twoPictures = large?.element.matches(".beside .compared");
    const boxes = large
      ? spotlight(tiles.length, width, height, twoPictures)
      : grid(tiles.length, width, height);
    tiles.forEach(({ element: { style } }, index) => {
      [style.left, style.top, style.width, style.height] = boxes[index].map(
        (at) => `${Math.round(at)}px`,
      );
    });
  }
}
