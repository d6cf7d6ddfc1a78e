// Publishes one source, and watches both versions of it come back.

import { Session } from "./session.js";
import { openCamera, openScene } from "./sources.js";
import { View } from "./view.js";

const byId = (id) => document.getElementById(id);
const views = { original: new View(byId("original")), smooth: new View(byId("smooth")) };
let source = null;
let sessions = [];

function say(text, isError = false) {
  byId("status").textContent = text;
  byId("status").classList.toggle("error", isError);
}

async function connect(url, trackOrKind, direction) {
  const session = new Session();
  sessions.push(session);
  const transceiver = session.peer.addTransceiver(trackOrKind, { direction });
  await session.connect(url);
  session.onLost(() => stop("The connection to the relay was lost."));
  return transceiver;
}

async function start() {
  say("Connecting…");
  const open = byId("source").value === "camera" ? openCamera : openScene;
  source = await open(Number(byId("rate").value));
  source.track.contentHint = "motion";
  const name = `demo-${crypto.randomUUID()}`;
  await connect(`/whip/${name}`, source.track, "sendonly");
  for (const [variant, view] of Object.entries(views)) {
    view.show((await connect(`/whep/${name}?variant=${variant}`, "video", "recvonly")).receiver);
  }
  byId("toggle").textContent = "Stop";
  const ready = (await fetch("/readyz")).ok;
  say(ready ? "" : "The model is warming up. Smoothing starts in a moment.");
  if (!ready) clearWhenReady();
}

async function clearWhenReady() {
  const response = await fetch("/readyz").catch(() => null);
  if (!source || !response) return;
  if (response.ok) say("");
  else setTimeout(clearWhenReady, 1000);
}

function stop(error = "") {
  for (const session of sessions) session.close();
  for (const view of Object.values(views)) view.clear();
  source?.stop();
  [source, sessions] = [null, []];
  byId("toggle").textContent = "Start";
  say(error, Boolean(error));
}

async function restart() {
  stop();
  const controls = [...byId("controls").elements];
  const focused = document.activeElement;
  for (const control of controls) control.disabled = true;
  await start().catch((error) => stop(error.message));
  for (const control of controls) control.disabled = false;
  focused.focus();
}

byId("controls").addEventListener("submit", (event) => {
  event.preventDefault();
  if (source) stop();
  else restart();
});
byId("source").addEventListener("change", () => source && restart());
byId("rate").addEventListener("change", () => source?.setRate(Number(byId("rate").value)));
addEventListener("pagehide", () => stop());
