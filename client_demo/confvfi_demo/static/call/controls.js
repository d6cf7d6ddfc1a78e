// The two forms that act on your own stream: one spoils it, the other sets how it is repaired.

import { api } from "../api.js";
import { byId, complain } from "../dom.js";
import { CAN_STALL } from "./outgoing.js";

export class Harm {
  #fields = byId("harm").elements;
  #outgoing;
  #touched = false;

  constructor(outgoing) {
    this.#outgoing = outgoing;
    this.#fields.stalls.disabled = !CAN_STALL;
    byId("harm").onchange = ({ target }) => {
      this.#touched ||= target.name === "fps";
      byId("trial").hidden ||= this.#touched;
      this.#apply();
    };
  }

  // Alone, a healthy stream would show nothing; in company, nobody wants a bad one unasked.
  setAlone(alone) {
    byId("trial").hidden = !alone || this.#touched;
    if (!this.#touched) this.#fields.fps.value = alone ? "10" : "30";
    this.#apply();
  }

  #apply() {
    const { fps, bursts, stalls } = this.#fields;
    this.#outgoing.setHarm({
      fps: Number(fps.value),
      bursts: bursts.checked,
      stalls: stalls.checked,
    });
  }
}

export class Smoothing {
  #fields = byId("smoothing").elements;
  #wanted = {};
  #pass = null;
  #sending = Promise.resolve();
  #unanswered = 0;

  constructor(outgoing) {
    // The page knows what it sends, so the relay has to guess only at a file.
    outgoing.addEventListener("change", () => {
      const isFile = outgoing.source?.video?.src;
      const screen = outgoing.screen ? "always" : isFile ? "auto" : "never";
      if (screen === this.#wanted.screen) return;
      if (this.#pass) this.#send({ screen });
      else this.#wanted.screen = screen;
    });
    this.detach();
    this.#fields.budget_ms.oninput = ({ target }) => this.#showBudget(target.value);
    byId("smoothing").onchange = ({ target: { name, type, checked, value } }) => {
      this.#send({ [name]: { checkbox: checked, range: Number(value) }[type] ?? value });
    };
  }

  // A new stream starts from the server's settings, so earlier choices are sent again.
  async attach(pass) {
    this.#pass = pass;
    this.#fields.model.replaceChildren(...pass.models.map((name) => new Option(name)));
    await this.#send(this.#wanted);
    for (const field of this.#fields) field.disabled = this.#pass === null;
  }

  detach() {
    this.#pass = null;
    for (const field of this.#fields) field.disabled = true;
  }

  // The operator, or our own last request, has changed the stream.
  changed({ enabled, budget_ms: budget, fps, model }) {
    if (this.#unanswered) return;
    Object.assign(this.#wanted, { enabled, budget_ms: budget, fps });
    if (this.#pass?.models.includes(model)) this.#wanted.model = model;
    this.#show({ enabled, budget_ms: budget, model });
  }

  // One at a time, so that the last change is the one that holds.
  #send(change) {
    const { stream, token } = this.#pass;
    const path = `streams/${stream}`;
    Object.assign(this.#wanted, change);
    this.#unanswered++;
    this.#sending = this.#sending.then(async () => {
      const reply = await api("PATCH", path, token, change).catch((error) => {
        if (this.#pass?.stream !== stream) return null;
        complain(error.message);
        for (const name of Object.keys(change)) delete this.#wanted[name];
        return api("GET", path, token).catch(() => null);
      });
      if (!--this.#unanswered && reply) this.#show(reply.controls);
    });
    return this.#sending;
  }

  #show({ enabled, budget_ms: budget, model }) {
    const fields = this.#fields;
    fields.enabled.checked = enabled;
    fields.budget_ms.max = Math.max(fields.budget_ms.max, budget);
    fields.budget_ms.value = budget;
    if (![...fields.model.options].some((option) => option.value === model))
      fields.model.add(Object.assign(new Option(model), { disabled: true })); // an admin's choice
    fields.model.value = model;
    this.#showBudget(budget);
  }

  // The slider moves in steps, and the relay's value may lie between two.
  #showBudget(budget) {
    const slider = this.#fields.budget_ms;
    byId("budget-value").textContent = slider.ariaValueText = `${budget} ms`;
  }
}
