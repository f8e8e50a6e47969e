// How many images a day people would have to label.

import { byId, say } from "../dom.js";
import { count, duration, percent, plural } from "../format.js";

const DAY = 86400;
const field = byId("volume");

export class Workload {
  #status = null;
  #typed = false;

  constructor(changed) {
    const update = () => {
      this.#typed = true;
      this.#explain();
      changed();
    };
    field.addEventListener("input", update);
    field.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or the form around it would apply the policy
      update();
    });
  }

  /** The review queue's status, which has the traffic and the settings. */
  set status(status) {
    this.#status = status;
    const { images_per_day } = status.traffic;
    const free = !this.#typed && document.activeElement !== field;
    if (free && images_per_day) field.value = Math.round(images_per_day);
    this.#explain();
  }

  /** Null while it can't be told. */
  reviews(rejectRate) {
    const images = field.valueAsNumber;
    if (!this.#status || !(images >= 0)) return null;
    if (!this.#status.enabled) return 0;
    const { sample_rate, audit_rate, audit_daily_limit } = this.#status;
    const queued = rejectRate * sample_rate;
    const audits = Math.min(images * audit_rate, audit_daily_limit);
    return images * queued + audits * (1 - queued); // an audit may be in the queue already
  }

  #explain() {
    if (!this.#status) return;
    const { enabled, sample_rate, audit, traffic } = this.#status;
    const { images, window_seconds } = traffic;
    let source = "Measured over the last day.";
    if (window_seconds < 0.95 * DAY) {
      source = `Extrapolated from ${plural(images, "image")} in ${duration(window_seconds)}.`;
    }
    if (!images) source = `No traffic yet, so ${count(field.valueAsNumber || 0)} is an example.`;
    const notes = [
      !this.#typed && source,
      !enabled && "Review is off, so no image goes to a person.",
      enabled && sample_rate < 1 && `Only ${percent(sample_rate)} of rejected images are queued.`,
      enabled && audit.rate > 0 && "Reviews include audits.",
    ];
    say(byId("volume-about"), notes.filter(Boolean).join(" "));
  }
}
