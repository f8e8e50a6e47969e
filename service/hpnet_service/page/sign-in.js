// Signing in, which is pasting a token, or following the link that `hpnet demo` prints.

import { api } from "./server/api.js";
import { byId, say } from "./dom.js";
import { session } from "./server/session.js";

const [form, field, notice] = ["sign-in", "token", "sign-in-notice"].map(byId);
const WANTED = {
  application: "This server needs an application key. Any other token works too.",
  reviewer: "Reviewing needs your reviewer token, or the admin token.",
  admin: "Tuning needs the admin token.",
};

const identify = (token) => api.get("whoami", null, { token });

/** Why the token of an earlier visit couldn't be checked, while that lasts. */
let fault = null;

/** Take up the token of an earlier visit, and keep trying while the server is away. */
export async function resume() {
  const token = session.remembered;
  fault = null;
  if (!token || session.person) return;
  try {
    const person = await identify(token);
    if (token === session.remembered) session.begin(token, person);
  } catch (error) {
    if (token !== session.remembered) return;
    if (error.status === 401) return session.lapse(token);
    fault = `${error.message} You will be signed in as soon as it is back.`;
    setTimeout(resume, 3000);
  }
}

/**
 * Take the demo's secret out of the address, and sign in with it. Only the demo's tokens begin as
 * this one does, so no link signs anybody in to a real server.
 */
export async function followLink() {
  const secret = location.hash.match(/^#demo=(.*)/)?.[1];
  if (secret == null) return;
  history.replaceState(null, "", "#/try");
  const token = `hpnet-demo-${secret}`;
  try {
    const person = await identify(token);
    session.remember(token, false);
    session.begin(token, person);
  } catch (error) {
    const stale = "That link is from another run of the demo. Open the one in your terminal.";
    say(byId("try-notice"), error.status === 401 ? stale : error.message, "warn");
  }
}

export function ask(role) {
  const { person, lapsed } = session;
  const lacking = person && `You are signed in as ${person.name}, who lacks the ${role} role.`;
  byId("sign-in-about").textContent =
    WANTED[role] ?? "Paste a token to review images or tune the policy.";
  const cause = lapsed ? "Your token is no longer valid. Paste a new one." : (lacking ?? fault);
  say(notice, cause ?? "", "warn");
  byId("sign-in-link").hidden = true;
  form.reset();
  form.hidden = false;
  field.focus();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const token = field.value.trim().replace(/^bearer\s+/i, "");
  try {
    if (/\p{C}/u.test(token))
      throw new Error("That has characters that no token has. Copy it again.");
    const person = await identify(token);
    session.remember(token, byId("remember").checked);
    form.reset();
    session.begin(token, person);
  } catch (error) {
    say(notice, error.status === 401 ? "The server doesn't know that token." : error.message);
    field.select();
  }
});
