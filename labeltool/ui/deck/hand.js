// The cards that the browser holds. Their pictures are fetched well ahead and the next few are decoded,
// so that moving on never waits for the server.

import { sleep } from "./dom.js";

const FETCHED_AHEAD = 48;
const DECODED_AHEAD = 8;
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
  for (const view of card.views) {
    [view.photo, view.pads] = await Promise.all(view.blobs.map((blob) => blob && createImageBitmap(blob)));
  }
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
  cards = [];
  at = 0;
  /** How many more the server has. Null until it has said. */
  more = null;
  trouble = null;
  #busy = new Set();

  /** `deal(count, held)` asks the server for cards. `changed()` hears of progress. */
  constructor(api, deal, changed, signal) {
    Object.assign(this, { api, deal, changed, signal });
  }

  get card() {
    return this.cards[this.at];
  }

  get left() {
    return this.cards.length - this.at + (this.more ?? 0);
  }

  upcoming(count) {
    return this.cards.slice(this.at, this.at + count);
  }

  moveTo(at) {
    const kept = this.cards.slice(Math.max(0, at - 2), at + FETCHED_AHEAD);
    for (const card of this.cards.slice(Math.max(0, this.at - 2), this.at + 1)) {
      if (!kept.includes(card)) dropPictures(card);
    }
    this.at = at;
    this.fill();
  }

  /** Put passed cards back, after the rest. */
  takeAgain(cards) {
    const others = this.cards.slice(0, this.at).filter((card) => !cards.includes(card));
    this.cards = [...others, ...cards, ...this.cards.slice(this.at)];
    this.at = others.length;
    this.fill();
  }

  /** Ask again, in case new photos have arrived. */
  refresh() {
    this.#keepAt("deal", () => true, () => this.#dealMore(), { once: true });
  }

  fill() {
    const short = () => this.more !== 0 && this.cards.length - this.at < FETCHED_AHEAD - 8;
    const unfetched = () => this.upcoming(FETCHED_AHEAD).find((card) => !card.views.every((view) => view.blobs));
    const undecoded = () => this.upcoming(DECODED_AHEAD).find((card) => !card.ready && card.views.every((view) => view.blobs));
    this.#keepAt("deal", short, () => this.#dealMore());
    this.#keepAt("fetch", unfetched, (card) => fetchPictures(this.api, card));
    this.#keepAt("decode", undecoded, decodePictures);
  }

  async #dealMore() {
    const count = this.cards.length === this.at ? 3 : 12; // A small first hand shows sooner.
    const { cards, more } = await this.deal(count, this.cards.map((card) => card.id));
    this.cards.push(...cards);
    this.more = more;
  }

  /** Do one kind of work, a piece at a time, for as long as `next()` finds some. */
  async #keepAt(kind, next, work, { once = false } = {}) {
    if (this.#busy.has(kind)) return;
    this.#busy.add(kind);
    for (let piece; !this.signal.aborted && (piece = next()); ) {
      try {
        await work(piece);
        this.trouble = null;
      } catch (error) {
        this.trouble = error.message;
      }
      this.changed();
      if (this.trouble) await sleep(RETRY_MS);
      if (once) break;
      this.fill();
    }
    this.#busy.delete(kind);
    if (once) this.fill();
  }
}
