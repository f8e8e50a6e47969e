// The rows of the policy form that each state a promise for one class.

import { byId, html } from "../../dom.js";
import { classPromises } from "../../promise.js";
import { GOALS, KIND_NAMES, tidy, typedNumber } from "./goals.js";

const list = byId("class-promises");

export class ClassPromises {
  classes = [];
  #changed;

  constructor(changed) {
    this.#changed = changed;
    list.addEventListener("input", changed);
    byId("add-promise").addEventListener("click", () => {
      list.append(this.#row({ kind: "max_miss", label: this.classes[0], rate: 0.05 }));
      list.lastChild.firstChild.focus();
      changed();
    });
  }

  /** `{max_miss, max_wrong}` as far as they are stated, or null while a row is at fault. */
  get promises() {
    const stated = {};
    let sound = true;
    for (const row of list.children) {
      const [kind, label, field] = row.querySelectorAll("select, input");
      const typed = typedNumber(field.value, 100);
      const again = Object.hasOwn(stated[kind.value] ?? {}, label.value);
      const fault = again || !GOALS.target_error.allows(typed);
      field.ariaInvalid = fault;
      sound &&= !fault;
      stated[kind.value] = { ...stated[kind.value], [label.value]: tidy(typed / 100) };
    }
    return sound ? stated : null;
  }

  set promises(intent) {
    list.replaceChildren(...classPromises(intent).map((promise) => this.#row(promise)));
  }

  #row({ kind, label, rate }) {
    const select = (name, options, chosen) =>
      html(
        "select",
        { "aria-label": name },
        ...options.map(([value, text]) => new Option(text, value, false, value === chosen)),
      );
    const click = ({ target }) => {
      target.closest("li").remove();
      byId("add-promise").focus();
      this.#changed();
    };
    const classes = this.classes.map((name) => [name, name]);
    const field = { "aria-label": "At most, in percent", inputmode: "decimal" };
    return html(
      "li",
      {},
      select("Kind of error", Object.entries(KIND_NAMES), kind),
      select("Class", classes, label),
      html("input", { ...field, type: "text", value: tidy(100 * rate) }),
      html("span", { class: "quiet" }, "%"),
      html("button", { type: "button", class: "small", click }, "Remove"),
    );
  }
}
