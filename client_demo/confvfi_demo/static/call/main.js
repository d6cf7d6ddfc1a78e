// The way into and out of a call.

import { byId, complain, setText, tokenInLink } from "../dom.js";
import { showLink } from "../invitation.js";
import { makeWay, wireBar } from "./bar.js";
import { Harm, Smoothing } from "./controls.js";
import { Devices } from "./devices.js";
import { Insight } from "./insight.js";
import { Lobby, explainRefusal } from "./lobby.js";
import { Outgoing } from "./outgoing.js";
import { Seat } from "./seat.js";
import { Stage } from "./stage.js";

const STALLED = "Video is not getting through to the server. Still trying…";

const room = location.pathname.split("/")[2] ?? inventRoom();
const outgoing = new Outgoing();
const devices = new Devices(outgoing);
const lobby = new Lobby(room, devices, outgoing);
const harm = new Harm(outgoing);
const smoothing = new Smoothing(outgoing);
const insight = new Insight();
const stage = new Stage(outgoing, {
  follow(person, compared) {
    insight.follow(person, person.stream === seat.pass.stream, compared);
    seat.tell({ follow: person.stream });
  },
  presenting: makeWay,
});
let seat = null;

// Hard to guess, since without tokens the name is all that guards a room.
function inventRoom() {
  const letters = "abcdefghjkmnpqrstuvwxyz";
  const pick = (number) => letters[number % letters.length];
  const word = () => [...crypto.getRandomValues(new Uint32Array(4))].map(pick).join("");
  return `${word()}-${word()}-${word()}`;
}

function showCall(inCall) {
  if (byId("lobby").hidden === inCall) return;
  byId("lobby").hidden = inCall;
  byId("call").hidden = byId("invite").hidden = !inCall;
  if (inCall) byId("sources").append(byId("devices"));
  else byId("join").before(byId("devices"));
  (inCall ? byId("call").querySelector("h1") : byId("join")).focus();
  lobby.showPreview();
}

const events = {
  welcome() {
    const { invitation } = seat.pass;
    history.replaceState(null, "", `/r/${room}${invitation ? `#token=${invitation}` : ""}`);
    document.title = `${room} · confvfi`;
    byId("room").textContent = room;
    showCall(true);
  },
  live() {
    setText(byId("connection"), "");
    smoothing.attach(seat.pass);
  },
  people(people) {
    setText(byId("count"), people.length === 1 ? "only you" : `${people.length} people`);
    stage.show(people, seat.pass);
    harm.setAlone(people.length === 1);
  },
  status(message) {
    insight.show(message);
    if (message.stream) stage.showStatus(message.stream);
  },
  controls: (controls) => smoothing.changed(controls),
  stalled(stalled) {
    // What is known of an earlier failure says more.
    if (!stalled || !byId("connection").textContent)
      setText(byId("connection"), stalled ? STALLED : "");
  },
  lost(reason) {
    setText(byId("connection"), `${reason} Reconnecting…`);
    clearCall();
  },
};

function clearCall() {
  setText(byId("count"), "");
  stage.show([], null);
  smoothing.detach();
  insight.clear();
}

async function join() {
  if (seat) return;
  complain("");
  seat = new Seat(room, byId("name").value, tokenInLink(), outgoing, events);
  byId("join").textContent = "Joining…";
  if (devices.closed) devices.open();
  await seat.stay().catch((error) => complain(explainRefusal(error) ?? error.message));
  clearCall();
  if (seat.pass) devices.close();
  seat = null;
  harm.setAlone(false);
  setText(byId("connection"), "");
  byId("join").textContent = "Join";
  showCall(false);
}

outgoing.addEventListener("change", () => seat?.tell(outgoing.flags));
byId("entry").onsubmit = (event) => (event.preventDefault(), join());
byId("leave").onclick = () => seat.leave();
addEventListener("pagehide", () => seat?.leave());
if (location.pathname !== "/") byId("room").textContent = room;
// The address bar always holds the invitation, and never a stronger token.
byId("invite").onclick = () => (byId("invitation").showModal(), showLink(location.href));
wireBar(outgoing, devices);
lobby.run();
