// One question: the exact call, why it is held, and the three answers.

import { event, get, session, vocabulary } from "./api.js";
import { act, ago, badge, button, count, dialog, h, replace } from "./dom.js";
import { drawPath, memoriesOn } from "./path.js";
import { exact, name, prose } from "./text.js";

/** How many of one argument's weak values are drawn. The argument itself is always shown whole. */
const DRAWN = 3;
/** How many memories are fetched to quote in one question's paths. */
const QUOTED = 8;
const ARGUMENTS = 50;
const REASONS = 6;
const OUTCOMES = { approved: ["allow", "Allowed"], rejected: ["deny", "Rejected"], lapsed: ["lapsed", "Lapsed without an answer"] };

const capital = (text) => text[0].toUpperCase() + text.slice(1);
const argsOf = (items) => new Set(items.map(({ arg }) => arg));
const isOwn = (question) => question.user === session.me.user;
const mayAnswer = (question) => isOwn(question) || session.me.curator;
const whom = (question) => (isOwn(question) ? "you" : name(question.user, 40));

/** Says where a value came from, to follow the name of its argument. */
function origin({ path }, question) {
  const [first] = path;
  if (path.some((hop) => hop.kind === "composed")) return [" was composed by the model. It is in nothing that memwarden has seen."];
  if (!first || first.kind === "user" && first.name === question.user) return [" does not have strong enough support."];
  const what = { user: "a message of ", memory: "the memory ", lookup: "the lookup ", reply: "a reply from " }[first.kind];
  return [" came from ", what, h("strong", name(first.name, 60)), ", not from ", whom(question), "."];
}

function why(question) {
  const line = ({ code, arg }) => {
    const weak = code === "unsupported_value" && question.weak.find((value) => value.arg === arg);
    const subject = arg != null && h("span.arg", name(arg, 40));
    const meaning = vocabulary.reasons[code] ?? code;
    // The explanation speaks to the question's user, so a curator gets the general words.
    const plainly = isOwn(question) && question.weak.find((value) => value.arg === arg && value.reason === code)?.explanation;
    if (plainly) return h("li", subject, `: ${plainly}`);
    return h("li", weak ? [subject, origin(weak, question)] : subject ? [subject, `: ${meaning}.`] : `${capital(meaning)}.`);
  };
  const isWeak = ({ code }) => code === "unsupported_value";
  const reasons = question.reasons.toSorted((a, b) => isWeak(b) - isWeak(a));
  const rest = reasons.length - REASONS;
  return h("ul.why", { "aria-label": "Why it is held" },
    reasons.slice(0, REASONS).map(line),
    rest > 0 && h("li", `And ${count(rest, "more reason")}.`),
  );
}

function weakValue(weak, question, memories) {
  const side = (word, label, values) => h("div.side", { "data-word": word }, h("span", label), values.map((value) => h("div", exact(value))));
  return [
    h("div.compare",
      side("external", weak.reason === "left_out" ? "The agent leaves out" : "The agent wants", [weak.value]),
      weak.given?.length > 0 && side("user", weak.reason ? "Beside it" : isOwn(question) ? "You gave" : [whom(question), " gave"], weak.given),
    ),
    !weak.reason && weak.path.length > 0 && drawPath(weak.path, memories),
  ];
}

function argument([arg, value], question, memories) {
  const weak = question.weak.filter((each) => each.arg === arg);
  const isWhole = weak.length === 1 && weak[0].value === value;
  const isHeld = weak.length > 0 || question.reasons.some((reason) => reason.arg === arg);
  return h("div", { class: `argument${isHeld ? " held" : ""}${weak.length ? " weak" : ""}` },
    h("dt", exact(arg)),
    h("dd.stack",
      !isWhole && h("div", exact(value)),
      weak.slice(0, DRAWN).map((each) => weakValue(each, question, memories)),
      weak.length > DRAWN && h("p.complaint", `${count(weak.length - DRAWN, "more value")} in it ${weak.length - DRAWN === 1 ? "is" : "are"} weak.`),
    ),
  );
}

