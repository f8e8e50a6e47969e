// Work that repeats while somebody is looking.

/** Until the time is up, or the tab is shown or hidden. */
function pause(milliseconds) {
  const over = new AbortController();
  return new Promise((done) => {
    setTimeout(done, milliseconds);
    document.addEventListener("visibilitychange", done, { signal: over.signal });
  }).then(() => over.abort());
}

/** Run `step` now and then again after each pause, until `signal` aborts. Runs never overlap. */
export async function poll(step, milliseconds, signal) {
  while (!signal?.aborted) {
    if (!document.hidden) await step();
    await pause(milliseconds);
  }
}

/** Wrap `step` so that calls made during a run collapse into one more run, and wait for it. */
export function coalesced(step) {
  let [running, again] = [null, false];
  const run = async () => {
    try {
      await null; // so that `running` is set before a step can call again
      while (again) {
        again = false;
        await step();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    again = true;
    return (running ??= run());
  };
}
