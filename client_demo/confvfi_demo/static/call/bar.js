// The buttons under the call, and the invitation.

import { byId } from "../dom.js";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

const isPressed = (id) => byId(id).ariaPressed === "true";

export function wireBar(outgoing, devices, complain) {
  outgoing.addEventListener("change", () => {
    byId("mute").ariaPressed = String(outgoing.flags.muted);
    byId("share").ariaPressed = String(outgoing.flags.sharing);
  });
  byId("mute").onclick = () => {
    if (outgoing.microphone) outgoing.setMuted(!isPressed("mute"));
    else complain("No microphone is on. Choose one under Controls.");
  };
  byId("hide").onclick = () => {
    byId("hide").ariaPressed = String(!isPressed("hide"));
    devices.setPictureOn(!isPressed("hide"));
  };
  byId("share").hidden = !navigator.mediaDevices?.getDisplayMedia; // phones have none
  byId("share").onclick = async () => {
    if (outgoing.screen) return outgoing.setScreen(null);
    const video = { width: { max: 1920 }, height: { max: 1080 }, frameRate: { max: 15 } };
    try {
      const [track] = (await navigator.mediaDevices.getDisplayMedia({ video })).getTracks();
      track.contentHint = "detail";
      if (byId("call").hidden)
        track.stop(); // left while choosing
      else outgoing.setScreen(track);
    } catch (error) {
      if (error.name !== "NotAllowedError")
        complain(`The screen cannot be shared: ${error.message}`);
    }
  };

  const showPanel = (shown) => {
    byId("panel").hidden = !shown;
    byId("tune").ariaExpanded = String(shown);
  };
  showPanel(matchMedia("(width >= 52rem) and (height >= 30rem)").matches);
  byId("tune").onclick = () => {
    showPanel(byId("panel").hidden);
    byId("harm").scrollIntoView({ block: "nearest" });
  };
}

// The address bar always holds the invitation, and never a stronger token.
export function wireInvitation() {
  byId("local-only").hidden = !LOOPBACK.test(location.hostname);
  byId("copy").hidden = !navigator.clipboard;
  byId("invite").onclick = () => {
    byId("link").value = location.href;
    byId("copy").textContent = "Copy link";
    byId("invitation").showModal();
    byId("link").select();
  };
  byId("copy").onclick = async () => {
    await navigator.clipboard.writeText(byId("link").value);
    byId("copy").textContent = "Copied";
  };
}
