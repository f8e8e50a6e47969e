// Previewing a policy beside the one that is served, and applying it.

import { api } from "../api.js";
import { byId, html, say } from "../dom.js";
import { UNKNOWN, count, percent, score } from "../format.js";
import { coalesced } from "../polling.js";
import { Curve } from "./curve.js";
import { IntentForm } from "./form.js";
import { sameIntent } from "./goals.js";

const [notice, volume] = ["policy-notice", "volume"].map(byId);
const UNLIKELY =
  "The calibration images probably can't certify this target. Applying it is safe: a refusal changes nothing.";

export class Editor {
  #model = null;
  #preview = null;
  #curve = { key: null, points: [] };
  #applying = false;
  #volumeTyped = false;
  #reload;
  #form = new IntentForm(
    () => this.#edited(),
    () => this.#preview ?? this.#model.policy,
  );
  #chart = new Curve(byId("curve"), (point) => {
    this.#form.pick(point);
    this.#edited();
  });

  /** `reload` reads the served policy again and passes it to `serve`. */
  constructor(reload) {
    this.#reload = reload;
    byId("policy").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#apply();
    });
    byId("discard").addEventListener("click", () => this.propose(this.#model.policy.intent));
    byId("reachable").addEventListener("click", ({ target }) => {
      this.propose({ target_error: Number(target.value) });
    });
    volume.addEventListener("input", () => {
      this.#volumeTyped = true;
      this.#draw();
    });
  }

  /** Whether the form differs from the served policy. */
  get dirty() {
    if (!this.#model) return false;
    const { intent } = this.#form;
    return !intent || !sameIntent(intent, this.#model.policy.intent);
  }

  set imagesADay(number) {
    if (this.#volumeTyped || !number) return;
    volume.value = Math.round(number);
    if (this.#model) this.#draw();
  }

  /** Take the served model as the one to compare with. An edit under way is kept. */
  serve(model) {
    const keep = this.dirty && model.id === this.#model.id;
    this.#model = model;
    this.#form.routes = model.routes;
    if (!keep) this.#form.intent = model.policy.intent;
    this.#refresh();
  }

  /** Fill the form and offer to apply it. */
  propose(intent, message) {
    this.#form.intent = intent;
    this.#edited();
    say(notice, message, "plain");
    byId(this.dirty ? "apply" : "goal-slider").focus();
  }

  #edited() {
    say(notice);
    byId("reachable").hidden = true;
    this.#drawButtons();
    this.#refresh();
  }

  #refresh = coalesced(async () => {
    const { intent } = this.#form;
    this.#preview = null;
    try {
      if (!intent) throw new Error(this.#form.advice);
      const key = `${this.#model.id} ${intent.budget}`;
      const [preview, points] = await Promise.all([
        this.dirty ? api.put("admin/threshold?dry_run=true", intent) : null,
        key === this.#curve.key
          ? this.#curve.points
          : api.get("admin/threshold/curve", { budget: intent.budget }),
      ]);
      [this.#preview, this.#curve, this.#form.curve] = [preview, { key, points }, points];
      say(
        byId("preview-notice"),
        preview?.intent.target_error && !preview.certified ? UNLIKELY : "",
        "warn",
      );
    } catch (error) {
      say(byId("preview-notice"), error.message);
    }
    this.#draw();
  });

  async #apply() {
    const { intent } = this.#form;
    if (!intent || !this.dirty || this.#applying) return;
    this.#applying = true;
    this.#drawButtons();
    let outcome;
    try {
      const headers = { "If-Match": `"${this.#model.policy.version}"` };
      const policy = await api.put("admin/threshold", intent, { headers });
      outcome = [`Version ${policy.version} is now served. ${policy.guarantee}`, "good"];
    } catch (error) {
      outcome = [this.#explain(error), error.status === 412 ? "warn" : "bad"];
    }
    await this.#reload();
    this.#applying = false;
    this.#drawButtons();
    say(byId("preview-notice"));
    say(notice, ...outcome);
  }

  #explain({ status, message, problem }) {
    if (problem?.reachable) {
      const textContent = `Preview ${percent(problem.reachable)} instead`;
      Object.assign(byId("reachable"), { hidden: false, value: problem.reachable, textContent });
    }
    if (status === 412) {
      return "Not applied: somebody else changed the policy first. “Served” now shows theirs. Apply again to replace it.";
    }
    return status === 422 ? `Not applied. ${message}` : message;
  }

  /** Not `disabled`, which would throw the keyboard's focus away. */
  #drawButtons() {
    byId("apply").ariaDisabled = !this.dirty || !this.#form.intent || this.#applying;
    byId("discard").ariaDisabled = !this.dirty;
  }

  #draw() {
    const [served, preview] = [this.#model.policy, this.#preview];
    const images = volume.valueAsNumber >= 0 ? volume.valueAsNumber : null;
    const rows = [
      ["Error among accepted", (policy) => percent(policy.expected_error)],
      ["Rejected", (policy) => percent(policy.expected_reject_rate)],
      ["To review a day", (policy) => count(images && images * policy.expected_reject_rate)],
      ["Threshold", (policy) => score(policy.threshold)],
      this.#model.routes.length > 1 && [
        "Classifier cost",
        (policy) => percent(policy.expected_cost),
      ],
      ["Target certified", certification],
    ];
    byId("comparison").replaceChildren(
      ...rows
        .filter(Boolean)
        .map(([name, read]) =>
          html(
            "tr",
            {},
            html("th", { scope: "row" }, name),
            html("td", {}, read(served)),
            html("td", { class: preview && "preview" }, preview ? read(preview) : UNKNOWN),
          ),
        ),
    );
    this.#drawButtons();
    this.#chart.show(this.#curve.points, served, preview);
  }
}

function certification({ intent, certified, dry_run }) {
  if (intent.target_error == null) return UNKNOWN;
  if (dry_run) return certified ? "Likely" : "Unlikely";
  return "Yes";
}
