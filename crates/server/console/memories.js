// Searching and filtering memories.

import { get, isOperator } from "./api.js";
import { address, ago, badge, banner, button, empty, field, h, replace, select } from "./dom.js";
import { filters, paged } from "./listing.js";
import { lastAddress } from "./place.js";
import { revokeDialog } from "./revoke.js";
import { name, prose } from "./text.js";

const STATES = ["live", "quarantined", "withdrawn", "expired", "erased"];
const AUTHORITIES = ["external", "trusted", "user", "confirmed"];

export const labels = ({ authority, state }) => [badge(authority), state !== "live" && badge(state)];

export const backToMemories = () => h("a.back", { href: lastAddress("memories") }, "← Memories");

const plainly = (words) => words.map((word) => [word, word]);

const row = (memory) =>
  h("li", h("a.card.memory", { href: address("memory", { id: memory.id }), "data-state": memory.state },
    h("p", memory.text ? prose(memory.text, 240) : h("span.soft", "No text")),
    h("p.meta", labels(memory), h("span", "from ", name(memory.source, 60)), h("span", "by ", name(memory.author, 40)), ago(memory.time)),
  ));

export function memoriesPage(query) {
  const [list, review] = [h("ul.list"), h("div.foot")];
  const { form, values } = filters("memories", query, () => reload(), [
    field("Search", h("input", { type: "search", name: "search", placeholder: "Words, in any order" })),
    field("State", select("state", plainly(STATES))),
    field("Authority", select("authority", plainly(AUTHORITIES))),
    field("Source", h("input", { name: "source", placeholder: "email:*" })),
    field("Author", h("input", { name: "author" })),
    query.has("withdrawal") && field("Withdrawal", h("input", { name: "withdrawal", inputmode: "numeric" })),
  ]);
  const fetchPage = (after) => {
    // A control named `contains` would hide the form's method of that name.
    const { search, ...rest } = values();
    return get("v1/memories", { ...rest, contains: search, newest_first: true, limit: 30, after });
  };
  const nothing = () => (Object.keys(values()).length > 0
    ? empty("No memories match", "Try fewer words or filters.")
    : empty("No memories yet", "They appear here when an agent saves one, or after an import."));
  const { foot, reload } = paged(list, fetchPage, row, nothing);
  reload();
  if (query.get("state") !== "quarantined") {
    get("v1/memories", { state: "quarantined", limit: 1 }).then(({ items, next }) => {
      const link = h("a", { href: address("memories", { state: "quarantined" }) }, "Review the quarantine");
      const said = next ? "The screen has held back some memories." : "The screen has held back a memory.";
      replace(review, items.length > 0 && banner("quarantined", said, " ", link));
    }, () => {}); // The listing says what is wrong.
  }
  const tools = isOperator() && [h("a", { href: "#withdrawals" }, "Withdrawals"), button("Revoke…", () => revokeDialog({}, reload), "danger")];
  return [h("div.heading", h("h1", "Memories"), tools), review, form, list, foot];
}
