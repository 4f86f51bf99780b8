import { acceptAction, toolActions, verdictActions } from "./actions.js";
import { Bench } from "./bench.js";
import { ask } from "./controls.js";
import { Deck } from "./deck.js";
import { WORDS, el, modelName, remark, sleep, state } from "./dom.js";
import { decodePictures, dropPictures, fetchPictures } from "./hand.js";
import { IdListener } from "./ids.js";
import { Pane } from "./pane.js";

const FRAME_MS = 150;
const RETRY_MS = 700;
const TYPING_MS = 1200;
const NO_ANSWER = "The app did not answer. Once it is back, scan the ID again: the page says if it has a photo.";

export class CaptureDeck extends Deck {
  scanner = new IdListener(this);
  #live = null;
  #status = null;
  #capturing = false;
  #showing = null;
  #slotSeen = null;
  /** A card that left the screen with no answer. */
  #leftOver = null;

  start() {
    this.inset = new Pane(this.part("pictures"));
    this.inset.element.classList.add("inset");
    this.inset.heading.textContent = "● Live";
    this.bench = new Bench(this);
    super.start();
    this.#watch();
    this.bench.watch();
    if (this.data.query.specimen)
      this.#reopen(this.data.query.specimen).catch(({ message }) => this.say(message, true));
  }

