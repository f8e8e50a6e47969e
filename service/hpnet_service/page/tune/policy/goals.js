// The ways to state a policy, and how each is typed, slid and described.

import { percent, score } from "../../format.js";
import { classPromises } from "../../promise.js";

const TARGETS = [
  0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30,
];

/**
 * `stops` are the slider's values, `allows` tests a value and `scale` makes a fraction of it: all
 * as a person types them.
 */
export const GOALS = {
  target_error: {
    name: "Target error",
    about: "Certify that at most this share of the accepted images is wrong.",
    scale: 100,
    allows: (value) => value >= 0.0001 && value < 100,
    advice: "Give a percentage from 0.0001 to below 100, such as 2.",
    stops: () => TARGETS,
    from: (policy) => nearestAbove(100 * (policy.error_bound ?? 1.5 * policy.expected_error)),
  },
  reject_rate: {
    name: "Reject rate",
    about: "Send about this share of the images to people.",
    scale: 100,
    allows: (value) => value >= 0 && value < 100,
    advice: "Give a percentage from 0 to below 100, such as 10.",
    stops: () => Array.from({ length: 96 }, (_, index) => index),
    from: (policy) => Math.min(99, Math.round(1000 * policy.expected_reject_rate) / 10),
  },
  threshold: {
    name: "Threshold",
    about: "Reject every image whose hardness is greater than this.",
    scale: 1,
    allows: (value) => value >= 0 && value <= 1,
    advice: "Give a number from 0 to 1, such as 0.25.",
    // Hardness crowds near 0, so even steps would cross most of the curve at once.
    stops: (curve) => [...new Set([0, ...curve.map((point) => short(point.threshold))])],
    from: (policy) => short(policy.threshold),
  },
};

const nearestAbove = (error) => TARGETS.find((target) => target >= error) ?? TARGETS.at(-1);

/** Three digits, but never rounded up to 1, which would accept unfamiliar images too. */
const short = (value) => (value > 0.999 ? value : Number(value.toPrecision(3)));

/** Without the stray digits that scaling a float leaves. */
export const tidy = (value) => Number(value.toPrecision(15));

/** A number field would drop the comma of "1,5" and read 15. */
export function typedNumber(typed, scale) {
  const text = scale === 100 ? typed.replace(/%\s*$/, "") : typed;
  return text.trim() ? Number(text.replace(",", ".")) : NaN;
}

/** Undefined if only classes have promises. */
export const goalOf = (intent) => Object.keys(GOALS).find((goal) => intent[goal] != null);

export const isPromise = (intent) => intent.target_error != null || classPromises(intent).length > 0;

export const KIND_NAMES = { max_miss: "Missed", max_wrong: "Wrong answers" };

export function describe(intent, routed) {
  const goal = goalOf(intent);
  const parts = [
    goal && `${GOALS[goal].name} ${(goal === "threshold" ? score : percent)(intent[goal])}`,
    ...classPromises(intent).map((p) => `${KIND_NAMES[p.kind]} “${p.label}” ${percent(p.rate)}`),
    routed && `budget ${percent(intent.budget)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

export function sameGoal(a, b) {
  const key = (intent) => {
    const goal = goalOf(intent);
    const promises = classPromises(intent).map((p) => `${p.kind} ${p.label} ${tidy(p.rate)}`);
    return JSON.stringify([goal, goal && tidy(intent[goal]), promises.sort()]);
  };
  return key(a) === key(b);
}

/** The change that leaves exactly `intent`. The server keeps each promise until it is withdrawn. */
export function replacing(served, intent) {
  if (!isPromise(intent)) return intent;
  const change = { ...intent, target_error: intent.target_error ?? "off" };
  for (const { kind, label } of classPromises(served)) {
    change[kind] = { [label]: "off", ...change[kind] };
  }
  return change;
}

export const sameIntent = (a, b) => sameGoal(a, b) && tidy(a.budget) === tidy(b.budget);
