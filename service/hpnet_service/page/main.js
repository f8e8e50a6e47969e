// Shows the view that the address names, or asks for the token that it needs.

import { api } from "./server/api.js";
import { byId } from "./dom.js";
import { showAlarm } from "./promise.js";
import { watchUnsaved } from "./review/decisions/unsaved.js";
import * as review from "./review/view.js";
import { served } from "./server/served.js";
import { session } from "./server/session.js";
import { ask, followLink, resume } from "./sign-in.js";
import * as tryOut from "./try/view.js";
import * as tune from "./tune/view.js";

const VIEWS = new Map([
  ["try", { title: "Try", role: null, view: tryOut }],
  ["review", { title: "Review", role: "reviewer", view: review }],
  ["tune", { title: "Tune", role: "admin", view: tune }],
]);

const waiting = byId("connecting");

/** Aborted on leaving a view, which stops all that it started. */
let visit = new AbortController();

/** The role that the visitor lacks. Only the server knows whether classifying needs a key. */
async function lacking(role) {
  if (role) return session.may(role) ? null : role;
  if (session.person) return null;
  return api.get("model").then(
    () => null,
    (error) => (error.status === 401 ? "application" : null),
  );
}

async function route() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const asked = location.hash.slice(2);
  const signingIn = asked === "sign-in" && !session.person;
  const name = VIEWS.has(asked) ? asked : "try";
  const { title, role, view } = VIEWS.get(name);

  document.title = `${signingIn ? "Sign in" : title} · hpnet`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` && !signingIn ? "page" : null;
  }
  byId("who").textContent = session.person?.name ?? "";
  byId("sign-out").hidden = !session.person;
  byId("sign-in-link").hidden = Boolean(session.person);
  for (const part of document.querySelector("main").children) part.hidden = part !== waiting;

  const lacked = signingIn ? "any" : await lacking(role);
  if (signal.aborted) return;
  waiting.hidden = true;
  document.body.dataset.view = lacked ? "sign-in" : name;
  if (lacked === "application") served.forget();
  else served.follow(signal);
  if (lacked) return ask(lacked);
  byId(name).hidden = false;
  byId(name).querySelector("h1").focus({ preventScroll: true });
  view.enter(signal);
}

watchUnsaved();
await followLink();
await resume();
served.watch(showAlarm);
addEventListener("hashchange", () => followLink().then(route));
session.addEventListener("ending", () => visit.abort());
session.addEventListener("change", route);
byId("sign-out").addEventListener("click", () => session.signOut());
route();
