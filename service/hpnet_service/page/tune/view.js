// The Tune view: keeps the editor, the history and the live figures in step with the server.

import { api } from "../api.js";
import { byId, say } from "../dom.js";
import { poll } from "../polling.js";
import { served } from "../served.js";
import { Editor } from "./editor.js";
import { History } from "./history.js";
import { showStatus } from "./live.js";

const report = (error) => say(byId("tune-notice"), error.message);
const editor = new Editor(() => reload().then(watch).catch(report));
const history = new History(({ intent, version }) => {
  editor.propose(intent, `Previewing version ${version}. Apply it to roll back.`);
}, report);

let policy = null;

export function enter(signal) {
  poll(() => watch().catch(report), 3000, signal);
}

async function reload() {
  const model = await api.get("model");
  policy = model.policy;
  byId("served").textContent =
    `Model ${model.id.slice(0, 12)} · ${model.precision} on ${model.device} · policy version ${policy.version}`;
  byId("tune-body").hidden = false;
  editor.serve(model);
  await history.load(model);
}

async function watch() {
  // During an edit the old version is kept, so that If-Match catches another admin's change.
  if (!policy) await reload();
  else if (!editor.dirty) {
    const { version } = await api.get("admin/threshold");
    if (version !== policy.version && !editor.dirty) await reload();
  }
  const status = await api.get("admin/review/status");
  showStatus(status, policy);
  editor.imagesADay = status.traffic.images_per_day;
  say(byId("tune-notice"));
}

byId("acknowledge").addEventListener("click", async () => {
  try {
    showStatus(await api.post("admin/review/alarm/acknowledge"), policy);
    served.refresh();
    byId("tune").querySelector("h1").focus();
  } catch (error) {
    report(error);
  }
});
