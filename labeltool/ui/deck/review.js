import { toolActions, verdictActions } from "./actions.js";
import { DealtDeck } from "./dealt.js";
import { el, modelName, remark, state } from "./dom.js";
import { Overlays } from "./overlays.js";
import { Pane } from "./pane.js";
import { Reasons } from "./reasons.js";

const METHODS = [
  { ig: "Integrated Gradients", "gradcam++": "Grad-CAM++" },
  { saliency: "Saliency", gradcam: "Grad-CAM" },
];
const SHOWS = {
  ig: "What sets this photo apart from a normal one.",
  "gradcam++": "Where the model sees something abnormal.",
  saliency: "Where a small change would matter most.",
  gradcam: "Where the model sees the most that is abnormal.",
};
const LEARNED = "It has since been trained on this photo, and the overlays show what it learned. ";
const HELD_OUT =
  "The verdict at the top is a held-out score, from a model fitted without this label or its group. " +
  "The overlays and pad readings are the version's own, and it was trained on this label.";
const OVERLAYS_AHEAD = 4;
const WHEN = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });
const MARKS = { undefined: "Mark explanation", right: "Explanation ✓ right", wrong: "Explanation ✗ wrong" };
const NEXT_MARK = { undefined: "wrong", wrong: "right" };
const ENDS = {
  open: "✓ That is the end of the list. Nothing else here needs a reviewer.",
  reviewed: "There are no more reviewed photos.",
  all: "There are no more labelled photos.",
};

export class ReviewDeck extends DealtDeck {
  #pair = 0;
  #mark;

