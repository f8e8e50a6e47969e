// The controls that state an intent: a goal, its value and the budget.

import { byId } from "../dom.js";
import { percent } from "../format.js";
import { GOALS, goalOf, tidy } from "./goals.js";

const [form, slider, field, budgetSlider] = ["policy", "goal-slider", "goal-value", "budget"].map(
  byId,
);

export class IntentForm {
  #goal = "threshold";
  #budget = 1; // kept apart from its slider, which would round the served one
  #curve = [];

  /** `shown` gives the policy on display, from which a newly chosen goal takes its value. */
  constructor(changed, shown) {
    const listen = (element, update) =>
      element.addEventListener("input", (event) => {
        update(event.target);
        this.#draw();
        changed();
      });
    listen(slider, () => (field.value = this.#stops[slider.valueAsNumber]));
    listen(field, () => {});
    listen(budgetSlider, () => (this.#budget = budgetSlider.valueAsNumber / 100));
    listen(byId("goals"), (radio) => {
      const [goal, policy] = [GOALS[radio.value], shown()];
      const stated = policy.intent[radio.value];
      this.#goal = radio.value;
      field.value = stated == null ? goal.from(policy) : tidy(stated * goal.scale);
    });
  }

  get #stops() {
    return GOALS[this.#goal].stops(this.#curve);
  }

  /** A number field would drop the comma of "1,5" and read 15. */
  get #typed() {
    const text = GOALS[this.#goal].scale === 100 ? field.value.replace(/%\s*$/, "") : field.value;
    return text.trim() ? Number(text.replace(",", ".")) : NaN;
  }

  /** Null while the field holds no number that the goal could take. */
  get goal() {
    const { allows, scale } = GOALS[this.#goal];
    return allows(this.#typed) ? { [this.#goal]: tidy(this.#typed / scale) } : null;
  }

  set goal(intent) {
    this.#goal = goalOf(intent);
    field.value = tidy(intent[this.#goal] * GOALS[this.#goal].scale);
    this.#draw();
  }

  get budget() {
    return this.#budget;
  }

  set budget(budget) {
    this.#budget = budget;
    this.#draw();
  }

  get intent() {
    return this.goal && { ...this.goal, budget: this.#budget };
  }

  set intent(intent) {
    this.#budget = intent.budget ?? this.#budget;
    this.goal = intent;
  }

  get advice() {
    return GOALS[this.#goal].advice;
  }

  set curve(points) {
    this.#curve = points;
    this.#draw();
  }

  set routes(routes) {
    byId("budget-field").hidden = routes.length < 2;
    budgetSlider.min = Math.ceil(100 * routes[0].cost);
    byId("budget-about").textContent =
      "How much computing the classifiers may use. At 100%, any image may have the most thorough.";
  }

  /** Move to a point of the curve. A target is a bound and no point, so it gives way. */
  pick(point) {
    const goal = this.#goal === "threshold" ? "threshold" : "reject_rate";
    const policy = { threshold: point.threshold, expected_reject_rate: 1 - point.coverage };
    this.intent = { [goal]: GOALS[goal].from(policy) / GOALS[goal].scale };
  }

  #draw() {
    const { name, about, scale } = GOALS[this.#goal];
    const [stops, unit] = [this.#stops, scale === 100 ? "%" : ""];
    const gaps = stops.map((stop) => Math.abs(stop - this.#typed));
    form.elements.goal.value = this.#goal;
    field.ariaInvalid = !this.goal;
    field.ariaLabel = unit ? `${name} in percent` : `${name} value`;
    slider.max = stops.length - 1;
    if (this.goal) slider.value = gaps.indexOf(Math.min(...gaps));
    slider.ariaLabel = name;
    slider.ariaValueText = field.value + unit;
    byId("goal-unit").textContent = unit;
    byId("goal-about").textContent = about;
    budgetSlider.value = 100 * this.#budget;
    budgetSlider.ariaValueText = byId("budget-value").textContent = percent(this.#budget);
  }
}
