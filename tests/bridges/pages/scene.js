// A sender whose row of tiles slides along, and who beeps once a second, and what a viewer gets of it.

const WIDTH = 320, HEIGHT = 180, TILE = 48, STEP = 12, PLACES = 10, BEEP_AT = 2;
const PITCH = PLACES * STEP;

export function slidingTile(scale = 1) {
  const canvas = Object.assign(document.createElement("canvas"), { width: scale * WIDTH, height: scale * HEIGHT });
  const [context, audio] = [canvas.getContext("2d"), new AudioContext()];
  const [tone, gate] = [new OscillatorNode(audio), new GainNode(audio)];
  const { stream } = tone.connect(gate).connect(audio.createMediaStreamDestination());
  const [track] = canvas.captureStream().getVideoTracks();
  track.contentHint = "detail"; // keeps the size on a busy machine
  stream.addTrack(track);
  context.scale(scale, scale);
  tone.start();
  let index = 0, due = performance.now();
  (function film() {
    const phase = index++ % PLACES;
    for (let y = 0; y < HEIGHT; y += 10) {
      for (let x = 0; x < WIDTH; x += 10) {
        const level = 15 + ((x * x + 7 * y * y + x * y) % 31);
        context.fillStyle = `rgb(${level} ${level} ${level})`;
        context.fillRect(x, y, 10, 10);
      }
    }
    context.fillStyle = "#e6e6e6";
    for (let x = STEP * phase - PITCH; x < WIDTH; x += PITCH) context.fillRect(x, (HEIGHT - TILE) / 2, TILE, TILE);
    gate.gain.value = phase >= BEEP_AT && phase < BEEP_AT + 3 ? 0.6 : 0.05; // never quite silent
    due = Math.max(due + 100, performance.now());
    setTimeout(film, due - performance.now());
  })();
  return stream;
}

// Notes when `video` shows the tile in a new place, when its sound is heard, and each beep's lag.
export function observe(video) {
  const seen = { frames: [], moves: [], sounds: [], lags: [], swaps: [] };
  const context = new OffscreenCanvas(WIDTH, 1).getContext("2d", { willReadFrequently: true });
  let last = 0, passedAt = -Infinity, beepAt = -Infinity;
  const pair = () => Math.abs(passedAt - beepAt) < 450 && seen.lags.push([passedAt, passedAt - beepAt]);
  video.requestVideoFrameCallback(function shown(_, { expectedDisplayTime: time, presentedFrames }) {
    context.drawImage(video, 0, video.videoHeight / 2, video.videoWidth, 1, 0, 0, WIDTH, 1);
    const row = context.getImageData(PITCH, 0, PITCH, 1).data.filter((_, i) => i % 4 === 1);
    const cover = [...row].map((level) => Math.min(1, Math.max(0, (level - 55) / 150)));
    // The row repeats, so its centre is a mean around a circle.
    const sum = (wave) => cover.reduce((total, c, x) => total + c * wave((2 * Math.PI * (x + 0.5 - TILE / 2)) / PITCH), 0);
    const place = (PLACES * (1 + Math.atan2(sum(Math.sin), sum(Math.cos)) / (2 * Math.PI))) % PLACES;
    // A cross-fade would leave a half-bright band of 12 pixels at each edge.
    const sharp = cover.filter((share) => share > 0.15 && share < 0.85).length < 16;
    if (sharp && Math.abs(place - last) % (PLACES - 0.1) > 0.1) seen.moves.push(time);
    seen.frames.push([time, presentedFrames]);
    if (last < BEEP_AT - 0.17 && place >= BEEP_AT - 0.17) (passedAt = time), pair();
    last = place;
    video.requestVideoFrameCallback(shown);
  });

  let listening, loud = true;
  video.addEventListener("loadstart", () => {
    seen.swaps.push(performance.now());
    listening?.abort();
    listening = new AbortController();
    const [track] = video.srcObject.getAudioTracks();
    if (!track) return;
    const ear = new WritableStream({ write: hear });
    new MediaStreamTrackProcessor({ track }).readable.pipeTo(ear, listening).catch(() => {});
  });
  function hear(sound) {
    const samples = new Float32Array(sound.numberOfFrames);
    sound.copyTo(samples, { planeIndex: 0, format: "f32-planar" });
    sound.close();
    const [level, now] = [Math.max(...samples), performance.now()];
    if (level > 0.02) seen.sounds.push(now);
    if (level > 0.25 && !loud) (beepAt = now), pair();
    loud = level > (loud ? 0.15 : 0.25);
  }
  return seen;
}
