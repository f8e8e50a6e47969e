// The list of several images, with a row for each.

import { byId, html, say } from "../dom.js";
import { belief, count, plural } from "../format.js";
import { isOutdated } from "./answer.js";

/** `[badge, tone, detail]` */
function outcome({ state, answer, fault, result }) {
  if (fault) return ["Failed", "bad", fault];
  if (!answer) return [state === "sending" ? "Sending" : "Waiting", "plain", ""];
  if (answer.label != null) {
    return ["Accepted", "good", `${answer.label} · ${belief(answer.confidence)}`];
  }
  if (result?.state === "answered") return ["Rejected", "warn", `Answered ${result.label} since`];
  if (result?.state !== "labelled") return ["Rejected", "warn", "Needs a person"];
  return ["Rejected", "warn", `Labelled ${result.label ?? "none of these"} by ${result.by}`];
}

export class Rows {
  #buttons = new Map();
  #select;

  /** `select` is given the upload whose row was pressed. */
  constructor(select) {
    this.#select = select;
  }

  list(uploads) {
    const button = (upload) =>
      html(
        "button",
        { type: "button", click: () => this.#select(upload) },
        html("span", { title: upload.name }, upload.name),
        html("span", { class: "badge" }),
        html("span", { class: "quiet" }),
      );
    this.#buttons = new Map(uploads.map((upload) => [upload, button(upload)]));
    const items = [...this.#buttons.values()].map((each) => html("li", {}, each));
    byId("rows").replaceChildren(...items);
    byId("batch").hidden = uploads.length < 2;
    for (const upload of uploads) this.draw(upload);
  }

  draw(upload, model) {
    const [, badge, about] = this.#buttons.get(upload).children;
    const [word, tone, detail] = outcome(upload);
    const outdated = upload.answer && isOutdated(upload.answer, model);
    say(badge, word, tone);
    about.textContent = outdated ? `${detail} · under an earlier policy` : detail;
  }

  mark(selected) {
    for (const [upload, button] of this.#buttons) button.ariaCurrent = upload === selected || null;
  }

  summarise(uploads) {
    const [total, done] = [uploads.all.length, uploads.count("done")];
    const tally = ["Accepted", "Rejected", "Failed"]
      .map((word) => [word, uploads.all.filter((upload) => outcome(upload)[0] === word).length])
      .filter(([, number]) => number)
      .map(([word, number]) => `${count(number)} ${word.toLowerCase()}`);
    const files = plural(total, "file");
    byId("batch-title").textContent = done < total ? `${count(done)} of ${files}` : files;
    byId("batch-tally").textContent = tally.join(" · ");
    Object.assign(byId("batch-progress"), { max: total, value: done, hidden: done === total });
    byId("batch-stop").hidden = !uploads.count("waiting");
  }
}
