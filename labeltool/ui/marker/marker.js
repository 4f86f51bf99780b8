// Boxes and clicks on a photo. While it is on the page the browser owns the marks, so a slow rerun loses none.
// An area is [left, top, right, bottom] in fractions of the photo. A click's area has no width or height.

const SMALLEST_PX = 5;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const spanning = ([x, y], [u, v]) => [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)];
const apart = (one, other) => Math.hypot(one.area[0] - other.area[0], one.area[1] - other.area[1]);
const between = (a, middle, b) => apart(a, middle) + apart(middle, b) < 1.05 * apart(a, b);

function moved([left, top, right, bottom], [dx, dy]) {
  [dx, dy] = [clamp(dx, -left, 1 - right), clamp(dy, -top, 1 - bottom)];
  return [left + dx, top + dy, right + dx, bottom + dy].map((edge) => clamp(edge, 0, 1));
}

function resized([left, top, right, bottom], [dx, dy]) {
  return spanning([left, top], [clamp(right + dx, 0, 1), clamp(bottom + dy, 0, 1)]);
}

/** Clicks keep their order, except that one which was missed takes its place in the row. */
function withClick(marks, click) {
  const row = marks.filter((mark) => mark.tool === click.tool);
  const next = row.find((mark, at) =>
    at ? between(row[at - 1], click, mark) : row[1] && between(click, mark, row[1]),
  );
  return marks.toSpliced(next ? marks.indexOf(next) : marks.length, 0, click);
}

class Marker {
  past = [];
  chosen = null;
  zoom = 1;

  constructor(root, { marks, photo, tools }) {
    const find = (this.find = (selector) => root.querySelector(selector));
    Object.assign(this, { root, marks, kept: marks, tool: tools[0]?.id, sheet: find(".sheet") });
    find("img").onload = ({ target }) => {
      this.sheet.style.setProperty("--aspect", target.naturalWidth / target.naturalHeight);
      root.dataset.ready = true;
    };
    find("img").src = photo;
    find(".undo").onclick = () => this.undo();
    find(".delete").onclick = () => this.remove();
    find(".in").onclick = () => this.zoomBy(1.5);
    find(".out").onclick = () => this.zoomBy(1 / 1.5);
    this.sheet.onpointerdown = (event) => event.button === 0 && this.tool && this.press(event);
    root.onkeydown = (event) => this.type(event);
  }

  update({ data, setStateValue }) {
    const changed = JSON.stringify(data.tools) !== JSON.stringify(this.data?.tools);
    Object.assign(this, { data, setStateValue });
    if (!this.toolOf(this)) this.tool = data.tools[0]?.id;
    this.root.classList.toggle("viewing", !this.tool);
    if (changed) this.find(".tools").replaceChildren(...data.tools.map((tool) => this.buttonFor(tool)));
    this.root.style.height = data.height;
    this.draw();
  }

  toolOf({ tool }) {
    return this.data.tools.find(({ id }) => id === tool);
  }

  buttonFor({ id }) {
    const button = Object.assign(document.createElement("button"), { role: "radio" });
    button.onclick = () => {
      this.tool = id;
      this.draw();
    };
    return button;
  }

  pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.sheet.getBoundingClientRect();
    return [clamp((clientX - left) / width, 0, 1), clamp((clientY - top) / height, 0, 1)];
  }

  press(event) {
    const start = this.pointOf(event);
    const held = this.marks.find(({ id }) => id === event.target.dataset.id);
    const reshape = held ? this.grip(held, event) : this.begin(start);
    this.sheet.setPointerCapture(event.pointerId);
    this.sheet.onpointermove = (to) => this.reshape(reshape(this.pointOf(to).map((at, axis) => at - start[axis])));
    this.sheet.onlostpointercapture = () => {
      this.sheet.onpointermove = null;
      this.keep();
    };
    event.preventDefault();
    this.sheet.focus({ preventScroll: true });
    this.draw();
  }

  /** Like `begin`, it returns the mark's area for each distance that the pointer may travel. */
  grip(mark, { target, clientX, clientY }) {
    const { right, bottom } = target.getBoundingClientRect();
    const byCorner = this.chosen === mark.id && !this.toolOf(mark).click && clientX > right - 4 && clientY > bottom - 4;
    this.chosen = mark.id;
    return (by) => (byCorner ? resized : moved)(mark.area, by);
  }

  begin(start) {
    const { id: tool, click, single } = this.toolOf(this);
    const mark = { id: Math.random().toString(36).slice(2), tool, area: spanning(start, start) };
    const others = this.marks.filter((other) => !single || other.tool !== tool);
    this.marks = click ? withClick(others, mark) : [...others, mark];
    this.chosen = mark.id;
    return (by) => (click ? moved : resized)(mark.area, by);
  }

  reshape(area) {
    this.marks = this.marks.map((mark) => (mark.id === this.chosen ? { ...mark, area } : mark));
    this.draw();
  }

  /** End one change. A box too small to see was a slip of the mouse. */
  keep() {
    const mark = this.marks.find(({ id }) => id === this.chosen);
    const was = this.kept.find(({ id }) => id === this.chosen);
    if (
      mark &&
      !this.toolOf(mark).click &&
      this.sidePx(mark) < Math.min(SMALLEST_PX, was ? this.sidePx(was) - 0.01 : Infinity)
    ) {
      this.marks = this.kept;
    }
    if (JSON.stringify(this.marks) !== JSON.stringify(this.kept)) {
      this.past.push(this.kept);
      this.send();
    }
    this.draw();
  }

  sidePx({ area: [left, top, right, bottom] }) {
    return Math.min((right - left) * this.sheet.clientWidth, (bottom - top) * this.sheet.clientHeight);
  }

  send() {
    this.kept = this.marks;
    this.setStateValue("marks", this.marks);
  }

  undo() {
    this.marks = this.past.pop() ?? this.marks;
    this.send();
    this.sheet.focus({ preventScroll: true });
    this.draw();
  }

  remove() {
    this.marks = this.marks.filter(({ id }) => id !== this.chosen);
    this.sheet.focus({ preventScroll: true });
    this.keep();
  }

  type(event) {
    const [mark, arrow] = [this.marks.find(({ id }) => id === this.chosen), ARROWS[event.key]];
    if (event.key === "z" && (event.ctrlKey || event.metaKey)) this.undo();
    else if (mark && ["Delete", "Backspace"].includes(event.key)) this.remove();
    else if (mark && arrow) {
      const by = [arrow[0] / this.sheet.clientWidth, arrow[1] / this.sheet.clientHeight];
      this.reshape((event.shiftKey && !this.toolOf(mark).click ? resized : moved)(mark.area, by));
      this.keep();
    } else return;
    event.preventDefault();
  }

  zoomBy(factor) {
    this.zoom = clamp(this.zoom * factor, 1, 8);
    this.sheet.style.setProperty("--zoom", this.zoom);
    this.find(".chosen")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  draw() {
    const rows = this.data.tools.map((tool) => this.marks.filter((mark) => mark.tool === tool.id));
    this.data.tools.forEach((tool, at) => {
      const button = this.find(".tools").children[at];
      button.textContent = tool.single ? tool.name : `${tool.name} · ${rows[at].length}`;
      button.ariaChecked = tool.id === this.tool;
    });
    this.find(".marks").replaceChildren(...rows.flatMap((row) => row.map((mark, at) => this.shapeOf(mark, at + 1))));
    this.find(".undo").disabled = !this.past.length;
    this.find(".delete").disabled = !this.find(".chosen");
  }

  shapeOf(mark, number) {
    const [shape, tag, tool] = [document.createElement("div"), document.createElement("span"), this.toolOf(mark)];
    const [left, top, right, bottom] = mark.area.map((edge) => 100 * edge);
    shape.style.cssText = `left: ${left}%; top: ${top}%; width: ${right - left}%; height: ${bottom - top}%`;
    const looks = { mark: true, point: tool.click, dashed: tool.dashed, chosen: mark.id === this.chosen };
    shape.className = Object.keys(looks)
      .filter((look) => looks[look])
      .join(" ");
    shape.dataset.id = mark.id;
    tag.textContent = this.data.names[mark.id] || (tool.single ? tool.name : number);
    if (mark.tool === this.tool || mark.id in this.data.names) shape.append(tag);
    return shape;
  }
}

export default function (host) {
  const root = host.parentElement.querySelector(".marker");
  (root.marker ??= new Marker(root, host.data)).update(host);
}
