// "None of these", and the class that a reviewer may propose with it.

import { byId, offer, say } from "../../dom.js";
import { printable, quoted } from "../../format.js";
import { named } from "./choices.js";

const [form, field, existing] = ["none-form", "proposed", "none-existing"].map(byId);

/** It takes the place of the list of classes, so the image stays in sight. */
export class Proposal {
  #card = null;

  /** `decide` gets the event, the card, the label's fields and its name. */
  constructor(decide) {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.open) return;
      const proposed = printable(field.value) || undefined;
      const label = proposed && named(this.#card.classes, proposed);
      const name = proposed ? `None: ${proposed}` : "None of these";
      if (label) this.#query(label);
      else decide(event, this.#card, { none_of_these: true, proposed }, name);
    });
    existing.addEventListener("click", (event) => {
      decide(event, this.#card, { label: existing.value }, existing.value);
    });
    field.addEventListener("input", () => this.#query(null));
    form.addEventListener("keydown", ({ key }) => key === "Escape" && this.close());
    byId("none-cancel").addEventListener("click", () => this.close());
  }

  get open() {
    return Boolean(this.#card);
  }

  show(card, text) {
    this.#card = card;
    this.#query(null);
    form.hidden = false;
    field.value = text;
    field.focus();
  }

  close() {
    const focused = form.contains(document.activeElement);
    this.#card = null;
    form.hidden = true;
    field.value = "";
    if (focused) byId("choices").focus({ preventScroll: true });
  }

  #query(label) {
    say(
      byId("none-notice"),
      label ? `${quoted(label)} is a class already. Is it that?` : "",
      "warn",
    );
    offer(existing, label && `Label as ${label}`);
    byId("none-save").hidden = Boolean(label);
    if (!label) return;
    existing.value = label;
    existing.focus();
  }
}
