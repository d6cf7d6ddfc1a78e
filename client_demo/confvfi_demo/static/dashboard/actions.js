// What the operator can do: change a stream, end it, and invite people.

import { api } from "../api.js";
import { byId, complain, make, setText } from "../dom.js";
import { showLink } from "../invitation.js";

const ERROR_MS = 10_000;
let errorTimer;

export const nameOf = (stream) => stream.display_name ?? stream.name;

// Resolves with whether it worked.
async function act(method, stream, values) {
  clearTimeout(errorTimer);
  complain("");
  try {
    await api(method, `streams/${stream.name}`, sessionStorage.token, values);
    return true;
  } catch ({ message }) {
    complain(`${nameOf(stream)}: ${message}`);
    errorTimer = setTimeout(() => complain(""), ERROR_MS);
    return false;
  }
}

// A table's widget for one control. It follows the relay only when the relay's value changes, so
// that a poll never undoes what is being typed.
function control(key, label, makeField, property) {
  return (cell, row) => {
    const field = cell.appendChild(makeField());
    let known;
    field.onchange = async () => {
      const done =
        field.reportValidity() && (await act("PATCH", row.item, { [key]: field[property] }));
      if (!done) field[property] = known;
    };
    return (stream) => {
      field.ariaLabel = `${label} ${nameOf(stream)}`;
      if (stream.controls[key] !== known) field[property] = known = stream.controls[key];
    };
  };
}

const toggle = () => make("input", { type: "checkbox", role: "switch" });
const number = (min, max) => () =>
  make("input", { type: "number", min, max, step: "any", required: true });

function modelMenu({ models, slow_models: slow }) {
  const menu = make("select");
  menu.append(...models.map((name) => new Option(name)));
  menu.append(...slow.map((name) => new Option(`${name} (too slow here)`, name)));
  return menu;
}

function endButton(cell, row) {
  const button = cell.appendChild(make("button", { textContent: "End", className: "end" }));
  button.onclick = () => {
    const question = `End ${nameOf(row.item)}? The publisher and viewers are disconnected.`;
    if (confirm(question)) act("DELETE", row.item);
  };
  return (stream) => (button.ariaLabel = `End ${nameOf(stream)}`);
}

// `relay()` gives the newest overview.
export const streamWidgets = (relay) => ({
  Smooth: control("enabled", "Smooth", toggle, "checked"),
  "Target fps": control("fps", "Target rate of", number(1, 120), "valueAsNumber"),
  "Budget, ms": control("budget_ms", "Latency budget of", number(0, 1000), "valueAsNumber"),
  Model: control("model", "Model of", () => modelMenu(relay()), "value"),
  Action: endButton,
});

export function wireInvitation() {
  const form = byId("inviting");
  const reset = () => {
    byId("made").hidden = byId("copy").hidden = true;
    byId("make").hidden = false;
    setText(byId("not-made"), "");
  };
  form.oninput = reset;
  byId("invite").onclick = () => (reset(), byId("invitation").showModal());
  byId("close").onclick = () => byId("invitation").close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    const { room, seconds } = form.elements;
    const path = `rooms/${room.value.trim()}/invitations?expires_in_s=${seconds.value}`;
    try {
      const invitation = await api("POST", path, sessionStorage.token);
      byId("made").hidden = false;
      byId("make").hidden = true;
      showLink(location.origin + invitation.path);
    } catch ({ message }) {
      setText(byId("not-made"), message);
    }
  };
}
