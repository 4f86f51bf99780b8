// Runs on every page. It tells the server when someone is really there, leaves the page once their sign-in has
// ended, and speaks for labels that are not yet saved.

import { Api, introduce } from "./api.js";
import { el } from "./dom.js";
import { outboxOf } from "./outbox.js";

const LOOK_AGAIN_MS = 2000;
const ACTIVITY_MS = 5000;

let session = null;

export function mount({ data }) {
  if (data.ended) return location.reload();
  introduce(data);
  session ??= new Session(data);
}

class Session {
  #reportedAt = -Infinity;
  #refusals = [];
  #notice = Object.assign(el("div", "unsent-notice"), { role: "status", hidden: true });
  #shown = "";

  constructor({ workspace, signedInAs }) {
    Object.assign(this, { api: new Api(workspace), outbox: outboxOf(workspace), signedInAs });
    setInterval(() => this.#look(), LOOK_AGAIN_MS);
    document.addEventListener("visibilitychange", () => this.#look());
    for (const type of signedInAs ? ["keydown", "pointerdown", "wheel"] : [])
      addEventListener(type, () => this.#reportActivity(), { capture: true, passive: true });
    this.outbox.addEventListener("change", () => this.#showNotice());
    this.outbox.addEventListener("refusedLate", ({ detail }) => this.#refusals.push(detail));
    document.body.append(this.#notice);
    this.outbox.send();
  }

  /** A sign-in that has ended is dealt with by `Api`, as for any request. */
  async #look() {
    this.outbox.catchUp();
    const now = await this.api.get("/session").catch(() => this.signedInAs);
    if (now !== this.signedInAs) location.reload();
  }

  #reportActivity() {
    if (performance.now() - this.#reportedAt < ACTIVITY_MS) return;
    this.#reportedAt = performance.now();
    this.api.post("/session/activity").catch(() => (this.#reportedAt = -Infinity));
  }

  #showNotice() {
    const { othersWaiting, trouble } = this.outbox;
    const lines = [...new Set(othersWaiting)].map((person) => {
      const count = othersWaiting.filter((other) => other === person).length;
      return `Labels by ${person} not yet saved: ${count}. They are kept in this browser until ${person} signs in here.`;
    });
    if (trouble && this.outbox.size) lines.push(`Your labels wait in this browser. ${trouble}`);
    if (this.#refusals.length)
      lines.push(`Labels from an earlier visit that were not saved: ${this.#refusals.length}. ${this.#refusals[0]}`);
    const text = lines.join(" ");
    if (text === this.#shown) return;
    this.#shown = text;
    const close = Object.assign(el("button", "", "Close"), { onclick: () => (this.#notice.hidden = true) });
    this.#notice.hidden = !text;
    this.#notice.replaceChildren(`⚠ ${text}`, close);
  }
}
