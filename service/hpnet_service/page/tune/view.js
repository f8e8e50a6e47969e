// The Tune view: keeps the editor, the history and the live figures in step with the server.

import { api } from "../server/api.js";
import { byId, say } from "../dom.js";
import { coalesced } from "../server/polling.js";
import { served } from "../server/served.js";
import { session } from "../server/session.js";
import { Editor } from "./policy/editor.js";
import { History } from "./history.js";
import { showLearning } from "./learning.js";
import { clearStatus, showPolicy, showStatus } from "./live.js";

const history = new History(({ intent, version }) => {
  editor.propose(intent, `Previewing version ${version}. Apply it to roll back.`);
}, report);
const editor = new Editor(history);

/** The version of the policy that the live figures belong to. */
let measured = null;

export function enter(signal) {
  byId("tune-body").hidden = true; // until it is known what is served today
  served.watch(draw, signal);
}

function report(error) {
  byId("tune-body").classList.toggle("outdated", Boolean(error));
  say(byId("tune-notice"), error ? `${error.message} What is shown may be out of date.` : "");
}

function draw() {
  const { model, fault } = served;
  if (fault) return report(fault);
  const { id, precision, device, policy } = model;
  byId("served").textContent =
    `Model ${id.slice(0, 12)} · ${precision} on ${device} · policy version ${policy.version}`;
  byId("tune-body").hidden = false;
  showPolicy(model);
  if (policy.version !== measured) clearStatus();
  editor.serve(model);
  measure();
}

const measure = coalesced(async () => {
  const { model } = served;
  try {
    const others = [history.follow(model), showLearning(model, report)];
    const [status] = await Promise.all([api.get("admin/review/status"), ...others]);
    if (model.policy.version !== served.model?.policy.version) return; // another run follows
    measured = model.policy.version;
    showStatus(status, model.policy);
    editor.status = status;
    report(served.fault);
  } catch (error) {
    report(error);
  }
});

byId("acknowledge").addEventListener("click", async () => {
  try {
    await api.post("admin/review/alarm/acknowledge");
    byId("tune").querySelector("h1").focus();
    served.refresh();
  } catch (error) {
    report(error);
  }
});
session.onLeaving(() => {
  editor.reset();
  report(null);
});