  start() {
    const { version, view, ...filters } = this.data.query.selection;
    this.nothingLeft = Object.values(filters).some(Boolean) ? "Nothing more matches the filter." : ENDS[view];
    this.zoomed = this.data.pads.length > 0;
    this.panes = [this.pane, new Pane(this.part("panes"))];
    this.overlays = new Overlays(this.api, version, (view) => this.view === view && this.drawPictures(), this.signal);
    this.reasons = new Reasons(this, (event, verdict, reason) => this.#answer(event, verdict, { reason }));
    this.opacity = Object.assign(el("input"), { type: "range", min: 0, max: 1, step: 0.05, value: 0.65 });
    this.opacity.oninput = () => this.drawPictures();
    const legend = Object.entries(this.data.legend).flatMap(([side, colour]) => {
      const chip = el("i");
      chip.style.background = `rgb(${colour})`;
      return [chip, `${side === "abnormal" ? "+" : "−"} towards ${side}`];
    });
    this.history = Object.assign(el("ol", "history"), { ariaLabel: "History" });
    this.part("pictures").prepend(el("p", "concerns"));
    const terms = el("details", "terms", el("summary", "", "Exact terms"), el("div", "exact"));
    this.part("below").append(
      el("p", "evidence"),
      el("div", "legend", ...legend, terms, el("label", "", "Overlay opacity", this.opacity)),
      this.history,
    );
    super.start();
  }

  actions() {
    const fixed = () => Boolean(this.card?.test && this.card.label);
    const toggle = (change) => () => (change(), this.draw());
    const confirm = (event) => this.judge(event, this.card.label.verdict);
    const confirmable = () => this.view?.photo && this.card.label;
    return this.reasons.around([
      { keys: ["enter"], cap: "Enter", text: "Confirm label", look: "primary", enabled: confirmable, run: confirm },
      ...verdictActions(this, () => !fixed()),
      { keys: ["b"], cap: "B", text: "Send for a blind reading", shown: fixed, run: (event) => this.#reread(event) },
      ...["normal", "abnormal", "unreadable"].map((verdict) => ({
        keys: [verdict[0]],
        enabled: fixed,
        run: (event) => this.judge(event, verdict),
      })),
      this.skipAction(),
      {
        keys: ["e"],
        cap: "E",
        text: () => MARKS[this.#mark],
        enabled: () => this.reading,
        run: toggle(() => (this.#mark = NEXT_MARK[this.#mark])),
      },
      { keys: ["m"], cap: "M", text: "Methods", run: toggle(() => (this.#pair = 1 - this.#pair)) },
      ...toolActions(this),
    ]);
  }

  /** A test photo with no label yet is read blind, as on the Label page. */
  context(card) {
    const shown = card.finding ?? card.views[0].reading;
    return shown ? { source: "review", shown_verdict: shown.verdict } : { source: "label" };
  }

  /** Here, a test photo's label can be confirmed, and not added to. */
  get takesValues() {
    return super.takesValues && !(this.card.test && this.card.label);
  }

  present(card, earlier) {
    this.#mark = undefined;
    this.reasons.cancel();
    super.present(card, earlier);
  }

  /** Someone who has seen the model's verdict cannot change a test label. */
  judge(event, verdict) {
    const { label, test } = this.card;
    if (!label || verdict === label.verdict) this.#answer(event, verdict);
    else if (test) this.#reread(event);
    else if (this.saw(event) && this.valuesAllow(verdict)) this.reasons.ask(verdict);
  }

  states() {
    const { card, reading } = this;
    if (!card) return [];
    if (!reading) return remark("◎ Read it without a suggestion");
    const { verdict, score, held_out } = card.finding ?? reading;
    return [
      ...(card.label ? state("Label", card.label.verdict) : remark("○ No label yet")),
      ...state(`${modelName(reading.version)}${held_out ? ", as if this photo were new" : ""}`, verdict),
      el("span", "", `${Math.round(score * 100)}% abnormal${card.test ? " · test photo" : ""}`),
    ];
  }

  draw() {
    super.draw();
    const { history = [], finding, reason } = this.card ?? {};
    const lines = history.map(({ at, who, what }) => el("li", "", `${WHEN.format(new Date(at))} · ${who} ${what}`));
    this.history.replaceChildren(el("li", "", el("strong", "", "History")), ...lines);
    const [first, ...others] = [...(finding?.concerns ?? []), ...(reason ? [`Sent because ${reason}`] : [])];
    this.part("concerns").replaceChildren(
      ...(first ? [el("strong", "", `⚑ ${first}`), ...others.map((other) => ` · ${other}`)] : ["No concern"]),
    );
  }

  drawPictures() {
    const scene = this.scene();
    const explained = this.view?.reading && this.view;
    const exact = this.card?.finding?.held_out ? [HELD_OUT] : [];
    Object.entries(METHODS[this.#pair]).forEach(([method, title], side) => {
      const overlay = explained ? this.overlays.map(explained, method) : { caption: "" };
      const pane = this.panes[side];
      pane.element.hidden = side > 0 && Boolean(this.view) && !explained;
      pane.heading.textContent = explained ? title : "";
      // A caption's first sentence names the method and its layer. Any other is about this photo.
      const [terms, ...remarks] = overlay.bitmap ? overlay.caption.split(/(?<=\.) /) : [];
      const plain = terms ? [SHOWS[method], ...remarks].join(" ") : overlay.caption;
      pane.caption.textContent = pane.caption.title = plain ?? "Working it out…";
      if (terms) exact.push(terms);
      pane.element.dataset.drawn = Boolean(overlay.bitmap);
      pane.show(scene && { ...scene, overlay: overlay.bitmap, opacity: this.opacity.valueAsNumber });
    });
    this.part("terms").hidden = !explained;
    this.part("exact").replaceChildren(...exact.map((line) => el("p", "", line)));
    this.#drawEvidence(explained ? this.overlays.evidence(explained) : {});
    requestAnimationFrame(() => setTimeout(() => this.#fetchAhead())); // Once this photo is on screen.
  }

  #fetchAhead() {
    for (const view of this.hand.upcoming(OVERLAYS_AHEAD).map(({ views }) => views[0])) {
      if (!view.reading) continue;
      for (const method of Object.keys(METHODS[this.#pair])) this.overlays.map(view, method);
      this.overlays.evidence(view);
    }
  }

  #drawEvidence({ sentence = "", shares = {}, off_target = false }) {
    const each = Object.entries(shares).map(([name, share]) => `${name} ${Math.round(100 * share)}%`);
    const line = this.part("evidence");
    const differs = sentence && this.card.finding?.held_out && this.card.finding.verdict !== this.reading.verdict;
    line.replaceChildren(
      el("span", "", differs ? LEARNED : "", sentence),
      el("small", "", each.length > 1 ? each.join(" · ") : ""),
    );
    line.title = sentence;
    line.classList.toggle("astray", off_target);
  }

  #answer(event, verdict, more) {
    super.judge(event, verdict, { explanation: this.#mark, ...more });
  }

  #reread(event) {
    const asked = { action: "reread", explanation: this.#mark };
    this.give(event, [[this.card, asked]], `Sent for a blind reading: ${this.card.title}`);
  }
}