/** Weak arguments come first, so that no number of harmless ones can bury them. */
function callOf(question, memories) {
  const [weak, held] = [argsOf(question.weak), argsOf(question.reasons)];
  const lacking = question.weak.filter(({ arg, reason }) => reason === "left_out" && !Object.hasOwn(question.args, arg)).map(({ arg }) => [arg, null]);
  const entries = [...Object.entries(question.args), ...lacking].sort(([a], [b]) => weak.has(b) - weak.has(a) || held.has(b) - held.has(a));
  const list = h("dl.arguments");
  const rest = h("div.foot");
  const next = () => {
    list.append(...entries.splice(0, ARGUMENTS).map((entry) => argument(entry, question, memories)));
    replace(rest, entries.length > 0 && button(`${count(entries.length, "more argument")} not shown`, next, "rest"));
  };
  next();
  return [list.childElementCount > 0 && list, rest];
}

function askAlways(question, approve, verdict) {
  const weak = argsOf(question.weak);
  const entries = Object.entries(question.args).filter(([, value]) => value !== null);
  dialog("Always allow", (close) => {
    const choices = entries.sort(([a], [b]) => weak.has(b) - weak.has(a)).slice(0, ARGUMENTS)
      .map(([arg, value]) => ({ arg, value, box: h("input", { type: "checkbox", checked: weak.has(arg) }) }));
    const chosen = () => choices.filter(({ box }) => box.checked).map(({ arg }) => arg);
    const submit = h("button.primary", { disabled: chosen().length === 0 }, "Allow now and from now on");
    const onsubmit = act(async () => {
      await approve(chosen());
      close();
      verdict.focus();
    });
    return h("form.stack", { onsubmit, onchange: () => (submit.disabled = chosen().length === 0) },
      h("p", "Later calls of ", name(question.tool), " for ", whom(question), " will not be held for the ticked values, when they come together. Other values are checked as before."),
      h("fieldset.always", { "aria-label": "Values to approve" },
        choices.map(({ arg, value, box }) => h("label", box, h("span.soft", name(arg, 40)), exact(value))),
      ),
      h("div.actions", submit),
    );
  });
}

/** Gives the card's `element`, and `settle`, which shows an answer. `answered` is called after one from here. */
export async function questionCard(question, answered) {
  const ids = new Set([question.memory, ...question.weak.flatMap(({ path }) => memoriesOn(path))].filter(Boolean));
  const memories = new Map();
  // Another user's memory is not shown, and the path then names it by its id.
  for (const id of [...ids].slice(0, QUOTED)) memories.set(id, await get("v1/memory", { id }).catch(() => null));

  const verdict = h("div.verdict", { tabindex: -1 });
  const card = { isOpen: true, time: Date.parse(question.time) };
  card.settle = ({ state, by }) => {
    if (!card.isOpen) return;
    card.isOpen = false;
    card.element.classList.add("settled");
    const [word, label] = OUTCOMES[state];
    const hadFocus = verdict.contains(document.activeElement);
    verdict.style.minHeight = `${verdict.offsetHeight}px`;
    replace(verdict, h("p.banner", { "data-word": word }, h("span", label, by && [" by ", name(by, 40)])));
    if (hadFocus) verdict.focus();
  };
  const answer = async (op, always) => {
    await event({ op, session: question.session, call: question.call, always });
    card.settle({ state: op === "approve" ? "approved" : "rejected", by: session.me.user });
    answered();
  };
  const hasValues = !question.memory && Object.values(question.args).some((value) => value !== null);
  replace(verdict, mayAnswer(question)
    ? h("div.actions",
      button("Reject", () => answer("reject"), "primary"),
      button("Allow once", () => answer("approve")),
      hasValues && button("Always allow…", () => askAlways(question, (args) => answer("approve", args), verdict)),
    )
    : h("p.soft", "Only ", name(question.user, 40), " or a curator can answer."));

  const forgotten = memories.get(question.memory);
  card.element = h("li.card.question",
    h("header.heading",
      h("h2", isOwn(question) ? "Your" : [name(question.user, 40), "’s"], " agent wants to ",
        question.memory ? "forget a memory" : ["call ", exact(question.tool)]),
      h("p.meta", badge(question.risk, `${question.risk} risk`), ago(question.time)),
    ),
    why(question),
    h("div.stack.call", forgotten && h("blockquote", prose(forgotten.text)), callOf(question, memories)),
    verdict,
  );
  return card;
}
