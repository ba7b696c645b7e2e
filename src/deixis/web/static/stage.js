// A picture with boxes on it, which are in the pixels of the upright image.

import { $, make } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const area = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
const within = (value, low, high) => Math.min(Math.max(value, low), high);
const holds = ([x1, y1, x2, y2], [x, y]) => x1 <= x && x <= x2 && y1 <= y && y <= y2;

export class Stage {
  constructor(element) {
    this.element = element;
  }

  show(source, width, height) {
    Object.assign(this, { width, height });
    $("img", this.element).src = source;
    this.element.style.setProperty("--ratio", width / height);
    this.element.hidden = false;
  }

  /** Each mark has a `box`, and may have a `caption` and a `look`. Returns their elements. */
  draw(marks, polygons = []) {
    this.element.querySelectorAll(":scope > :not(img)").forEach((old) => old.remove());
    const masks = this.element.appendChild(document.createElementNS(SVG, "svg"));
    masks.setAttribute("viewBox", `0 0 ${this.width} ${this.height}`);
    for (const points of polygons) {
      masks.appendChild(document.createElementNS(SVG, "polygon")).setAttribute("points", points.join(" "));
    }
    const largestFirst = marks.toSorted((a, b) => area(b.box) - area(a.box));
    return marks.map((mark) => {
      const element = make("div", `box ${mark.look ?? ""}`, make("span", "", mark.caption ?? ""));
      const [x1, y1, x2, y2] = this.shares(mark.box);
      const size = { width: `${x2 - x1}%`, height: `${y2 - y1}%` };
      const zIndex = largestFirst.indexOf(mark) + 1; // So that a small box can be reached.
      Object.assign(element.style, { left: `${x1}%`, top: `${y1}%`, ...size, zIndex });
      return this.element.appendChild(element);
    });
  }

  shares(box) {
    return box.map((value, n) => (100 * value) / (n % 2 ? this.height : this.width));
  }
}

/** A stage whose boxes can be drawn, selected, moved, resized and removed. Each keeps its number. */
export class Editor extends Stage {
  objects = [];
  removed = [];
  selected = null;
  #count = 0;

  /** `marks` gives what results add: each has the `object` that it restyles, or a `box` of its own. */
  constructor(element, onChange, marks) {
    super(element);
    Object.assign(this, { onChange, marks });
    element.addEventListener("pointerdown", (event) => event.button === 0 && this.#drag(event));
    element.addEventListener("keydown", (event) => this.#key(event));
  }

  show(...picture) {
    Object.assign(this, { objects: [], removed: [], selected: null });
    this.#count = 0;
    super.show(...picture);
    this.render();
  }

  add({ box, label }) {
    this.objects.push({ number: ++this.#count, box, label });
    return this.objects.at(-1);
  }

  select(own) {
    this.selected = own;
    this.render();
  }

  remove() {
    if (this.selected) this.removed.push(this.selected);
    this.objects = this.objects.filter((own) => own !== this.selected);
    this.select(null);
  }

  restore() {
    if (!this.removed.length) return;
    this.objects = [...this.objects, this.removed.at(-1)].sort((a, b) => a.number - b.number);
    this.select(this.removed.pop());
  }

  render(focus = false) {
    this.onChange();
    const added = this.marks();
    const marks = this.objects.map((own) => {
      const [more, selected] = [added.find(({ object }) => object === own), own === this.selected];
      const caption = [own.number, selected && own.label, more?.caption].filter(Boolean).join(" ");
      return { box: own.box, caption, look: selected ? "lit selected" : more?.look };
    });
    this.draw([...marks, ...added.filter(({ object }) => !object)]).forEach((element, n) => {
      const own = this.objects[n];
      if (!own) return;
      Object.assign(element, { own, tabIndex: 0, role: "button", title: own.label ?? "your box" });
      if (focus && own === this.selected) element.focus({ preventScroll: true });
    });
    if (!this.selected) return;
    // It lies above every box, so that none can hide it.
    const [handle, [, , x, y]] = [make("div", "handle"), this.shares(this.selected.box)];
    Object.assign(this.element.appendChild(handle).style, { left: `${x}%`, top: `${y}%` });
  }

  #point({ clientX, clientY }) {
    const { left, top, width, height } = this.element.getBoundingClientRect();
    return [
      Math.round(within((clientX - left) / width, 0, 1) * this.width),
      Math.round(within((clientY - top) / height, 0, 1) * this.height),
    ];
  }

  #moved([x1, y1, x2, y2], dx, dy) {
    [dx, dy] = [within(dx, -x1, this.width - x2), within(dy, -y1, this.height - y2)];
    return [x1 + dx, y1 + dy, x2 + dx, y2 + dy];
  }

  #drag(down) {
    const [start, resizing] = [this.#point(down), down.target.matches(".handle")];
    const hit = down.target.closest(".box")?.own ?? null;
    // A drag that starts outside the selected box draws a new one, since large boxes cover everything.
    let own = resizing || (this.selected && holds(this.selected.box, start)) ? this.selected : null;
    const [before, listening] = [own?.box, new AbortController()];
    let dragged = false;
    const move = (event) => {
      dragged ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 5;
      if (!dragged) return;
      const [[x, y], [u, v]] = [this.#point(event), resizing ? before : start];
      const spanned = [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)];
      const box = before && !resizing ? this.#moved(before, x - u, y - v) : spanned;
      if (box[2] - box[0] < 2 || box[3] - box[1] < 2) return;
      own ??= this.add({ box });
      this.select(Object.assign(own, { box, label: null })); // Its class may no longer hold.
    };
    const end = () => {
      listening.abort();
      if (!dragged && !resizing) this.selected = hit === this.selected ? null : hit;
      this.render(true);
    };
    this.element.setPointerCapture(down.pointerId);
    for (const [name, handle] of Object.entries({ pointermove: move, pointerup: end, pointercancel: end })) {
      this.element.addEventListener(name, handle, { signal: listening.signal });
    }
  }

  #key(event) {
    const { own } = event.target;
    const arrow = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!own || !(arrow || ["Enter", " ", "Delete", "Backspace", "Escape"].includes(event.key))) return;
    event.preventDefault();
    this.selected = event.key === "Escape" ? null : own;
    if (arrow) own.box = this.#moved(own.box, ...arrow.map((d) => d * Math.ceil(this.width / 200)));
    if (["Delete", "Backspace"].includes(event.key)) this.remove();
    else this.render(true);
  }
}
