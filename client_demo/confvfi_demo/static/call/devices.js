// The choice of picture and microphone, in the lobby and during the call.

import { byId } from "../dom.js";
import { askForDevices, openCamera, openFile, openMicrophone, openScene } from "./sources.js";

const SCENE = "scene";
const FILE = "file";
const NONE = "none";

export class Devices {
  #outgoing;
  #complain;
  #pictureOn = true;
  closed = false;
  #file = null;
  #chosen = "";
  #work = Promise.resolve();

  constructor(outgoing, complain) {
    this.#outgoing = outgoing;
    this.#complain = complain;
    const choose = (action) => () => {
      complain("");
      if (this.closed) this.open();
      else this.#inTurn(action);
    };
    const reopen = choose(() => this.#openPicture());
    byId("size").onchange = reopen;
    byId("microphone").onchange = choose(() => this.#openSound());
    byId("source").onchange = () =>
      byId("source").value === FILE ? byId("file").click() : reopen();
    byId("file").oncancel = () => (byId("source").value = this.#chosen);
    byId("file").onchange = () => {
      this.#file = byId("file").files[0] ?? this.#file;
      byId("file").value = "";
      reopen();
    };
    navigator.mediaDevices?.addEventListener("devicechange", () => this.#list());
  }

  // Resolves once a picture, and a microphone if there is one, are open.
  open() {
    this.closed = false;
    return this.#inTurn(async () => {
      if (!this.#chosen) await askForDevices();
      await this.#list();
      await this.#openSound();
      await this.#openPicture();
      await this.#list();
    });
  }

  close() {
    this.closed = true;
    this.#outgoing.setScreen(null);
    this.#outgoing.setMicrophone(null);
    this.#outgoing.setSource(null);
  }

  // Off releases the camera, so that its light goes out.
  setPictureOn(on) {
    this.#pictureOn = on;
    this.#inTurn(() => this.#openPicture());
  }

  // Two devices opening at once could finish in either order.
  #inTurn(action) {
    return (this.#work = this.#work.then(action).catch((error) => this.#complain(error.message)));
  }

  async #list() {
    const found = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
    const fill = (select, kind, word, others) => {
      const { value } = select;
      const named = found.filter((device) => device.kind === kind && device.deviceId);
      const options = named.map((device) => new Option(device.label || word, device.deviceId));
      select.replaceChildren(...(options.length ? options : [new Option(word, "")]), ...others);
      if ([...select.options].some((option) => option.value === value)) select.value = value;
    };
    const standIns = [new Option("Animated scene", SCENE), new Option("A video file…", FILE)];
    fill(byId("source"), "videoinput", "Camera", standIns);
    fill(byId("microphone"), "audioinput", "Microphone", [new Option("None", NONE)]);
  }

  async #openPicture() {
    this.#outgoing.setSource(null); // a phone opens one camera at a time
    if (!this.#pictureOn || this.closed) return;
    const height = Number(byId("size").value);
    const choice = byId("source").value;
    let source = openScene(height);
    try {
      if (choice === FILE) source = await openFile(this.#file, height);
      else if (choice !== SCENE) source = await openCamera(choice, height);
    } catch (error) {
      this.#useScene(error.message);
    }
    source.track?.addEventListener("ended", () => {
      this.#useScene("The camera was disconnected.");
      this.#inTurn(() => this.#openPicture());
    });
    this.#chosen = byId("source").value;
    if (!this.closed) this.#outgoing.setSource(source);
    else source.stop();
  }

  #useScene(reason) {
    this.#complain(`${reason} The animated scene stands in.`);
    byId("source").value = SCENE;
  }

  async #openSound() {
    this.#outgoing.setMicrophone(null);
    const choice = byId("microphone").value;
    if (choice === NONE || this.closed) return;
    const giveUp = (reason) => {
      this.#complain(`${reason} Nobody will hear you.`);
      byId("microphone").value = NONE;
      this.#outgoing.setMicrophone(null);
    };
    const track = await openMicrophone(choice).catch((error) => giveUp(error.message));
    track?.addEventListener("ended", () => giveUp("The microphone was disconnected."));
    if (!this.closed) this.#outgoing.setMicrophone(track ?? null);
    else track?.stop();
  }
}
