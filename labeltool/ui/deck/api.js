// Requests to the app's own routes, for one workspace.

export class Api {
  constructor(workspace) {
    this.base = `/api/${workspace}`;
  }

  /** Throws an Error with a message for the user. It has `refused` set if the server itself said no. */
  async ask(path, options) {
    const reply = await fetch(this.base + path, options).catch(() => {
      throw new Error("The app is not answering. Trying again…");
    });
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
