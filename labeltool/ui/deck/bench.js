// The strip above Capture's picture: the ID field, the slot, the read timers, and the lot with its controls.
// The server keeps all of it. This only shows it, and counts down between two looks.

import { el, sleep } from "./dom.js";
import { BURST_MS } from "./scanner.js";

const LOOK_MS = 1000;
const TICK_MS = 200;
/** From a scan to its timed photo: long enough to take a hand out of the picture, or to press Esc. */
const SETTLE_S = 2;
const PAUSE_MS = 1500;
const CONTROL_WORDS = { due: ["○", "due"], passed: ["✓", "passed"], failed: ["▲", "failed"] };

const clock = (seconds) => {
  const whole = Math.ceil(Math.abs(seconds));
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
};

const button = (look, text, onclick) => Object.assign(el("button", look, text), { onclick });

export class Bench {
  state = { slot: null, timers: [], lots: {}, controls: {} };
  /** The last deed, until the server has answered it. */
  pending = null;
  #seenAt = 0;
  #shape = "";
  #turn = 0;
  /** Only the tab that scanned a cartridge takes its timed photo, and a reload calls that off. */
  #armed = null;
  /** Where and when the typing in the field last began anew, and when its last key came. */
  #run = { from: 0, at: 0, lastAt: 0 };
  #clocks = [];
  #called = new Set();

  /** `deck` hears `benchChanged()`, and `due()` for as long as a timed photo should be taken. */
  constructor(deck) {
    this.deck = deck;
    this.field = Object.assign(el("input"), { maxLength: 100, autocomplete: "off", spellcheck: false });
    this.field.ariaLabel = "Specimen ID";
    this.field.onkeydown = (event) => this.#type(event);
    this.slot = el("span", "slot");
    this.timers = el("span", "timers");
    this.lots = el("span", "lots");
    this.warning = Object.assign(el("p", "warning"), { hidden: true, role: "alert" });
    const strip = el(
      "div",
      "strip",
      el("label", "", el("kbd", "", "F2"), this.field),
      this.slot,
      this.timers,
      this.lots,
    );
    deck.root.querySelector("header").after(el("section", "bench", strip, this.warning));
  }

