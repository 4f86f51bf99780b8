// The stopwatch that labelling.py puts in both tools' pages. A photo is known by the SHA-256 in its address, which is
// followed from the download through blobs, bitmaps and off-screen canvases to the canvas that a person sees.
({ canvasIn, keys }) => {
  const watch = (window.stopwatch = { pressedAt: [], shown: [] });
  const hashes = new WeakMap();
  const byBlobUrl = new Map();
  const seen = new Set();
  const hashIn = (url) => byBlobUrl.get(url) ?? /[0-9a-f]{64}/.exec(url ?? "")?.[0];
  const tagged = (thing, hash) => (hashes.set(thing, hash), thing);

  const after = (owner, name, then) => {
    const original = owner[name];
    owner[name] = function (...given) {
      return then(original.apply(this, given), this, ...given);
    };
  };

  after(Response.prototype, "blob", async (blob, reply) => tagged(await blob, hashIn(reply.url)));
  after(window, "createImageBitmap", async (bitmap, _, blob) => tagged(await bitmap, hashes.get(blob)));
  after(URL, "createObjectURL", (url, _, blob) => (byBlobUrl.set(url, hashes.get(blob)), url));
  after(XMLHttpRequest.prototype, "open", (_, request) => {
    request.addEventListener("readystatechange", () => {
      if (request.responseType === "blob" && request.response) tagged(request.response, hashIn(request.responseURL));
    });
  });

  after(CanvasRenderingContext2D.prototype, "drawImage", (_, { canvas }, source) => {
    const hash = hashes.get(source) ?? hashIn(source.src);
    if (!hash || seen.has(hash) || source.naturalWidth === 0) return;
    tagged(canvas, hash);
    if (!canvas.closest(canvasIn) || canvas.width < 100) return;
    if (!canvas.checkVisibility({ visibilityProperty: true, opacityProperty: true })) return;
    seen.add(hash);
    requestAnimationFrame(() => watch.shown.push({ hash, at: performance.now() }));
  });

  addEventListener("keydown", (event) => keys.includes(event.key) && watch.pressedAt.push(event.timeStamp), true);
}
