// What the server knows of one held call: where its values came from, and what became of it.

import { orNull, request } from "./api.js";

/** The server follows this many weak values at a time. So many are followed without being asked for. */
const AT_ONCE = 20;
const UNASKED = 200;

/** How many requests one card has under way. The server allows a link 16. */
const UNDER_WAY = 6;

/** Maps `items` with a function that asks the server, a few at a time. */
export async function inTurns(items, ask) {
  const answers = [];
  for (let at = 0; at < items.length; at += UNDER_WAY) answers.push(...(await Promise.all(items.slice(at, at + UNDER_WAY).map(ask))));
  return answers;
}

export const fetchQuestion = (session, call, from) => request("GET", "v1/question", { query: { session, call, from } }).catch(orNull);

function take(question, page, from) {
  for (const [at, weak] of page.weak.slice(from, from + AT_ONCE).entries()) {
    const quotes = (page.quotes ?? []).filter((quote) => quote.weak === from + at);
    Object.assign(question.weak[from + at] ?? {}, weak, { quotes, isFollowed: true });
  }
}

/** Gives the weak values from the one at `from` their `path` and `quotes`. */
export async function follow(question, from) {
  const page = await fetchQuestion(question.session, question.call, from);
  if (page) take(question, page, from);
}

/** The question about a call, or `null` if it is no longer open. */
export async function explain(session, call) {
  const question = await fetchQuestion(session, call);
  if (!question) return null;
  take(question, question, 0);
  for (let from = AT_ONCE; from < Math.min(question.weak.length, UNASKED); from += AT_ONCE) await follow(question, from);
  return question;
}

/** A session that has been deleted leaves no word of how its questions ended. */
export async function fateOf(session, call) {
  return (await request("GET", "v1/answer", { query: { session, call } }).catch(orNull)) ?? { state: "unknown" };
}

/** For each state: its colour, its word in a list, and what a card says. */
export const FATES = {
  approved: ["allow", "allowed", "Allowed"],
  rejected: ["deny", "rejected", "Rejected"],
  allowed: ["allow", "went ahead", "Went ahead: the agent tried again, and by then it needed no answer"],
  denied: ["deny", "denied", "Denied: the agent tried again, and was refused"],
  lapsed: ["lapsed", "lapsed", "Lapsed without an answer"],
  unknown: ["lapsed", "no longer waiting", "No longer waiting"],
};
