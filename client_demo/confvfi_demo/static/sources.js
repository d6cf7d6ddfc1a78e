// Video to send, at a rate that can change while it runs.

import { drawScene } from "./scene.js";

const WIDTH = 640;
const HEIGHT = 360;

const CAMERA_ERRORS = {
  NotAllowedError: "The camera is blocked. Allow it, or choose the animated scene.",
  NotFoundError: "There is no camera. Choose the animated scene.",
  NotReadableError: "Another program is using the camera.",
};

export async function openCamera(fps) {
  const constraints = (rate) => ({ width: WIDTH, height: HEIGHT, frameRate: { max: rate } });
  const stream = await navigator.mediaDevices
    .getUserMedia({ video: constraints(30) })
    .catch((error) => {
      throw new Error(CAMERA_ERRORS[error.name] ?? error.message);
    });
  const [track] = stream.getVideoTracks();
  const setRate = (rate) => track.applyConstraints(constraints(rate));
  await setRate(fps);
  return { track, setRate, stop: () => track.stop() };
}

export function openScene(fps) {
  const canvas = Object.assign(document.createElement("canvas"), { width: WIDTH, height: HEIGHT });
  const context = canvas.getContext("2d");
  const [track] = canvas.captureStream().getVideoTracks();
  let timer;
  const setRate = (rate) => {
    clearInterval(timer);
    timer = setInterval(() => drawScene(context, performance.now() / 1000), 1000 / rate);
  };
  setRate(fps);
  return {
    track,
    setRate,
    stop() {
      clearInterval(timer);
      track.stop();
    },
  };
}
