// Each pad's true value from a meter or an analyser, typed at the end of its row.
// The server holds the rules. It sends each pad's `scale`, so that a slip is caught while its photo is still on screen.

import { nameOf } from "./controls.js";
import { el } from "./dom.js";
import { BURST_MS, ENDINGS, MODIFIERS, isText } from "./scanner.js";

const NUMBER = /^-?(\d+[.,]?|\d*[.,]\d+)(e[+-]?\d+)?$/i;
const THREE_DECIMALS = /^[1-9]\d{0,2}[.,]\d{3}$/;
const VERDICT_KEYS = ["n", "a", "u"];

const numberIn = (text) => (NUMBER.test(text) ? Number(text.replace(",", ".")) : NaN);

/** The other thing that `1,500` could mean, if the pad makes that likely enough. */
function asThousands(text, { thousands_up_to }) {
  const whole = Number(text.replace(/[.,]/, ""));
  return THREE_DECIMALS.test(text) && whole <= thousands_up_to ? whole : null;
}

/** Whether a value is plainly "normal" or "abnormal". Null where the lab's limit may lie. */
function sideOf(value, { stretches }) {
  const sides = new Set(stretches.filter(([low, high]) => low <= value && value <= high).map(([, , normal]) => normal));
  return sides.size === 1 ? (sides.has(true) ? "normal" : "abnormal") : null;
}

class Field {
  constructor({ name, scale }) {
    Object.assign(this, { name, scale });
    this.input = Object.assign(el("input", "value"), {
      inputMode: "decimal",
      autocomplete: "off",
      spellcheck: false,
      placeholder: "value",
      ariaLabel: `${name} value`,
      title: `${name} as a meter or an analyser measured it. Optional.`,
    });
  }

  get text() {
    return this.input.value.trim();
  }

  /** NaN if it holds no number. */
  get value() {
    return numberIn(this.text);
  }

  set value(value) {
    const text = String(value ?? "");
    this.input.value = asThousands(text, this.scale) ? `${text}0` : text;
    this.input.ariaInvalid = null;
  }

  get fault() {
    const { name, text, value, scale } = this;
    if (!text) return null;
    if (Number.isNaN(value)) return `“${text}” is not a number. Type only the ${name} value, or clear it.`;
    if (value < scale.least || value > scale.most)
      return `${name} ${text} is far outside the chart's row. Check its decimal point and its unit.`;
    const whole = asThousands(text, scale);
    return whole && `${name} ${text} could be ${value} or ${whole}. Type ${text}0 or ${whole}.`;
  }
}

export class Values {
  /** A verdict's key that was pressed in a field. It waits to see whether it is part of a word or a scan. */
  #held = null;
  /** The latest keys that came at a scanner's pace, and what the field held before them. */
  #burst = { text: "", at: -Infinity, before: "" };
  #onEntering = "";

  constructor(deck) {
    const { chart } = deck;
    this.deck = deck;
    this.fields = chart.pads.flatMap((pad, index) => {
      if (!pad.scale) return [];
      const field = Object.assign(new Field(pad), { index });
      field.input.onfocus = () => this.#entered(field);
      field.input.oninput = () => (field.input.ariaInvalid = null);
      field.input.onkeydown = (event) => this.#press(field, event);
      chart.rows[index].element.append(field.input);
      return [field];
    });
  }

  get holdsAnswer() {
    return Boolean(this.#held);
  }

  /** By pad name. */
  get typed() {
    return Object.fromEntries(this.fields.filter(({ text }) => text).map(({ name, value }) => [name, value]));
  }

  get words() {
    return Object.entries(this.typed)
      .map((pair) => pair.join(" "))
      .join(", ");
  }

  /** Whether any field no longer shows what `measured` has. */
  differFrom(measured = {}) {
    const { typed } = this;
    return this.fields.some(({ name }) => typed[name] !== measured[name]);
  }

  reset(measured = {}, editable = true) {
    this.#release();
    for (const field of this.fields) {
      if (field.input.matches(":focus")) this.#leave();
      field.value = Object.hasOwn(measured, field.name) ? measured[field.name] : null;
      field.input.disabled = !editable;
    }
  }

  /** Go to the chosen pad's field, or the next that there is. */
  enter() {
    (this.fields.find(({ index }) => index >= this.deck.chart.chosen) ?? this.fields[0]).input.focus();
  }

  /** Why this verdict cannot be saved with these values, if it cannot. */
  objection(verdict) {
    const bad = this.fields.find(({ fault }) => fault);
    if (bad) return this.#blame(bad);
    const on = (side) => this.fields.filter(({ value, scale }) => sideOf(value, scale) === side);
    const [out] = on("abnormal");
    if (verdict === "normal" && out)
      return `${out.name} ${out.text} is outside the normal range. Change it, or label the photo abnormal.`;
    if (verdict === "abnormal" && this.fields.length && on("normal").length === this.deck.chart.pads.length)
      return `${this.words} is in the normal range. Change it, or label the photo normal.`;
    return null;
  }

  #blame(field) {
    field.input.ariaInvalid = true;
    field.input.focus();
    field.input.select();
    return field.fault;
  }