  /** The Records page sends an unresolved specimen here to be confirmed. */
  async #reopen(id) {
    await this.bench.do("empty");
    const taken = await this.api.post("/bench/reopen", { id });
    if (taken) await this.#showTaken(taken);
  }

  actions() {
    const enabled = () => this.#live && !this.#capturing;
    return [
      { keys: [" "], cap: "Space", text: "Capture", look: "primary", enabled, run: () => this.#capture() },
      acceptAction(this, "Confirm"),
      ...verdictActions(this),
      ...this.#benchActions(),
      ...toolActions(this).map((action) => ({
        ...action,
        shown: () => Boolean(this.card || !this.#slot) && ask(action.shown ?? true),
      })),
    ];
  }

  #benchActions() {
    const { bench } = this;
    const earlier = () => this.#slot?.repeats ?? this.card?.id;
    const again = (key, way, text, shown) => ({
      keys: [key],
      cap: key.toUpperCase(),
      text,
      shown,
      enabled: earlier,
      run: () => this.#again(earlier(), way),
    });
    const repeated = () => Boolean(this.#slot?.repeats);
    return [
      { keys: ["f2"], run: () => bench.field.focus() },
      again("r", "retake", () => (repeated() && bench.state.timed ? "Retake, same cartridge" : "Retake"), true),
      again("w", "rewet", "Retake, newly wetted", () => repeated() && bench.state.timed),
      again("o", "view", "Another view", () => repeated() && this.data.kind === "part"),
      {
        keys: ["escape"],
        cap: "Esc",
        text: "Clear the ID",
        shown: () => Boolean(this.#slot),
        run: () => bench.do("empty"),
      },
    ];
  }

  get #slot() {
    return this.bench.state.slot;
  }

  async #again(id, way) {
    if (!(await this.bench.do("again", { id, way }))) return;
    if (way !== "view") this.given = this.given.filter(({ cards }) => cards[0].id !== id);
    const next = this.#slot ? "Press Space when it is in place." : "The timer is running.";
    this.say(way === "view" ? next : `${next} The earlier photo is kept, and superseded.`);
  }

  /** A letter that answered just before may have been the ID's first, so its answer cannot stand. */
  typed(text) {
    const { key = "", timeStamp } = this.given.at(-1)?.event ?? {};
    const doubtful = /^[a-z]$/i.test(key) && performance.now() - timeStamp < TYPING_MS;
    if (doubtful) {
      this.undo();
      this.say(`${key} came just before this typing, so it labelled nothing. Check the ID.`, true);
    }
    this.bench.begin(doubtful ? key + text : text);
  }

  scanned(text) {
    this.bench.scan(text);
  }

  /** With another ID in the slot, the last result leaves the screen: a key must not be taken as meant for it. */
  benchChanged() {
    const arrived = this.#slot && this.#slot.uid !== this.#slotSeen;
    this.#slotSeen = this.#slot?.uid;
    if (arrived && !this.#capturing) this.#putAway();
    this.draw();
  }

  #putAway() {
    this.#showing = null;
    if (this.card && !this.#slot?.retake) this.#leftOver = this.card;
    this.present(null);
  }

  due() {
    if (this.#live && !this.#capturing && !this.card) this.#capture();
  }

  draw() {
    super.draw();
    if (this.card?.flag) {
      this.doubt.prepend(el("b", "", `⚠ ${this.card.flag}. `));
      this.doubt.hidden = false;
    }
    if (this.card?.capture && this.view.problem) this.doubt.append(" R retakes it under the same ID.");
    if (!this.card) this.chart.show(null, null, this.bench.state.chart);
  }

  states() {
    const trial = this.#status?.trial && !this.card?.blind;
    return [...this.#result(), ...(trial ? [el("span", "why", "Trial model: a person confirms every result")] : [])];
  }

  #result() {
    const { card, reading } = this;
    if (this.#capturing) return remark("Reading…");
    if (reading)
      return [...state(`${modelName(reading.version)} says`, reading.verdict), el("span", "", "unconfirmed")];
    if (card?.blind && card.version)
      return remark(
        `◎ ${card.test ? "Test photo" : "Blind reading"}: read it first, then see the verdict of ${card.version === "chart" ? "the chart alone (not yet validated)" : `model ${card.version}`}`,
      );
    if (card) return remark(`○ ${card.capture ? "The rig has no model yet" : "Imported photo"}: read it yourself`);
    const version = this.#status?.version;
    return this.#live
      ? [
          ...remark("● Live"),
          el("span", "", version ? `${modelName(version)} is on the rig` : "No model on the rig yet"),
        ]
      : [];
  }

  drawPictures() {
    this.inset.element.hidden = !this.card;
    if (this.card) super.drawPictures();
    (this.card ? this.inset : this.pane).show(this.#live);
  }

  async answered([card]) {
    this.present(null);
    if (!card.blind || !card.version) return;
    const [answer] = this.given.at(-1).answers;
    await this.outbox.send();
    if (this.given.at(-1)?.answers[0] !== answer) return;
    const reading = await this.api.get(`/rig/captures/${card.capture}`).catch(() => null);
    if (!reading || this.given.at(-1)?.answers[0] !== answer) return;
    card.views[0].reading = reading; // After this, an undo cannot lead to a reading that counts as blind.
    this.say(
      `You said ${WORDS[answer.verdict]}. ${modelName(reading.version)} said ${WORDS[reading.verdict]}.`,
      reading.verdict !== answer.verdict,
    );
  }

  async returnTo([card], [earlier]) {
    if (card.blind && card.views[0].reading) {
      return this.say(
        "Undone. You have seen the model's verdict on that photo, so it waits on the Label page.",
        true,
      );
    }
    await this.#show(card, earlier).catch((error) => this.say(error.message, true));
  }

  async #capture() {
    this.#capturing = true;
    this.bench.disarm();
    this.#putAway();
    try {
      if (await this.bench.settled()) await this.#take();
    } catch (error) {
      this.say(error.refused ? error.message : NO_ANSWER, true);
    }
    this.#capturing = false;
    this.draw();
    this.bench.look();
  }

  async #take() {
    const slot = this.#slot;
    const path = this.data.query.scrap ? "/rig/scrap" : "/rig/captures";
    const taken = await this.api.post(slot ? `${path}/of/${slot.uid}` : path);
    this.bench.emptied(slot);
    if (!taken.card) {
      const outcome = taken.fault
        ? `▲ The ${taken.kind} control failed. ${taken.fault}`
        : `✓ The ${taken.kind} control passed.`;
      return this.say(outcome, Boolean(taken.fault));
    }
    await this.#showTaken(taken);
    this.say(this.#leftOver ? `${this.#leftOver.title} was not confirmed. It waits on the Label page.` : "");
    this.#leftOver = null;
  }

  #showTaken({ uid, card, version, flag }) {
    return this.#show(Object.assign(card, { capture: uid, version, flag }));
  }

  async #show(card, earlier) {
    if (this.decoded && this.decoded !== card) dropPictures(this.decoded);
    this.decoded = this.#showing = card;
    if (!card.ready) {
      await fetchPictures(this.api, card);
      await decodePictures(card);
    }
    if (this.#showing === card) this.present(card, earlier);
  }

  async #watch() {
    while (!this.signal.aborted) {
      const trouble = document.hidden || this.#capturing ? null : await this.#nextFrame();
      const curtain = this.part("curtain");
      curtain.textContent = trouble ?? "";
      curtain.hidden = !trouble || Boolean(this.card);
      await sleep(trouble ? RETRY_MS : FRAME_MS);
    }
    this.#live?.photo.close();
  }

  /** Return what is wrong, if there is no frame. */
  async #nextFrame() {
    const before = { live: this.#live, version: this.#status?.version };
    let trouble = null;
    try {
      const { status, frame } = await this.api.get("/rig/live");
      const photo = await createImageBitmap(await (await fetch(`data:image/jpeg;base64,${frame.jpeg}`)).blob());
      this.#live = { photo, boxes: frame.boxes, zoomed: false };
      this.#status = status;
    } catch (error) {
      this.#live = null;
      trouble = error.message;
    }
    if (!before.live !== !this.#live || before.version !== this.#status?.version) this.draw();
    else (this.card ? this.inset : this.pane).show(this.#live);
    before.live?.photo.close();
    return trouble;
  }
}