  async watch() {
    const ticks = setInterval(() => this.#tick(), TICK_MS);
    while (!this.deck.signal.aborted) {
      await this.look();
      await sleep(LOOK_MS);
    }
    clearInterval(ticks);
  }

  async look() {
    await this.pending;
    const turn = ++this.#turn;
    const state = await this.deck.api.get("/bench").catch(() => null);
    if (state && turn === this.#turn) this.#show(state);
  }

  /** Deeds reach the server in the order that they were done. Resolves to whether this one went well. */
  do(name, body) {
    this.#turn++;
    this.#armed = null;
    const deed = Promise.resolve(this.pending).then(async () => {
      try {
        this.#show(await this.deck.api.post(`/bench/${name}`, body));
        return true;
      } catch (error) {
        this.#show({ ...this.state, slot: null });
        this.deck.say(error.refused ? error.message : "The app did not answer. Scan again.", true);
        return false;
      }
    });
    this.pending = deed;
    return deed.finally(() => this.pending === deed && (this.pending = null));
  }

  async scan(text) {
    if (!(await this.do("scan", { text }))) return;
    const { slot } = this.state;
    if (slot?.timer) this.#armed = { uid: slot.uid, at: performance.now() };
    this.deck.say(
      slot
        ? ""
        : `The timer of ${text} is running, and the slot is empty. Scan each cartridge again once it is in the rig.`,
    );
    this.#tick();
  }

  /** An ID that was typed but not entered is still meant for the next photo. Resolves to whether all went well. */
  settled() {
    const text = this.field.value.trim();
    this.field.value = "";
    return text ? this.do("scan", { text }).then((done) => done && Boolean(this.state.slot)) : (this.pending ?? true);
  }

  /** A capture has used up this slot. */
  emptied(slot) {
    this.#turn++;
    if (slot?.uid === this.state.slot?.uid) this.#show({ ...this.state, slot: null });
  }

  disarm() {
    this.#armed = null;
  }

  /** A scan replaces whatever was left standing in the field. */
  #entered({ timeStamp }) {
    const tail = this.field.value.slice(this.#run.from);
    return (tail.length > 2 && timeStamp - this.#run.at < tail.length * BURST_MS ? tail : this.field.value).trim();
  }

  begin(text) {
    this.#run = { from: 0, at: 0, lastAt: performance.now() };
    this.field.value = text;
    this.field.focus();
  }

  #type(event) {
    const { timeStamp: at } = event;
    if (at - this.#run.lastAt > PAUSE_MS) this.#run = { from: this.field.selectionStart, at };
    this.#run.lastAt = at;
    if (!["Enter", "Tab", "Escape"].includes(event.key) || event.isComposing) return;
    const text = this.#entered(event);
    if (event.key === "Tab" && !text) return;
    event.preventDefault();
    this.field.value = "";
    this.deck.root.focus({ preventScroll: true });
    this.deck.scanner.ended(event);
    if (text && event.key !== "Escape") this.scan(text);
  }

  #show(state) {
    this.state = state;
    this.#seenAt = performance.now();
    const shape = JSON.stringify(state, (name, value) => (name.endsWith("_in_s") ? null : value));
    if (shape === this.#shape) return;
    this.#shape = shape;
    this.field.placeholder = state.timed ? "Scan an ID as you wet it" : "Scan or type an ID";
    this.#drawTimers();
    this.#drawLots();
    const override = state.override && `This lot is used by an administrator's override: ${state.override}`;
    const warning = state.stop ? `■ ${state.stop}` : (state.slot?.warning ?? override);
    this.warning.textContent = this.warning.title = state.stop || !warning ? warning : `⚠ ${warning}`;
    this.warning.hidden = !warning;
    this.#tick();
    this.deck.benchChanged();
  }

  #drawTimers() {
    const chips = this.state.timers.map(({ name, control }) => {
      const text = control ? button("", "", () => this.scan(name)) : el("span");
      const cancel = button(
        "cancel",
        "×",
        () => confirm(`Cancel the timer of ${name}?`) && this.do("cancel", { text: name }),
      );
      cancel.title = cancel.ariaLabel = `Cancel the timer of ${name}`;
      return { text, chip: el("span", "timer", text, cancel) };
    });
    this.#clocks = chips;
    this.timers.replaceChildren(...chips.map(({ chip }) => chip));
  }

  #drawLots() {
    const { lots, lot_id, controls } = this.state;
    const choices = Object.entries(lots).map(([id, name]) => {
      const chosen = Number(id) === lot_id;
      const choice = button("lot", `${chosen ? "●" : "○"} Lot ${name}`, () => this.do("lot", { id: Number(id) }));
      return Object.assign(choice, { ariaPressed: chosen, title: `Lot ${name}` });
    });
    const runs = Object.entries(controls).map(([kind, outcome]) => {
      const [symbol, word] = CONTROL_WORDS[outcome];
      const text = `${symbol} ${kind === "normal" ? "Normal" : "Abnormal"} control ${word}`;
      return button(`control ${outcome}`, text, () => this.scan(`control-${kind}`));
    });
    this.lots.replaceChildren(...choices, ...runs);
  }

  /** Seconds from now until a timer's window opens, and until it closes. */
  #left({ opens_in_s, closes_in_s }) {
    const since = (performance.now() - this.#seenAt) / 1000;
    return [opens_in_s - since, closes_in_s - since];
  }

  #tick() {
    this.state.timers.forEach((timer, index) => this.#tickTimer(timer, this.#clocks[index]));
    const { slot } = this.state;
    const armed = slot && this.#armed?.uid === slot.uid && this.#armed;
    const wait = armed && Math.max(this.#left(slot.timer)[0], SETTLE_S - (performance.now() - armed.at) / 1000);
    const what = slot && `${slot.retake ? "Retake of" : "In the rig:"} ${slot.name ?? "the last photo"}`;
    this.slot.textContent = this.slot.title = slot
      ? `${what}${armed ? ` · photo in ${clock(Math.max(wait, 0))}` : ""}`
      : "";
    if (armed && wait <= 0) this.deck.due();
  }

  #tickTimer(timer, { text, chip }) {
    const [opens, closes] = this.#left(timer);
    const stage = opens > 0 ? "waiting" : closes > 0 ? "due" : "late";
    const words = {
      waiting: `◷ ${timer.name} in ${clock(opens)}`,
      due: `▶ ${timer.name} now · ${clock(closes)} left`,
      late: `▲ ${timer.name} late by ${clock(closes)}`,
    };
    text.textContent = words[stage];
    chip.className = `timer ${stage}`;
    chip.hidden = timer.name === this.state.slot?.name && stage === "waiting";
    if (stage === "waiting") this.#called.delete(timer.name);
    else if (stage === "due" && !this.#called.has(timer.name)) this.#call(timer.name);
  }

  #call(name) {
    this.#called.add(name);
    if (name === this.state.slot?.name) return;
    this.deck.say(`${name} is ready to read. Put it in the rig, then scan it.`, true);
    if (navigator.userActivation.hasBeenActive) beep();
  }
}

function beep() {
  const sound = new AudioContext();
  const [tone, volume] = [new OscillatorNode(sound, { frequency: 880 }), new GainNode(sound, { gain: 0.2 })];
  tone.connect(volume).connect(sound.destination);
  tone.onended = () => sound.close();
  tone.start();
  tone.stop(0.25);
}
