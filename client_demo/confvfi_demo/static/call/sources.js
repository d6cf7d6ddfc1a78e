// Where picture and sound come from. A picture source is
// { draw(context), stop(), video?: what it plays in, track?: what can be sent as it is }.

import { make, resize } from "../dom.js";
import { drawScene } from "./scene.js";

const TROUBLE = {
  NotAllowedError: (device) => `The ${device} is blocked: allow it beside the address bar.`,
  NotFoundError: (device) => `No ${device} was found.`,
  OverconstrainedError: (device) => `That ${device} is no longer connected.`,
  NotReadableError: (device) => `Another program is using the ${device}.`,
};

async function capture(device, constraints) {
  if (!isSecureContext) {
    throw new Error("This page is not on HTTPS, so the browser gives it no camera or microphone.");
  }
  const stream = await navigator.mediaDevices.getUserMedia(constraints).catch((error) => {
    throw new Error(TROUBLE[error.name]?.(device) ?? `The ${device} failed: ${error.message}`);
  });
  return stream.getTracks()[0];
}

const exactly = (id) => (id ? { deviceId: { exact: id } } : {});

export const openMicrophone = (id) => capture("microphone", { audio: exactly(id) });

// One question for both devices. Whatever fails here is explained when each is opened.
export async function askForDevices() {
  const asking = navigator.mediaDevices?.getUserMedia({ audio: true, video: true });
  const stream = await asking?.catch(() => null);
  for (const track of stream?.getTracks() ?? []) track.stop();
}

export async function openCamera(id, height) {
  const wishes = { ...exactly(id), height, width: (height * 16) / 9, frameRate: 30 };
  const track = await capture("camera", { video: wishes });
  track.contentHint = "motion";
  const source = await play({ srcObject: new MediaStream([track]) }, height, () => track.stop());
  return { ...source, track };
}

export async function openFile(file, height) {
  const src = URL.createObjectURL(file);
  const release = () => URL.revokeObjectURL(src);
  const source = await play({ src, loop: true }, height, release).catch(() => null);
  if (source?.video.videoWidth) return source;
  source?.stop();
  throw new Error(`This browser finds no video that it can play in ${file.name}.`);
}

export function openScene(height) {
  const draw = (context) => {
    resize(context.canvas, (height * 16) / 9, height);
    drawScene(context, performance.now() / 1000);
  };
  return { draw, stop() {} };
}

async function play(properties, height, release) {
  const video = make("video", { muted: true, playsInline: true, ...properties });
  const stop = () => (video.pause(), release());
  await video.play().catch((error) => {
    stop();
    throw error;
  });
  const draw = (context) => {
    const sides = [video.videoWidth, video.videoHeight];
    const scale = Math.min(1, height / Math.min(...sides));
    resize(context.canvas, ...sides.map((side) => 2 * Math.round((side * scale) / 2)));
    context.drawImage(video, 0, 0, context.canvas.width, context.canvas.height);
  };
  return { video, draw, stop };
}
