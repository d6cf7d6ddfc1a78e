// Run by test_helper.py, beside the helper's modules.

import assert from "node:assert/strict";
import test from "node:test";

import { Choice } from "./choice.js";
import { JanusCopies } from "./janus.js";

// A viewer whose SFU sends what the plan asks for, of the feeds that are alive.
class Viewer {
  choice = new Choice();
  now = 0;
  marks = { original: 0, copy: 0 };
  plan = { original: true };
  shown = []; // each change, and its time in seconds

  run(seconds, { copy = "a", large = true, alive = ["original", "copy"] } = {}) {
    for (const end = this.now + 1000 * seconds; this.now < end; this.now += 50) {
      for (const feed of alive) this.marks[feed] += this.plan[feed] ? 1 : 0;
      const { show } = this.plan;
      this.plan = this.choice.update({ copy, large, marks: this.marks }, this.now);
      if (show && show !== this.plan.show) this.shown.push([this.plan.show, this.now / 1000]);
    }
    return this;
  }
}

const ON_THE_COPY = { show: "copy", original: false, copy: true };
const ON_THE_ORIGINAL = { show: "original", original: true, copy: false };

test("a copy is shown once it flows, and a dead one never is", () => {
  assert.deepEqual(new Viewer().run(0.1).plan, ON_THE_COPY);
  assert.deepEqual(new Viewer().run(60, { alive: ["original"] }).shown, []);
});

test("a small tile does not even receive the copy, and one that shrinks leaves it", () => {
  assert.deepEqual(new Viewer().run(5, { large: false }).plan, ON_THE_ORIGINAL);
  const viewer = new Viewer().run(1).run(1, { large: false, alive: ["copy"] });
  assert.equal(viewer.plan.show, "copy"); // until the original has a picture
  assert.deepEqual(viewer.run(0.1, { large: false }).plan, ON_THE_ORIGINAL);
});

test("a stalled copy is left within half a second, and must prove itself ever longer", () => {
  const viewer = new Viewer().run(1).run(1, { alive: ["original"] });
  assert.deepEqual(viewer.shown.at(-1), ["original", 1.4]);
  for (let stalls = 0; stalls < 20; stalls++) viewer.run(3).run(1, { alive: ["original"] });
  assert.equal(viewer.shown.length, 6);
  assert.deepEqual(viewer.run(0.1, { copy: "b" }).plan, ON_THE_COPY);
});

test("a new copy is not blamed for the stalls of the last", () => {
  const viewer = new Viewer();
  for (let stalls = 0; stalls < 3; stalls++) viewer.run(3).run(1, { alive: ["original"] });
  viewer.run(0.5, { copy: "b" }).run(0.6, { copy: "b", alive: ["original"] });
  assert.deepEqual(viewer.run(1.2, { copy: "b" }).plan, ON_THE_COPY);
});

test("the sender's own outage is not held against the copy", () => {
  assert.deepEqual(new Viewer().run(1).run(1, { alive: [] }).run(0.1, { alive: ["copy"] }).plan, ON_THE_COPY);
});

test("a lossy link goes back to the original for a while", () => {
  const viewer = new Viewer().run(1);
  viewer.choice.noteLoss(viewer.now);
  assert.deepEqual(viewer.run(9).plan, ON_THE_ORIGINAL);
  assert.deepEqual(viewer.run(2).plan, ON_THE_COPY);
});

test("a Janus client hears of people, and of nothing else", () => {
  const copies = new JanusCopies({}, { room: 1 });
  const [ann, copy, bridge] = [{ id: 1, display: "ann" }, { id: 2, display: "confvfi:1:ann" }, { id: 3, display: "confvfi:" }];
  const joined = { videoroom: "joined", id: 9, publishers: [ann, copy], attendees: [bridge] };
  assert.deepEqual(copies.filter(joined), { ...joined, publishers: [ann], attendees: [] });
  for (const about of [{ id: 2, moderation: "muted" }, { unpublished: 2 }, { leaving: 3 }, { joining: bridge }]) {
    assert.deepEqual(copies.filter({ videoroom: "event", room: 1, ...about }), { videoroom: "event", room: 1 });
  }
  for (const message of [{ videoroom: "talking", id: 1 }, { videoroom: "event", id: 1, moderation: "muted" }]) {
    assert.deepEqual(copies.filter(message), message);
  }
});

test("a Janus client subscribes only to a copy that it trusts", async () => {
  globalThis.devicePixelRatio = 1;
  const feeds = [];
  const handle = { send: ({ message }) => feeds.push(message.streams[0].feed), detach() {}, webrtcStuff: {} };
  const copies = new JanusCopies({ attach: ({ success }) => success(handle) }, { trust: ({ id }) => id === 2 });
  copies.filter({ publishers: [2, 3].map((id) => ({ id, display: "confvfi:1:ann" })) });
  copies.attach(1, handle, Object.assign(new EventTarget(), { clientHeight: 360, srcObject: null }));
  while (!feeds.length) await new Promise((resolve) => setTimeout(resolve, 20));
  copies.close();
  assert.deepEqual(feeds, [2]);
});
