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

async function call({ draw, fps, codec = "VP8", sound, variant = "smooth", scale = 1, layers }) {
  const size = { width: scale * WIDTH, height: scale * HEIGHT };
  const canvas = Object.assign(document.createElement("canvas"), size);
  const [track] = canvas.captureStream().getVideoTracks();
  track.contentHint = "detail"; // keeps the size on a busy machine
  let index = 0;
  const timer = setInterval(() => draw(canvas.getContext("2d"), index++), 1000 / fps);

  const [publisher, viewer] = [0, 1].map(() => new RTCPeerConnection({ bundlePolicy: "max-bundle" }));
  const name = crypto.randomUUID(), wanted = [`video/${codec}`, "video/rtx"];
  const codecs = RTCRtpReceiver.getCapabilities("video").codecs;
  publisher
    .addTransceiver(track, { direction: "sendonly", sendEncodings: layers })
    .setCodecPreferences(codecs.filter(({ mimeType }) => wanted.includes(mimeType)));
  if (sound) publisher.addTransceiver(sound, { direction: "sendonly" });
  await connect(publisher, `/whip/${name}`);

  const tracks = (sound ? ["video", "audio"] : ["video"]).map(
    (kind) => viewer.addTransceiver(kind, { direction: "recvonly" }).receiver.track,
  );
  await connect(viewer, `/whep/${name}?variant=${variant}`);
  const video = document.body.appendChild(document.createElement("video"));
  video.srcObject = new MediaStream(tracks);
  const hangUp = () => (clearInterval(timer), viewer.close(), publisher.close());
  return { name, canvas, video, tracks, viewer, hangUp };
}

// Leaves a call running in `window.current`, for the test to watch and disturb.
window.startCall = async (options) => {
  window.current = await call({ ...options, draw: options.noise ? drawNoise : drawTile });
  await current.video.play();
  return current.name;
};

window.received = async () =>
  [...(await current.viewer.getStats()).values()].find(({ type }) => type === "inbound-rtp");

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
  await video.play();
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

// A flash and a beep start together once a second. Returns by how many ms each flash was late.
// `changes` are sent to the control API after that many flashes.
window.measureSync = async ({ fps, variant, count, settle, changes = {} }) => {
  const audio = new AudioContext();
  const tone = new OscillatorNode(audio, { frequency: 880 });
  const gate = new GainNode(audio, { gain: 0 });
  const microphone = tone.connect(gate).connect(audio.createMediaStreamDestination());
  tone.start();
  const draw = (context, index) => {
    const on = index % fps < fps / 3;
    drawBackdrop(context);
    context.fillStyle = "#fff";
    if (on) context.fillRect(0, 0, WIDTH, HEIGHT);
    gate.gain.value = on ? 0.5 : 0;
  };
  const [sound] = microphone.stream.getAudioTracks();
  const { name, video, tracks, hangUp } = await call({ draw, fps, sound, variant });
  const ear = new AnalyserNode(audio, { fftSize: 256 });
  audio.createMediaStreamSource(new MediaStream([tracks[1]])).connect(ear);
  await video.play();
  await pause(settle);

  const onsets = (times) => {
    let was = true;
    return (is, time) => void (is && !was && times.push(time), (was = is));
  };
  const [flashes, beeps, samples] = [[], [], new Float32Array(256)];
  const [see, hear] = [onsets(flashes), onsets(beeps)];
  eachFrame(video, (row, time) => see(row[WIDTH / 2] > 200, time));
  while (flashes.length < count) {
    ear.getFloatTimeDomainData(samples);
    hear(Math.max(...samples) > 0.1, performance.now());
    if (flashes.length in changes) {
      const headers = { "Content-Type": "application/json" };
      const body = JSON.stringify(changes[flashes.length]);
      delete changes[flashes.length];
      fetch(`/api/v1/streams/${name}`, { method: "PATCH", headers, body });
    }
    await pause(2);
  }
  hangUp();
  await audio.close();
  const lags = flashes.map((flash) => flash - beeps.find((beep) => Math.abs(flash - beep) < 400));
  return lags.filter(Number.isFinite);
};
