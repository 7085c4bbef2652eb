// Revoking, after a preview of what it reaches.

import { get, post } from "./api.js";
import { inBrief } from "./call.js";
import { act, badge, banner, button, count, dialog, field, h, notify, replace, when } from "./dom.js";
import { load, unfolding } from "./listing.js";
import { exact, name, prose } from "./text.js";

const LISTED = 10;
const MEMORIES = ["memory", "memories"];

export const both = (memories, standing) =>
  [(memories > 0 || standing === 0) && count(memories, ...MEMORIES), standing > 0 && count(standing, "standing approval")].filter(Boolean).join(" and ");

const textOf = async (id) => prose((await get("v1/memory", { id })).text);

const allowedCall = ({ tool, user, time, args, used_revoked: used }) =>
  h("li",
    h("p.meta", h("strong", name(tool)), used && badge("deny", "used a revoked value"), h("span", "for ", name(user, 40)), when(time)),
    inBrief(Object.entries(args ?? {})),
  );

const section = (title, hint, rows) => rows && h("section", h("h3", title), hint && h("p.soft", hint), rows);

/** `kept` gets the ids of the memories that the person ticks. */
function describe({ memories, unrelated = [], standing, spared = [], sessions, calls }, kept) {
  const ids = Object.keys(memories).sort((a, b) => memories[a] - memories[b]);
  const apart = new Set(unrelated);
  const total = h("strong");
  const sum = () => replace(total, `This withdraws ${both(ids.length - kept.size, standing.length)}.`);
  const keeping = (id) => (event) => {
    kept[event.target.checked ? "add" : "delete"](id);
    sum();
  };
  const repeat = async (id) => h("li", await textOf(id));
  const bystander = async (id) => h("li.choice", h("label", h("input", { type: "checkbox", onchange: keeping(id) }), h("span", h("span.spoken", "Keep "), await textOf(id))));
  return [
    h("p", sum(),
      sessions.length > 0 && ` It reaches ${count(sessions.length, "session")}.`,
      spared.length > 0 && ` It leaves ${count(spared.length, "standing approval")} whose values came from elsewhere.`),
    section(apart.size > 0 ? "These repeat it" : "Memories", null,
      unfolding(h("ul.affected.repeats"), ids.filter((id) => !apart.has(id)), repeat, LISTED, MEMORIES)),
    section("These only shared a session with it", "It may have shaped them all the same. Tick any that you have read and want to keep.",
      unfolding(h("ul.affected.unrelated"), unrelated, bystander, LISTED, MEMORIES)),
    section("Check what these did", "They were allowed after it was read. Revoking undoes no call.",
      unfolding(h("ul.affected.calls"), calls, allowedCall, LISTED, ["call"])),
  ];
}

/** `target` has a `source`, a `user` or a `memory`; or nothing, and the person says which. */
export function revokeDialog(target, done) {
  dialog("Revoke", (close) => {
    const [given] = Object.entries(target);
    const kind = h("select", ["source", "user", "memory"].map((word) => h("option", word)));
    const what = h("input", { required: true, placeholder: "email:*", autofocus: true });
    let outcome = h("div.stack");

    function offer(wanted, impact) {
      if (!given && impact.revoked === 0 && impact.sessions.length === 0) {
        return banner("confirm", `Nothing here comes from the ${kind.value} `, exact(what.value), ", so there is nothing to revoke. Check its spelling and the tenant.");
      }
      const kept = new Set();
      const revoke = async () => {
        const { memories, standing } = await post("v1/revoke", { ...wanted, keep: [...kept] }, { patient: true });
        close();
        await done();
        notify(`Withdrew ${both(Object.keys(memories).length, standing.length)}.`);
      };
      return [
        wanted.source?.includes("*") && banner("confirm", "The * matches anything, so this covers more than one source."),
        describe(impact, kept),
        h("div.actions", button("Revoke", revoke, "primary danger"), h("span.soft", "Withdrawals can be undone.")),
      ];
    }

    /** A preview of another name is left to finish in an element that is no longer shown. */
    const clear = () => outcome.replaceWith((outcome = h("div.stack")));
    const preview = (wanted, into = outcome) =>
      void load(into, () => post("v1/revoke", { ...wanted, preview: true }, { patient: true }), (impact) => replace(into, offer(wanted, impact)));
    if (given) preview(target);
    return h("div.stack",
      given
        ? h("p", `The ${given[0]} `, exact(given[1]), ", and whatever derives from it.")
        : h("form.filters", { onsubmit: act(() => preview({ [kind.value]: what.value })), oninput: clear }, field("Kind", kind), field("Name", what), h("button", "Preview")),
      h("div", { "aria-live": "polite" }, outcome),
    );
  });
}
