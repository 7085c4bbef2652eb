// Revoking after a preview, and undoing withdrawals.

import { get, post } from "./api.js";
import { act, ago, button, count, dialog, empty, field, h, notify, paged, replace, when } from "./dom.js";
import { exact, name, prose } from "./text.js";

/** How many of the memories and calls that a revocation reaches are listed. */
const LISTED = 10;

const both = (memories, standing) =>
  [count(memories, "memory", "memories"), standing > 0 && count(standing, "standing approval")].filter(Boolean).join(" and ");

function listed(rows, total) {
  const rest = total - rows.length;
  return total > 0 && h("ul.affected", rows, rest > 0 && h("li.soft", `And ${rest.toLocaleString()} more.`));
}

async function describe({ memories, standing, sessions, calls }, target) {
  const ids = Object.keys(memories).sort((a, b) => memories[a] - memories[b]);
  const rows = [];
  for (const id of ids.slice(0, LISTED)) rows.push(h("li", prose((await get("v1/memory", { id })).text, 160)));
  const call = ({ tool, user, time }) => h("li.meta", name(tool), h("span", "for ", name(user, 40)), when(time));
  return [
    target.source?.includes("*") && h("p.banner", { "data-word": "confirm" }, "The * matches anything, so this covers more than one source."),
    h("p", h("strong", `This withdraws ${both(ids.length, standing.length)}.`),
      sessions.length > 0 && ` It reaches ${count(sessions.length, "session")}.`),
    listed(rows, ids.length),
    calls.length > 0 && h("p", h("strong", `${count(calls.length, "call")} had been allowed after reading it.`), " Revoking undoes no call."),
    listed(calls.slice(0, LISTED).map(call), calls.length),
  ];
}

/** `target` has a `source`, a `user` or a `memory`; or nothing, and the person says which. */
export function revokeDialog(target, done) {
  dialog("Revoke", (close) => {
    const [given] = Object.entries(target);
    const kind = h("select", ["source", "user", "memory"].map((word) => h("option", word)));
    const what = h("input", { required: true, placeholder: "email:*", autofocus: true });
    const outcome = h("div.stack", { "aria-live": "polite" });
    const wanted = () => (given ? target : { [kind.value]: what.value });
    const preview = act(async () => {
      const previewed = wanted();
      const impact = await post("v1/revoke", { ...previewed, preview: true });
      const description = await describe(impact, previewed);
      if (JSON.stringify(previewed) !== JSON.stringify(wanted())) return;
      const revoke = async () => {
        const { memories, standing } = await post("v1/revoke", previewed);
        close();
        await done();
        notify(`Withdrew ${both(Object.keys(memories).length, standing.length)}.`);
      };
      replace(outcome, description, h("div.actions", button("Revoke", revoke, "primary danger"), h("span.soft", "Withdrawals can be undone.")));
    });
    if (given) preview();
    return h("div.stack",
      given
        ? h("p", `The ${given[0]} `, exact(given[1]), ", and whatever derives from it.")
        : h("form.filters", { onsubmit: preview, oninput: () => replace(outcome) }, field("Kind", kind), field("Name", what), h("button", "Preview")),
      outcome,
    );
  });
}

const CAUSES = {
  forgotten: "Forgotten by an agent", approval_revoked: "A standing approval was revoked", quarantined: "Quarantined by the screen",
  decayed: "Aged, with low trust", consolidated: "Replaced by a summary", imported: "Imported as withdrawn",
};

export function withdrawalsPage() {
  const list = h("ul.list");
  const row = ({ id, time, cause, memories, standing }) => {
    const undo = async () => {
      const { restored, still_withdrawn: still } = await post("v1/restore", { withdrawal: id });
      await reload();
      notify(`Restored ${restored.toLocaleString()}.${still ? ` Another withdrawal still covers ${still.toLocaleString()}.` : ""}`);
    };
    const [target] = Object.entries(cause.target ?? {});
    return h("li.card.row",
      h("div",
        h("h2", target ? [`Revoked the ${target[0]} `, name(target[1])] : CAUSES[cause.kind] ?? cause.kind),
        h("p.meta", h("span", both(memories.length, standing.length)), ago(time)),
      ),
      // Leaving quarantine takes a look at the text.
      cause.kind === "quarantined" ? h("a", { href: "#memories?state=quarantined" }, "Review") : button("Undo", undo),
    );
  };
  const { foot, reload } = paged(list, (after) => get("v1/withdrawals", { after, limit: 30 }), row, () => empty("Nothing is withdrawn"));
  reload();
  return [h("a.back", { href: "#memories" }, "← Memories"), h("h1", "Withdrawals"), list, foot];
}
