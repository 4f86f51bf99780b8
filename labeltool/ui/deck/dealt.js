// A deck whose cards the server deals, one after another: Label and Review.

import { Deck } from "./deck.js";
import { el } from "./dom.js";
import { Hand } from "./hand.js";

const LOOK_AGAIN_MS = 3000;

export class DealtDeck extends Deck {
  #skipped = [];
  #levels = null;

  start() {
    const { mode, query } = this.data;
    const deal = (count, held) => this.api.post(`/${mode}/cards`, { ...query, count, held: [...held, ...this.outbox.cardIds] });
    this.hand = new Hand(this.api, deal, () => this.#follow(), this.signal);
    super.start();
    this.hand.fill();
    this.#follow();
    const timer = setInterval(() => this.hand.left || this.hand.refresh(), LOOK_AGAIN_MS);
    this.signal.addEventListener("abort", () => clearInterval(timer));
  }

  answered() {
    this.#moveTo(this.hand.at + 1);
  }

  /** Undo brings back that one card. Those passed since stay passed. */
  returnTo(card, levels) {
    this.#levels = levels;
    this.hand.takeAgain([card]);
    this.#follow();
  }

  skipAction() {
    const run = (event) => {
      if (!this.saw(event)) return;
      this.#skipped.push(this.card);
      this.say(`Skipped: ${this.card.title}`);
      this.#moveTo(this.hand.at + 1);
    };
    return { keys: ["s"], cap: "S", text: "Skip", enabled: () => this.card, run };
  }

  #moveTo(at) {
    this.hand.moveTo(at);
    this.#follow();
  }

  /** Show the hand's current card as soon as it is ready, and a curtain until then. */
  #follow() {
    const { hand } = this;
    const card = hand.card?.ready ? hand.card : null;
    if (card !== this.card) {
      this.present(card, this.#levels ?? card?.label?.levels);
      if (card) this.#levels = null;
    }
    this.part("count").textContent = hand.more === null ? "" : `${hand.left.toLocaleString()} left`;
    const curtain = this.part("curtain");
    curtain.hidden = Boolean(card);
    if (card) return;
    const finished = hand.more !== null && !hand.left;
    const text = finished ? (this.#skipped.length ? "Only skipped photos are left." : this.nothingLeft) : (hand.trouble ?? "Getting the photos ready…");
    if (curtain.firstChild?.textContent !== text) curtain.replaceChildren(el("p", "", text), ...(finished ? this.#againButton() : []));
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
