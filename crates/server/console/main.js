// Starting, moving between the pages, and saying when the server is away.

import { account, showTenant, signIn, signInPage, takeSecret } from "./account.js";
import { connection, isLink, isOperator, session } from "./api.js";
import { auditPage } from "./audit.js";
import { h, replace } from "./dom.js";
import { load } from "./listing.js";
import { memoriesPage } from "./memories.js";
import { memoryPage } from "./memory.js";
import { forgetPlace, leave, returnToPlace } from "./place.js";
import { questionsPage, watchQuestions } from "./questions.js";
import { standingPage } from "./standing.js";
import { withdrawalsPage } from "./withdrawals.js";

const [page, tabs, who, offline] = ["page", "tabs", "account", "offline"].map((id) => document.getElementById(id));
const waiting = h("span.waiting");
const PAGES = {
  questions: { title: "Questions", show: questionsPage, allTenants: true },
  memories: { title: "Memories", show: memoriesPage },
  memory: { under: "memories", show: memoryPage },
  withdrawals: { under: "memories", show: withdrawalsPage, operatorOnly: true },
  approvals: { title: "Approvals", show: standingPage },
  audit: { title: "Audit", show: auditPage, operatorOnly: true },
};

function show(content) {
  for (const open of document.querySelectorAll("dialog")) open.close();
  replace(page, content);
  scrollTo(0, 0);
  returnToPlace();
}

function route() {
  const [wanted, search] = location.hash.slice(1).split("?");
  const query = new URLSearchParams(search);
  const pages = Object.entries(PAGES).filter(([key, { operatorOnly }]) => (isLink() ? key === "questions" : !operatorOnly || isOperator()));
  const [shown, { show: draw, allTenants, under: current = shown }] = pages.find(([key]) => key === wanted) ?? pages[0];
  const tab = ([key, { title }]) =>
    h("a", { href: `#${key}`, "aria-current": key === current && "page", onclick: () => forgetPlace(`#${key}`) }, title, key === "questions" && waiting);
  const inOtherTenant = () => {
    history.replaceState(null, "", `#${current}`);
    route();
  };
  showTenant(query.get("tenant"));
  replace(tabs, !isLink() && pages.filter(([, { title }]) => title).map(tab));
  replace(who, account(!allTenants && inOtherTenant));
  show(draw(query));
}

function counted(open) {
  if (waiting.textContent !== String(open || "")) waiting.textContent = open || "";
  document.title = open ? `(${open}) memwarden` : "memwarden";
}

function signedOut(complaint) {
  session.me = null;
  for (const part of [tabs, who]) replace(part);
  counted(0);
  show(signInPage(complaint, () => location.reload()));
}

function start() {
  if (!session.token) return signedOut();
  load(page, signIn, (complaint) => {
    if (complaint) return signedOut(complaint);
    route();
    watchQuestions(counted);
  });
}

connection.refused = (error) => signedOut(error.message);
connection.changed = (state) => {
  const remedy = session.me?.id === "local"
    ? "If you have stopped memwarden console, run it again and open its new link."
    : "Check your connection, and that the server is running. This page keeps trying.";
  const message = {
    up: "",
    slow: "The server is slow to answer, so this page may be out of date. Please wait; it keeps trying.",
    down: `The server does not answer, so this page may be out of date. ${remedy}`,
  }[state];
  if (offline.textContent !== message) offline.textContent = message;
};

addEventListener("hashchange", ({ oldURL }) => {
  if (takeSecret()) return location.reload();
  if (!session.me) return;
  leave(new URL(oldURL).hash);
  route();
  page.focus({ preventScroll: true });
});
takeSecret();
start();