  #entered(field) {
    this.#onEntering = field.input.value;
    this.deck.chart.choose(field.index - this.deck.chart.chosen);
    field.input.select();
  }

  #leave() {
    this.deck.root.focus({ preventScroll: true });
  }

  #press(field, event) {
    event.stopPropagation(); // Streamlit has shortcuts of its own.
    if (MODIFIERS.includes(event.key) || event.isComposing) return;
    const isVerdict = VERDICT_KEYS.includes(nameOf(event));
    if (event.repeat && (isVerdict || ENDINGS.includes(event.key))) return event.preventDefault();
    const earlier = this.#release();
    if (earlier && event.key === " ") return event.preventDefault(), this.#passOn(earlier, event);
    if (earlier) field.input.value += earlier.key;
    const scan = this.#follow(field, event);
    if (scan) this.#handOver(field, event, scan);
    else if (isVerdict && NUMBER.test(field.input.value)) this.#hold(event);
    else if (event.key === "Escape") this.#giveUp(field);
    else if (["Enter", "Tab", "ArrowDown", "ArrowUp"].includes(event.key)) this.#finish(field, event);
  }

  /** Return the code that this key ends, if a scanner has typed one. */
  #follow(field, event) {
    const follows = event.timeStamp - this.#burst.at < BURST_MS;
    if (!follows) this.#burst = { text: "", before: field.input.value };
    const { text } = this.#burst;
    this.#burst.at = isText(event) ? event.timeStamp : -Infinity;
    if (isText(event)) this.#burst.text += event.key;
    const isValue = text === field.text && /[.,]/.test(text) && !field.fault;
    return ENDINGS.includes(event.key) && text.length > 2 && !isValue ? text : null;
  }

  #handOver(field, event, scan) {
    event.preventDefault();
    field.input.value = this.#burst.before;
    this.#leave();
    this.deck.scanner.ended(event);
    this.deck.scanned(scan);
  }

  #hold(event) {
    event.preventDefault();
    this.#held = { event, timer: setTimeout(() => this.#passOn(this.#release()), this.deck.scanner.quietMs) };
    this.deck.showSaving();
  }

  /** These keys were meant for the deck: a verdict's, and perhaps Space for the next capture. */
  #passOn(...events) {
    this.#leave();
    for (const event of events) if (!this.deck.root.querySelector(".value:focus")) this.deck.controls.run(event);
  }

  /** Return the key that was held, which now gives no verdict. */
  #release() {
    const { event, timer } = this.#held ?? {};
    clearTimeout(timer);
    this.#held = null;
    if (event) this.deck.showSaving();
    return event;
  }

  #giveUp(field) {
    Object.assign(field.input, { value: this.#onEntering, ariaInvalid: null });
    this.deck.say("");
    this.#leave();
  }

  /** Enter leaves the fields. Tab and the arrows go to the next, and leave after the last. */
  #finish(field, event) {
    event.preventDefault();
    if (field.fault) return this.deck.say(this.#blame(field), true);
    const step = event.shiftKey || event.key === "ArrowUp" ? -1 : 1;
    const next = event.key !== "Enter" && this.fields[this.fields.indexOf(field) + step];
    if (next) next.input.focus();
    else this.#leave();
    this.deck.scanner.ended(event);
    this.deck.say(this.words && `${this.words} will be saved with the label.`);
  }
}
