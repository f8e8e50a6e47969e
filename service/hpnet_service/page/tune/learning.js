// What the learner has done and needs, and the two things that it may leave to an admin.

import { api } from "../server/api.js";
import { byId, define, html, offer, say, svg } from "../dom.js";
import { count, percent, quoted, when } from "../format.js";
import { served } from "../server/served.js";

const MOST_PROPOSALS = 8;
const LOADING_MS = 120_000;

/** `report` is given the failure of a button. */
export async function showLearning(model, report) {
  const status = await api.get("admin/learning");
  const { running, fault, next_step, labels, labels_needed, offered, shares, rounds } = status;
  byId("learning").hidden = !running && !rounds.length && model.trained;
  const trouble = running ? fault : "No learner is running. Start one with “hpnet learn”.";
  say(byId("learning-notice"), trouble ?? "", "warn");
  say(byId("learning-step"), next_step, "");
  define(byId("learning-figures"), [
    ["Answered by the model", shares.length ? percent(shares.at(-1).answered) : null],
    ["Labels so far", count(labels)],
    ["More for the next step", labels_needed == null ? null : `About ${count(labels_needed)}`],
  ]);
  drawShares(shares);

  const act = (request) => () => request().then(() => served.refresh(), report);
  const headers = { "If-Match": `"${model.policy.version}"` };
  offer(byId("promote"), offered && `Promote ${offered}`);
  const options = { headers, timeout: LOADING_MS };
  byId("promote").onclick = act(() => api.put("admin/model", { bundle: offered }, options));
  const proposed = Object.entries(status.proposed).slice(0, MOST_PROPOSALS);
  const list = byId("proposals");
  if (list.dataset.shown === JSON.stringify(proposed)) return; // which keeps the focus
  list.dataset.shown = JSON.stringify(proposed);
  list.replaceChildren(
    ...proposed.map(([name, images]) => {
      const click = act(() => api.post("admin/learning/classes", { name }));
      const words = `Adopt ${quoted(name)} (${count(images)})`;
      return html("button", { type: "button", class: "small", click }, words);
    }),
  );
}

function drawShares(shares) {
  const bars = shares.map(({ at, images, answered }, x) => {
    const about = `${when(1000 * at)}: ${percent(answered)} of ${count(images)} images`;
    const bar = (y, kind) => svg("rect", { x: x + 0.05, y, width: 0.9, height: 1 - y, class: kind });
    return svg("g", {}, svg("title", {}, about), bar(0, "people"), bar(1 - answered, "model"));
  });
  const frame = { viewBox: `0 0 ${Math.max(bars.length, 24)} 1`, preserveAspectRatio: "none" };
  byId("shares").replaceChildren(svg("svg", frame, ...bars));
}
