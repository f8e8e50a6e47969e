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

  /** Null while the field holds no number that the goal could take. */
  get intent() {
    if (!field.validity.valid) return null;
    const value = tidy(field.valueAsNumber / GOALS[this.#goal].scale);
    return { [this.#goal]: value, budget: this.#budget };
  }

  set intent(intent) {
    this.#goal = goalOf(intent);
    this.#budget = intent.budget ?? this.#budget;
    field.value = tidy(intent[this.#goal] * GOALS[this.#goal].scale);
    this.#draw();
  }

  get advice() {
    return `Give a number from 0 to ${GOALS[this.#goal].scale}.`;
  }

  set curve(points) {
    this.#curve = points;
    this.#draw();
  }

  set routes(routes) {
    byId("budget-field").hidden = routes.length < 2;
    budgetSlider.min = Math.ceil(100 * routes[0].cost);
    const costs = routes.map((route) => `${route.name} ${percent(route.cost)}`);
    byId("budget-about").textContent =
      `Mean classifier cost. Each route costs: ${costs.join(", ")}.`;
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
    const gaps = stops.map((stop) => Math.abs(stop - field.valueAsNumber));
    form.elements.goal.value = this.#goal;
    field.max = scale;
    field.ariaLabel = unit ? `${name} in percent` : `${name} value`;
    slider.max = stops.length - 1;
    if (field.value) slider.value = gaps.indexOf(Math.min(...gaps));
    slider.ariaLabel = name;
    slider.ariaValueText = field.value + unit;
    byId("goal-unit").textContent = unit;
    byId("goal-about").textContent = about;
    budgetSlider.value = 100 * this.#budget;
    budgetSlider.ariaValueText = byId("budget-value").textContent = percent(this.#budget);
  }
}
