// Work that repeats while somebody is looking.

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Run `step` now and then again after each pause, until `signal` aborts. Runs never overlap. */
export async function poll(step, milliseconds, signal) {
  while (!signal.aborted) {
    if (!document.hidden) await step();
    await pause(milliseconds);
  }
}

/** Wrap `step` so that the calls made during a run collapse into one more run. */
export function coalesced(step) {
  let [running, again] = [false, false];
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await step();
      }
    } finally {
      running = false;
    }
  };
}
