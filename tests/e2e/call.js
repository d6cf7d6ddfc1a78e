// Runs in an empty page of the relay's. A bright tile slides along a track, so its place in any
// frame says which instant that frame shows.

const WIDTH = 320, HEIGHT = 180, TILE = 48, STEP = 12, PLACES = 20;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// `reroute`, if the test has put it in the page, sends the connection through a link.
async function connect(peer, url) {
  await peer.setLocalDescription();
  const headers = { "Content-Type": "application/sdp" };
  const reply = await fetch(url, { method: "POST", headers, body: peer.localDescription.sdp });
  const sdp = await reply.text();
  await peer.setRemoteDescription({ type: "answer", sdp: (await window.reroute?.(url, sdp)) ?? sdp });
}

function camera({ draw, fps, scale = 1, hint = "detail" }) {
  const size = { width: scale * WIDTH, height: scale * HEIGHT };
  const canvas = Object.assign(document.createElement("canvas"), size);
  const [track] = canvas.captureStream().getVideoTracks();
  track.contentHint = hint; // "detail" keeps the size on a busy machine
  // setInterval rounds to whole ms, and Chromium lets a rate that is slightly off drift by a frame.
  let index = 0, due = performance.now(), timer;
  (function film() {
    draw(canvas.getContext("2d"), index++);
    due = Math.max(due + 1000 / fps, performance.now());
    timer = setTimeout(film, due - performance.now());
  })();
  return { canvas, track, stop: () => clearTimeout(timer) };
}

// `route` is the relay's variant, "direct" for no server, or another server's { whip, whep }.
async function send(sources, { route = "smooth", codec = "VP8", layers }) {
  const [publisher, viewer] = [0, 1].map(() => new RTCPeerConnection({ bundlePolicy: "max-bundle" }));
  const name = crypto.randomUUID(), wanted = [`video/${codec}`, "video/rtx"];
  const codecs = RTCRtpReceiver.getCapabilities("video").codecs;
  const sending = { direction: "sendonly", streams: [new MediaStream(sources)] };
  publisher
    .addTransceiver(sources[0], { ...sending, sendEncodings: layers })
    .setCodecPreferences(codecs.filter(({ mimeType }) => wanted.includes(mimeType)));
  if (sources[1]) publisher.addTransceiver(sources[1], sending);

  if (route === "direct") {
    await publisher.setLocalDescription();
    await viewer.setRemoteDescription(publisher.localDescription);
    await viewer.setLocalDescription();
    while (viewer.iceGatheringState !== "complete") await pause(20);
    await publisher.setRemoteDescription(viewer.localDescription);
  } else {
    await connect(publisher, route.whip ?? `/whip/${name}`);
    for (const { kind } of sources) viewer.addTransceiver(kind, { direction: "recvonly" });
    await connect(viewer, route.whep ?? `/whep/${name}?variant=${route}`);
  }
  const video = document.body.appendChild(document.createElement("video"));
  video.srcObject = new MediaStream(viewer.getReceivers().map(({ track }) => track));
  await video.play();
  return { name, video, publisher, viewer, close: () => (viewer.close(), publisher.close()) };
}

function hum() {
  const audio = new AudioContext(), tone = new OscillatorNode(audio);
  tone.start();
  return tone.connect(audio.createMediaStreamDestination()).stream.getAudioTracks();
}

async function call(options) {
  const { canvas, track, stop } = camera(options);
  const sent = await send([track, ...(options.sound ? hum() : [])], options);
  return { ...sent, canvas, hangUp: () => (stop(), sent.close()) };
}

// Leaves a call running in `window.current`, for the test to watch and disturb.
window.startCall = async (options) => {
  window.current = await call({ ...options, draw: options.noise ? drawNoise : drawTile });
  return current.name;
};

const statistics = async (peer, type, kind) =>
  [...(await peer.getStats()).values()].find((row) => row.type === type && row.kind === kind);
window.received = (kind = "video") => statistics(current.viewer, "inbound-rtp", kind);
window.sentSound = () => statistics(current.publisher, "outbound-rtp", "audio");

// Calls `look(row, displayTime)` with the brightness along the middle row of each shown frame.
function eachFrame(video, look) {
  const context = new OffscreenCanvas(WIDTH, HEIGHT).getContext("2d", { willReadFrequently: true });
  video.requestVideoFrameCallback(function shown(_, { expectedDisplayTime }) {
    context.drawImage(video, 0, 0, WIDTH, HEIGHT);
    const row = context.getImageData(0, HEIGHT / 2, WIDTH, 1).data.filter((_, i) => i % 4 === 1);
    if (look([...row], expectedDisplayTime) !== false) video.requestVideoFrameCallback(shown);
  });
}

