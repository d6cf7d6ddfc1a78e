// The part of the invitation dialog that both pages share: a link, and a button that copies it.

import { byId } from "./dom.js";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

export function showLink(link) {
  byId("local-only").hidden = !LOOPBACK.test(location.hostname);
  byId("link").value = link;
  byId("link").select();
  Object.assign(byId("copy"), { textContent: "Copy link", hidden: !navigator.clipboard });
  byId("copy").onclick = async () => {
    await navigator.clipboard.writeText(link);
    byId("copy").textContent = "Copied";
  };
}
