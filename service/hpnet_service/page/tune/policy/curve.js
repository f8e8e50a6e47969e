// The risk-coverage chart.

import { svg } from "../../dom.js";
import { percent } from "../../format.js";

const MARGIN = { left: 48, right: 18, top: 14, bottom: 44 };

/** The round step that cuts 0 to `most` into at most five parts. */
function stepFor(most) {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => 5 * step >= most);
}

const multiples = (step, last) => Array.from({ length: last + 1 }, (_, index) => index * step);

export class Curve {
  #frame;
  #shown = null;

  /** `pick` is given the point that the pointer presses or drags over. */
  constructor(frame, pick) {
    this.#frame = frame;
    new ResizeObserver(() => this.#draw()).observe(frame);
    const follow = (event) => {
      if (!this.#shown?.points.length) return;
      const { left, width } = frame.getBoundingClientRect();
      const at = (event.clientX - left - MARGIN.left) / (width - MARGIN.left - MARGIN.right);
      const gap = (point) => Math.abs(point.coverage - at);
      pick(this.#shown.points.reduce((best, point) => (gap(point) < gap(best) ? point : best)));
    };
    // A finger that is scrolling past must not move the policy, so only a mouse drags.
    frame.addEventListener("click", follow);
    frame.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" && event.buttons === 1) follow(event);
    });
  }

  /** `served` and `preview` are policies; `preview` may be null. */
  show(points, served, preview) {
    this.#shown = { points, served, preview };
    this.#draw();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.#frame;
    if (!this.#shown || !width) return;
    const { points, served, preview } = this.#shown;
    const target = (preview ?? served).intent.target_error;
    // One early mistake among a handful of images would flatten all the rest.
    const errors = points.filter((point) => point.coverage > 0.1).map((point) => point.error);
    const most = 1.05 * Math.max(0.005, ...errors);
    const step = stepFor(most);
    const levels = multiples(step, Math.ceil(most / step));
    const [right, floor, top] = [width - MARGIN.right, height - MARGIN.bottom, levels.at(-1)];
    const x = (coverage) => MARGIN.left + coverage * (right - MARGIN.left);
    const y = (error) => floor - Math.min(error / top, 1) * (floor - MARGIN.top);
    const rule = (error, kind) =>
      svg("line", { class: kind, x1: x(0), x2: x(1), y1: y(error), y2: y(error) });
    const text = (words, x, y, anchor, kind) =>
      svg("text", { x, y, "text-anchor": anchor, class: kind }, words);
    const mark = (policy, kind, r) => {
      const [cx, cy] = [x(1 - policy.expected_reject_rate), y(policy.expected_error ?? 0)];
      const stem = svg("line", { x1: cx, x2: cx, y1: cy, y2: floor });
      return svg("g", { class: kind }, stem, svg("circle", { cx, cy, r }));
    };
    const line = points.map((point) => `${x(point.coverage)},${y(point.error)}`).join(" ");
    const [first, last] = [points[0], points.at(-1)].map((point) => x(point?.coverage ?? 0));
    const aimed = target != null && target <= top;

    this.#frame.replaceChildren(
      svg(
        "svg",
        { width, height, "aria-hidden": "true" },
        ...levels.map((error) => rule(error, "grid")),
        ...levels.map((error) => text(percent(error), x(0) - 8, y(error) + 4, "end")),
        ...multiples(0.2, 5).map((share) => text(percent(share), x(share), floor + 18, "middle")),
        text("Coverage: the share of images accepted", x(0.5), height - 4, "middle"),
        svg("polygon", { class: "area", points: `${first},${floor} ${line} ${last},${floor}` }),
        svg("polyline", { class: "line", points: line }),
        aimed && rule(target, "target"),
        aimed && text(`Target ${percent(target)}`, x(0) + 6, y(target) - 5, "start", "target"),
        mark(served, "served", 8),
        preview && mark(preview, "preview", 5.5),
      ),
    );
  }
}
