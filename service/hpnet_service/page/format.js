// Numbers and times as people read them.

const digits = (most) => new Intl.NumberFormat("en", { maximumSignificantDigits: most });
const [three, whole] = [digits(3), new Intl.NumberFormat("en", { maximumFractionDigits: 0 })];
const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const UNKNOWN = "–";

export function percent(rate) {
  if (rate == null) return UNKNOWN;
  return rate > 0 && rate < 1e-5 ? "<0.001%" : `${three.format(100 * rate)}%`;
}

/** Rounded down, a bound would promise more than was shown. */
export const bound = new Intl.NumberFormat("en", {
  style: "percent",
  maximumSignificantDigits: 3,
  roundingMode: "ceil",
}).format;

/** A model's belief in a class, where more digits would be noise. */
export function belief(rate) {
  if (rate < 0.005) return "<1%";
  return rate >= 0.995 ? ">99%" : `${Math.round(100 * rate)}%`;
}

/** Never rounded to 1: that threshold alone accepts unfamiliar images. */
export function score(value) {
  if (value > 0.999 && value < 1) return ">0.999";
  return value > 0 && value < 1e-6 ? "<0.000001" : three.format(value);
}

/** Two scores with enough digits to tell them apart, since the decision rests on their order. */
export function apart(a, b) {
  let show = score;
  for (let most = 4; a !== b && show(a) === show(b); most += 1) show = digits(most).format;
  return [show(a), show(b)];
}

export const count = (number) => (!Number.isFinite(number) ? UNKNOWN : whole.format(number));

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const quoted = (text) => `“${text}”`;

/** Pasted text can hold tabs and other control characters, which the server refuses. */
export const printable = (text) =>
  text
    .replace(/\p{Cc}+/gu, " ")
    .toWellFormed()
    .trim();

export const when = (time) => dated.format(new Date(time));

export function duration(seconds) {
  const [size, unit] =
    [
      [86400, "day"],
      [3600, "hour"],
      [60, "minute"],
    ].find(([size]) => seconds >= size) ?? [];
  return unit ? plural(Math.floor(seconds / size), unit) : "under a minute";
}

export const REASONS = {
  hard: "The model found it too hard to answer.",
  unfamiliar: "It is unlike the images that the model learned from.",
  uncertain: "The model was too unsure of its answer.",
  untrained: "There is no model yet. It will learn from people's labels.",
  always_review: "Only people may give its likely class.",
};
