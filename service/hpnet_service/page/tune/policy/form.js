// The controls that state an intent: a goal, its value, promises for classes, and the budget.

import { byId } from "../../dom.js";
import { percent } from "../../format.js";
import { ClassPromises } from "./classes.js";
import { GOALS, goalOf, isPromise, tidy, typedNumber } from "./goals.js";

const [form, slider, field, budgetSlider] = ["policy", "goal-slider", "goal-value", "budget"].map(
  byId,
);

export class IntentForm {
  #goal = "threshold";
  #budget = 1; // kept apart from its slider, which would round the served one
  #curve = [];
  #classes;

  /** `shown` gives the policy on display, from which a newly chosen goal takes its value. */
  constructor(changed, shown) {
    const listen = (element, update) =>
      element.addEventListener("input", (event) => {
        update(event.target);
        this.#draw();
        changed();
      });
    this.#classes = new ClassPromises(() => {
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

  get #typed() {
    return typedNumber(field.value, GOALS[this.#goal].scale);
  }

  /** Null while a field holds no number that it could take. An empty target leaves it to classes. */
  get goal() {
    const { allows, scale } = GOALS[this.#goal];
    const classes = this.#goal === "target_error" ? this.#classes.promises : {};
    if (!classes) return null;
    if (allows(this.#typed)) return { [this.#goal]: tidy(this.#typed / scale), ...classes };
    return !field.value.trim() && isPromise(classes) ? classes : null;
  }

  set goal(intent) {
    this.#goal = goalOf(intent) ?? "target_error";
    const value = intent[this.#goal];
    field.value = value == null ? "" : tidy(value * GOALS[this.#goal].scale);
    this.#classes.promises = intent;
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
    const { advice } = GOALS[this.#goal];
    const faulty = this.#goal === "target_error" && !this.#classes.promises;
    return faulty ? `State each promise for a class once. ${advice}` : advice;
  }

  set curve(points) {
    this.#curve = points;
    this.#draw();
  }

  set model({ routes, classes }) {
    this.#classes.classes = classes;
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
    byId("classes-field").hidden = this.#goal !== "target_error";
    byId("goal-unit").textContent = unit;
    byId("goal-about").textContent = about;
    budgetSlider.value = 100 * this.#budget;
    budgetSlider.ariaValueText = byId("budget-value").textContent = percent(this.#budget);
  }
}
