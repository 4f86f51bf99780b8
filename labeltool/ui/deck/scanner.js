// Tell a barcode scanner from a person. A scanner is a keyboard that types a whole ID, then Enter, in a moment.
//
// Its first key looks like anybody's. So a shortcut is either held until no second key can follow, or else it acts at
// once and is taken back when the burst shows.

/** No typist strikes two keys this close together on purpose. */
const BURST_MS = 45;
/** Once a burst has begun, it may stumble for this long. */
const STUMBLE_MS = 200;
const MODIFIERS = ["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock"];
const ENDINGS = ["Enter", "Tab"];

/** AltGr arrives as Ctrl and Alt together. */
const isText = ({ key, ctrlKey, altKey, metaKey }) => key?.length === 1 && ctrlKey === altKey && !metaKey;

export class Scanner {
  /** When the last ID ended, here or in a text field. */
  endedAt = -Infinity;
  #keys = [];
  #held = null;
  #lastAt = -Infinity;
  #timer = 0;

  /** `deck` hears of a burst by `takeBack(its first event)`, and of a whole one by `scanned(text)`. */
  constructor(deck) {
    this.deck = deck;
  }

  /** Whether this key belongs to a burst that has already begun, and so to nobody else. */
  takes(event) {
    const follows = this.#keys.length > 0 && event.timeStamp - this.#lastAt < this.#patience;
    if (event.repeat || MODIFIERS.includes(event.key)) {
      if (follows && !event.repeat) this.#waitAfter(event);
      return false;
    }
    if (follows && ENDINGS.includes(event.key)) this.#end(event);
    else if (follows && (isText(event) || this.#keys.length > 1)) this.#add(event);
    else return this.#begin(event);
    return true;
  }

  /** Run a shortcut as soon as it is certain that a person pressed its key. */
  whenSure(event, run) {
    if (this.#keys[0] === event) this.#held = run;
    else run();
  }

  get #patience() {
    return this.#keys.length > 1 ? STUMBLE_MS : BURST_MS;
  }

  /** Some scanners end with a second Enter, or a line feed. */
  #begin(event) {
    this.#lapse();
    if (isText(event) && event.key !== " ") this.#add(event);
    return !isText(event) && event.timeStamp - this.endedAt < BURST_MS;
  }

  #add(event) {
    if (isText(event) && this.#keys.push(event) === 3) this.#disown();
    this.#waitAfter(event);
  }

  #waitAfter(event) {
    this.#lastAt = event.timeStamp;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lapse(), this.#patience);
  }

  #disown() {
    this.#held = null;
    this.deck.takeBack(this.#keys[0]);
  }

  #end(event) {
    if (this.#keys.length < 3) this.#disown();
    this.endedAt = event.timeStamp;
    this.deck.scanned(this.#drain());
  }

  /** No Enter came. One key was a person's, and of two, the second was a slip of the finger. */
  #lapse() {
    const held = this.#held;
    const { length } = this.#drain();
    held?.();
    if (length === 2) this.deck.say("Two keys came at once, so the second was not counted.", true);
    if (length > 2) this.deck.say("Those keys were not counted. A scanner must end each ID with Enter.", true);
  }

  #drain() {
    clearTimeout(this.#timer);
    this.#held = null;
    return this.#keys
      .splice(0)
      .map(({ key }) => key)
      .join("");
  }
}
