// Polls the control API for the operator's page.

import { api, pause } from "../api.js";
import { byId, setText, tokenInLink } from "../dom.js";
import { Board } from "./board.js";

const POLL_MS = 1000;

// The token lasts as long as the tab, and leaves the address bar at once.
if (tokenInLink()) sessionStorage.token = tokenInLink();
history.replaceState(null, "", location.pathname);

const complain = (text) => setText(byId("problem"), text);
const board = new Board(async (name) => {
  if (!confirm(`End ${name}? Its publisher and viewers are disconnected.`)) return;
  complain("");
  await api("DELETE", `streams/${name}`, sessionStorage.token).catch(({ message }) =>
    complain(message),
  );
});

function askForToken(reason) {
  complain(sessionStorage.token ? reason : "");
  sessionStorage.removeItem("token");
  byId("board").hidden = true;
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
  const [streams, workers] = await Promise.all(
    ["streams", "workers"].map((path) => api("GET", path, token)),
  );
  byId("board").hidden = false;
  byId("start").hidden = Boolean(token); // a call would need an invitation
  board.show(streams, workers);
}

for (;;) {
  const error = await poll().catch((error) => error);
  const refused = [401, 403].includes(error?.status);
  setText(byId("connection"), error && !refused ? `${error.message} Trying again…` : "");
  byId("board").classList.toggle("stale", Boolean(error));
  await (refused ? askForToken(error.message) : pause(POLL_MS));
}
