// A worker between the encoder and the network. It holds frames back now and then and lets them
// go together, as a link does that loses packets and sends them again.

const EVERY_MS = 3000;
const STALL_MS = 250;

let stalling = false;

onmessage = ({ data }) => (stalling = data);

onrtctransform = ({ transformer: { readable, writable } }) => {
  const hold = new TransformStream({
    async transform(frame, controller) {
      const left = STALL_MS - (performance.now() % EVERY_MS);
      if (stalling && left > 0) await new Promise((resolve) => setTimeout(resolve, left));
      controller.enqueue(frame);
    },
  });
  // Frames wait here: the browser drops those that are not read at once.
  const waiting = new TransformStream({}, { highWaterMark: Infinity });
  readable
    .pipeThrough(waiting)
    .pipeThrough(hold)
    .pipeTo(writable)
    .catch(() => {}); // hung up
};
