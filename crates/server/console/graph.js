// The derivation graph: origins at the top, the memory at the bottom.

import { address, badge, h, svg } from "./dom.js";
import { name, prose } from "./text.js";

/**
 * Each node's row, counted up from the memory, and its columns. It lies one row above the highest
 * thing that derives from it, and spans the origins that were first reached through it. An edge that
 * closes a cycle is passed over.
 */
function layOut(origins) {
  const [places, finished] = [new Map(), []];
  let columns = 0;
  const visit = (at) => {
    const place = { row: 0, first: columns };
    places.set(at, place);
    for (const origin of origins[at]) if (!places.has(origin)) visit(origin);
    columns = place.end = Math.max(columns, place.first + 1);
    finished.push(at);
  };
  visit(0);
  const settled = new Set();
  for (const at of finished.reverse()) {
    settled.add(at);
    for (const origin of origins[at].filter((origin) => !settled.has(origin))) {
      places.get(origin).row = Math.max(places.get(origin).row, places.get(at).row + 1);
    }
  }
  return places;
}

function box(node, isFocus, person) {
  if (node.kind === "session") {
    return h("div.node.session", "Session ", name(node.name, 30), person && [" of ", name(person.name, 30)]);
  }
  if (node.kind !== "memory") {
    return h("div.node", { "data-word": node.kind }, h("span.kind", node.kind === "user" ? "Person" : "Source"), name(node.name, 60));
  }
  const attributes = { "data-word": node.authority, href: !isFocus && address("memory", { id: node.name }) };
  return h(isFocus ? "div.node.focus" : "a.node", attributes,
    h("span.kind", isFocus ? "This memory" : "Memory", badge(node.authority), node.state !== "live" && badge(node.state)),
    node.text ? prose(node.text, 110) : name(node.name, 40),
  );
}

export function drawGraph({ nodes, edges, truncated }) {
  const [origins, people] = [nodes.map(() => []), new Map()];
  for (const [heir, origin] of edges) {
    // Every session derives from its user, so those edges would cross the whole graph and say nothing.
    if (nodes[heir].kind === "session" && nodes[origin].kind === "user" && !people.has(heir)) people.set(heir, nodes[origin]);
    else origins[heir].push(origin);
  }
  const [places, boxes] = [layOut(origins), new Map()];
  const top = Math.max(...[...places.values()].map(({ row }) => row));
  for (const [at, { row, first, end }] of [...places].sort(([, a], [, b]) => b.row - a.row)) {
    const from = origins[at].map((origin) => [nodes[origin].kind, " ", name(nodes[origin].name, 40), "; "]);
    const element = box(nodes[at], at === 0, people.get(at));
    element.append(h("span.spoken", from.length > 0 && " Derives from ", from));
    element.style.gridArea = `${top - row + 1} / ${first + 1} / auto / ${end + 1}`;
    boxes.set(at, element);
  }
  const lines = svg("g");
  const arrow = svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 1, refY: 4, markerWidth: 5, markerHeight: 5, orient: "auto" },
    svg("path", { d: "M0 0 8 4 0 8z" }));
  const graph = h("div.graph", svg("svg", { "aria-hidden": "true" }, arrow, lines), [...boxes.values()]);
  const frame = h("div.graph-frame", { tabindex: 0, role: "group", "aria-label": "Derivation graph" }, graph);
  const line = (origin, heir) => {
    const [x1, y1] = [origin.offsetLeft + origin.offsetWidth / 2, origin.offsetTop + origin.offsetHeight];
    const middle = heir.offsetLeft + heir.offsetWidth / 2;
    const x2 = middle + Math.max(-1, Math.min(1, (x1 - middle) / 400)) * heir.offsetWidth * 0.4;
    const y2 = heir.offsetTop - 8;
    return svg("path", { d: `M${x1} ${y1}C${x1} ${y2 - 6} ${x2} ${y2 - 24} ${x2} ${y2}`, "marker-end": "url(#arrow)" });
  };
  new ResizeObserver(() => {
    lines.replaceChildren(...[...boxes].flatMap(([at, heir]) => origins[at].map((origin) => line(boxes.get(origin), heir))));
    frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2;
  }).observe(graph);
  return [truncated && h("p.soft", "The graph is too large to draw whole. This is its nearest part."), frame];
}
