// Answers wait in the browser's own storage until the server says that it has committed them.
// Each has a key of its own, so tabs never overwrite each other, and the server ignores one that it already has.
// With accounts on, an answer is sent only while its own author is signed in, and waits for them until then.

import { Api, introduced, tab } from "./api.js";
import { sleep } from "./dom.js";

const BATCH = 200;
const RETRY_MS = 500;
/** An answer is not sent sooner than this, in case its key was the first of a scanner's. */
const GRACE_MS = 250;
const RETRACT_MS = 200;
const OVERDUE_MS = 2000;

const outboxes = new Map();

export function outboxOf(workspace) {
  if (!outboxes.has(workspace)) outboxes.set(workspace, new Outbox(workspace));
  return outboxes.get(workspace);
}

const fold = (name) => name.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
const isOwn = ({ answers }) => !tab.signedInAs || fold(answers[0].person) === fold(tab.name);

class Outbox extends EventTarget {
  trouble = null;
  #sending = null;
  #givenHere = new Set();

  constructor(workspace) {
    super();
    this.api = new Api(workspace);
    this.prefix = `labeltool:${workspace}:`;
  }

  get size() {
    return tab.signedInAs ? this.#entries().filter(isOwn).length : this.#keys().length;
  }

  /** The author of each answer that waits for someone else to sign in. */
  get othersWaiting() {
    const entries = tab.signedInAs ? this.#entries().filter((entry) => !isOwn(entry)) : [];
    return entries.flatMap(({ answers }) => answers.map(({ person }) => person));
  }

  /** The cards whose answers the server may not have yet. */
  get cardIds() {
    return this.#entries().flatMap(({ cards }) => cards);
  }

  /** These answers reach the server together, or not at all. */
  add(cards, answers) {
    const place = Number(this.#keys().at(-1)?.slice(this.prefix.length).split(":")[0] ?? 0) + 1;
    const key = `${this.prefix}${String(place).padStart(9, "0")}:${answers[0].uid}`;
    localStorage.setItem(key, JSON.stringify({ cards, answers, at: Date.now() }));
    for (const { uid } of answers) this.#givenHere.add(uid);
    this.send();
  }

  /** Forget answers that no tab can have sent yet. Return whether that was in time. */
  retract([{ uid }]) {
    const entry = this.#entries().find(({ answers }) => answers[0].uid === uid);
    if (!entry || Date.now() - entry.at > RETRACT_MS) return false;
    localStorage.removeItem(entry.key);
    this.dispatchEvent(new Event("change"));
    return true;
  }

  /** Resolves once nothing is waiting. */
  send() {
    this.dispatchEvent(new Event("change"));
    this.#sending ??= this.#drain();
    return this.#sending;
  }

  /** Tabs share the storage. Take up what another has not managed to send, and notice what it has. */
  catchUp() {
    if (this.#entries().some(({ at }) => Date.now() - at > OVERDUE_MS)) this.send();
    else this.dispatchEvent(new Event("change"));
  }

  async #drain() {
    await introduced;
    await sleep(0); // The next photo is drawn first.
    for (let batch; (batch = this.#entries().filter(isOwn).slice(0, BATCH)).length;) {
      await sleep(GRACE_MS);
      batch = batch.filter(({ key }) => localStorage.getItem(key));
      if (!batch.length) continue;
      try {
        const { refused } = await this.api.post("/answers", { answers: batch.flatMap(({ answers }) => answers) });
        for (const { key } of batch) localStorage.removeItem(key);
        for (const [uid, detail] of Object.entries(refused))
          this.dispatchEvent(new CustomEvent(this.#givenHere.has(uid) ? "refused" : "refusedLate", { detail }));
        this.trouble = null;
      } catch (error) {
        this.trouble = error.message;
      }
      this.dispatchEvent(new Event("change"));
      if (this.trouble) await sleep(RETRY_MS);
    }
    this.trouble = this.#sending = null;
  }

  #keys() {
    return Object.keys(localStorage)
      .filter((key) => key.startsWith(this.prefix))
      .sort();
  }

  #entries() {
    const stored = this.#keys().map((key) => ({ key, ...JSON.parse(localStorage.getItem(key)) }));
    return stored.filter(({ answers }) => answers); // Another tab may just have sent it.
  }
}
