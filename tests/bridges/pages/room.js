// A plain VideoRoom client on janus.js, with one subscriber handle for each person.

import { observe, slidingTile } from "./scene.js";

const ROOM = { room: 1234, pin: "2468" };
const attach = (janus, callbacks) =>
  new Promise((success) => janus.attach({ plugin: "janus.plugin.videoroom", success, ...callbacks }));

const adapter = { browserDetails: { browser: "chrome", version: 120 } };
const dependencies = Janus.useDefaultDependencies({ adapter });
await new Promise((callback) => Janus.init({ dependencies, callback }));

window.people = {};

// `watches` gives the height of each tile, by name. A `helped` client has the manual's lines.
window.join = async ({ name, sends, watches = {}, helped }) => {
  const janus = await new Promise((resolve) => {
    const session = new Janus({
      server: "ws://127.0.0.1:8188", apisecret: "change-me", iceServers: [], success: () => resolve(session),
    });
  });
  const me = (people[name] = { tiles: {}, met: [], publishers: new Set(), handles: [] });
  const plain = janus.attach;
  janus.attach = ({ success, ...rest }) =>
    plain({ ...rest, success: (handle) => (me.handles.push(handle), success(handle)) });

  async function subscribe({ id, display }) {
    const video = document.body.appendChild(document.createElement("video"));
    Object.assign(video, { autoplay: true, height: watches[display], width: 40 });
    video.style.cssText = "object-position: top; vertical-align: top";
    const own = new MediaStream();
    const subscriber = await attach(janus, {
      onmessage(_, jsep) {
        const success = (answer) => subscriber.send({ message: { request: "start" }, jsep: answer });
        if (jsep) subscriber.createAnswer({ jsep, tracks: [], success });
      },
      onremotetrack(track, _, added) {
        own[added ? "addTrack" : "removeTrack"](track);
        video.srcObject = own;
      },
    });
    subscriber.send({ message: { request: "join", ptype: "subscriber", ...ROOM, streams: [{ feed: id }] } });
    me.tiles[display] = { video, own, seen: display === "ann" && name !== "cat" && observe(video), swaps: 0 };
    video.addEventListener("loadstart", () => (me.tiles[display].swaps += video.srcObject !== own));
    onTile?.(id, subscriber, video);
  }

  function handleMessage(message, jsep) {
    if (jsep) publisher.handleRemoteJsep({ jsep });
    me.publishers.delete(message.unpublished ?? message.leaving);
    for (const one of message.publishers ?? []) {
      me.publishers.add(one.id);
      me.met.push(one.display);
      if (one.display in watches) subscribe(one);
    }
  }

  window.client = { janus, handleMessage };
  const { onmessage = handleMessage, onTile } = helped ? await import(`./manual.js?${name}`) : {};
  const publisher = await attach(janus, { onmessage });
  publisher.send({ message: { request: "join", ptype: "publisher", ...ROOM, display: name } });
  if (!sends) return;
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const camera = { video: { width: { ideal: 1280 }, frameRate: 30 }, audio };
  const stream = sends === "tile" ? slidingTile() : await navigator.mediaDevices.getUserMedia(camera);
  publisher.createOffer({
    tracks: stream.getTracks().map((capture) => ({ type: capture.kind, capture })),
    success: (jsep) => publisher.send({ message: { request: "publish" }, jsep }),
  });
};

// All the bytes that a client's connections have taken in, the helper's included.
window.bytesReceived = async (name) => {
  const peers = people[name].handles.map(({ webrtcStuff }) => webrtcStuff.pc).filter(Boolean);
  const reports = await Promise.all(peers.map((peer) => peer.getStats()));
  const inbound = reports.flatMap((all) => [...all.values()]).filter(({ type }) => type === "inbound-rtp");
  return inbound.reduce((sum, { bytesReceived }) => sum + bytesReceived, 0);
};

window.backOnTheOriginal = ({ video, own, seen }) =>
  video.srcObject === own && Math.min(seen.moves.at(-2), seen.sounds.at(-1)) > seen.swaps.at(-1);
