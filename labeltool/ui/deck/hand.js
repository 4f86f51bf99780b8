// The cards that the browser holds. Their pictures are fetched well ahead and the next few are decoded,
// so that moving on never waits for the server.

import { sleep } from "./dom.js";

const FETCHED_AHEAD = 48;
const DECODED_AHEAD = 8;
const DEALT_AT_ONCE = 8;
const PAUSE_MS = 700;
const RETRY_MS = 500;

/** Fetch a card's pictures. One that the server cannot give is noted on the card, which can then be passed. */
export async function fetchPictures(api, card) {
  for (const view of card.views) {
    try {
      const pads = view.boxes.length ? api.picture(view, "pads.png") : null;
      view.blobs = await Promise.all([api.picture(view, "screen.jpg"), pads]);
    } catch (error) {
      if (!error.refused) throw error;
      Object.assign(view, { blobs: [null, null], problem: error.message });
    }
  }
}

export async function decodePictures(card) {
  const decoded = await Promise.all(
    card.views.map((view) => Promise.all(view.blobs.map((blob) => blob && createImageBitmap(blob)))),
  );
  card.views.forEach((view, index) => ([view.photo, view.pads] = decoded[index]));
  card.ready = true;
}

export function dropPictures(card) {
  for (const view of card.views) {
    for (const bitmap of [view.photo, view.pads, view.large]) bitmap?.close();
    view.blobs = view.photo = view.pads = view.large = view.overlays = null;
  }
  card.ready = false;
}

export class Hand {
  /** How many more the server has. Null until it has said. */
  more = null;
  /** The server had fewer to give than were asked for. */
  dry = false;
  trouble = null;
  /** The best order is still being worked out. */
  pending = false;
  /** No model has passed the gate yet. */
  proving = false;
  #ahead = [];
  #passed = [];
  #order = null;
  #movedAt = 0;
  #stale = false;
  #busy = new Set();

  /** `deal(count, held, ahead)` asks the server for cards. `changed()` hears of progress. */
  constructor(api, deal, pageSize, changed, signal) {
    Object.assign(this, { api, deal, pageSize, changed, signal });
  }

  get left() {
    return this.#ahead.length + (this.more ?? 0);
  }

  upcoming(count) {
    return this.#ahead.slice(0, count);
  }

  /** The page just passed keeps its pictures, for a quick undo. */
  advance(count) {
    this.#passed.slice(-2 * this.pageSize).forEach(dropPictures);
    this.#passed.push(...this.#ahead.splice(0, count));
    this.#movedAt = performance.now();
    this.fill();
  }

  /** Put passed cards back on top. */
  takeAgain(cards) {
    this.#passed = this.#passed.filter((card) => !cards.includes(card));
    this.#ahead.unshift(...cards);
    this.fill();
  }

  /** Ask again: photos may have arrived, or the order changed. It also tells the server that these are still held. */
  refresh() {
    this.#stale = true;
    this.fill();
  }

  fill() {
    const fetched = (card) => card.views.every((view) => view.blobs);
    this.#keepAt(
      "deal",
      () => this.#stale || (!this.dry && this.#wanted),
      () => this.#dealMore(),
    );
    this.#keepAt(
      "fetch",
      () => this.upcoming(FETCHED_AHEAD).find((card) => !fetched(card)),
      (card) => fetchPictures(this.api, card),
    );
    const decoded = Math.max(DECODED_AHEAD, 2 * this.pageSize);
    this.#keepAt("decode", () => this.upcoming(decoded).find((card) => !card.ready && fetched(card)), decodePictures);
  }

  /** A small first hand shows sooner. */
  get #wanted() {
    if (!this.#ahead.length) return Math.max(3, this.pageSize);
    return this.#ahead.length <= FETCHED_AHEAD - DEALT_AT_ONCE ? DEALT_AT_ONCE : 0;
  }

  async #dealMore() {
    const ids = (cards) => cards.map((card) => card.id);
    const count = this.#wanted;
    const {
      cards,
      more,
      lost = [],
      share = Infinity,
      order = null,
      pending,
      proving,
    } = await this.deal(count, ids([...this.#passed, ...this.#ahead]), ids(this.#ahead));
    const reordered = this.more !== null && order !== this.#order;
    Object.assign(this, { more, pending, proving, dry: cards.length < count });
    this.#stale = false;
    this.#order = order;
    this.#ahead.push(...cards);
    // Someone who is typing fast needs photos in hand more than the very latest order.
    const kept = Math.min(
      share,
      !reordered ? Infinity : performance.now() - this.#movedAt > PAUSE_MS ? 2 : FETCHED_AHEAD - DEALT_AT_ONCE,
    );
    this.#giveBack((card, place) => place >= kept || lost.includes(card.id));
  }

  /** The page on screen always stays. */
  #giveBack(unwanted) {
    const given = this.#ahead.filter((card, place) => place >= this.pageSize && unwanted(card, place));
    this.#ahead = this.#ahead.filter((card) => !given.includes(card));
    this.more += given.length;
    this.#stale ||= given.length > 0;
    given.forEach(dropPictures);
  }

  /** Do one kind of work, a piece at a time, for as long as `next()` finds some. */
  async #keepAt(kind, next, work) {
    if (this.#busy.has(kind)) return;
    this.#busy.add(kind);
    for (let piece; !this.signal.aborted && (piece = next());) {
      try {
        await work(piece);
        this.trouble = null;
      } catch (error) {
        this.trouble = error.message;
      }
      this.changed();
      if (this.trouble) await sleep(RETRY_MS);
      this.fill();
    }
    this.#busy.delete(kind);
  }
}
