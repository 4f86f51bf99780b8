// Tell an ID from a shortcut on Capture, where scans come all day and some scanners are as slow as a typist.
//
// A key that only changes the screen acts at once, and is taken back if it was part of an ID. Any other shortcut waits
// until the keyboard has fallen quiet, and Enter confirms only after such a quiet. So no part of a scan gives a verdict.

import { BURST_MS, ENDINGS, STUMBLE_MS, isText } from "./scanner.js";

/** Keys closer together than this may be one ID. */
const QUIET_MS = 500;

export class IdListener {
  quietMs = QUIET_MS;
  /** When an ID last ended, here or in the field, or else a key came that could be a scanner's. */
  endedAt = -Infinity;
  /** Each with its `event`, its `action` if it has one, and `run` until that has run. */
  #keys = [];
  #restore = null;
  #timer = 0;

  /** `deck` hears of a whole ID by `scanned(text)`, and of the start of one by `typed(text)`. */
  constructor(deck) {
    this.deck = deck;
  }

  /** A verdict's key is down, and will count unless more follow. */
  get holdsAnswer() {
    return this.#keys.some(({ action }) => action?.answers);
  }

  /** Run the key's shortcut now, later or never. Return whether the key belongs to an ID, and so to nobody else. */
  hear(event, action, run) {
    const gap = event.timeStamp - this.endedAt;
    if (gap >= QUIET_MS) this.#lapse();
    const begun = this.#keys.length > 0;
    if (gap < QUIET_MS && (event.key === "Enter" || (event.key === "Tab" && begun))) {
      if (begun) this.#end(event);
      this.endedAt = event.timeStamp;
      return true;
    }
    if (isText(event) && (begun || event.key !== " ")) this.#add(event, action, run);
    else if (event.key === "Backspace" && this.#keys.at(-1) && !this.#keys.at(-1).hasRun) this.#keys.pop();
    else if (action || ENDINGS.includes(event.key)) return this.#runNow(run);
    this.#waitAfter(event);
    return isText(event) ? begun : gap < BURST_MS; // A line feed is Ctrl+J, which the browser would act on.
  }

  /** This key ended some typing in a field. */
  ended({ timeStamp }) {
    this.endedAt = timeStamp;
  }

  /** Whether the keys so far could all be meant as shortcuts: any that act at once, then one that waits, then Space. */
  get #areShortcuts() {
    const waiting = this.#keys.filter(({ hasRun }) => !hasRun).map(({ event }) => event.key);
    const isBurst = this.#keys.length > 2 && this.#gaps().some((gap) => gap < BURST_MS);
    return this.#keys.every(({ action }) => action) && !isBurst && /^(?:(.)\1* ?)?$/.test(waiting.join(""));
  }

  #gaps(...more) {
    const times = [...this.#keys.map(({ event }) => event), ...more].map(({ timeStamp }) => timeStamp);
    return times.slice(1).map((time, index) => time - times[index]);
  }

  #add(event, action, run) {
    if (!this.#keys.length) this.#restore = this.deck.bookmark();
    const hasRun = Boolean(action?.harmless) && this.#keys.every((key) => key.hasRun);
    this.#keys.push({ event, action, run, hasRun });
    if (hasRun) run();
  }

  #runNow(run) {
    this.#lapse();
    this.endedAt = -Infinity;
    run?.();
    return false;
  }

  #waitAfter(event) {
    this.endedAt = event.timeStamp;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lapse(), this.#areShortcuts ? QUIET_MS : STUMBLE_MS);
    this.deck.showSaving();
  }

  /** A shortcut and then Enter, or a shortcut and then a quick scan, cannot be told from one ID. */
  #end(event) {
    const gaps = this.#gaps(event);
    const muddled = gaps.at(-1) < BURST_MS ? Math.max(...gaps) > STUMBLE_MS : this.#keys.length < 3;
    const isDoubtful = muddled && this.#keys[0].action;
    const text = this.#disown();
    if (!isDoubtful) return this.deck.scanned(text);
    this.deck.say(`Nothing was labelled or scanned: “${text}” could be your keys or a scanner's. Try again.`, true);
  }

  /** No Enter came. */
  #lapse() {
    if (!this.#areShortcuts) return this.deck.typed(this.#disown());
    for (const { run, hasRun } of this.#keys.splice(0)) if (!hasRun) run();
    this.deck.showSaving();
  }

  /** Return what the keys spell, once none of them counts as a shortcut. */
  #disown() {
    const keys = this.#keys.splice(0);
    if (keys[0].hasRun) this.#restore();
    this.deck.showSaving();
    return keys.map(({ event }) => event.key).join("");
  }
}
