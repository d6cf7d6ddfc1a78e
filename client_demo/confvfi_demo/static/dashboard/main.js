// Polls the control API for the operator's page.

import { api, pause } from "../api.js";
import { byId, complain, setText } from "../dom.js";
import "../operator.js";
import { wireInvitation } from "./actions.js";
import { Board } from "./board.js";

const POLL_MS = 1000;
const FEW = 8;

const board = new Board();
let everything = false;

function askForToken(reason) {
  complain(sessionStorage.token ? reason : "");
  sessionStorage.removeItem("token");
  byId("board").hidden = byId("links").hidden = byId("health").hidden = true;
  byId("login").hidden = false;
  byId("token").focus();
  return new Promise((resolve) => {
    byId("login").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.token = byId("token").value.trim();
      byId("login").reset();
      byId("login").hidden = true;
      resolve(complain(""));
    };
  });
}

async function poll() {
  const { token } = sessionStorage;
  const limit = everything ? "" : `?limit=${FEW}`;
  const paths = ["relay", "streams", "workers", "bridges", `problems${limit}`, `summaries${limit}`];
  const [relay, streams, workers, bridges, problems, summaries] = await Promise.all(
    paths.map((path) => api("GET", path, token)),
  );
  byId("board").hidden = byId("links").hidden = false;
  byId("start").hidden = Boolean(token); // a call would need an invitation
  byId("lifetime").hidden = !token; // without tokens, a link never expires
  byId("more").hidden = everything || Math.max(problems.length, summaries.length) < FEW;
  board.show({ relay, streams, workers, bridges, problems, summaries });
}

byId("more").onclick = () => (everything = true);
wireInvitation();

for (;;) {
  const error = await poll().catch((error) => error);
  const refused = [401, 403].includes(error?.status);
  setText(byId("connection"), error && !refused ? `${error.message} Trying again…` : "");
  byId("board").classList.toggle("stale", Boolean(error));
  byId("health").hidden = Boolean(error);
  await (refused ? askForToken(error.message) : pause(POLL_MS));
}
