// Calls to the server. Addresses are relative, so the page works under any path prefix.

import { session } from "./session.js";

export class Refusal extends Error {
  /** `status` is 0 when no answer came. `problem` is the server's problem document, if any. */
  constructor(status, problem) {
    const unexplained = status ? `The server answered ${status}.` : "The server can't be reached.";
    super(problem?.detail ?? unexplained);
    Object.assign(this, { status, problem });
  }
}

/** Takes `fetch`'s options, and `json`, `query` and a `token` other than the session's. */
export async function call(method, path, { json, query, token = session.token, ...options } = {}) {
  const headers = new Headers(options.headers);
  if (token) headers.set("Authorization", `Bearer ${token}`);
  if (json) headers.set("Content-Type", "application/json");
  const address = query ? `${path}?${new URLSearchParams(query)}` : path;
  const body = json ? JSON.stringify(json) : options.body;
  const response = await fetch(address, { ...options, method, headers, body }).catch(() => {
    throw new Refusal(0);
  });
  if (response.ok) return response;
  if (response.status === 401 && token && token === session.token) session.lapse();
  throw new Refusal(response.status, await response.json().catch(() => null));
}

const read = async (response) => ((await response).status === 204 ? null : (await response).json());

export const api = {
  get: (path, query, options) => read(call("GET", path, { query, ...options })),
  post: (path, json, options) => read(call("POST", path, { json, ...options })),
  put: (path, json, options) => read(call("PUT", path, { json, ...options })),
};
