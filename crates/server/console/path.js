// A weak value's path, from where it first appeared to the call.

import { isLink } from "./api.js";
import { address, button, count, h, replace } from "./dom.js";
import { name, prose } from "./text.js";

/** A longer path is drawn as its start and its end, until the rest is asked for. */
const HOPS = 4;
const AROUND = 44;
const LABELS = {
  user: "Message of", source: "Read from", memory: "Saved as a memory", lookup: "Looked up with",
  reply: "Reply from session", composed: "Composed by the model in",
};

/** The part of a memory in which a value stands. */
export function drawQuote({ before, value, after }) {
  const lead = [...before].length > AROUND ? `…${[...before].slice(-AROUND).join("").replace(/^\S* /, "")}` : before;
  return [prose(lead), h("strong", prose(value)), prose(after, value ? AROUND : 2 * AROUND)];
}

export function drawPath({ path, quotes }, tenant) {
  const list = h("ol.path", { "aria-label": "Where the value came from" });
  const hop = ({ kind, name: id }, at) => {
    const quote = kind === "memory" && quotes.find(({ memory }) => memory === id);
    const label = path[at + 1]?.kind === "composed" ? "After reading"
      : kind === "memory" && path[at - 1]?.kind === "memory" ? "Rewritten as a memory"
      : LABELS[kind];
    const body = !quote ? name(id, 60) : isLink() ? drawQuote(quote) : h("a", { href: address("memory", { id, tenant }) }, drawQuote(quote));
    return h("li.hop", h("span", label), h("div", body));
  };
  const draw = (hops) => replace(list, hops, h("li.hop.end", h("span", "This call")));
  const hops = path.map(hop);
  if (hops.length <= HOPS) return draw(hops);
  const whole = () => draw(hops).classList.add("whole");
  return draw([hops.slice(0, 2), h("li.hop.gap", button(count(hops.length - 3, "more step"), whole, "rest")), hops.at(-1)]);
}
