// The deck's actions, each with a key and a button.

import { el } from "./dom.js";

const DOUBLE_CLICK_MS = 350;

export class Controls {
  #buttons = new Map();
  #clickedAt = -Infinity;

  /**
   * An action has `keys` (by lower-case name) and `run(event, index of the key)`. With `text` and `cap` it gets a
   * button. `text`, `enabled` and `shown` may be functions, which `update()` asks again. `scanner` decides when a
   * key's action runs. It is told which `answers`, and which is `harmless` because it changes only the screen.
   */
  constructor(root, actions, signal, scanner) {
    Object.assign(this, { root, actions, scanner });
    for (const action of actions.filter(({ text }) => text)) {
      const text = el("span");
      const button = el("button", action.look, el("kbd", "", action.cap), text);
      button.onclick = (event) => this.#click(action, event);
      this.#buttons.set(action, { button, text });
      root.querySelector("footer").append(button);
    }
    // A clicked button must not take the focus, or Enter and Space would press it again.
    root.addEventListener("mousedown", (event) => {
      if (!event.target.closest("button, summary")) return;
      event.preventDefault();
      root.focus({ preventScroll: true });
    });
    addEventListener("keydown", (event) => root.isConnected && this.#press(event), { signal, capture: true });
    root.focus({ preventScroll: true });
  }

  update() {
    for (const [action, { button, text }] of this.#buttons) {
      const words = ask(action.text);
      if (text.textContent !== words) text.textContent = words;
      button.disabled = !ask(action.enabled ?? true);
      button.hidden = !ask(action.shown ?? true);
    }
  }

  /** Do what this key does, for a key that a field has passed on. */
  run(event) {
    const key = nameOf(event);
    const action = this.#actionOf(key);
    if (action && ask(action.enabled ?? true)) action.run(event, action.keys.indexOf(key));
  }

  #actionOf(key) {
    return this.actions.find(({ keys, shown }) => keys.includes(key) && ask(shown ?? true));
  }

  #click(action, event) {
    if (event.detail > 1 && event.timeStamp - this.#clickedAt < DOUBLE_CLICK_MS) return;
    this.#clickedAt = event.timeStamp;
    action.run(event, 0);
  }

  #press(event) {
    const key = nameOf(event);
    const target = event.composedPath()[0];
    const typing = target.closest?.("input:not([type=range]), textarea, select, [role=dialog], [role=listbox]");
    const native = target.matches?.("input[type=range]")
      ? key.startsWith("arrow")
      : target.matches?.("button, a, summary") && ["enter", " "].includes(key);
    // Tab is the deck's only from the deck itself. Backwards, or from a control, it moves the focus as on any page.
    const movesOn = key === "tab" && (event.shiftKey || ![this.root, document.body].includes(target));
    const action = movesOn ? undefined : this.#actionOf(key);
    if (typing) return;
    const enabled = () => ask(action.enabled ?? true);
    // A verdict key that comes once too often is still not the start of an ID, unless it is a capital.
    const meant = action && !native && (enabled() || (action.answers && event.key === key));
    const run = meant ? () => enabled() && action.run(event, action.keys.indexOf(key)) : null;
    const scanned = !event.repeat && this.scanner.hear(event, meant ? action : null, run);
    if (scanned || (key.length === 1 && !native)) event.stopPropagation(); // Streamlit has shortcuts of its own.
    if (scanned || (action && !native)) event.preventDefault();
  }
}

export const ask = (value) => (typeof value === "function" ? value() : value);

/** Digits, and letters on a keyboard that has no Latin ones, go by the key's place. */
export function nameOf({ key = "", code = "", ctrlKey, metaKey, altKey }) {
  const byPlace = /^Digit\d$/.test(code) || (/^Key[A-Z]$/.test(code) && /^[^\0-\x7f]$/.test(key));
  return `${altKey ? "alt+" : ""}${ctrlKey || metaKey ? "ctrl+" : ""}${byPlace ? code.at(-1) : key}`.toLowerCase();
}
