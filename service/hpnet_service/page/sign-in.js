// Signing in, which is pasting a token.

import { api } from "./api.js";
import { byId, say } from "./dom.js";
import { session } from "./session.js";

const [form, field, notice] = ["sign-in", "token", "sign-in-notice"].map(byId);
const WANTED = {
  application: "This server needs an application key. Any other token works too.",
  reviewer: "Reviewing needs your reviewer token, or the admin token.",
  admin: "Tuning needs the admin token.",
};

const identify = (token) => api.get("whoami", null, { token });

/** Take up the token of an earlier visit. */
export async function resume() {
  const token = session.remembered;
  if (!token) return;
  try {
    session.begin(token, await identify(token));
  } catch (error) {
    if (error.status === 401) session.lapse();
  }
}

export function ask(role) {
  const { person, lapsed } = session;
  const lacking = person && `You are signed in as ${person.name}, who lacks the ${role} role.`;
  byId("sign-in-about").textContent =
    WANTED[role] ?? "Paste a token to review images or tune the policy.";
  say(notice, lapsed ? "Your token is no longer valid. Paste a new one." : (lacking ?? ""), "warn");
  byId("sign-in-link").hidden = true;
  form.hidden = false;
  field.focus();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const token = field.value.trim().replace(/^bearer\s+/i, "");
  try {
    if (/[^ -~]/.test(token))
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
