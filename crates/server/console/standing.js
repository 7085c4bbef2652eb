// Standing approvals: what "always" left behind.

import { get, post } from "./api.js";
import { button, empty, facts, h, notify, paged, when } from "./dom.js";
import { exact, name } from "./text.js";

export function standingPage() {
  const list = h("ul.list");
  const row = (approval) => {
    const revoke = async () => {
      await post("v1/standing/revoke", { id: approval.id });
      notify("Revoked. Such calls will be held again.");
      await reload();
    };
    return h("li.card.row",
      h("div",
        h("h2", approval.source ? "Trusted sender" : name(approval.tool)),
        facts([
          ...(approval.source ? [["Source", exact(approval.source)]] : []),
          ...Object.entries(approval.args).map(([arg, value]) => [name(arg), exact(value)]),
          ...Object.entries(approval.up_to ?? {}).map(([arg, most]) => [name(`${arg}, up to`), exact(most)]),
          ...Object.entries(approval.under ?? {}).map(([arg, folder]) => [name(`${arg}, within`), exact(folder)]),
        ]),
        h("p.meta", h("span", "For ", name(approval.user)), h("span", "given by ", name(approval.by)), h("span", "until ", when(approval.expires))),
      ),
      button("Revoke", revoke, "danger"),
    );
  };
  const nothing = () => empty("No standing approvals", "Answering a question with “Always allow” leaves one here.");
  const { foot, reload } = paged(list, (after) => get("v1/standing", { after, limit: 30 }), row, nothing);
  reload();
  return [h("h1", "Standing approvals"), h("p.lead", "These values need no further support, for this user and tool."), list, foot];
}
