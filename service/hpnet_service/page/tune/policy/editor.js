// Previewing a policy beside the one that is served, and applying it.

import { api } from "../../server/api.js";
import { byId, offer, say } from "../../dom.js";
import { percent } from "../../format.js";
import { coalesced } from "../../server/polling.js";
import { promiseOf } from "../../promise.js";
import { served } from "../../server/served.js";
import { drawComparison } from "./comparison.js";
import { Curve } from "./curve.js";
import { Draft } from "./draft.js";
import { IntentForm } from "./form.js";
import { replacing, sameIntent } from "./goals.js";
import { isDoubtful, preview } from "./previews.js";
import { Workload } from "../workload.js";

const notice = byId("policy-notice");
const UNLIKELY =
  "This target will probably fail its test, and nothing then changes. " +
  "If it passes, it goes live at once, and may send many more images to people.";

export class Editor {
  /** `{before, after}`, or null while there is no preview. */
  #preview = null;
  /** Whether the latest preview failed for a reason that may pass. */
  #incomplete = false;
  #curve = { key: null, points: [] };
  #applying = false;
  #history;
  #form = new IntentForm(
    () => this.#edited(),
    () => this.#preview?.after ?? this.#draft.model.policy,
  );
  #draft = new Draft(this.#form);
  #workload = new Workload(() => this.#draw());
  #chart = new Curve(byId("curve"), (point) => {
    this.#form.pick(point);
    this.#edited();
  });

  constructor(history) {
    this.#history = history;
    const on = (id, handle) => byId(id).addEventListener("click", handle);
    byId("policy").addEventListener("submit", async (event) => {
      event.preventDefault();
      await this.#apply();
      byId(this.#draft.conflicts ? "conflict" : "apply").scrollIntoView({ block: "nearest" });
    });
    for (const id of ["discard", "take-theirs"]) {
      on(id, () => this.propose(this.#draft.model.policy.intent));
    }
    on("keep-mine", () => this.propose(this.#form.intent ?? this.#draft.model.policy.intent));
    on("reachable", ({ target }) =>
      this.propose({ ...this.#form.intent, target_error: Number(target.value) }),
    );
  }

  set status(status) {
    this.#workload.status = status;
    this.#draw();
  }

  /** Take the served model as the one to compare with. An edit under way is kept. */
  serve(model) {
    const known = this.#draft.model;
    const same = model.id === known?.id && model.policy.version === known.policy.version;
    if (!same) {
      const { dropped } = this.#draft.rebase(model);
      this.#preview = null;
      this.#tell(dropped ? "Another model is served now, so your edit was dropped." : "", "warn");
      this.#draw();
    }
    if (!same || this.#incomplete) this.#refresh();
  }

  /** Forget the edit, and all that was said about it. */
  reset() {
    this.#draft = new Draft(this.#form);
    this.#tell();
  }

  /** Fill the form and offer to apply it. */
  propose(intent, message) {
    this.#form.intent = intent;
    this.#draft.accept();
    this.#edited();
    this.#tell(message, "plain");
    byId(this.#draft.dirty ? "apply" : "goal-slider").focus();
  }

  #tell(message, tone) {
    say(notice, message, tone);
    offer(byId("reachable"), null);
  }

  #edited() {
    if (!this.#draft.dirty) this.#draft.accept();
    this.#tell();
    this.#drawButtons();
    this.#refresh();
  }

  #refresh = coalesced(async () => {
    const [{ intent }, { model, dirty }] = [this.#form, this.#draft];
    if (!model) return;
    byId("comparison").ariaBusy = true;
    let warning = [];
    try {
      if (!intent) throw new Error(this.#form.advice);
      const key = `${model.id} ${intent.budget}`;
      const [previewed, points] = await Promise.all([
        dirty ? preview(intent, model, this.#history.entries) : null,
        key === this.#curve.key
          ? this.#curve.points
          : api.get("admin/threshold/curve", { budget: intent.budget }),
      ]);
      if (model !== this.#draft.model) return; // another run follows
      [this.#preview, this.#curve, this.#form.curve] = [previewed, { key, points }, points];
      this.#incomplete = false;
      const { after } = previewed ?? {};
      if (after && isDoubtful(after)) warning = [UNLIKELY, "warn"];
    } catch (error) {
      [this.#preview, warning] = [null, [error.message]];
      this.#incomplete = error.status === 0 || error.status >= 500;
    }
    byId("comparison").ariaBusy = false;
    say(byId("preview-notice"), ...warning);
    this.#draw();
  });

  get #applicable() {
    const { dirty, conflicts } = this.#draft;
    return dirty && !conflicts && this.#form.intent && !this.#applying;
  }

  async #apply() {
    if (!this.#applicable) return;
    const [{ intent }, draft] = [this.#form, this.#draft];
    this.#applying = true;
    this.#drawButtons();
    let refusal;
    try {
      const headers = { "If-Match": `"${draft.seen.version}"` };
      const change = replacing(draft.model.policy.intent, intent);
      const policy = await api.put("admin/threshold", change, { headers, timeout: 30_000 });
      if (draft === this.#draft) served.adopt((draft.seen = policy));
    } catch (error) {
      refusal = error;
      await served.refresh(); // it may have been applied all the same
    }
    this.#applying = false;
    if (draft !== this.#draft) return;
    const { policy } = draft.model;
    if (!refusal || sameIntent(intent, policy.intent)) {
      this.#tell(`Version ${policy.version} is now served. ${promiseOf(policy)}`, "good");
    } else if (!draft.conflicts) this.#explain(refusal);
    this.#draw();
  }

  #explain({ status, message, problem }) {
    const unsure = status === 0 || status >= 500;
    this.#tell(unsure ? `${message} It may not have been applied.` : `Not applied. ${message}`);
    if (!problem?.reachable) return;
    byId("reachable").value = problem.reachable;
    offer(byId("reachable"), `Preview ${percent(problem.reachable)} instead`);
  }

  /** Not `disabled`, which would throw the keyboard's focus away. */
  #drawButtons() {
    const { conflicts, dirty } = this.#draft;
    byId("apply").ariaDisabled = !this.#applicable;
    byId("discard").ariaDisabled = !dirty;
    byId("conflict").hidden = !conflicts;
    say(
      byId("conflict-about"),
      conflicts ? this.#draft.conflict(this.#history.entries) : "",
      "warn",
    );
  }

  #draw() {
    const { model } = this.#draft;
    if (!model) return;
    const shown = this.#preview ?? { before: model.policy, after: null };
    drawComparison(shown, model, this.#workload);
    this.#drawButtons();
    this.#chart.show(this.#curve.points, shown.before, shown.after);
  }
}
