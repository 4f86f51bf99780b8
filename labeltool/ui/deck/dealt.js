// A deck whose cards the server deals, a page at a time. In Label and Review a page is one card.

import { Deck } from "./deck.js";
import { el } from "./dom.js";
import { Hand } from "./hand.js";

const LOOK_AGAIN_MS = 2000;

/** Names this tab, so that a deck takes over the photos that the one before it held. */
const holder = crypto.randomUUID();

export class DealtDeck extends Deck {
  pageSize = 1;
  /** The cards on screen. Nothing but an answer, a skip or an undo changes them. */
  page = [];
  #skipped = [];
  #returning = null;

  start() {
    const { mode, query } = this.data;
    const deal = (count, held, ahead) => {
      const unsent = this.outbox.cardIds;
      return this.api.post(`/${mode}/cards`, {
        ...query,
        holder,
        count,
        held: [...held, ...unsent],
        ahead: [...ahead, ...unsent],
      });
    };
    this.hand = new Hand(this.api, deal, this.pageSize, () => this.#follow(), this.signal);
    super.start();
    this.hand.fill();
    this.#follow();
    const timer = setInterval(() => this.hand.refresh(), LOOK_AGAIN_MS);
    const release = () => navigator.sendBeacon(`${this.api.base}/holders/${holder}/release`);
    addEventListener("pagehide", release, { signal: this.signal });
    this.signal.addEventListener("abort", () => (clearInterval(timer), release()));
  }

  /** `answers` are those just undone, if any. */
  showPage([card = null], answers) {
    this.present(card, answers?.[0] ?? card?.label);
  }

  answered(cards) {
    this.#pass(this.page.filter((card) => !cards.includes(card)));
  }

  /** Undo brings back just those cards. Any passed since stay passed. */
  returnTo(cards, answers) {
    this.#returning = answers;
    this.hand.takeAgain(cards);
    this.#clear();
  }

  skipAction() {
    const run = (event) => {
      if (!this.saw(event)) return;
      this.say(this.pageSize > 1 ? "Skipped a page." : `Skipped: ${this.card.title}`);
      this.#pass(this.page);
    };
    return { keys: ["s"], cap: "S", text: "Skip", enabled: () => this.card, run };
  }

  #pass(skipped) {
    this.#skipped.push(...skipped);
    this.hand.advance(this.page.length);
    this.#clear();
  }

  #clear() {
    this.page = [];
    this.#follow();
    if (!this.page.length) this.showPage([]);
  }

  /** Show the next page as soon as it is ready, and a curtain until then. */
  #follow() {
    const { hand } = this;
    const next = hand.upcoming(this.#returning?.length ?? this.pageSize);
    const whole = this.#returning || next.length === this.pageSize || hand.dry;
    if (!this.page.length && next.length && whole && next.every((card) => card.ready)) {
      this.page = next;
      this.showPage(next, this.#returning);
      this.#returning = null;
    }
    const skipped = this.#skipped.length ? `, ${this.#skipped.length} skipped` : "";
    this.part("count").textContent = hand.more === null ? "" : `${hand.left.toLocaleString()} left${skipped}`;
    const curtain = this.part("curtain");
    curtain.hidden = this.page.length > 0;
    if (curtain.hidden) return;
    const finished = hand.dry && !next.length;
    const text = finished ? this.#lastWords() : (hand.trouble ?? "Getting the photos ready…");
    if (curtain.firstChild?.textContent !== text)
      curtain.replaceChildren(el("p", "", text), ...(finished ? this.#againButton() : []));
  }

  #lastWords() {
    if (this.pageSize > 1) return this.hand.pending ? "Finding photos that look alike…" : this.nothingLeft;
    if (this.hand.more)
      return `The other ${this.hand.more} are open in another tab or with someone else. If that person has left, they come here within two minutes.`;
    return this.#skipped.length ? `You skipped ${this.#skipped.length}. There are no others.` : this.nothingLeft;
  }

  #againButton() {
    if (!this.#skipped.length) return [];
    const button = el("button", "", `Show the ${this.#skipped.length} skipped`);
    button.onclick = () => {
      this.hand.takeAgain(this.#skipped.splice(0));
      this.#follow();
    };
    return [button];
  }
}
