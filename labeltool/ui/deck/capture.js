import { Deck } from "./deck.js";
import { WORDS, el, modelName, remark, sleep, state } from "./dom.js";
import { decodePictures, dropPictures, fetchPictures } from "./hand.js";
import { acceptAction } from "./label.js";
import { Pane } from "./pane.js";

const FRAME_MS = 150;
const RETRY_MS = 700;

export class CaptureDeck extends Deck {
  #live = null;
  #status = null;
  #capturing = false;

  start() {
    this.inset = new Pane(this.part("pictures"));
    this.inset.element.classList.add("inset");
    this.inset.heading.textContent = "● Live";
    super.start();
    this.#watch();
  }

  actions() {
    const enabled = () => this.#live && !this.#capturing;
    return [
      { keys: [" "], cap: "Space", text: "Capture", look: "primary", enabled, run: () => this.#capture() },
      acceptAction(this, "Confirm"),
      ...this.verdictActions(),
      ...this.toolActions(),
    ];
  }

  states() {
    const { card, reading } = this;
    if (this.#capturing) return remark("Reading…");
    if (reading)
      return [...state(`${modelName(reading.version)} says`, reading.verdict), el("span", "", "unconfirmed")];
    if (card?.test && card.version)
      return remark(
        `◎ Test photo: read it first, then see the verdict of ${card.version === "chart" ? "the chart alone (not yet validated)" : `model ${card.version}`}`,
      );
    if (card) return remark("○ The rig has no model yet: read it yourself");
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
    if (!card.test || !card.version) return;
    const [answer] = this.given.at(-1).answers;
    await this.outbox.send();
    const reading = await this.api.get(`/rig/captures/${card.capture}`).catch(() => null);
    if (!reading || this.given.at(-1)?.answers[0] !== answer) return;
    card.views[0].reading = reading; // After this, an undo cannot lead to a reading that counts as blind.
    this.say(
      `You said ${WORDS[answer.verdict]}. ${modelName(reading.version)} said ${WORDS[reading.verdict]}.`,
      reading.verdict !== answer.verdict,
    );
  }

  async returnTo([card], [earlier]) {
    if (card.test && card.views[0].reading) {
      return this.say(
        "Undone. You have seen the model's verdict on that test photo, so it waits on the Label page.",
        true,
      );
    }
    await this.#show(card, earlier).catch((error) => this.say(error.message, true));
  }

  async #capture() {
    const unanswered = this.card;
    this.#capturing = true;
    this.present(null);
    try {
      const { uid, card, version } = await this.api.post("/rig/captures");
      await this.#show(Object.assign(card, { capture: uid, version }));
      this.say(unanswered ? `${unanswered.title} was not confirmed. It waits on the Label page.` : "");
    } catch (error) {
      this.say(error.refused ? error.message : "The app did not answer. Capture again.", true);
    }
    this.#capturing = false;
    this.draw();
  }

  async #show(card, earlier) {
    if (this.decoded) dropPictures(this.decoded);
    this.decoded = card;
    await fetchPictures(this.api, card);
    await decodePictures(card);
    this.present(card, earlier);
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
