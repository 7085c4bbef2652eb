// The page of open questions, kept up to date without a reload.

import { get, request } from "./api.js";
import { button, empty, h, replace } from "./dom.js";
import { questionCard } from "./question.js";

const POLL_MS = 1500;
const PAGE = 20;
const MOST = 200;

let limit = PAGE;
/** Is given each listing, while the page is shown. */
let show = null;
let wake = () => {};

const keyOf = (question) => JSON.stringify([question.session, question.call]);

/** Polls for as long as the tab is open, and tells `counted` how many questions wait. */
export async function watchQuestions(counted) {
  const offline = document.getElementById("offline");
  document.addEventListener("visibilitychange", () => wake());
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    try {
      const listing = await get("v1/questions", { limit }, AbortSignal.timeout(30_000));
      counted(listing.next ? `${listing.items.length}+` : listing.items.length);
      await show?.(listing);
      offline.hidden = true;
    } catch {
      offline.hidden = false;
    }
    await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, POLL_MS))]);
  }
}

/**
 * A new question goes at the end and an answered one keeps its place, so that no button ever moves
 * under a pointer that was meant for another.
 */
export function questionsPage() {
  const [list, foot, news] = [h("ol.list.questions"), h("div.foot"), h("p.spoken", { role: "status" })];
  const cards = new Map();
  const nothing = empty("Nothing is waiting", "When an agent's call is held, it appears here.");
  const more = button("Show more", () => {
    limit += PAGE;
    wake();
  });

  async function arrive(question) {
    const known = cards.get(keyOf(question));
    // A rejected call can be held again later, under the same id.
    if (known && (known.isOpen || Date.parse(question.time) <= known.time)) {
      known.time = Math.max(known.time, Date.parse(question.time));
      return;
    }
    const card = await questionCard(question, () => wake());
    cards.set(keyOf(question), Object.assign(card, { session: question.session, call: question.call }));
    list.append(card.element);
    news.textContent = `Questions waiting: ${[...cards.values()].filter(({ isOpen }) => isOpen).length}`;
  }

  async function depart(card) {
    const answer = await request("GET", "v1/answer", { query: { session: card.session, call: card.call } }).catch(
      (error) => (error.status === 404 ? { state: "lapsed" } : Promise.reject(error)),
    );
    if (answer.state !== "open") card.settle(answer);
  }

  show = async ({ items, next }) => {
    if (!list.isConnected) return;
    for (const question of items) await arrive(question);
    const listed = new Set(items.map(keyOf));
    for (const [key, card] of cards) if (card.isOpen && !listed.has(key)) await depart(card);
    const last = items.length === 0 ? nothing : next && limit < MOST ? more : null;
    if (foot.firstChild !== last) replace(foot, last);
  };
  wake();
  return [h("h1.spoken", "Questions"), list, foot, news];
}
