// The choice of picture and microphone, in the lobby and during the call.

import { byId, complain } from "../dom.js";
import { askForDevices, openCamera, openFile, openMicrophone, openScene } from "./sources.js";

const SCENE = "scene";
const FILE = "file";
const BROWSE = "browse";
const NONE = "none";

export class Devices {
  closed = true;
  pictureOn = true;
  #outgoing;
  #file = null;
  #chosen = "";
  #asked = null;
  // Openings can finish in any order, or wait on a prompt for ever. Only the newest counts.
  #turns = { picture: 0, sound: 0 };

  constructor(outgoing) {
    this.#outgoing = outgoing;
    const choose = (open) => () => {
      complain("");
      if (this.closed) this.open();
      else open();
    };
    const reopen = choose(() => this.#openPicture());
    byId("size").onchange = reopen;
    byId("microphone").onchange = choose(() => this.#openSound());
    byId("source").onchange = ({ target }) => {
      if (target.value !== BROWSE) return reopen();
      target.value = this.#chosen;
      byId("file").click();
    };
    byId("file").onchange = async ({ target }) => {
      this.#file = target.files[0] ?? this.#file;
      target.value = "";
      await this.#list();
      byId("source").value = FILE;
      reopen();
    };
    navigator.mediaDevices?.addEventListener("devicechange", () => this.#list());
    this.#fillMenus([]);
  }

  open() {
    this.closed = false;
    this.#asked ??= askForDevices().then(() => this.#list());
    this.#openSound();
    this.#openPicture();
  }

  close() {
    this.closed = true;
    this.#outgoing.setScreen(null);
    this.#openSound();
    this.#openPicture();
  }

  // Off releases the camera, so that its light goes out.
  setPictureOn(on) {
    this.pictureOn = on;
    if (this.closed) this.open();
    else this.#openPicture();
  }

  async #list() {
    this.#fillMenus((await navigator.mediaDevices?.enumerateDevices()) ?? []);
  }

  #fillMenus(found) {
    const fill = (select, kind, word, others) => {
      const { value } = select;
      const named = found.filter((device) => device.kind === kind && device.deviceId);
      const options = named.map((device) => new Option(device.label || word, device.deviceId));
      select.replaceChildren(...(options.length ? options : [new Option(word, "")]), ...others);
      if ([...select.options].some((option) => option.value === value)) select.value = value;
    };
    fill(byId("source"), "videoinput", "Camera", [
      new Option("Animated scene", SCENE),
      ...(this.#file ? [new Option(this.#file.name, FILE)] : []),
      new Option(this.#file ? "Another video file…" : "A video file…", BROWSE),
    ]);
    fill(byId("microphone"), "audioinput", "Microphone", [new Option("None", NONE)]);
    this.#chosen = byId("source").value;
  }

  // Returns a way to ask whether this opening is still the newest of its kind.
  #takeTurn(kind) {
    const turn = ++this.#turns[kind];
    return () => turn === this.#turns[kind];
  }

  async #openPicture() {
    const isNewest = this.#takeTurn("picture");
    this.#outgoing.setSource(null); // a phone opens one camera at a time
    const choice = (this.#chosen = byId("source").value);
    if (!this.pictureOn || this.closed) return;
    const height = Number(byId("size").value);
    const giveUp = (reason) => {
      if (!isNewest()) return;
      complain(`${reason} The animated scene stands in.`);
      byId("source").value = SCENE;
      this.#openPicture();
    };
    if (choice === SCENE) return this.#outgoing.setSource(openScene(height));
    if (choice !== FILE) await this.#asked;
    if (!isNewest()) return;
    const opening =
      choice === FILE ? openFile(this.#file, height) : openCamera(byId("source").value, height);
    const source = await opening.catch((error) => giveUp(error.message));
    source?.track?.addEventListener("ended", () => giveUp("The camera was disconnected."));
    if (isNewest()) this.#outgoing.setSource(source);
    else source?.stop();
  }

  async #openSound() {
    const isNewest = this.#takeTurn("sound");
    this.#outgoing.setMicrophone(null);
    await this.#asked;
    const choice = byId("microphone").value;
    if (choice === NONE || this.closed || !isNewest()) return;
    const giveUp = (reason) => {
      if (!isNewest()) return;
      complain(`${reason} Nobody will hear you.`);
      byId("microphone").value = NONE;
      this.#openSound();
    };
    const track = await openMicrophone(choice).catch((error) => giveUp(error.message));
    track?.addEventListener("ended", () => giveUp("The microphone was disconnected."));
    if (isNewest()) this.#outgoing.setMicrophone(track);
    else track?.stop();
    this.#list(); // some browsers name devices only while one is open
  }
}
