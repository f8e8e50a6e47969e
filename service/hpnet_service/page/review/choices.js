// Which classes are offered for an image, in which order, and under which keys.

const KEYS = [..."1234567890abcdefghijklmnopqrstuvwxyz"];
const DIGITS = KEYS.slice(0, 9);

/** Whether each class has a key of its own. If not, letters search. */
export const allHaveKeys = (classes) => classes.length <= KEYS.length;

/**
 * `{label, key, confidence, group}` for every class, suggestions first. Where keys suffice, a class
 * keeps its key from image to image, so fingers learn it. Otherwise digits go to the first rows.
 */
export function offered(classes, suggestions, recent) {
  const known = new Set(classes);
  const rows = new Map();
  const add = (label, group, confidence) => {
    if (known.has(label) && !rows.has(label)) rows.set(label, { label, group, confidence });
  };
  for (const { label, confidence } of suggestions) add(label, "Suggested", confidence);
  const fixed = allHaveKeys(classes);
  if (!fixed) for (const label of recent) if (rows.size < DIGITS.length) add(label, "Recent");
  const [keyed, rest] = [rows.size, rows.size ? "Other classes" : "Classes"];
  for (const label of classes) add(label, rest);
  return [...rows.values()].map((row, index) => ({
    ...row,
    key: fixed ? keyOf(row.label, classes) : index < keyed ? DIGITS[index] : undefined,
  }));
}

/** Classes that are themselves single keys, such as digits, are typed as they are named. */
function keyOf(label, classes) {
  const selfNamed = classes.every((name) => KEYS.includes(name));
  return selfNamed ? label : KEYS[classes.indexOf(label)];
}

const plain = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_]+/g, " ").trim();

/** The rows whose name has every word of `query`, the closest first. */
export function matching(rows, query) {
  const wanted = plain(query);
  const words = wanted.split(" ");
  const rank = (label) => {
    const name = plain(label);
    const tests = [
      label === query.trim(),
      name === wanted,
      name.startsWith(wanted),
      words.every((word) => ` ${name}`.includes(` ${word}`)),
      words.every((word) => name.includes(word)),
    ];
    return tests.indexOf(true);
  };
  return rows
    .map(({ label, confidence }) => ({ label, confidence, rank: rank(label) }))
    .filter((row) => row.rank >= 0)
    .sort((a, b) => a.rank - b.rank);
}
