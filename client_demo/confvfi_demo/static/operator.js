// The operator's token. It lasts as long as the tab, and leaves the address bar at once.

import { tokenInLink } from "./dom.js";

// Returns whether the address had a token. A fragment is never sent to a server or its logs.
function takeTokenFromLink() {
  const token = tokenInLink();
  if (token) {
    sessionStorage.token = token;
    history.replaceState(null, "", location.pathname);
  }
  return Boolean(token);
}

takeTokenFromLink();
addEventListener("hashchange", () => takeTokenFromLink() && location.reload());
