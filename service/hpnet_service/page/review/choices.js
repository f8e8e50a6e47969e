// Which classes are offered for an image, in which order, and under which keys.

const KEYS = [..."1234567890abcdefghijklmnopqrstuvwxyz"];
const QUICK_ROWS = 9;

/** Whether each class has a key of its own. If not, typing searches. */
export const allHaveKeys = (classes) => classes.length <= KEYS.length;

/** `{label, key, confidence, group}` for every class, suggestions first. */
export function offered(classes, suggestions, recent) {
  const known = new Set(classes);
  const rows = new Map();
  const add = (label, group, confidence) => {
    if (known.has(label) && !rows.has(label)) rows.set(label, { label, group, confidence });
  };
  for (const { label, confidence } of suggestions) add(label, "Suggested", confidence);
  const fixed = allHaveKeys(classes);
  if (!fixed) for (const label of recent) if (rows.size < QUICK_ROWS) add(label, "Recent");
  const keys = fixed ? fixedKeys(classes) : quickKeys(classes, [...rows.keys()]);
  const rest = rows.size ? "Other classes" : "Classes";
  for (const label of classes) add(label, rest);
  return [...rows.values()].map((row) => ({ ...row, key: keys.get(row.label) }));
}

/** The same from image to image, so that fingers learn them. A class named "7" or "B" has that. */
function fixedKeys(classes) {
  const [keys, free] = [new Map(), new Set(KEYS)];
  for (const label of classes) {
    if (free.delete(label.toLowerCase())) keys.set(label, label.toLowerCase());
  }
  const spare = [...free];
  for (const label of classes) if (!keys.has(label)) keys.set(label, spare.shift());
  return keys;
}

/** Digits for the first rows, or letters where the names that people type are numbers. */
function quickKeys(classes, labels) {
  const numbered = classes.filter((label) => /^\d/.test(label)).length > classes.length / 2;
  const keys = numbered ? "asdfghjkl" : "123456789";
  return new Map(labels.map((label, index) => [label, keys[index]]));
}

const plain = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_]+/g, " ")
    .trim();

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
