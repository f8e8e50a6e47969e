// Calls to the server. Addresses are relative, so the page works under any path prefix.

import { session } from "./session.js";

const TIMEOUT_MS = 10_000;

/** The server's own words for these are meant for programmers. */
const MESSAGES = {
  401: "You are not signed in.",
  403: "Your token doesn't allow that.",
  404: "The server no longer has it.",
  408: "The upload was too slow. Try again.",
  413: "The file is too large. Send a smaller copy.",
  503: "The server is busy, or its database is away.",
};

export class Refusal extends Error {
  /** `status` is 0 when no answer came, and the server may then have acted all the same. */
  constructor(message, status = 0, problem = null) {
    super(message);
    Object.assign(this, { status, problem });
  }
}

function explain(status, problem) {
  // What is wrong with an image or a policy is told in words for people.
  const told = [413, 415, 422].includes(status) && !problem?.type?.endsWith(":InvalidRequest");
  const failed = status >= 500 ? "The server failed" : "The server refused the request";
  return (told && problem?.detail) || (MESSAGES[status] ?? `${failed} (error ${status}).`);
}

/** A header holds bytes, and the server reads a token's as UTF-8. */
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/** Takes `fetch`'s options, and `json`, `query`, `timeout`, and a `token` not the session's. */
async function call(method, path, options = {}) {
  const { json, query, token = session.token, timeout = TIMEOUT_MS, ...rest } = options;
  const headers = new Headers(rest.headers);
  headers.set("X-Requested-With", "hpnet"); // which no other site's page can send unasked
  if (token) headers.set("Authorization", `Bearer ${asBytes(token)}`);
  if (json) headers.set("Content-Type", "application/json");
  const address = query ? `${path}?${new URLSearchParams(query)}` : path;
  const body = json ? JSON.stringify(json) : rest.body;

  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), timeout);
  let response, content;
  try {
    response = await fetch(address, { ...rest, method, headers, body, signal: late.signal });
    const isJson = response.headers.get("Content-Type")?.includes("json");
    if (response.status !== 204) content = await (isJson ? response.json() : response.blob());
  } catch {
    const fault = late.signal.aborted ? "isn't answering" : "can't be reached";
    throw new Refusal(`The server ${fault}.`);
  } finally {
    clearTimeout(timer);
  }
  if (response.ok) return content ?? null;
  if (response.status === 401 && token && token === session.token) session.lapse();
  throw new Refusal(explain(response.status, content), response.status, content);
}

/** Each gives the answer's JSON, or else its bytes, or null if it has none. */
export const api = {
  get: (path, query, options) => call("GET", path, { query, ...options }),
  post: (path, json, options) => call("POST", path, { json, ...options }),
  put: (path, json, options) => call("PUT", path, { json, ...options }),
};
