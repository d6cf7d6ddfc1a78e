// The buttons under the call.

import { byId, complain } from "../dom.js";

const isPressed = (id) => byId(id).ariaPressed === "true";

let closedForScreen = false;

function showPanel(shown) {
  byId("panel").hidden = !shown;
  byId("tune").ariaExpanded = String(shown);
  closedForScreen = false;
}

// The controls make way for a shared screen, and come back after it.
export function makeWay(presenting) {
  if (presenting && !byId("panel").hidden) {
    showPanel(false);
    closedForScreen = true;
  } else if (!presenting && closedForScreen) showPanel(true);
}

export function wireBar(outgoing, devices) {
  outgoing.addEventListener("change", () => {
    byId("mute").ariaPressed = String(outgoing.flags.muted);
    byId("hide").ariaPressed = String(!devices.pictureOn);
    byId("share").ariaPressed = String(outgoing.flags.sharing);
  });
  byId("mute").onclick = () => {
    if (outgoing.microphone) outgoing.setMuted(!isPressed("mute"));
    else complain("No microphone is on. Choose one under Controls.");
  };
  byId("hide").onclick = () => devices.setPictureOn(!devices.pictureOn);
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

  showPanel(matchMedia("(width >= 52rem) and (height >= 30rem)").matches);
  byId("tune").onclick = () => {
    showPanel(byId("panel").hidden);
    byId("harm").scrollIntoView({ block: "nearest" });
  };
}
