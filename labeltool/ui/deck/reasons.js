// A correction waits here for its reason: one key for a usual one, or a few typed words.

import { ask } from "./controls.js";
import { WORDS, el } from "./dom.js";

const USUAL = {
  cartridge: ["Colour misread", "Pad overlooked", "Wrong key pressed", "Poor photo", "Borderline"],
  part: ["Defect overlooked", "Harmless mark", "Wrong key pressed", "Poor photo", "Borderline"],
};

export class Reasons {
  /** The verdict that waits for a reason, or null. */
  verdict = null;

  /** `given(event, verdict, reason)` takes the whole correction. */
  constructor(deck, given) {
    Object.assign(this, { deck, given });
    this.input = Object.assign(el("input", "other"), { hidden: true, maxLength: 500 });
    this.input.placeholder = this.input.ariaLabel = "Type the reason, then press Enter";
    this.input.onkeydown = (event) => {
      event.stopPropagation();
      if (event.key === "Escape") this.cancel();
      if (event.key === "Enter" && this.input.value.trim()) this.#give(event, this.input.value.trim());
    };
    deck.root.querySelector("footer").append(this.input);
  }

  ask(verdict) {
    this.verdict = verdict;
    this.deck.say(`Not saved yet. Why change it to ${WORDS[verdict]}?`, true);
    this.deck.draw();
  }

  cancel() {
    if (!this.verdict) return;
    this.verdict = null;
    Object.assign(this.input, { hidden: true, value: "" });
    this.deck.root.focus({ preventScroll: true });
    this.deck.say("The label was not changed.");
    this.deck.draw();
  }

  /** These take the place of the deck's own while a reason is wanted. */
  around(actions) {
    const shown = () => Boolean(this.verdict);
    const usual = USUAL[this.deck.data.kind].map((text, index) => ({
      keys: [`${index + 1}`],
      cap: index + 1,
      text,
      shown,
      run: (event) => this.#give(event, text),
    }));
    const type = () => Object.assign(this.input, { hidden: false }).focus();
    const otherwise = (action) => () => !this.verdict && ask(action.shown ?? true);
    return [
      ...usual,
      { keys: ["o"], cap: "O", text: "Other", shown, run: type },
      { keys: ["escape", "backspace"], cap: "Esc", text: "Leave it", shown, run: () => this.cancel() },
      ...actions.map((action) => ({ ...action, answers: false, shown: otherwise(action) })),
    ];
  }

  #give(event, reason) {
    const { verdict } = this;
    this.cancel();
    this.given(event, verdict, reason);
  }
}
