// One photo on screen, with its pad boxes and perhaps an overlay, whole or zoomed.

import { el } from "./dom.js";

const ZOOM = 2.5;

export class Pane {
  #scene = null;
  #pointer = null;

  constructor(parent) {
    this.canvas = el("canvas");
    this.heading = el("strong");
    this.caption = el("figcaption");
    this.element = el("figure", "pane", this.heading, el("div", "frame", this.canvas), this.caption);
    parent.append(this.element);
    new ResizeObserver(() => this.#draw()).observe(this.canvas);
    this.canvas.onpointermove = this.canvas.onpointerleave = (event) => {
      const { clientWidth, clientHeight } = this.canvas;
      this.#pointer = event.type === "pointermove" ? [event.offsetX / clientWidth, event.offsetY / clientHeight] : null;
      if (this.#scene?.zoomed && !this.#scene.boxes.length) this.#draw();
    };
  }

  /** `scene` has `photo`, `boxes` and `zoomed`, and may have `overlay` and `opacity`. */
  show(scene) {
    this.#scene = scene;
    this.#draw();
  }

  #draw() {
    const { canvas } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    pen.clearRect(0, 0, width, height);
    if (!this.#scene?.photo?.width) return;
    const { photo, overlay, opacity, boxes } = this.#scene;
    const place = this.#place();
    pen.drawImage(photo, ...place);
    if (overlay?.width) {
      pen.globalAlpha = opacity;
      pen.drawImage(overlay, ...place);
      pen.globalAlpha = 1;
    }
    const [left, top, across, down] = place;
    for (const box of boxes) outline(pen, box.map(([x, y]) => [left + x * across, top + y * down]));
  }

  /** Where the photo goes on the canvas. A zoom closes in on the pads or, with none, follows the pointer. */
  #place() {
    const { photo, boxes, zoomed } = this.#scene;
    const room = [this.canvas.width, this.canvas.height];
    const size = [photo.width, photo.height];
    let scale = Math.min(room[0] / size[0], room[1] / size[1]);
    let centre = [0.5, 0.5];
    if (zoomed && boxes.length) {
      const spans = [0, 1].map((axis) => boxes.flat().map((corner) => corner[axis])).map((all) => [Math.min(...all), Math.max(...all)]);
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
  for (const [colour, width] of [["#000", 3], ["#fff", 1.5]]) {
    pen.strokeStyle = colour;
    pen.lineWidth = width * devicePixelRatio;
    pen.stroke(path);
  }
}
