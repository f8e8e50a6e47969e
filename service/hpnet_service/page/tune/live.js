// How the served policy is really doing: rejections, backlog, audits and the alarm.

import { byId } from "../dom.js";
import { bound, count, duration, percent, plural } from "../format.js";
import { isBounded } from "../promise.js";

function tile(name, figure, note) {
  byId(`live-${name}`).textContent = figure;
  byId(`live-${name}-note`).textContent = note;
}

function showPolicy(policy, alarm) {
  const bounded = isBounded(policy);
  const basis = bounded ? "With 95% confidence" : policy.guarantee;
  tile(
    "bound",
    bounded ? `≤ ${bound(policy.error_bound)}` : "None",
    alarm.on ? "Broken: the alarm is on" : basis,
  );
  byId("live-bound").dataset.tone = alarm.on ? "bad" : "";
}

export function showStatus({ enabled, backlog, traffic, audit, alarm }, policy) {
  showPolicy(policy, alarm);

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
  const stalled = audit.stalled && "Audits have stalled: label the waiting audits in Review";
  tile("audit", percent(audit.error), stalled || (audit.error == null ? none : basis));

  byId("live-audit").dataset.tone = alarm.on ? "bad" : "";
  byId("alarm-advice").hidden = !alarm.on;
}
