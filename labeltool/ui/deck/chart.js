// Each pad of the photo, enlarged beside its row of the colour chart.

import { el } from "./dom.js";

const SYMBOLS = { normal: "✓ in range", abnormal: "▲ out", unsure: "? unsure" };

export class Chart {
  /** The levels that the person has set on this photo, by pad name. */
  levels = new Map();
  #chosen = 0;
  #reading = null;
  #caption = "";
  #whose = el("strong", "", "This lot's own chart · ");

  constructor(element, pads) {
    this.pads = pads;
    this.hasLevels = pads.some((pad) => pad.levels.length);
    this.rows = pads.map((pad, index) => this.#row(pad, index));
    element.hidden = !pads.length;
    element.style.setProperty("--longest-name", Math.max(0, ...pads.map((pad) => pad.name.length)));
    element.append(...this.rows.map((row) => row.element));
    this.#paint(null);
    if (this.hasLevels) {
      const key = [
        this.#whose,
        el("b", "", "✓ white"),
        " normal range · ◆ the model's reading",
        el("span", "", ` · click a swatch to set a level${pads.some((pad) => pad.scale) ? " · Tab: value" : ""}`),
      ];
      element.append(el("p", "key", ...key));
    }
  }

  /** `sprite` holds a square tile of each pad, side by side. `own` is a lot's own colours, by pad name. */
  show(sprite, reading, own) {
    this.#paint(own);
    this.#reading = reading;
    this.#caption = sprite ? "photo" : "";
    this.rows.forEach(({ canvas }, index) => {
      const pen = canvas.getContext("2d");
      const side = sprite?.width / this.rows.length; // Under the tiles there may be a band for the blank.
      pen.clearRect(0, 0, canvas.width, canvas.height);
      if (side) pen.drawImage(sprite, index * side, 0, side, side, 0, 0, canvas.width, canvas.height);
    });
    this.#mark();
  }

  reset(levels = {}) {
    // A pad or a level may have been renamed since.
    const onChart = ([name, level]) =>
      this.pads.some((pad) => pad.name === name && pad.levels.some((one) => one.name === level));
    this.levels = new Map(Object.entries(levels).filter(onChart));
    this.#chosen = 0;
  }

  get chosen() {
    return this.#chosen;
  }

  choose(step) {
    this.#chosen = (this.#chosen + step + this.pads.length) % this.pads.length;
    this.#mark();
    this.rows[this.#chosen].element.scrollIntoView({ block: "nearest" });
  }

  /** Set the chosen pad's level and go on to the next pad. An index outside the row clears it. */
  type(index) {
    this.#set(this.#chosen, index);
    this.choose(1);
  }

  nudge(step) {
    const { name, levels } = this.pads[this.#chosen];
    const from = levels.findIndex((level) => level.name === this.levels.get(name));
    this.#set(this.#chosen, from < 0 && step < 0 ? levels.length - 1 : from + step);
  }

  /** The first pad that the person has set to an abnormal level. */
  get abnormalPad() {
    return this.pads.find((pad) =>
      pad.levels.some((level) => !level.normal && level.name === this.levels.get(pad.name)),
    );
  }

  #paint(own) {
    this.pads.forEach(({ name, levels }, padIndex) => {
      const colours = own?.[name]?.length === levels.length ? own[name] : levels.map((level) => level.colour);
      this.rows[padIndex].swatches.forEach((swatch, index) => (swatch.firstChild.style.background = colours[index]));
    });
    this.#whose.hidden = !own;
  }

  #set(padIndex, index) {
    const { name, levels } = this.pads[padIndex];
    this.#chosen = padIndex;
    if (levels[index]) this.levels.set(name, levels[index].name);
    else this.levels.delete(name);
    this.#mark();
  }

  #row(pad, padIndex) {
    const canvas = Object.assign(el("canvas"), { width: 32, height: 32 });
    const verdict = el("small");
    const swatches = pad.levels.map((level, index) => {
      const colour = el("span", "colour");
      const text = el("small", "", `${level.normal ? "✓" : ""}${level.name}`);
      const digit = index < 9 ? [el("span", "digit", index + 1)] : [];
      const swatch = el(
        "button",
        `swatch${level.normal ? " normal" : ""}`,
        colour,
        text,
        ...digit,
        el("span", "mark", "◆"),
      );
      swatch.title = swatch.ariaLabel = `${pad.name} ${level.name}, ${level.normal ? "normal" : "abnormal"}`;
      swatch.onclick = () => this.#set(padIndex, this.levels.get(pad.name) === level.name ? -1 : index);
      return swatch;
    });
    const element = el("div", "row", el("span", "name", pad.name), el("div", "sample", canvas, verdict), ...swatches);
    return { element, canvas, verdict, swatches };
  }

  #mark() {
    this.rows.forEach(({ element, verdict, swatches }, padIndex) => {
      const pad = this.pads[padIndex];
      const read = this.#reading?.pads[padIndex];
      element.classList.toggle("chosen", this.hasLevels && padIndex === this.#chosen);
      verdict.textContent = read ? SYMBOLS[read.verdict] : this.#caption;
      swatches.forEach((swatch, index) => {
        const { name } = pad.levels[index];
        swatch.classList.toggle("read", read?.level === name);
        swatch.ariaPressed = swatch.classList.toggle("set", this.levels.get(pad.name) === name);
      });
    });
  }
}
