// How the served policy is really doing: rejections, backlog, audits and the alarm.

import { byId } from "../dom.js";
import { bound, count, duration, percent, plural, when } from "../format.js";

function tile(name, figure, note) {
  byId(`live-${name}`).textContent = figure;
  byId(`live-${name}-note`).textContent = note;
}

export function showPolicy(policy) {
  const bounded = policy.error_bound != null && policy.error_bound < 1;
  tile(
    "bound",
    bounded ? `≤ ${bound(policy.error_bound)}` : "None",
    bounded ? "With 95% confidence" : policy.guarantee,
  );
}

export function showStatus({ enabled, backlog, traffic, audit, alarm }, policy) {
  const expected = `${percent(policy.expected_reject_rate)} expected`;
  const measured = traffic.reject_rate != null;
  tile(
    "rejected",
    percent(traffic.reject_rate),
    measured ? expected : `No images yet; ${expected}`,
  );

  const age = backlog.oldest_age_seconds;
  // Audits have room of their own, and the bytes stop short of their cap by up to one image.
  const full =
    backlog.items - backlog.audits >= backlog.max_items ||
    backlog.bytes >= 0.99 * backlog.max_bytes;
  const oldest = age == null ? "Nothing is waiting" : `Oldest: ${duration(age)}`;
  const queue = full ? "At its cap: new rejections may not be queued" : oldest;
  tile("backlog", count(backlog.items), enabled ? queue : "The review queue is off");

  const none = audit.rate ? "No audit has a label yet" : "Audits are off";
  const basis = `${percent(audit.lower)} to ${bound(audit.upper)}, from ${plural(audit.labelled, "audit")}`;
  tile("audit", percent(audit.error), audit.error == null ? none : basis);

  byId("live-audit").dataset.tone = alarm.on ? "bad" : "";
  byId("alarm").hidden = !alarm.on;
  if (alarm.on) byId("alarm-since").textContent = when(alarm.since);
}
