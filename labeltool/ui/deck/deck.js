// What Capture, Label and Review share: a card on screen, and answers that belong to that card alone.

import { Api } from "./api.js";
import { Chart } from "./chart.js";
import { Controls } from "./controls.js";
import { PRESUMPTIVE, SHORT_WORDS, WORDS, el } from "./dom.js";
import { outboxOf } from "./outbox.js";
import { Pane } from "./pane.js";
import { Scanner } from "./scanner.js";
import { Values } from "./values.js";

/** Two keys closer together than this were struck as one. */
const SLIP_MS = 35;

export class Deck {
  card = null;
  viewAt = 0;
  zoomed = false;
  /** The boxes drawn on this card's defects. */
  marks = [];
  /** The answers given here, for undo. */
  given = [];
  scanner = new Scanner(this);
  #paintedAt = Infinity;
  #answeredAt = -Infinity;
  #frame = 0;
  #unseen = new Set();
  #stopper = new AbortController();

  constructor(root, data) {
    Object.assign(this, { root, data, signal: this.#stopper.signal });
    root.classList.add(data.mode, data.kind);
    root.classList.toggle("scrap", Boolean(data.query.scrap));
    WORDS.abnormal = data.kind === "part" ? SHORT_WORDS.abnormal : PRESUMPTIVE;
    this.part = (name) => root.querySelector(`.${name}`);
    this.api = new Api(data.workspace);
    this.chart = new Chart(this.part("chart"), data.pads);
    this.values = new Values(this);
    this.pane = new Pane(this.part("panes"));
    this.doubt = Object.assign(el("p", "doubt"), { hidden: true });
    this.part("pictures").append(this.doubt);
    this.outbox = outboxOf(data.workspace);
    const { signal } = this;
    this.outbox.addEventListener("change", () => this.showSaving(), { signal });
    this.outbox.addEventListener("refused", ({ detail }) => this.say(`A label was not saved. ${detail}`, true), {
      signal,
    });
    const watch = setInterval(() => root.isConnected || this.stop(), 500);
    signal.addEventListener("abort", () => clearInterval(watch));
  }

  start() {
    this.controls = new Controls(this.root, this.actions(), this.signal, this.scanner);
    this.values.reset({}, false);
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

  /** A value would be lost on an answer that never becomes the label that counts. */
  get takesValues() {
    return Boolean(this.card) && !this.card.second;
  }

  /** Put a card on screen, or none, with the details of an `earlier` answer. It takes no answer until painted. */
  present(card, earlier) {
    this.card = card;
    this.viewAt = 0;
    this.#unseen = new Set(card?.views.slice(1));
    this.#paintedAt = Infinity;
    this.chart.reset(earlier?.levels);
    this.values.reset(earlier?.measured ?? card?.label?.measured, this.takesValues);
    this.marks = earlier?.marks ?? [];
    this.draw();
    this.root.dataset.photo = card?.views[0].photo_id ?? "";
    this.root.dataset.ready = false;
    cancelAnimationFrame(this.#frame);
    if (!card) return;
    this.#frame = requestAnimationFrame(() => {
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
    this.chart.show(view?.pads, view?.reading, view?.chart);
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
    const { photo_id } = view;
    const scene = { photo: (zoomed && view.large) || view.photo, zoomed };
    if (this.data.kind !== "part") return { ...scene, boxes: view.boxes };
    const marks = this.marks.filter((mark) => mark.photo_id === photo_id).map(({ box }) => box);
    return {
      ...scene,
      boxes: [],
      marks,
      onbox: (box) => this.view === view && this.mark([...this.marks, { photo_id, box }]),
    };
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

  /** Whether the typed values allow this verdict. If not, the person is told why. */
  valuesAllow(verdict) {
    const objection = this.takesValues && this.values.objection(verdict);
    if (objection) this.say(`Not saved: ${objection}`, true);
    return !objection;
  }

  judge(event, verdict, more = {}) {
    const pad = this.chart.abnormalPad;
    if (verdict === "normal" && pad) {
      this.say(`Not saved: ${pad.name} is set to an abnormal level. Change it, or label the photo abnormal.`, true);
    } else if (verdict === "normal" && this.marks.length) {
      this.say("Not saved: a defect is boxed. Press X to clear the boxes, or label the part abnormal.", true);
    } else if (verdict === "normal" && this.#unseen.size) {
      this.say("Not saved: this specimen has other views. Press V to see each before calling it normal.", true);
    } else if (this.valuesAllow(verdict)) {
      const detail =
        verdict === "unreadable" ? {} : { levels: Object.fromEntries(this.chart.levels), marks: this.marks };
      const { card, view, values } = this;
      // Values that nobody touched are left to the server, which may have newer ones than this card.
      if (values.differFrom(card.label?.measured)) detail.measured = values.typed;
      const words = `${WORDS[verdict]}: ${card.title}${values.words && ` · ${values.words}`}`;
      const given = this.give(event, [[card, { verdict, ...detail, ...more }]], words);
      if (given && verdict === "normal" && view.problem)
        this.say(`You called a spoiled photo normal. Backspace undoes that. ${view.problem}`, true);
    }
  }

  /** `said` pairs each card with what is said of it. Together they are one step, also for undo. */
  give(event, said, words) {
    if (!this.saw(event)) return false;
    const cards = said.map(([card]) => card);
    const answers = this.#send(
      cards,
      said.map(([card, fields]) => ({ shown_version: card.views[0].reading?.version ?? null, ...fields })),
    );
    if (!answers) return false;
    this.#answeredAt = event.timeStamp;
    this.given.push({ cards, answers, event });
    this.say(words);
    this.answered(cards);
    return true;
  }

  undo() {
    const { cards, answers } = this.given.at(-1);
    if (!this.#sendUndo(cards, answers)) return;
    this.given.pop();
    this.say(`Undone: ${cards.length > 1 ? `${cards.length} labels` : cards[0].title}`);
    this.returnTo(cards, answers);
  }

  /** The key of this event turned out to be a scanner's first, so whatever was answered since is taken back. */
  takeBack({ timeStamp }) {
    while (this.given.at(-1)?.event.timeStamp >= timeStamp) {
      const { cards, answers, event } = this.given.at(-1);
      if (!this.outbox.retract(answers) && !this.#sendUndo(cards, answers)) return;
      this.given.pop();
      // After its first key, levels may be the scanner's digits.
      this.returnTo(cards, event.timeStamp > timeStamp ? cards.map((card) => card.label) : answers);
    }
  }

  scanned(text) {
    this.say(`Scanned ${text}. Nothing was labelled: scan on Capture. If you typed it, pause before Enter.`, true);
  }

  /** Where an answer to this card comes from, and whatever else goes with every one. */
  context(card) {
    return { source: card.second ? "second" : this.data.mode };
  }

  mark(marks) {
    this.marks = marks;
    this.draw();
  }

  zoom() {
    this.zoomed = !this.zoomed;
    this.draw();
  }

  nextView() {
    this.viewAt = (this.viewAt + 1) % this.card.views.length;
    this.#unseen.delete(this.view);
    this.say("");
    this.draw();
  }

  showSaving() {
    const { size, trouble } = this.outbox;
    const calm = size || this.scanner.holdsAnswer || this.values.holdsAnswer ? "Saving…" : "✓ All saved";
    const saving = this.part("saving");
    const text = trouble && size ? `⚠ ${size} kept here, not yet saved` : calm;
    if (saving.textContent !== text) saving.textContent = text; // A screen reader would say it again.
    saving.classList.toggle("stuck", Boolean(trouble && size));
  }

  /** Return a function that puts back the levels, the boxes and the view as they are now. */
  bookmark() {
    const { card, marks, zoomed, viewAt } = this;
    const [levels, unseen] = [Object.fromEntries(this.chart.levels), new Set(this.#unseen)];
    return () => {
      if (this.card !== card) return;
      Object.assign(this, { marks, zoomed, viewAt });
      this.#unseen = unseen;
      this.chart.reset(levels);
      this.draw();
    };
  }

  #sendUndo(cards, answers) {
    return this.#send(
      cards,
      answers.map(({ uid }) => ({ action: "undo", undoes: uid })),
    );
  }

  /** Return the answers, or null if the browser could not keep them. */
  #send(cards, fields) {
    const answers = cards.map((card, index) => ({
      uid: crypto.randomUUID(),
      photo_id: card.views[0].photo_id,
      person: this.data.person,
      ...this.context(card),
      ...fields[index],
    }));
    try {
      this.outbox.add(
        cards.map((card) => card.id),
        answers,
      );
      return answers;
    } catch {
      this.say("Not saved: this browser's storage is full or turned off. Allow site data for this page.", true);
      return null;
    }
  }

  async #fetchLarge(view) {
    if (view.enlarging || view.photo.width >= view.width) return;
    view.enlarging = true;
    const large = await this.api
      .picture(view, "large.jpg")
      .then(createImageBitmap)
      .catch(() => null);
    view.enlarging = false;
    if (!large || this.view !== view) return large?.close();
    view.large = large;
    this.drawPictures();
  }
}
