import { DealtDeck } from "./dealt.js";
import { el, modelName, remark, state } from "./dom.js";
import { Pane } from "./pane.js";

const METHODS = [
  { ig: "Integrated Gradients", "gradcam++": "Grad-CAM++" },
  { saliency: "Saliency", gradcam: "Grad-CAM" },
];
const OVERLAYS_AHEAD = 3;

export class ReviewDeck extends DealtDeck {
  #pair = 0;

  start() {
    this.nothingLeft = this.data.query.reviewed
      ? "There are no more reviewed photos."
      : "✓ Every labelled photo has been reviewed.";
    this.zoomed = this.data.pads.length > 0;
    this.panes = [this.pane, new Pane(this.part("panes"))];
    this.opacity = Object.assign(el("input"), { type: "range", min: 0, max: 1, step: 0.05, value: 0.65 });
    this.opacity.oninput = () => this.drawPictures();
    const legend = Object.entries(this.data.legend).flatMap(([side, colour]) => {
      const chip = el("i");
      chip.style.background = `rgb(${colour})`;
      return [chip, `${side === "abnormal" ? "+" : "−"} towards ${side}`];
    });
    this.history = Object.assign(el("ol", "history"), { ariaLabel: "History" });
    this.part("below").append(
      el("div", "legend", ...legend, el("label", "", "Overlay opacity", this.opacity)),
      this.history,
    );
    super.start();
  }

  actions() {
    const test = () => this.card?.test;
    const confirm = (event) => this.judge(event, this.card.label.verdict);
    const switchMethods = () => {
      this.#pair = 1 - this.#pair;
      this.draw();
    };
    return [
      {
        keys: ["enter"],
        cap: "Enter",
        text: "Confirm label",
        look: "primary",
        enabled: () => this.view?.photo,
        run: confirm,
      },
      ...this.verdictActions(() => !test()),
      {
        keys: ["b"],
        cap: "B",
        text: "Send for a blind reading",
        shown: () => Boolean(test()),
        run: (event) => this.#reread(event),
      },
      ...["normal", "abnormal", "unreadable"].map((verdict) => ({
        keys: [verdict[0]],
        enabled: test,
        run: (event) => this.judge(event, verdict),
      })),
      this.skipAction(),
      {
        keys: ["m"],
        cap: "M",
        text: () =>
          Object.values(METHODS[1 - this.#pair])
            .join(", ")
            .replace("Integrated Gradients", "IG"),
        run: switchMethods,
      },
      ...this.toolActions(),
    ];
  }

  /** Someone who has seen the model's verdict cannot change a test label. */
  judge(event, verdict) {
    if (this.card.test && verdict !== this.card.label.verdict) this.#reread(event);
    else super.judge(event, verdict);
  }

  states() {
    const { card, reading } = this;
    if (!card) return [];
    const agreement =
      reading.verdict === card.label.verdict ? "= Agree" : reading.verdict === "unsure" ? "○ Needs a look" : "≠ Differ";
    return [
      ...state("Label", card.label.verdict),
      ...state(modelName(reading.version), reading.verdict),
      el("span", "", `${Math.round(reading.score * 100)}% abnormal`),
      ...remark(card.test ? `${agreement} · test photo` : agreement),
    ];
  }

  draw() {
    super.draw();
    const lines = (this.card?.history ?? []).map(({ at, who, what }) => {
      const when = new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
      return el("li", "", `${when} · ${who} ${what}`);
    });
    this.history.replaceChildren(el("li", "", el("strong", "", "History")), ...lines);
  }

  drawPictures() {
    const scene = this.scene();
    Object.entries(METHODS[this.#pair]).forEach(([method, title], side) => {
      const overlay = this.view && this.#overlay(this.view, method);
      const pane = this.panes[side];
      pane.heading.textContent = title;
      pane.caption.textContent = pane.caption.title = overlay?.caption ?? "Working it out…";
      pane.element.dataset.drawn = Boolean(overlay?.bitmap);
      pane.show(scene && { ...scene, overlay: overlay.bitmap, opacity: this.opacity.valueAsNumber });
    });
    for (const card of this.hand?.upcoming(OVERLAYS_AHEAD) ?? []) {
      for (const method of Object.keys(METHODS[this.#pair])) this.#overlay(card.views[0], method);
    }
  }

  #reread(event) {
    this.give(event, [[this.card, { action: "reread" }]], `Sent for a blind reading: ${this.card.title}`);
  }

  /** The overlay as far as it has come. Asking for it starts the work. */
  #overlay(view, method) {
    const overlays = (view.overlays ??= {});
    if (overlays[method]) return overlays[method];
    const overlay = (overlays[method] = {});
    this.api
      .overlay(view, this.data.query.version, method)
      .then(async ({ blob, caption }) => Object.assign(overlay, { bitmap: await createImageBitmap(blob), caption }))
      .catch(async (error) => {
        overlay.caption = error.message;
        if (!error.refused) setTimeout(() => this.#retry(view, overlays, method), 1000);
      })
      .then(() => this.view === view && this.drawPictures());
    return overlay;
  }

  #retry(view, overlays, method) {
    delete overlays[method];
    if (this.view === view && !this.signal.aborted) this.drawPictures();
  }
}
