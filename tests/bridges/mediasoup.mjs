// Runs the manual's example on a stand-in for mediasoup's router, which has real sockets.
// The test plays the consumers' RTP itself.

import { createSocket } from "node:dgram";
import { once } from "node:events";

import { smooth } from "./example.mjs";

const TRACKS = {
  video: { codec: { mimeType: "video/VP8", payloadType: 101, clockRate: 90000 }, ssrc: 1 },
  audio: { codec: { mimeType: "audio/opus", payloadType: 100, clockRate: 48000 }, ssrc: 2 },
};

async function createPlainTransport({ listenInfo }) {
  const socket = createSocket("udp4").bind(0, listenInfo.ip);
  await once(socket, "listening");
  let bytesReceived = 0;
  socket.on("message", (data) => (bytesReceived += data.length));
  return {
    tuple: { localPort: socket.address().port },
    connect: async ({ ip, port }) => socket.connect(port, ip),
    getStats: async () => [{ bytesReceived }],
    close: () => socket.close(),
    async consume({ producerId }) {
      const { codec, ssrc } = TRACKS[producerId];
      return { rtpParameters: { codecs: [codec], encodings: [{ ssrc }] } };
    },
    async produce({ kind, rtpParameters: { encodings: [{ ssrc }] } }) {
      return { kind, ssrc, close() {} };
    },
  };
}

const codecs = Object.values(TRACKS).map(({ codec }) => codec);
const originals = Object.keys(TRACKS).map((kind) => ({ id: kind, kind }));
process.stdin.resume().on("end", () => (originals[0].closed = true));
await smooth({ rtpCapabilities: { codecs }, createPlainTransport }, originals, +process.argv[2], (shown) =>
  console.log(shown.map(({ kind, ssrc }) => `${kind} ${ssrc ?? "original"}`).join(", ")),
);
