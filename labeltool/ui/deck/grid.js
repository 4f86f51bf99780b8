// A page of photos that look alike, each with its suggestion filled in: flip the wrong ones and accept the page.

import { viewActions } from "./actions.js";
import { DealtDeck } from "./dealt.js";
import { SHORT_WORDS, el, modelName, remark } from "./dom.js";
import { Pane } from "./pane.js";

const NEXT = { normal: "abnormal", abnormal: null, null: "normal" };

/** What the model sees, where that is the pads or the part cut out. */
const pictureOf = ({ views: [view] }) => view.pads ?? view.photo;

export class GridDeck extends DealtDeck {
  pageSize = 12;
  nothingLeft = "No more look-alikes are ready. Choose “One at a time” for the rest and for the test photos.";
  #verdicts = new Map();
  #cells = [];
  #columns = 4;

  start() {
    const grid = el("div", "cells");
    this.part("panes").append(grid);
    for (let index = 0; index < this.pageSize; index++) {
      const [element, tag] = [el("button", "cell"), el("span")];
      const pane = new Pane(element);
      element.append(tag);
      element.onclick = () => this.#choose(index) && this.#set(NEXT[this.#verdicts.get(this.card)]);
      element.onpointermove = () => this.page[index] !== this.card && this.#choose(index);
      grid.append(element);
      this.#cells.push({ element, pane, tag });
    }
    super.start();
  }

  context() {
    return { source: "label" };
  }

  actions() {
    const enabled = () => this.card;
    const set = (key, verdict, look) => ({
      keys: [key],
      cap: key.toUpperCase(),
      text: SHORT_WORDS[verdict],
      look,
      enabled,
      run: () => this.#set(verdict),
    });
    const move = (_, key) => this.#choose(this.page.indexOf(this.card) + [1, -1, this.#columns, -this.#columns][key]);
    const count = () => this.#decided.length;
    return [
      {
        keys: ["enter"],
        cap: "Enter",
        text: () => `Accept ${count()} label${count() === 1 ? "" : "s"}`,
        look: "primary",
        enabled: count,
        run: (event) => this.#accept(event),
      },
      set("n", "normal", "normal"),
      set("a", "abnormal", "abnormal"),
      set("x", null),
      { keys: ["arrowright", "arrowleft", "arrowdown", "arrowup"], cap: "←↑↓→", text: "Choose", enabled, run: move },
      { ...this.skipAction(), text: "Skip page" },
      ...viewActions(this),
    ];
  }

  states() {
    if (!this.card) return [];
    if (this.zoomed) return remark(SHORT_WORDS[this.#verdicts.get(this.card)]);
    const version = this.reading?.version;
    const filled = version ? `${modelName(version)} has filled these in.` : "No suggestions yet.";
    const warning = version && this.hand.proving ? [el("span", "why", "These labels do not count for the gate")] : [];
    return [...remark(`${filled} Click a photo to change it.`), ...warning];
  }

  showPage(cards, answers) {
    this.#verdicts = new Map(
      cards.map((card, index) => {
        const verdict = answers?.[index]?.verdict ?? card.views[0].reading?.verdict;
        return [card, verdict in NEXT && card.views[0].photo ? verdict : null];
      }),
    );
    this.zoomed = false;
    const picture = cards.map(pictureOf).find(Boolean);
    if (picture) this.#columns = picture.width > 2 * picture.height ? 3 : 4;
    this.part("cells").style.setProperty("--columns", this.#columns);
    this.present(cards[0] ?? null);
  }

  /** A grid's answers carry no boxes, so none can be drawn. */
  scene() {
    return { ...super.scene(), onbox: null };
  }

  drawPictures() {
    this.pane.element.hidden = !this.zoomed;
    this.part("cells").hidden = this.zoomed;
    if (this.zoomed) return super.drawPictures();
    this.#cells.forEach(({ element, pane, tag }, index) => {
      const card = this.page[index];
      const verdict = this.#verdicts.get(card) ?? null;
      element.style.visibility = card ? "" : "hidden";
      element.dataset.photo = card?.views[0].photo_id ?? "";
      element.classList.toggle("chosen", card === this.card);
      tag.className = `state ${verdict}`;
      tag.textContent = SHORT_WORDS[verdict];
      pane.show(card && { photo: pictureOf(card), boxes: [] });
    });
  }

  get #decided() {
    return this.page.filter((card) => this.#verdicts.get(card));
  }

  #choose(index) {
    if (!this.page[index]) return false;
    this.card = this.page[index];
    this.draw();
    return true;
  }

  #set(verdict) {
    this.#verdicts.set(this.card, verdict);
    this.draw();
  }

  #accept(event) {
    if (this.zoomed) return this.say("Zoom out first, so that you see all that you accept.", true);
    const said = this.#decided.map((card) => [card, { verdict: this.#verdicts.get(card) }]);
    this.give(event, said, `Labelled ${said.length} of ${this.page.length}.`);
  }
}
