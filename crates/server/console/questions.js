// The page of open questions, of every tenant, kept up to date without a reload. For a link, it has that one.

import { isLink, request, session } from "./api.js";
import { button, empty, h, replace, sentence } from "./dom.js";
import { fateOf } from "./question.js";
import { outcome, taskCard } from "./task.js";

const POLL_MS = 1500;
const PAGE = 20;
const MOST = 1000;

// The page outlives a visit to another, so that Back finds each tick as it was left.
const [list, foot, news] = [h("ol.list.questions"), h("div.foot"), h("p.spoken", { role: "status" })];
const cards = new Set();
let limit = PAGE;
let wake = () => {};
let footnote = null;

const openCards = () => [...cards].filter((card) => card.isOpen());

/** Draws the foot only when it has something else to say. */
function note(key, draw) {
  if (footnote !== key) replace(foot, draw());
  footnote = key;
}

const loading = () => openCards().length === 0 && h("p.soft", "Loading…");

function nothing() {
  const isUnused = session.tenants.length === 0 && cards.size === 0;
  const unused = ` No agent had used this store${session.me.role === "approver" ? " for you" : ""} when this page opened. If one should have, check that it has the same store and tenant as this console.`;
  return empty("Nothing is waiting", ["When an agent's call is held, it appears here.", isUnused && unused]);
}

function showMore() {
  limit = Math.min(MOST, limit + PAGE);
  wake();
}

/** A new task goes at the end and an answered one keeps its place, so that the others stay where they are. */
async function show({ items, next }) {
  const unlisted = new Set(openCards());
  if (items.length > 0 && footnote === "nothing") note("loading", loading);
  for (const task of items) {
    const known = [...unlisted].find((card) => card.isAbout(task));
    const card = known ?? taskCard(task, () => wake());
    unlisted.delete(card);
    await card.update(task);
    if (known || !card.isOpen()) continue;
    cards.add(card);
    list.append(card.element);
    news.textContent = `Questions waiting: ${openCards().length}`;
  }
  for (const card of unlisted) await card.update(null);
  if (next) note(`more ${limit}`, () => (limit < MOST ? button("Show more", showMore) : h("p.soft", "More appear as these are answered.")));
  else if (items.length === 0 && !isLink()) note("nothing", nothing);
  else note("", () => null);
}

/** Whether a link's question has its outcome, and so there is nothing more to watch. */
async function linkHasEnded() {
  const fate = cards.size === 0 && (await fateOf(session.me.session, session.me.call));
  if (fate?.state === "open" || openCards().length > 0) return false;
  note("ended", () => [fate && outcome([fate]), h("p.soft.closing", "Nothing more is waiting here. You can close this page.")]);
  return true;
}

/** Polls for as long as the person is signed in, and tells `counted` how many tasks wait. */
export async function watchQuestions(counted) {
  document.addEventListener("visibilitychange", () => wake());
  while (session.me) {
    const woken = new Promise((resolve) => (wake = resolve));
    try {
      const listing = await request("GET", "v1/tasks", { query: { limit } });
      counted(listing.next ? `${listing.items.length}+` : listing.items.length);
      if (list.isConnected) await show(listing);
      if (isLink() && listing.items.length === 0 && (await linkHasEnded())) return;
    } catch (error) {
      note(error.message, () => empty("This page may be out of date", [sentence(error.message), " It keeps trying."]));
    }
    await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, POLL_MS))]);
  }
}

export function questionsPage() {
  for (const card of [...cards].filter(({ isOpen }) => !isOpen())) {
    cards.delete(card);
    card.element.remove();
  }
  note("loading", loading);
  wake();
  return [h("h1.spoken", "Questions"), list, foot, news];
}
