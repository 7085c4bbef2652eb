// The withdrawals that are in force, and undoing them.

import { get, post } from "./api.js";
import { address, ago, banner, button, count, empty, h } from "./dom.js";
import { paged, settle } from "./listing.js";
import { backToMemories } from "./memories.js";
import { both } from "./revoke.js";
import { approvalTerms, approvalTitle } from "./standing.js";
import { name, prose } from "./text.js";

const CAUSES = {
  forgotten: "Forgotten by an agent", retracted: "Withdrawn for its author", unconfirmed: "A confirmation was taken back",
  replaced: "Replaced by a newer memory", approval_revoked: "A standing approval was revoked", quarantined: "Quarantined by the screen",
  decayed: "Aged, with low trust", consolidated: "Replaced by a summary", imported: "Imported as withdrawn or quarantined",
};

export function causeOf(cause) {
  const [target] = Object.entries(cause.target ?? {});
  return target ? [`Revoked the ${target[0]} `, name(target[1])] : CAUSES[cause.kind] ?? cause.kind;
}

function row({ id, time, cause, by, memories, standing, covered = [], sample }) {
  const undo = button("Undo", async () => {
    const { restored, still_withdrawn: still } = await post("v1/restore", { withdrawal: id }, { patient: true });
    const left = still > 0 && ` ${count(still, "stays", "stay")} withdrawn for another reason, or in quarantine.`;
    settle(undo, banner(left ? "confirm" : "allow", `Restored ${restored.toLocaleString()}.`, left));
  });
  // Leaving quarantine takes a look at the text.
  const isQuarantine = cause.kind === "quarantined" ||
    (cause.kind === "imported" && memories.length === sample.memories.length && sample.memories.every(({ state }) => state === "quarantined"));
  const all = address("memories", { withdrawal: id });
  return h("li.card.row",
    h("div",
      h("h2", causeOf(cause)),
      h("p.meta",
        h("span", both(memories.length, standing.length)),
        covered.length > 0 && h("span", `and ${covered.length.toLocaleString()} withdrawn before`),
        by && h("span", "by ", name(by, 40)),
        ago(time),
      ),
      h("ul.affected",
        sample.memories.map((memory) =>
          h("li", h("a", { href: address("memory", { id: memory.id }) }, prose(memory.text, 160)), h("span.soft", " by ", name(memory.author, 40)))),
        sample.standing.map((approval) => h("li", approvalTitle(approval), approvalTerms(approval))),
        memories.length + covered.length > sample.memories.length && h("li", h("a", { href: all }, "All its memories")),
      ),
    ),
    isQuarantine ? h("a", { href: all }, "Review") : undo,
  );
}

export function withdrawalsPage() {
  const list = h("ul.list");
  const { foot, reload } = paged(list, (after) => get("v1/withdrawals", { after, limit: 30 }), row, () => empty("Nothing is withdrawn"));
  reload();
  return [backToMemories(), h("h1", "Withdrawals"), list, foot];
}
