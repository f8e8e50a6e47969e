// Zooming and panning the image on show, by wheel, drag, pinch, keys and buttons.

import { byId } from "../dom.js";
import { PREVIEW_SIZE, longestSide } from "../pictures.js";
import { coalesced } from "../server/polling.js";

/** Each is loaded only once the one before it has no more detail to show. */
const SIZES = [PREVIEW_SIZE, 4096, 16384];
/** Screen pixels for one of the image's, at the closest. */
const CLOSEST = 4;
const PAN = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Zoom {
  #frame;
  #image = null;
  #load;
  #report;
  /** Relative to the whole image fitted into the frame, and to the frame's centre. */
  #view = { scale: 1, x: 0, y: 0 };
  #pointers = new Map();

  constructor(frame, report) {
    [this.#frame, this.#report] = [frame, report];
    const on = (type, handle) => frame.addEventListener(type, handle, { passive: false });
    on("wheel", (event) => {
      event.preventDefault();
      const speed = event.ctrlKey ? 0.01 : 0.002; // a trackpad's pinch comes with Ctrl
      this.#zoom(Math.exp(-speed * event.deltaY), this.#place(event));
    });
    on("dblclick", (event) => this.#zoom(this.#view.scale > 1 ? 0 : 4, this.#place(event)));
    on("pointerdown", (event) => {
      frame.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, this.#place(event));
    });
    on("pointermove", (event) => this.#drag(event));
    on("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
    for (const [name, factor] of Object.entries({ in: 2, out: 0.5, fit: 0 })) {
      byId(`zoom-${name}`).addEventListener("click", (event) => {
        this.#zoom(factor);
        if (event.detail) event.currentTarget.blur(); // or the Enter after a name would press it
      });
    }
    new ResizeObserver(() => this.#draw()).observe(frame);
  }

  /** `load` gives the same image with a longest side of at most the size that it is asked for. */
  show(image, load) {
    [this.#image, this.#load, this.#view] = [image, load, { scale: 1, x: 0, y: 0 }];
    this.#frame.replaceChildren(...(image ? [image] : []));
    byId("zoom").hidden = !image;
    this.#draw();
  }

  /** Act on a key, and say whether it was one of the zoom's. */
  press({ key, shiftKey }) {
    if (key === "+" || key === "=") this.#zoom(2);
    else if (key === "Escape" && this.#view.scale > 1) this.#zoom(0);
    else if (shiftKey && key in PAN) this.#pan(...PAN[key].map((step) => 120 * step));
    else return false;
    return true;
  }

  /** Screen pixels for one of the image's, when it is whole. */
  get #fit() {
    const { offsetWidth, offsetHeight, naturalWidth, naturalHeight } = this.#image;
    return Math.min(offsetWidth / naturalWidth, offsetHeight / naturalHeight);
  }

  /** The size to ask for next, or undefined if the image has all its pixels. */
  get #nextSize() {
    const at = SIZES.indexOf(longestSide(this.#image));
    return at < 0 || this.#image.dataset.whole ? undefined : SIZES[at + 1];
  }

  #place({ clientX, clientY }) {
    const { left, top, width, height } = this.#frame.getBoundingClientRect();
    return { x: clientX - left - width / 2, y: clientY - top - height / 2 };
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const now = this.#place(event);
    this.#pointers.set(event.pointerId, now);
    const [other] = [...this.#pointers.values()].filter((point) => point !== now);
    if (!other) return this.#pan(now.x - before.x, now.y - before.y);
    const [from, to] = [before, now].map(({ x, y }) => Math.hypot(x - other.x, y - other.y));
    if (from && to) this.#zoom(to / from, other);
  }

  #pan(right, down) {
    this.#view.x += right;
    this.#view.y += down;
    this.#draw();
  }

  /** The point `at` stays where it is. */
  #zoom(factor, at = { x: 0, y: 0 }) {
    if (!this.#image) return;
    const { scale, x, y } = this.#view;
    const next = clamp(scale * factor, 1, Math.max(4, CLOSEST / this.#fit));
    const moved = (offset, fixed) => fixed + ((offset - fixed) * next) / scale;
    this.#view = { scale: next, x: moved(x, at.x), y: moved(y, at.y) };
    this.#draw();
    this.#sharpen();
  }

  #sharpen = coalesced(async () => {
    const [image, { scale }] = [this.#image, this.#view];
    const size = image && scale > 1 && scale * this.#fit * devicePixelRatio > 1 && this.#nextSize;
    if (!size) return;
    byId("zoom").ariaBusy = true;
    const sharper = await this.#load(size).catch((error) => {
      if (image === this.#image) this.#report(`Full detail didn't load. ${error.message}`);
    });
    byId("zoom").ariaBusy = false;
    if (!sharper || image !== this.#image) return;
    if (longestSide(sharper) < size) sharper.dataset.whole = true;
    this.#frame.replaceChildren((this.#image = sharper));
    this.#draw();
    this.#sharpen();
  });

  #draw() {
    const [image, view, frame] = [this.#image, this.#view, this.#frame];
    if (!image?.offsetWidth) return;
    const pixel = view.scale * this.#fit;
    const within = (offset, side, room) => {
      const spare = Math.max(0, (side * pixel - room) / 2);
      return clamp(offset, -spare, spare);
    };
    view.x = within(view.x, image.naturalWidth, frame.clientWidth);
    view.y = within(view.y, image.naturalHeight, frame.clientHeight);
    image.style.transform = `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;
    frame.classList.toggle("zoomed", view.scale > 1);
    for (const name of ["out", "fit"]) byId(`zoom-${name}`).hidden = view.scale === 1;
  }
}
