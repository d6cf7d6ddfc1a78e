// @ts-check
// Decides whether one person's tile plays the original or confvfi's copy, for any SFU.

/** @typedef {"original" | "copy"} Feed */

/**
 * What to have the SFU send, and what to play. Picture and sound both come from `show`. Keep the
 * original's sound coming throughout, unplayed, so that it is back the moment that the copy stalls.
 * @typedef {{show: Feed, original: boolean, copy: boolean}} Plan
 */

/**
 * One person, as an SFU's module presents them.
 * @typedef {object} Person
 * @property {() => unknown} copy Identifies the newest copy on offer; undefined if there is none
 * @property {(feed: Feed) => RTCRtpReceiver | undefined} receiver That feed's video receiver
 * @property {() => Element | undefined} tile Where the picture is shown
 * @property {(plan: Plan) => void} apply Called whenever the plan or the copy changes
 */

/** @typedef {{minHeight?: number}} Options A lower tile, in device pixels, keeps the original. */

const CHECK_MS = 50;
const STALL_MS = 400;
const HANDOVER_MS = 3000; // the longest wait for the original's key frame
const FIRST_WAIT_MS = { stall: 1000, loss: 10_000 };
const LONGEST_WAIT_MS = 120_000;
const LOSS_CHECK_MS = 2000;
const MAX_LOSS = 0.05;

/** Whether one feed's frames are coming, and since when. */
class Flow {
  /** @type {number | undefined} */ #mark;
  lastAt = -Infinity;
  since = Infinity;

  /** @param {number | undefined} mark Changes with every frame. @param {number} now */
  note(mark, now) {
    if (mark !== undefined && this.#mark !== undefined && mark !== this.#mark) {
      this.since = Math.min(this.since, now);
      this.lastAt = now;
    } else if (now - this.lastAt > STALL_MS) this.since = Infinity;
    this.#mark = mark;
  }

  get flowing() {
    return this.since < Infinity;
  }
}

/** The decision itself. It has no clock and no connection, and is handed what was seen. */
export class Choice {
  /** @type {Feed} */ #show = "original";
  /** @type {unknown} */ #copy;
  #flows = { original: new Flow(), copy: new Flow() };
  #waits = { ...FIRST_WAIT_MS };
  #proof = 0; // how long the copy must flow before it is shown
  #shunnedUntil = 0;
  #wantedAt = 0;
  #stalledAt = -Infinity;

  /**
   * @param {{copy: unknown, large: boolean, marks: {original?: number, copy?: number}}} seen
   * @param {number} now In milliseconds
   * @returns {Plan}
   */
  update({ copy, large, marks }, now) {
    if (copy !== this.#copy) this.#meet(copy);
    const flows = this.#flows;
    flows.original.note(marks.original, now);
    flows.copy.note(marks.copy, now);
    const wanted = copy !== undefined && large && now >= this.#shunnedUntil;
    if (wanted) this.#wantedAt = now;
    if (this.#show === "original") {
      // If the original stalled too, the sender was at fault, and the copy has nothing to prove.
      const proof = flows.original.lastAt > this.#stalledAt ? this.#proof : 0;
      if (wanted && now - flows.copy.since >= proof) this.#show = "copy";
    } else if (!flows.copy.flowing) {
      this.#show = "original";
      this.#proof = this.#wait("stall", now - this.#stalledAt);
      this.#stalledAt = now;
    } else if (!wanted && (flows.original.flowing || now - this.#wantedAt > HANDOVER_MS)) {
      this.#show = "original";
    }
    const shown = this.#show === "copy";
    return { show: this.#show, original: !(shown && wanted), copy: shown || wanted };
  }

  /**
   * The link cannot carry the copy, which has no smaller layers.
   * @param {number} now
   */
  noteLoss(now) {
    this.#shunnedUntil = now + this.#wait("loss", now - this.#shunnedUntil);
  }

  /**
   * Doubles while trouble recurs.
   * @param {"stall" | "loss"} cause
   * @param {number} calm
   */
  #wait(cause, calm) {
    const wait = calm > 8 * this.#waits[cause] ? FIRST_WAIT_MS[cause] : this.#waits[cause];
    this.#waits[cause] = Math.min(2 * wait, LONGEST_WAIT_MS);
    return wait;
  }

  /** @param {unknown} copy */
  #meet(copy) {
    this.#copy = copy;
    this.#show = "original";
    this.#flows.copy = new Flow();
    this.#proof = 0;
    this.#waits.stall = FIRST_WAIT_MS.stall; // those stalls were another copy's
  }
}

/** Returns a function that gives the share of packets lost since its last call. */
function lossMeter() {
  let before = { id: "", packetsLost: 0, packetsReceived: 0 };
  return async (/** @type {RTCRtpReceiver | undefined} */ receiver) => {
    let share = 0;
    (await receiver?.getStats())?.forEach((report) => {
      if (report.type !== "inbound-rtp") return;
      // A packet that had to be sent again was lost too, though it no longer counts as that.
      const packetsLost = report.packetsLost + (report.retransmittedPacketsReceived ?? 0);
      const received = report.packetsReceived - before.packetsReceived;
      if (report.id === before.id && received > 0) {
        share = (packetsLost - before.packetsLost) / received;
      }
      before = { ...report, packetsLost };
    });
    return share;
  };
}

/**
 * Keeps choosing for one person.
 * @param {Person} person
 * @param {Options} options
 * @returns {() => void} Stops it
 */
export function choose(person, { minHeight = 300 } = {}) {
  const choice = new Choice();
  const loss = lossMeter();
  /** @type {Plan | undefined} */ let plan;
  /** @type {unknown} */ let applied;
  const mark = (/** @type {Feed} */ feed) =>
    person.receiver(feed)?.getSynchronizationSources()[0]?.rtpTimestamp;

  function check() {
    const copy = person.copy();
    const height = (person.tile()?.clientHeight ?? 0) * devicePixelRatio;
    const large = height >= minHeight * (plan?.copy ? 0.9 : 1);
    const marks = { original: mark("original"), copy: mark("copy") };
    const next = choice.update({ copy, large, marks }, performance.now());
    if (copy === applied && JSON.stringify(next) === JSON.stringify(plan)) return;
    [plan, applied] = [next, copy];
    person.apply(plan);
  }

  async function checkLoss() {
    const share = await loss(plan?.copy ? person.receiver("copy") : undefined);
    if (share > MAX_LOSS) choice.noteLoss(performance.now());
  }

  const timers = [setInterval(check, CHECK_MS), setInterval(checkLoss, LOSS_CHECK_MS)];
  return () => timers.forEach(clearInterval);
}
