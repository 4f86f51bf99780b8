// Requests to the app's own routes, for one workspace.

/** Who is at this tab: their `name`, and `signedInAs` if there are accounts. Requests wait until it is known. */
export const tab = {};

let resolveIntroduced;
export const introduced = new Promise((resolve) => (resolveIntroduced = resolve));
let leaving = false;

export function introduce({ name, signedInAs }) {
  Object.assign(tab, { name, signedInAs });
  resolveIntroduced();
}

/** The form sends the person back here, straight away if someone has signed in from another tab. */
function leaveToSignIn() {
  if (!leaving) location.replace(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
  leaving = true;
  throw new Error("You are signed out. Sign in again to carry on: your labels are kept.");
}

export class Api {
  constructor(workspace) {
    this.base = `/api/${workspace}`;
  }

  /** Throws an Error with a message for the user. It has `refused` set if the server itself said no. */
  async ask(path, options) {
    await introduced;
    const headers = { ...options?.headers, "Labeltool-Person": encodeURIComponent(tab.name) };
    const reply = await fetch(this.base + path, { ...options, headers }).catch(() => {
      throw new Error("The app is not answering. Trying again…");
    });
    if (reply.status === 401) leaveToSignIn();
    if (!reply.ok) throw Object.assign(new Error(await reply.text()), { refused: true });
    return reply;
  }

  async get(path) {
    return (await this.ask(path)).json();
  }

  async post(path, body = {}) {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    return (await this.ask(path, options)).json();
  }

  async picture(view, name) {
    return (await this.ask(`/photos/${view.sha256}/${name}`)).blob();
  }

  async overlay(view, version, method) {
    const reply = await this.ask(`/photos/${view.sha256}/${version}/${encodeURIComponent(method)}.png`);
    return { blob: await reply.blob(), caption: decodeURIComponent(reply.headers.get("X-Caption")) };
  }
}
