// The files that a person drops, pastes or chooses, with folders opened. Each is `{file, name}`.

import { count } from "../format.js";

const MOST = 5000;
const TOO_MANY = `That is more than ${count(MOST)} files. Send fewer, or use “hpnet classify”.`;

/** What operating systems leave in folders. */
const isClutter = (name) => /^(\.|__MACOSX$|thumbs\.db$|desktop\.ini$)/i.test(name);

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function checked(files) {
  if (files.length > MOST) throw new Error(TOO_MANY);
  if (!files.length) throw new Error("That folder has no files.");
  return files.sort((a, b) => byName(a.name, b.name));
}

export function chosen(list) {
  const files = [...list].map((file) => ({ file, name: file.webkitRelativePath || file.name }));
  return checked(files.filter(({ name }) => !name.split("/").slice(1).some(isClutter)));
}

/** Call it during the event: the browser empties `transfer` afterwards. */
export async function transferred(transfer) {
  const items = [...transfer.items].filter(({ kind }) => kind === "file");
  if (!items.length) {
    throw new Error("That isn't a file. Save or copy the image itself, and try again.");
  }
  const given = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = [];
  for (const [entry, file] of given) {
    if (entry?.isDirectory) await collect(entry, files);
    else files.push({ file, name: file.name });
  }
  return checked(files);
}

async function collect(folder, files) {
  const ask = (target, method) =>
    new Promise((done, fail) => {
      target[method](done, () => fail(new Error(`The browser can't read ${folder.name}.`)));
    });
  const reader = folder.createReader();
  // A reader gives a folder's entries a hundred at a time.
  for (let entries; (entries = await ask(reader, "readEntries")).length;) {
    for (const entry of entries.filter(({ name }) => !isClutter(name))) {
      if (entry.isDirectory) await collect(entry, files);
      else files.push({ file: await ask(entry, "file"), name: entry.fullPath.slice(1) });
      if (files.length > MOST) throw new Error(TOO_MANY);
    }
  }
}
