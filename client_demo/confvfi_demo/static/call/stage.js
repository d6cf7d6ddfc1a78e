// Everyone's tiles, and who is being compared.

import { byId } from "../dom.js";
import { grid, spotlight } from "./layout.js";
import { Tile } from "./tile.js";

export class Stage {
  #element = byId("stage");
  #tiles = new Map();
  #people = [];
  #pass = null;
  #chosen = null;
  #large = null;
  #outgoing;
  #onFollow;

  // `onFollow(person, compared)` hears whose figures belong under the stage.
  constructor(outgoing, onFollow) {
    this.#outgoing = outgoing;
    this.#onFollow = onFollow;
    outgoing.addEventListener("change", () => this.#draw());
    new ResizeObserver(() => this.#arrange()).observe(this.#element);
    byId("view").onchange = ({ target }) => {
      this.#element.classList.toggle("beside", target.value === "beside");
      this.#arrange();
    };
  }

  show(people, pass) {
    [this.#people, this.#pass] = [people, pass];
    for (const [stream, tile] of this.#tiles) {
      if (people.some((person) => person.stream === stream)) continue;
      tile.remove();
      this.#tiles.delete(stream);
    }
    for (const { stream } of people.filter((person) => !this.#tiles.has(person.stream))) {
      const tile = new Tile(() => {
        this.#chosen = this.#chosen === stream ? null : stream;
        this.#draw();
      });
      this.#tiles.set(stream, tile);
      this.#element.append(tile.element);
    }
    this.#draw();
  }

  #draw() {
    const [people, pass] = [this.#people, this.#pass];
    const you = people.find((person) => person.stream === pass.stream);
    if (!you) return;
    const alone = people.length === 1;
    const compared = alone ? you : people.find((person) => person.stream === this.#chosen);
    this.#large = (compared ?? people.find((person) => person.sharing && person !== you))?.stream;
    for (const person of people) {
      const own = person === you ? this.#outgoing : null;
      this.#tiles
        .get(person.stream)
        .update(person, { pass, own, alone, compared: person === compared });
    }
    this.#arrange();
    this.#onFollow(compared ?? you, Boolean(compared));
  }

  #arrange() {
    const { clientWidth: width, clientHeight: height } = this.#element;
    const large = this.#tiles.get(this.#large);
    const tiles = [...this.#tiles.values()].sort((a, b) => (b === large) - (a === large));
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
