// Each photo's overlays and the audit of its evidence, fetched ahead of the reviewer.

const RETRY_MS = 1000;

export class Overlays {
  /** `arrived(view)` hears of each piece. */
  constructor(api, version, arrived, signal) {
    Object.assign(this, { api, version, arrived, signal });
  }

  /** It has `bitmap` and `caption`, as far as it has come. Asking for it starts the work. */
  map(view, method) {
    return this.#piece(view, method, async () => {
      const { blob, caption } = await this.api.overlay(view, this.version, method);
      return { bitmap: await createImageBitmap(blob), caption };
    });
  }

  /** It has `sentence`, `shares` and `off_target`, once it has come. */
  evidence(view) {
    return this.#piece(view, "evidence", () => this.api.get(`/photos/${view.sha256}/${this.version}/evidence`));
  }

  #piece(view, name, fetch) {
    const pieces = (view.overlays ??= {});
    if (pieces[name]) return pieces[name];
    const piece = (pieces[name] = {});
    const tell = () => this.signal.aborted || this.arrived(view);
    fetch()
      .then((found) => Object.assign(piece, found))
      .catch((error) => {
        piece.caption = error.message;
        if (!error.refused) setTimeout(() => (delete pieces[name], tell()), RETRY_MS);
      })
      .then(tell);
    return piece;
  }
}
