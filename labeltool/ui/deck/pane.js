// One photo on screen, with its pad boxes and perhaps an overlay, whole or zoomed.

import { el } from "./dom.js";

const ZOOM = 2.5;
const SMALLEST_BOX = 0.004;

export class Pane {
  #scene = null;
  #pointer = null;
  #drag = null;
  /** In CSS pixels. Asking the canvas while drawing would make the browser lay out the page there and then. */
  #size = [0, 0];

  constructor(parent) {
    this.canvas = el("canvas");
    this.heading = el("strong");
    this.caption = el("figcaption");
    this.element = el("figure", "pane", this.heading, el("div", "frame", this.canvas), this.caption);
    parent.append(this.element);
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = [contentRect.width, contentRect.height];
      this.#draw();
    }).observe(this.canvas);
    this.canvas.onpointerdown = (event) => this.#startBox(event);
    this.canvas.onpointermove = (event) => this.#move(event);
    this.canvas.onpointerup = () => this.#endBox();
  }

  /**
   * `scene` has `photo` and `boxes`, and may have `zoomed`, `overlay` and `opacity`. With `onbox`, a drag makes a box
   * of left, top, right and bottom as fractions of the photo, such as `marks` holds.
   */
  show(scene) {
    if (scene?.photo !== this.#scene?.photo) this.#drag = null;
    this.#scene = scene;
    this.canvas.style.cursor = scene?.onbox ? "crosshair" : "";
    this.#draw();
  }

  #startBox(event) {
    if (!this.#scene?.onbox || !this.#scene.photo || event.button) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.#drag = [this.#onPhoto(event), this.#onPhoto(event)];
  }

  #move(event) {
    if (this.#drag) this.#drag[1] = this.#onPhoto(event);
    else this.#pointer = [event.offsetX / this.canvas.clientWidth, event.offsetY / this.canvas.clientHeight];
    if (this.#drag || (this.#scene?.zoomed && !this.#scene.boxes.length)) this.#draw();
  }

  #endBox() {
    const box = this.#dragged;
    this.#drag = null;
    if (box && Math.min(box[2] - box[0], box[3] - box[1]) > SMALLEST_BOX) this.#scene.onbox(box);
    this.#draw();
  }

  get #dragged() {
    return (
      this.#drag &&
      [Math.min, Math.max].flatMap((pick) => [0, 1].map((axis) => pick(...this.#drag.map((point) => point[axis]))))
    );
  }

  #onPhoto({ offsetX, offsetY }) {
    const place = this.#place();
    return [offsetX, offsetY].map((at, axis) =>
      Math.min(1, Math.max(0, (at * devicePixelRatio - place[axis]) / place[axis + 2])),
    );
  }

  #draw() {
    const { canvas } = this;
    const [width, height] = this.#size.map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    pen.clearRect(0, 0, width, height);
    if (!this.#scene?.photo?.width) return;
    const { photo, overlay, opacity, boxes, marks = [] } = this.#scene;
    const place = this.#place();
    pen.drawImage(photo, ...place);
    if (overlay?.width) {
      pen.globalAlpha = opacity;
      pen.drawImage(overlay, ...place);
      pen.globalAlpha = 1;
    }
    const [left, top, across, down] = place;
    const drawn = [...marks, this.#dragged].filter(Boolean).map(([l, t, r, b]) => [
      [l, t],
      [r, t],
      [r, b],
      [l, b],
    ]);
    for (const box of [...boxes, ...drawn])
      outline(
        pen,
        box.map(([x, y]) => [left + x * across, top + y * down]),
      );
  }

  /** Where the photo goes on the canvas. A zoom closes in on the pads or, with none, follows the pointer. */
  #place() {
    const { photo, boxes, zoomed } = this.#scene;
    const room = [this.canvas.width, this.canvas.height];
    const size = [photo.width, photo.height];
    let scale = Math.min(room[0] / size[0], room[1] / size[1]);
    let centre = [0.5, 0.5];
    if (zoomed && boxes.length) {
      const spans = [0, 1]
        .map((axis) => boxes.flat().map((corner) => corner[axis]))
        .map((all) => [Math.min(...all), Math.max(...all)]);
      centre = spans.map(([low, high]) => (low + high) / 2);
      const fits = spans.map(([low, high], axis) => room[axis] / ((high - low) * size[axis] * 1.5));
      scale = Math.max(scale, Math.min(...fits, scale * 2 * ZOOM));
    } else if (zoomed) {
      centre = this.#pointer ?? centre;
      scale *= ZOOM;
    }
    const drawn = size.map((side) => side * scale);
    const corner = drawn.map((side, axis) => {
      const spare = room[axis] - side;
      return spare >= 0 ? spare / 2 : Math.min(0, Math.max(spare, room[axis] / 2 - centre[axis] * side));
    });
    return [...corner, ...drawn];
  }
}

/** White on black, so that it shows on any colour and tints none. */
function outline(pen, corners) {
  const path = new Path2D(`M${corners.join("L")}Z`);
  for (const [colour, width] of [
    ["#000", 3],
    ["#fff", 1.5],
  ]) {
    pen.strokeStyle = colour;
    pen.lineWidth = width * devicePixelRatio;
    pen.stroke(path);
  }
}
