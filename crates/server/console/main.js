// Signing in, and moving between the pages.

import { isOperator, loadVocabulary, request, session, signOut } from "./api.js";
import { auditPage } from "./audit.js";
import { act, badge, button, field, h, replace, report } from "./dom.js";
import { memoriesPage } from "./memories.js";
import { memoryPage } from "./memory.js";
import { questionsPage, watchQuestions } from "./questions.js";
import { withdrawalsPage } from "./revoke.js";
import { standingPage } from "./standing.js";
import { name } from "./text.js";

const page = document.getElementById("page");
const waiting = h("span.waiting");
const PAGES = {
  questions: { title: "Questions", show: questionsPage },
  memories: { title: "Memories", show: memoriesPage },
  memory: { under: "memories", show: memoryPage },
  withdrawals: { under: "memories", show: withdrawalsPage, operatorOnly: true },
  approvals: { title: "Approvals", show: standingPage },
  audit: { title: "Audit", show: auditPage, operatorOnly: true },
};

/** A sign-in link carries its token after the `#`, which browsers do not send. It is not left in the history. */
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  sessionStorage.clear();
  sessionStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);
  return true;
}

function signInPage(complaint) {
  const token = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = act(async () => {
    sessionStorage.setItem("token", token.value.trim());
    await start();
  });
  replace(page, h("form.card.sign-in", { onsubmit },
    h("h1", "Sign in"),
    h("p", "Use an approver's or an operator's token, from ", h("code", "memwarden token create"), "."),
    field("Token", token),
    complaint && h("p.complaint", { role: "alert" }, complaint),
    h("button.primary", "Sign in"),
  ));
  token.focus();
}

function route() {
  const [wanted, query] = location.hash.slice(1).split("?");
  const pages = Object.entries(PAGES).filter(([, { operatorOnly }]) => !operatorOnly || isOperator());
  const [shown, { show, under: current = shown }] = pages.find(([key]) => key === wanted) ?? pages[0];
  const tab = ([key, { title }]) =>
    h("a", { href: `#${key}`, "aria-current": key === current && "page" }, title, key === "questions" && waiting);
  replace(document.getElementById("tabs"), pages.filter(([, { title }]) => title).map(tab));
  for (const open of document.querySelectorAll("dialog")) open.close();
  scrollTo(0, 0);
  replace(page, show(new URLSearchParams(query)));
}

function account() {
  const tenant = h("input", { value: session.tenant, required: true, size: 9, "aria-label": "Tenant" });
  const onsubmit = act(async () => {
    sessionStorage.setItem("tenant", tenant.value);
    location.reload();
  });
  const { user, role, mode } = session.me;
  return [
    mode === "shadow" && badge("confirm", "shadow mode"),
    !session.me.tenant && h("form", { onsubmit }, h("label.tenant", h("span", "Tenant"), tenant)),
    h("span.who", user && name(user, 24), badge(role)),
    button("Sign out", signOut, "quiet"),
  ];
}

async function start() {
  if (!session.token) return signInPage();
  try {
    const [me] = await Promise.all([request("GET", "v1/me"), loadVocabulary()]);
    if (!["approver", "operator"].includes(me.role)) {
      throw Object.assign(new Error(`the console is for approvers and operators; this token's role is ${me.role}`), { status: 403 });
    }
    session.me = me;
  } catch (error) {
    if ([401, 403].includes(error.status)) sessionStorage.clear();
    return signInPage(`Not signed in: ${error.message}.`);
  }
  session.tenant = session.me.tenant ?? sessionStorage.getItem("tenant") ?? "default";
  replace(document.getElementById("account"), account());
  route();
  watchQuestions((open) => {
    waiting.textContent = open || "";
    document.title = open ? `(${open}) memwarden` : "memwarden";
  });
}

addEventListener("hashchange", () => {
  if (takeToken()) return location.reload();
  if (!session.me) return;
  route();
  page.focus({ preventScroll: true });
});
takeToken();
start().catch(report);
