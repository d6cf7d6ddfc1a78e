// Runs inside the demo page. A bright tile slides along a track, so its place in any frame
// says which instant that frame shows.

const WIDTH = 320, HEIGHT = 180, TILE = 48, STEP = 8, PLACES = 30;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function call({ draw, fps, codec, sound, variant = "smooth" }) {
  const { Session } = await import("/static/session.js");
  const canvas = Object.assign(document.createElement("canvas"), { width: WIDTH, height: HEIGHT });
  const [track] = canvas.captureStream().getVideoTracks();
  track.contentHint = "detail"; // keeps the size on a busy machine
  let index = 0;
  const timer = setInterval(() => draw(canvas.getContext("2d"), index++), 1000 / fps);

  const [publisher, viewer, name] = [new Session(), new Session(), crypto.randomUUID()];
  const codecs = RTCRtpReceiver.getCapabilities("video").codecs;
  publisher.peer
    .addTransceiver(track, { direction: "sendonly" })
    .setCodecPreferences(codecs.filter(({ mimeType }) => mimeType === `video/${codec}`));
  if (sound) publisher.peer.addTransceiver(sound, { direction: "sendonly" });
  await publisher.connect(`/whip/${name}`);

  const tracks = (sound ? ["video", "audio"] : ["video"]).map(
    (kind) => viewer.peer.addTransceiver(kind, { direction: "recvonly" }).receiver.track,
  );
  await viewer.connect(`/whep/${name}?variant=${variant}`);
  const video = document.querySelector("video");
  video.srcObject = new MediaStream(tracks);
  const hangUp = () => (clearInterval(timer), viewer.close(), publisher.close());
  return { video, tracks, hangUp };
}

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
window.measureSync = async ({ fps, variant, count, settle }) => {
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
  const { video, tracks, hangUp } = await call({ draw, fps, codec: "VP8", sound, variant });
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
    await pause(2);
  }
  hangUp();
  await audio.close();
  const lags = flashes.map((flash) => flash - beeps.find((beep) => Math.abs(flash - beep) < 400));
  return lags.filter(Number.isFinite);
};
