// Standing approvals and trusted senders: what "always" left behind.

import { get, post } from "./api.js";
import { banner, button, count, empty, facts, h, when } from "./dom.js";
import { paged, settle } from "./listing.js";
import { exact, name } from "./text.js";

const termsOf = ({ user, tool, args, up_to: upTo, under, source }) => JSON.stringify([user, tool, args, upTo, under, source]);

/** Two approvals can cover the same call unless they fix an argument to different values. */
const overlap = (one, other) =>
  one.tool === other.tool && one.source === other.source &&
  Object.entries(one.args).every(([arg, value]) => !Object.hasOwn(other.args, arg) || JSON.stringify(other.args[arg]) === JSON.stringify(value));

export const approvalTitle = ({ source, tool }) => (source ? "Trusted sender" : name(tool));

export const approvalTerms = (approval) => facts([
  approval.source && ["Source", exact(approval.source)],
  ...Object.entries(approval.args).map(([arg, value]) => [name(arg), exact(value)]),
  ...Object.entries(approval.up_to ?? {}).map(([arg, most]) => [name(`${arg}, up to`), exact(most)]),
  ...Object.entries(approval.under ?? {}).map(([arg, folder]) => [name(`${arg}, within`), exact(folder)]),
]);

async function approvalsOf(user) {
  const all = [];
  let after = null;
  do {
    const page = await get("v1/standing", { user, after, limit: 1000 });
    all.push(...page.items);
    after = page.next;
  } while (after);
  return all;
}

/** Revokes an approval and every equal one, and says what is left. */
async function revoke(approval) {
  const { equal = [], other = [] } = Object.groupBy(await approvalsOf(approval.user), (one) => (termsOf(one) === termsOf(approval) ? "equal" : "other"));
  for (const { id } of equal) await post("v1/standing/revoke", { id });
  const left = other.filter((one) => overlap(approval, one)).length;
  if (left > 0) return banner("confirm", `Revoked, but ${count(left, "other approval")} here may still let such calls pass.`);
  return banner("lapsed", approval.source ? "No longer trusted." : "Revoked. Such calls are checked again.");
}

export function standingPage() {
  const [list, seen] = [h("ul.list"), new Set()];
  const row = (approval) => {
    // Equal approvals are one row.
    if (seen.has(termsOf(approval))) return null;
    seen.add(termsOf(approval));
    const action = button("Revoke", async () => settle(action, await revoke(approval)), "danger");
    return h("li.card.row",
      h("div",
        h("h2", approvalTitle(approval)),
        approvalTerms(approval),
        h("p.meta", h("span", "For ", name(approval.user)), h("span", "given by ", name(approval.by)), h("span", "until ", when(approval.expires))),
      ),
      action,
    );
  };
  const nothing = () => empty("No standing approvals", "Answering a question with “Always allow” leaves one here.");
  const { foot, reload } = paged(list, (after) => get("v1/standing", { after, limit: 30 }), row, nothing);
  reload();
  return [h("h1", "Standing approvals"), h("p.lead", "What an agent may use without a question, and the senders who are trusted."), list, foot];
}
