// How the served policy is really doing: rejections, backlog, audits and the alarm.

import { byId, html, say } from "../dom.js";
import { UNKNOWN, bound, count, duration, percent, when } from "../format.js";
import { classPromises, inWords, isBounded } from "../promise.js";

function tile(name, figure, note, tone = "") {
  say(byId(`live-${name}`), figure, tone);
  say(byId(`live-${name}-note`), note);
}

export function showPolicy({ policy, alarm }) {
  const bounded = isBounded(policy);
  const unbounded = classPromises(policy.intent).length
    ? "Only classes have promises"
    : "Nothing can be promised at this threshold";
  const basis = bounded ? "With 95% confidence" : unbounded;
  const figure = bounded ? `≤ ${bound(policy.error_bound)}` : "None";
  tile("bound", figure, alarm ? "Broken: the alarm is on" : basis, alarm ? "bad" : "");
  byId("alarm-advice").hidden = !alarm;
}

/** Take away what was measured under another policy. */
export function clearStatus() {
  for (const name of ["rejected", "audit"]) tile(name, UNKNOWN, "");
  byId("audited-promises").replaceChildren();
}

export function showStatus({ enabled, backlog, traffic, audit, promises, alarm }, policy) {
  const expected = `${percent(policy.expected_reject_rate)} expected`;
  const measured = traffic.reject_rate != null;
  tile(
    "rejected",
    percent(traffic.reject_rate),
    measured ? expected : `No images under this policy yet; ${expected}`,
  );

  const age = backlog.oldest_age_seconds;
  // Audits have room of their own, and the bytes stop short of their cap by up to one image.
  const full =
    backlog.items - backlog.audits >= backlog.max_items ||
    backlog.bytes >= 0.99 * backlog.max_bytes;
  const oldest = age == null ? "Nothing is waiting" : `Oldest: ${duration(age)}`;
  const queue = full ? "At its cap: new rejections may not be queued" : oldest;
  tile("backlog", count(backlog.items), enabled ? queue : "The review queue is off");

  tile("audit", percent(audit.error), auditNote(audit), alarm.on ? "bad" : "");
  const stalled = "Audits have stalled, so the promise goes unchecked. Label them in Review.";
  say(byId("stalled"), audit.stalled ? stalled : "", "warn");

  const forClasses = promises.filter(({ label }) => label);
  byId("audited-promises").replaceChildren(...forClasses.map(audited));

  const { acknowledged_by: who, acknowledged_at: at } = alarm;
  say(byId("acknowledged"), at ? `An alarm was last acknowledged by ${who} on ${when(at)}.` : "");
}

function audited({ images, errors, days_to_alarm: days, ...promise }) {
  const delay =
    days == null ? "" : ` At twice that rate, the alarm would take about ${duration(86_400 * days)}.`;
  const found = `Audits found ${count(errors)} of ${count(images)}.`;
  return html("li", {}, `Promised: ${inWords(promise)}. ${found}${delay}`);
}

function auditNote({ rate, labelled, held_back, skipped, waiting, error, lower, upper }) {
  if (!labelled && !skipped && !waiting) {
    return rate ? "No audit under this policy yet" : "Audits are off";
  }
  const counts = [
    `${count(labelled + held_back)} labelled`,
    `${count(labelled)} counted`,
    `${count(waiting - held_back)} waiting`,
    skipped && `${count(skipped)} left unlabelled and taken as wrong`,
  ];
  return [
    error != null && `Between ${percent(lower)} and ${bound(upper)}.`,
    `${counts.filter(Boolean).join(", ")}.`,
    held_back && "An audit counts once all before it are done.",
  ]
    .filter(Boolean)
    .join(" ");
}
