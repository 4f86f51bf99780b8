// Tell a barcode scanner from a fast labeller. A scanner is a keyboard that types a whole ID, then Enter, in a moment.
//
// Its first key looks like anybody's. So a shortcut is either held until no second key can follow, or else it acts at
// once and is taken back when the burst shows. Verdicts and levels are typed as fast as a slow scanner types, so among
// them it shows only by its Enter, which takes back all that it did.

/** No typist strikes two keys this close together on purpose. */
export const BURST_MS = 45;
/** Once a burst has begun, it may stumble for this long. */
export const STUMBLE_MS = 200;
/** Nobody who is looking at a photo keeps this pace for three keys and Enter. */
const SLOW_MS = 125;
export const MODIFIERS = ["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock"];
export const ENDINGS = ["Enter", "Tab"];

/** AltGr arrives as Ctrl and Alt together. */
export const isText = ({ key, ctrlKey, altKey, metaKey }) => key?.length === 1 && ctrlKey === altKey && !metaKey;

export class Scanner {
  /** After so long with no further key, the last was not a scanner's. */
  quietMs = STUMBLE_MS;
  #endedAt = -Infinity;
  /** Each with its `event` and, if it has a shortcut that has not run yet, `run`. */
  #keys = [];
  /** A letter with Shift probably starts an ID, so it gets more time. */
  #likelyId = false;
  #lastAt = -Infinity;
  #timer = 0;
  /** The latest keys that came at a slow scanner's pace or faster, and how to put the screen back as it was before. */
  #trail = { keys: [], at: -Infinity };

  /** `deck` hears of a burst by `takeBack(its first event)`, and of a whole one by `scanned(text)`. */
  constructor(deck) {
    this.deck = deck;
  }

  /** Run the key's shortcut now, later or never. Return whether the key belongs to a burst, and so to nobody else. */
  hear(event, action, run) {
    if (this.#endsTrail(event)) return true;
    const follows = this.#keys.length > 0 && event.timeStamp - this.#lastAt < this.#patience;
    if (MODIFIERS.includes(event.key)) {
      if (follows) this.#waitAfter(event);
      return false;
    }
    if (follows && this.#continues(event, run)) return true;
    this.#lapse();
    this.#keys = [];
    if (!isText(event) && event.timeStamp - this.#endedAt < SLOW_MS) return true; // A second Enter, or a line feed.
    if (isText(event) && event.key !== " ") this.#begin(event, run, action?.answers);
    else run?.();
    return false;
  }

  /** This key ended some typing in a field, and a scanner may send a second Enter. */
  ended({ timeStamp }) {
    this.#endedAt = timeStamp;
  }

  get #patience() {
    if (this.#keys.length > 1 || this.#likelyId) return STUMBLE_MS;
    return this.#keys[0].isQuick ? BURST_MS : SLOW_MS;
  }

  #endsTrail(event) {
    const { keys, at, restore } = this.#trail;
    const follows = event.timeStamp - at < SLOW_MS;
    if (MODIFIERS.includes(event.key)) return false;
    if (isText(event)) {
      if (!follows) this.#trail = { keys: [], restore: this.deck.bookmark() };
      this.#trail.keys.push(event);
      this.#trail.at = event.timeStamp;
      return false;
    }
    this.#trail.at = -Infinity;
    if (!follows || !ENDINGS.includes(event.key) || keys.length < 3) return false;
    if (this.#keys.length >= keys.length) return false; // All of it is one burst, which has been held.
    this.#keys = [];
    this.#endedAt = event.timeStamp;
    this.deck.takeBack(keys[0]);
    restore();
    this.deck.scanned(keys.map(({ key }) => key).join(""));
    return true;
  }

  #begin(event, run, answers) {
    this.#likelyId = event.shiftKey && event.code.startsWith("Key");
    const atOnce = answers && !this.#likelyId;
    const isQuick = run && (answers || /\d/.test(event.key));
    this.#keys = [{ event, run: atOnce ? null : run, isShortcut: Boolean(run), isQuick }];
    this.#waitAfter(event);
    if (atOnce) run();
  }

  #continues(event, run) {
    const alone = this.#keys.length === 1;
    if (ENDINGS.includes(event.key)) {
      this.#endedAt = event.timeStamp;
      this.deck.scanned(this.#disown());
      return true;
    }
    if (alone && !isText(event)) return false;
    if (event.key === "Backspace") this.#keys.pop();
    if (isText(event) && this.#keys.push({ event, run }) === 3) this.deck.takeBack(this.#keys[0].event);
    this.#waitAfter(event);
    return true;
  }

  #waitAfter(event) {
    this.#lastAt = event.timeStamp;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lapse(), this.#patience);
  }

  /** No Enter came. A lone key is remembered: on a busy computer the second may be on its way, stamped in time. */
  #lapse() {
    clearTimeout(this.#timer);
    const [first, second, third] = this.#keys;
    if (!first || (!second && !first.isShortcut)) return;
    const thenSpace = second?.event.key === " ";
    if (third || !first.isShortcut || (second && !thenSpace && this.#likelyId)) return this.#refuse();
    const { run } = first;
    first.run = null;
    run?.();
    if (!second) return;
    this.#keys = [];
    if (thenSpace) second.run?.();
    else this.deck.say("Two keys came at once, so the second was not counted.", true);
  }

  #refuse() {
    this.#disown();
    this.deck.say("Those keys came too fast, so they were not counted.", true);
  }

  /** Return what the keys spell, once none of them counts as a shortcut. */
  #disown() {
    clearTimeout(this.#timer);
    const events = this.#keys.splice(0).map(({ event }) => event);
    if (events.length < 3) this.deck.takeBack(events[0]);
    return events.map(({ key }) => key).join("");
  }
}
