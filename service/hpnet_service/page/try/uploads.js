// The images of one try: sending them a few at a time, and following those that people label.

import { api } from "../server/api.js";

const MAX_BYTES = 64 * 2 ** 20;
const AT_ONCE = 3;
const FOLLOWED_AT_ONCE = 5;
/** A slow mobile connection, shared among the uploads. */
const BYTES_A_MILLISECOND = 20;

async function classify({ file, reference }) {
  if (!file.size) throw new Error("The file is empty.");
  // The server would refuse it mid-upload, which browsers report as a network fault.
  if (file.size > MAX_BYTES - 1024)
    throw new Error("The file is over 64 MiB. Send a smaller copy.");
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error("The browser can't read the file. It may have been moved or changed.");
    });
  // In a form, the server takes any file for an image, and never for a request in JSON.
  const body = new FormData();
  body.append("image", file, "image");
  const timeout = 30_000 + file.size / BYTES_A_MILLISECOND;
  return api.post("classify", null, { body, timeout, query: reference && { reference } });
}

export class Uploads {
  /**
   * Each is `{file, name, reference, state}`, where `state` is waiting, sending or done. Once done
   * it has an `answer` or a `fault`, and a queued image later has a `result`.
   */
  all;
  #changed;
  #turn = 0;

  /** `changed` is given each upload that has news. */
  constructor(files, reference, changed) {
    this.all = files.map((file) => ({ ...file, reference, state: "waiting" }));
    this.#changed = changed;
  }

  count(state) {
    return this.all.filter((upload) => upload.state === state).length;
  }

  send() {
    for (let free = AT_ONCE - this.count("sending"); free > 0; free -= 1) {
      const upload = this.all.find(({ state }) => state === "waiting");
      if (upload) this.#send(upload);
    }
  }

  repeat(upload) {
    this.#update(upload, { state: "waiting", answer: null, fault: null, result: null });
    this.send();
  }

  stop() {
    for (const upload of this.all.filter(({ state }) => state === "waiting")) {
      this.#update(upload, { state: "done", fault: "Stopped before it was sent." });
    }
  }

  /** Look at `first` and, in turn, a few others. A label can be undone, so none is ever final. */
  async follow(first) {
    const queued = this.all.filter(({ answer }) => answer?.review === "queued");
    const next = () => queued[(this.#turn += 1) % queued.length];
    const some = new Set([first, ...Array.from({ length: FOLLOWED_AT_ONCE }, next)]);
    await Promise.all(queued.filter((each) => some.has(each)).map((each) => this.#look(each)));
  }

  /** A failed look is simply repeated. */
  async #look(upload) {
    const { answer } = upload;
    const result = await api.get(`results/${answer.id}`).catch(() => null);
    if (result && answer === upload.answer) this.#update(upload, { result });
  }

  async #send(upload) {
    this.#update(upload, { state: "sending" });
    const outcome = await classify(upload).then(
      (answer) => ({ answer }),
      (error) => ({ fault: error.message }),
    );
    this.#update(upload, { state: "done", ...outcome });
    this.send();
  }

  #update(upload, news) {
    this.#changed(Object.assign(upload, news));
  }
}
