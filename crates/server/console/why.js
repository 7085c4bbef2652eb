// Why calls are held, in sentences.

import { isOwn, vocabulary } from "./api.js";
import { count, h, sentence } from "./dom.js";
import { unfolding } from "./listing.js";
import { name } from "./text.js";

const LINES = 6;
/** The server's words speak of the user. These speak to them. */
const TO_THE_USER = {
  not_requested: "you did not ask for this",
  too_often: "this has already been done for your request",
  always_confirm: "you are always asked about this tool",
  secret_leaves: "it has a secret that you did not ask to send",
  copied_passage: "it copies text from a place that you did not name",
};

export const whom = (user) => (isOwn(user) ? "you" : name(user, 40));

/** Says where a value came from, to follow the name of its argument. */
function origin({ path, isFollowed }, user) {
  const [first] = path;
  if (path.some((hop) => hop.kind === "composed")) return [" was made up by the agent. It is in nothing that memwarden has seen."];
  if (!isFollowed || !first || first.kind === "user" && first.name === user) return [" does not have strong enough support."];
  const what = { user: "a message of ", memory: "the memory ", lookup: "the lookup ", reply: "a reply from " }[first.kind];
  return [" came from ", what, h("strong", name(first.name, 60)), ", not from ", whom(user), "."];
}

/** What the values with one origin have in common. */
export const originKey = ({ path }) => JSON.stringify(path.some((hop) => hop.kind === "composed") || path[0]) ?? "";

/** A call's reasons, each once, by a key that equal reasons of other calls share. Weak values come first. */
export function reasonsOf({ reasons, weak }, user) {
  const lines = new Map();
  const isWeak = ({ code }) => code === "unsupported_value";
  for (const { code, arg } of reasons.toSorted((a, b) => isWeak(b) - isWeak(a))) {
    const subject = () => h("span.arg", name(arg, 40));
    const values = weak.filter((value) => value.arg === arg && (value.reason ?? "unsupported_value") === code);
    if (isWeak({ code }) && values.length > 0) {
      for (const value of values) lines.set(JSON.stringify([arg, originKey(value)]), () => [subject(), origin(value, user)]);
    } else {
      const said = (isOwn(user) && (values[0]?.explanation ?? TO_THE_USER[code])) || (vocabulary.reasons[code] ?? code);
      lines.set(JSON.stringify([arg, code, said]), () => (arg == null ? sentence(said) : [subject(), ": ", sentence(said)]));
    }
  }
  return lines;
}

/** The reasons of all these calls. The rarest come first: an attacker's call is the odd one out. */
export function why(calls, user) {
  const lines = new Map();
  for (const [key, draw] of calls.flatMap((call) => [...reasonsOf(call, user)])) {
    lines.set(key, { draw, calls: (lines.get(key)?.calls ?? 0) + 1 });
  }
  const line = ({ draw, calls: some }) => h("li", draw(), calls.length > 1 && h("span.soft", ` (${count(some, "call")})`));
  const sorted = [...lines.values()].sort((a, b) => a.calls - b.calls);
  return unfolding(h("ul.why", { "aria-label": "Why it is held" }), sorted, line, LINES, ["reason"]);
}
