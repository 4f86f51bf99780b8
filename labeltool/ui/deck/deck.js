// What Capture, Label and Review share: a card on screen, and answers that belong to that card alone.

import { Api } from "./api.js";
import { Chart } from "./chart.js";
import { Controls } from "./controls.js";
import { WORDS, el } from "./dom.js";
import { outboxOf } from "./outbox.js";
import { Pane } from "./pane.js";

/** Two keys closer together than this were struck as one. */
const SLIP_MS = 35;

export class Deck {
  card = null;
  viewAt = 0;
  zoomed = false;
  /** The answers given here, for undo. */
  given = [];
  #paintedAt = Infinity;
  #answeredAt = -Infinity;
  #unseen = new Set();
  #stopper = new AbortController();

  constructor(root, data) {
    Object.assign(this, { root, data, signal: this.#stopper.signal });
    root.classList.add(data.mode);
    this.part = (name) => root.querySelector(`.${name}`);
    this.api = new Api(data.workspace);
    this.chart = new Chart(this.part("chart"), data.pads);
    this.pane = new Pane(this.part("panes"));
    this.doubt = Object.assign(el("p", "doubt"), { hidden: true });
    this.part("pictures").append(this.doubt);
    this.outbox = outboxOf(data.workspace);
    const { signal } = this;
    this.outbox.addEventListener("change", () => this.#showSaving(), { signal });
    this.outbox.addEventListener("refused", ({ detail }) => this.say(`A label was not saved. ${detail}`, true), { signal });
    const watch = setInterval(() => root.isConnected || this.stop(), 500);
    signal.addEventListener("abort", () => clearInterval(watch));
  }

  start() {
    this.controls = new Controls(this.root, this.actions(), this.signal);
    this.outbox.send();
    this.draw();
  }

  stop() {
    this.#stopper.abort();
  }

  get view() {
    return this.card?.views[this.viewAt];
  }

  /** What the model said of the card, if that may be shown. */
  get reading() {
    return this.card?.views[0].reading;
  }

  /** Put a card on screen, or none. It takes no answer until the browser has painted it. */
  present(card, levels) {
    this.card = card;
    this.viewAt = 0;
    this.#unseen = new Set(card?.views.slice(1));
    this.#paintedAt = Infinity;
    this.chart.reset(levels);
    this.draw();
    this.root.dataset.photo = card?.views[0].photo_id ?? "";
    this.root.dataset.ready = false;
    requestAnimationFrame(() => {
      if (!card || this.card !== card) return;
      this.#paintedAt = performance.now();
      this.root.dataset.ready = true;
    });
  }

  draw() {
    const { card, view } = this;
    this.part("states").replaceChildren(...this.states());
    const which = card?.views.length > 1 ? ` (view ${this.viewAt + 1} of ${card.views.length})` : "";
    this.part("title").textContent = card ? card.title + which : "";
    this.doubt.textContent = view?.problem ?? view?.reading?.note ?? "";
    this.doubt.hidden = !this.doubt.textContent;
    this.chart.show(view?.pads, view?.reading);
    this.drawPictures();
    this.controls.update();
  }

  drawPictures() {
    this.pane.show(this.scene());
  }

  scene() {
    const { view, zoomed } = this;
    if (!view) return null;
    if (zoomed && view.photo && !view.large) this.#fetchLarge(view);
    return { photo: (zoomed && view.large) || view.photo, boxes: view.boxes, zoomed };
  }

  say(text, alert = false) {
    const notice = this.part("notice");
    notice.textContent = notice.title = text;
    notice.classList.toggle("alert", alert);
  }

  /** Whether the card was on screen at the moment of this key or click. */
  saw(event) {
    const seen = event.timeStamp >= this.#paintedAt && event.timeStamp - this.#answeredAt >= SLIP_MS;
    if (!seen) this.say("That key came before the photo was on screen, so it was not counted.", true);
    return seen;
  }

  judge(event, verdict) {
    const pad = this.chart.abnormalPad;
    if (verdict === "normal" && pad) {
      this.say(`Not saved: ${pad.name} is set to an abnormal level. Change it, or label the photo abnormal.`, true);
    } else if (verdict === "normal" && this.#unseen.size) {
      this.say("Not saved: this specimen has other views. Press V to see each before calling it normal.", true);
    } else {
      const levels = verdict === "unreadable" ? {} : Object.fromEntries(this.chart.levels);
      this.answer(event, { verdict, levels }, WORDS[verdict]);
    }
  }

  answer(event, fields, words) {
    if (!this.saw(event)) return;
    const { card } = this;
    const answer = this.#send(card, { shown_version: this.reading?.version ?? null, ...fields });
    if (!answer) return;
    this.#answeredAt = event.timeStamp;
    this.given.push({ card, answer });
    this.say(`${words}: ${card.title}`);
    this.answered(card);
  }

  undo() {
    const { card, answer } = this.given.at(-1);
    if (!this.#send(card, { action: "undo", undoes: answer.uid })) return;
    this.given.pop();
    this.say(`Undone: ${card.title}`);
    this.returnTo(card, answer.levels);
  }

  /** The actions that every page has, in two groups. */
  verdictActions(shown = true) {
    const action = (key, verdict, text, look) => ({
      keys: [key], cap: key.toUpperCase(), text, look, shown,
      enabled: () => this.card && (this.view.photo || verdict === "unreadable"),
      run: (event) => this.judge(event, verdict),
    });
    return [
      action("n", "normal", "✓ Normal", "normal"),
      action("a", "abnormal", "▲ Abnormal", "abnormal"),
      action("u", "unreadable", "⊘ Unreadable"),
    ];
  }

  toolActions() {
    const { chart } = this;
    const enabled = () => this.card;
    const levels = { enabled, shown: chart.hasLevels };
    return [
      { keys: ["backspace", "ctrl+z"], cap: "⌫", text: "Undo", enabled: () => this.given.length, run: () => this.undo() },
      { keys: ["z"], cap: "Z", text: () => (this.zoomed ? "Zoom out" : "Zoom"), enabled, run: () => this.#zoom() },
      { keys: ["v"], cap: "V", text: "Next view", shown: () => this.card?.views.length > 1, run: () => this.#nextView() },
      { keys: ["arrowdown", "arrowup"], cap: "↑↓", text: "Pad", ...levels, run: (_, up) => chart.choose(up ? -1 : 1) },
      { keys: ["arrowright", "arrowleft"], cap: "←→ 1-9", text: "Level", ...levels, run: (_, left) => chart.nudge(left ? -1 : 1) },
      { keys: [..."0123456789"], ...levels, run: (_, digit) => chart.type(digit - 1) },
    ];
  }

  /** Return the answer, or null if the browser could not keep it. */
  #send(card, fields) {
    const { person, mode } = this.data;
    const answer = { uid: crypto.randomUUID(), photo_id: card.views[0].photo_id, person, source: mode, ...fields };
    try {
      this.outbox.add(card.id, answer);
      return answer;
    } catch {
      this.say("Not saved: this browser's storage is full or turned off. Allow site data for this page.", true);
      return null;
    }
  }

  #zoom() {
    this.zoomed = !this.zoomed;
    this.draw();
  }

  #nextView() {
    this.viewAt = (this.viewAt + 1) % this.card.views.length;
    this.#unseen.delete(this.view);
    this.draw();
  }

  async #fetchLarge(view) {
    if (view.enlarging || view.photo.width >= view.width) return;
    view.enlarging = true;
    const large = await this.api.picture(view, "large.jpg").then(createImageBitmap).catch(() => null);
    view.enlarging = false;
    if (!large || this.view !== view) return large?.close();
    view.large = large;
    this.drawPictures();
  }

  #showSaving() {
    const { size, trouble } = this.outbox;
    const saving = this.part("saving");
    saving.textContent = trouble && size ? `⚠ ${size} kept here, not yet saved` : size ? "Saving…" : "✓ All saved";
    saving.title = trouble ?? "";
    saving.classList.toggle("stuck", Boolean(trouble && size));
  }
}
