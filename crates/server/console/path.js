// A weak value's path, from where it first appeared to the call.

import { address, count, h } from "./dom.js";
import { name, prose } from "./text.js";

/** A longer path is drawn as its start and its end. */
const HOPS = 4;
const LABELS = {
  user: "Message of", source: "Read from", memory: "Saved as a memory", lookup: "Looked up with",
  reply: "Reply from session", composed: "Composed by the model in",
};

/** The hops to draw, with the number of those left out in their place. */
const shorten = (path) => (path.length > HOPS ? [...path.slice(0, 2), path.length - 3, path.at(-1)] : path);

export const memoriesOn = (path) => shorten(path).filter((hop) => hop.kind === "memory").map((hop) => hop.name);

/** `memories` has those that can be quoted, by id. */
export function drawPath(path, memories) {
  const draw = (hop, at, hops) => {
    if (typeof hop === "number") return h("li.hop.gap", h("span", count(hop, "more step")));
    const memory = hop.kind === "memory" && memories.get(hop.name);
    const label = hops[at + 1]?.kind === "composed" ? "After reading"
      : hop.kind === "memory" && hops[at - 1]?.kind === "memory" ? "Rewritten as a memory"
      : LABELS[hop.kind];
    const body = memory?.text ? h("a", { href: address("memory", { id: hop.name }) }, prose(memory.text, 90)) : name(hop.name, 60);
    return h("li.hop", h("span", label), h("div", body));
  };
  return h("ol.path", { "aria-label": "Where the value came from" }, shorten(path).map(draw), h("li.hop.end", h("span", "This call")));
}
