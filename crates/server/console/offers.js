// What can come with an answer: a grant or a trusted sender with a yes, and withdrawing memories with a no.

import { isOperator, isOwn, request } from "./api.js";
import { inBrief } from "./call.js";
import { act, button, count, dialog, h, span } from "./dom.js";
import { drawQuote } from "./path.js";
import { fetchQuestion } from "./question.js";
import { exact, name } from "./text.js";
import { whom } from "./why.js";

/** What these calls offer, each once, with a call that offers it. In a list, one call's own values are no offer. */
export function offersOf(calls) {
  const offers = new Map();
  for (const call of calls) {
    const { grants = [], senders = [] } = call.question;
    const fitting = grants.filter((grant) => calls.length === 1 || grant.under);
    for (const terms of [...fitting, ...senders.map((trust) => ({ trust }))]) {
      if (!offers.has(JSON.stringify(terms))) offers.set(JSON.stringify(terms), { call, terms });
    }
  }
  return [...offers.values()];
}

/** Gives the words for an offer, and a function for its `terms` with the limits that the person has set. */
function describe({ call, terms }, task, lifetimes) {
  const { always = [], up_to: upTo = {}, under, trust } = terms;
  const lasts = ` For ${span(lifetimes[under ? "folder" : "standing"])}.`;
  const inputs = new Map();
  const limit = ([arg, most]) => {
    if (typeof most === "number") inputs.set(arg, h("input", { type: "number", value: most, min: most, step: "any", required: true }));
    return h("label.limit", h("span.soft", exact(arg)), " up to ", inputs.get(arg) ?? exact(most));
  };
  const limits = Object.entries(upTo).map(limit);
  const [title, values, meaning] = trust
    ? ["Trust this sender", exact(trust), ["When a request names them, what they write counts as trusted, and the agent may act on it for ", whom(task.user), "."]]
    : [
      under ? "Allow it in this folder" : limits.length > 0 ? "Allow it up to a limit" : "Allow exactly this",
      inBrief([...always.map((arg) => [arg, call.args[arg]]), ...Object.entries(under ?? {})]),
      ["The agent may use ", under ? "anything in it" : "these", " with ", name(task.tool), ". Other values are checked as before."],
    ];
  const chosen = () => Object.fromEntries([...inputs].map(([arg, input]) => [arg, input.valueAsNumber]));
  return { title, values, limits, meaning: [meaning, lasts], terms: () => (inputs.size > 0 ? { ...terms, up_to: { ...upTo, ...chosen() } } : terms) };
}

/** `allow` takes the call that made the chosen offer, its terms, and what closes the dialog. `others` is how many calls the answer rejects. */
export async function offerGrants(task, calls, others, allow) {
  // Another answer may since have left a grant that makes an offer pointless.
  for (const call of new Set(offersOf(calls).map(({ call }) => call))) {
    const { grants, senders } = (await fetchQuestion(task.session, call.call)) ?? {};
    Object.assign(call.question, { grants, senders });
  }
  const offers = offersOf(calls);
  // The policy may have changed since the person signed in.
  const { lifetimes } = await request("GET", "v1/me");
  dialog("Always allow", (close) => {
    if (offers.length === 0) return h("p", "There is nothing more to grant: an earlier answer covers this, or it has stopped waiting.");
    const choices = offers.map((offer, at) => ({ ...offer, ...describe(offer, task, lifetimes), box: h("input", { type: "radio", name: "offer", checked: at === 0 }) }));
    const onsubmit = act(async () => {
      const { call, terms } = choices.find(({ box }) => box.checked);
      await allow(call, terms(), close);
    });
    const choice = ({ box, title, values, limits, meaning }) =>
      h("div.choice", { oninput: () => (box.checked = true) }, h("label", box, h("span.stack", h("strong", title), h("span", values))), limits, h("p.soft", meaning));
    return h("form.stack", { onsubmit },
      h("fieldset.choices", { "aria-label": "What to allow from now on" }, choices.map(choice)),
      calls.length + others > 1 && h("p", `This also allows the ${count(calls.length, "ticked call")}${others ? `, and rejects the other ${others}` : ""}.`),
      h("div.actions", h("button.primary", "Allow now and from now on")),
    );
  });
}

/** The memories behind the `rejected` calls, by id, each with a quote. One behind an `allowed` call is in use. */
export function memoriesBehind(task, rejected, allowed) {
  if (!isOwn(task.user) && !isOperator()) return new Map();
  const inUse = new Set(allowed.flatMap(({ question }) => question.behind ?? []));
  const quoted = ({ question }) => (question.behind ?? []).map((id) => [id, question.quotes?.find(({ memory }) => memory === id)]);
  return new Map(rejected.flatMap(quoted).filter(([id]) => !inUse.has(id)));
}

/** `reject` takes the ids of the memories to withdraw. `allowed` is how many calls the same answer allows. */
export function offerWithdrawal(behind, allowed, reject) {
  dialog("Reject", (close) => {
    const choices = [...behind].map(([id, quote]) => ({ id, quote, box: h("input", { type: "checkbox", checked: true }) }));
    const chosen = () => choices.filter(({ box }) => box.checked).map(({ id }) => id);
    const withdraw = button("Reject and withdraw", () => reject(chosen(), close), "primary");
    return h("div.stack", { onchange: () => (withdraw.disabled = chosen().length === 0) },
      h("p", "The agent took this from what it had saved. Unless that is withdrawn, it may try again."),
      h("fieldset.choices", { "aria-label": "Memories to withdraw" },
        choices.map(({ id, quote, box }) => h("div.choice", h("label", box, h("span", quote ? drawQuote(quote) : name(id))))),
      ),
      allowed > 0 && h("p", `Either way, this allows the ${count(allowed, "ticked call")}.`),
      h("div.actions", withdraw, button("Only reject", () => reject([], close))),
    );
  });
}