function drawBackdrop(context) {
  for (let y = 0; y < HEIGHT; y += 10) {
    for (let x = 0; x < WIDTH; x += 10) {
      const level = 15 + ((x * x + 7 * y * y + x * y) % 31);
      context.fillStyle = `rgb(${level} ${level} ${level})`;
      context.fillRect(x, y, 10, 10);
    }
  }
}

function drawTile(context, index) {
  const place = Math.abs((index % (2 * PLACES)) - PLACES);
  drawBackdrop(context);
  context.fillStyle = "#e6e6e6";
  context.fillRect(STEP * (1 + place), (HEIGHT - TILE) / 2, TILE, TILE);
}

// Takes a few hundred kb/s, however hard an encoder tries.
function drawNoise(context, index) {
  drawTile(context, index);
  for (let count = 0; count < 150; count++) {
    context.fillStyle = `hsl(${360 * Math.random()} 50% 50%)`;
    context.fillRect(2 * WIDTH * Math.random(), 2 * HEIGHT * Math.random(), 14, 14);
  }
}

// For each shown frame: the tile's place in steps, and how many pixels are neither tile nor ground.
window.watchTile = async (options) => {
  const { video, hangUp } = await call({ ...options, draw: drawTile });
  await pause(1500);
  const frames = [];
  await new Promise((done) =>
    eachFrame(video, (row) => {
      const cover = row.map((level) => Math.min(1, Math.max(0, (level - 55) / 150)));
      const mass = cover.reduce((sum, share) => sum + share);
      const centre = cover.reduce((sum, share, x) => sum + share * (x + 0.5), 0) / mass;
      const smeared = cover.filter((share) => share > 0.15 && share < 0.85).length;
      if (frames.push({ place: (centre - TILE / 2) / STEP, smeared }) < options.count) return true;
      done();
      return false;
    }),
  );
  hangUp();
  return frames;
};

// Calls `note(time)` whenever `is` turns true.
function onsets(note) {
  let was = true;
  return (is, time) => void (is && !was && note(time), (was = is));
}

// A flash and a beep start together once a second, and take several `routes` at once. Returns by
// how many ms each flash was late, for each route and phase. A phase lasts `count` flashes, at its
// own `fps` and with its own `controls`. The page's audio path adds an offset to all routes alike.
window.measureSync = async ({ routes, phases }) => {
  const audio = new AudioContext();
  const tone = new OscillatorNode(audio, { frequency: 880 });
  const gate = new GainNode(audio, { gain: 0 });
  const microphone = tone.connect(gate).connect(audio.createMediaStreamDestination());
  tone.start();
  let phase = phases[0];
  const draw = (context, index) => {
    if (index % (30 / phase.fps)) return;
    const on = index % 30 < 12;
    drawBackdrop(context);
    context.fillStyle = "#fff";
    if (on) context.fillRect(0, 0, WIDTH, HEIGHT);
    gate.gain.value = on ? 0.5 : 0;
  };
  const { track, stop } = camera({ draw, fps: 30 });
  const sources = [track, ...microphone.stream.getAudioTracks()];
  const calls = await Promise.all(routes.map((route) => send(sources, { route })));

  const samples = new Float32Array(256);
  const listeners = calls.map(({ video }) => {
    const [flashes, beeps, ear] = [[], [], new AnalyserNode(audio, { fftSize: samples.length })];
    const see = onsets((time) => flashes.push({ time, phase }));
    const hear = onsets((time) => beeps.push(time));
    audio.createMediaStreamSource(video.srcObject).connect(ear);
    eachFrame(video, (row, time) => see(row[WIDTH / 2] > 200, time));
    const listen = () => {
      ear.getFloatTimeDomainData(samples);
      hear(Math.max(...samples) > 0.1, performance.now());
    };
    return { flashes, beeps, timer: setInterval(listen, 4) };
  });
  for (phase of phases) {
    const headers = { "Content-Type": "application/json" };
    const request = { method: "PATCH", headers, body: JSON.stringify(phase.controls ?? {}) };
    if (routes[0] === "smooth") await fetch(`/api/v1/streams/${calls[0].name}`, request);
    const seen = ({ flashes }) => flashes.filter((flash) => flash.phase === phase).length;
    while (Math.min(...listeners.map(seen)) < phase.count) await pause(50);
  }
  await pause(400);
  stop();
  calls.forEach(({ close }) => close());
  listeners.forEach(({ timer }) => clearInterval(timer));
  await audio.close();
  const lag = (time, beeps) => time - beeps.find((beep) => Math.abs(time - beep) < 400);
  return listeners.map(({ flashes, beeps }) =>
    phases.map((one) =>
      flashes.filter(({ phase }) => phase === one).map(({ time }) => lag(time, beeps)).filter(Number.isFinite),
    ),
  );
};
