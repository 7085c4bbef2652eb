// Signing in and out, and choosing a tenant.

import { get, isLink, isOperator, loadVocabulary, request, session } from "./api.js";
import { act, badge, button, empty, field, h, sentence } from "./dom.js";
import { name } from "./text.js";

/** A link carries its secret after the `#`, which browsers do not send. It is not left in the history. */
export function takeSecret() {
  const given = new URLSearchParams(location.hash.slice(1));
  const secret = given.get("token") ?? given.get("link");
  if (!secret) return false;
  sessionStorage.clear();
  // A header cannot hold what a mail program may have added to a link.
  sessionStorage.setItem("token", secret.replace(/[^!-~]/g, ""));
  history.replaceState(null, "", location.pathname);
  return true;
}

function signOut() {
  sessionStorage.clear();
  location.reload();
}

/** Fills in the `session`. Gives what is wrong with the token, if anything is. */
export async function signIn() {
  try {
    const [me] = await Promise.all([request("GET", "v1/me"), loadVocabulary()]);
    if (!["approver", "operator"].includes(me.role)) return `the console is for approvers and operators; this token's role is ${me.role}`;
    const { tenants } = isLink() ? session : await request("GET", "v1/tenants");
    const usual = tenants.includes("default") ? "default" : tenants[0] ?? "default";
    Object.assign(session, { me, tenants, tenant: me.tenant ?? sessionStorage.getItem("tenant") ?? usual });
    return null;
  } catch (error) {
    if (error.status !== 401) throw error;
    return error.message;
  }
}

/** `complaint` is why the last token or link was not taken. `given` is called once there is another. */
export function signInPage(complaint, given) {
  if (isLink()) return [h("h1.spoken", "Question"), empty("This link does not work", sentence(complaint))];
  sessionStorage.clear();
  const token = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = act(() => {
    sessionStorage.setItem("token", token.value.trim());
    given();
  });
  queueMicrotask(() => token.focus());
  return h("form.card.sign-in", { onsubmit },
    h("h1", "Sign in"),
    h("p", "Use an approver's or an operator's token, from ", h("code", "memwarden token create"), ". On your own machine, ",
      h("code", "memwarden console --db FILE"), " prints a link that needs none."),
    field("Token", token),
    complaint && h("p.complaint", { role: "alert" }, sentence(complaint)),
    h("button.primary", "Sign in"),
  );
}

export function showTenant(tenant) {
  if (!tenant || session.me.tenant) return;
  session.tenant = tenant;
  sessionStorage.setItem("tenant", tenant);
}

function tenantForm(changed) {
  const tenant = h("input", { value: session.tenant, required: true, size: 9, list: "tenants", "aria-label": "Tenant" });
  const onsubmit = act(async () => {
    const wanted = tenant.value.trim();
    // The server refuses a tenant that it lacks, and names the nearest.
    await get("v1/standing", { tenant: wanted, limit: 1 }).finally(() => (tenant.value = session.tenant));
    showTenant(wanted);
    changed();
  });
  const known = h("datalist", { id: "tenants" }, session.tenants.map((value) => h("option", { value })));
  const oninput = (event) => event.inputType !== "insertText" && session.tenants.includes(tenant.value) && form.requestSubmit();
  const form = h("form", { onsubmit, oninput }, h("label.tenant", h("span", "Tenant"), tenant), known);
  return form;
}

/** The header's end. `changed` is given for a page that shows one tenant at a time. */
export function account(changed) {
  const { user, role, mode, tenant } = session.me;
  return [
    mode === "shadow" && badge("confirm", "shadow mode"),
    changed && !tenant && (isOperator() || session.tenants.length > 1) && tenantForm(changed),
    h("span.who", user && name(user, 24), !isLink() && badge(role)),
    !isLink() && button("Sign out", signOut, "quiet"),
  ];
}
