// One card for a task: what the user asked for, the calls that are held, the answers, and what became of them.

import { isOwn, request, session } from "./api.js";
import { drawCall } from "./call.js";
import { checklist, targetsOf } from "./checklist.js";
import { ahead, badge, banner, button, count, h, replace, when } from "./dom.js";
import { memoriesBehind, offerGrants, offersOf, offerWithdrawal } from "./offers.js";
import { busy } from "./press.js";
import { explain, fateOf, FATES, inTurns } from "./question.js";
import { exact, name, prose } from "./text.js";
import { why } from "./why.js";

const idsOf = (call) => [call.call, ...(call.equals ?? [])];

function requestOf({ request: said, earlier, user }) {
  return said && h("div.request",
    h("span", isOwn(user) ? "You" : name(user, 40), " asked"),
    h("blockquote", prose(said)),
    earlier.length > 0 && h("details", h("summary", "Before that"), earlier.map((text) => h("blockquote", prose(text)))),
  );
}

function whoAnswers({ user }) {
  if (!session.me.user && !isOwn(user)) return ["This token acts in nobody’s name, so it cannot answer. Make one with ", h("code", "--user"), "."];
  return isOwn(user) ? "Only a curator can answer this." : ["Only ", name(user, 40), " or a curator can answer."];
}

/** What became of some calls. `more` is what else the answer did. */
export function outcome(fates, more) {
  const groups = [...Map.groupBy(fates, ({ state }) => state)];
  const people = new Set(fates.map(({ by }) => by));
  const by = people.size === 1 && fates[0].by && [" by ", name(fates[0].by, 40)];
  const [word, , said] = FATES[groups[0][0]];
  const counts = groups.map(([state, some]) => `${some.length} ${FATES[state][1]}`).join(", ");
  return banner(groups.length === 1 ? word : "mixed", fates.length === 1 ? said : counts, by, more);
}

function leftBehind({ standing, withdrawn }, { trust }) {
  return [
    standing && !trust && [". Such calls are allowed until ", when(standing.expires), "."],
    trust && [". ", name(trust), " is now trusted."],
    withdrawn.length > 0 && `. Withdrew ${count(withdrawn.length, "memory", "memories")}.`,
  ];
}

/** An empty card, which `update` fills and keeps true. `answered` is called after an answer from here. */
export function taskCard(task, answered) {
  /** Each has its `question`, and its `fate` once it has one. */
  const calls = [];
  const open = () => calls.filter(({ fate }) => !fate);
  const [title, meta, reasons, crowd, shared] = [h("h2"), h("p.meta"), h("div.reasons"), h("div.foot"), h("div.stack.shared")];
  const [verdict, body] = [h("div.verdict", { tabindex: -1 }), h("div.stack.call", shared)];
  const element = h("li.card.question", h("header.heading", title, meta), requestOf(task), reasons, crowd, body, verdict);
  const list = checklist(task, drawAnswers);
  let more = null;

  async function send(allowed, rejected, terms = {}, close = () => {}) {
    const ids = (some) => some.map(({ call }) => call);
    const given = { session: task.session, approve: ids(allowed), reject: ids(rejected), ...terms };
    more = leftBehind(await busy(element, () => request("POST", "v1/task/answer", { body: given })).finally(answered), terms);
    const by = session.me.user ?? task.user;
    for (const call of allowed) call.fate = { state: "approved", by };
    for (const call of rejected) call.fate = { state: "rejected", by };
    close();
    draw();
    verdict.focus({ preventScroll: true });
  }

  function answer(allowed, rejected) {
    const behind = memoriesBehind(task, rejected, allowed);
    if (behind.size === 0) return send(allowed, rejected);
    return offerWithdrawal(behind, allowed.length, (withdraw, close) => send(allowed, rejected, { withdraw }, close));
  }

  /** Each button answers for the calls that were on the card when it was drawn, and for no later one. */
  function buttons() {
    const all = open();
    const [ticked, others] = [true, false].map((wanted) => all.filter(({ isTicked }) => isTicked === wanted));
    const label = calls.length === 1 ? "Allow once" : others.length === 0 ? `Allow all ${all.length}` : `Allow ${ticked.length}, reject ${others.length}`;
    const grant = (first, terms, close) => send([first, ...ticked.filter((call) => call !== first)], others, terms, close);
    return h("div.actions",
      button(calls.length === 1 ? "Reject" : "Reject all", () => answer([], all), "primary"),
      Object.assign(button(label, () => answer(ticked, others)), { disabled: ticked.length === 0 }),
      offersOf(ticked).length > 0 && button("Always allow…", () => offerGrants(task, ticked, others.length, grant)),
    );
  }

  function drawAnswers() {
    const hadFocus = verdict.contains(document.activeElement);
    if (open().length > 0) {
      replace(verdict, task.may_answer ? buttons() : h("p.soft", whoAnswers(task)));
    } else {
      element.classList.add("settled");
      verdict.style.minHeight = `${verdict.offsetHeight}px`;
      replace(verdict, outcome(calls.map(({ fate }) => fate), more));
    }
    if (hadFocus) verdict.focus({ preventScroll: true });
  }

  function drawMeta() {
    const isElsewhere = !session.me.tenant && (session.tenants.length > 1 || task.tenant !== session.tenant);
    replace(meta,
      badge(task.risk, `${task.risk} risk`),
      isOwn(task.user) && !session.me.user && h("span", "for ", name(task.user, 40)),
      isElsewhere && h("span", "in ", name(task.tenant, 40)),
      h("span.lapses", "Lapses ", ahead(task.expires)),
    );
    const denied = `${count(task.crowded_out, "more call")} of this conversation found no room for a question. The agent can try again once these are answered.`;
    replace(crowd, task.crowded_out > 0 && banner("confirm", denied));
  }

  /** `isNew` is false when only fates have changed, so that what a person has opened stays open. */
  function draw(isNew) {
    const { question } = calls[0];
    if (isNew) {
      const what = question.memory ? "forget a memory" : ["call ", exact(task.tool), calls.length > 1 && ` ${calls.length} times`];
      const targets = targetsOf(calls);
      replace(title, isOwn(task.user) ? "Your" : [name(task.user, 40), "’s"], " agent wants to ", what);
      replace(reasons, why(calls.map((call) => call.question), task.user));
      replace(shared, question.memory_text && h("blockquote", prose(question.memory_text)), drawCall(question, (arg) => !targets.includes(arg)));
    }
    if (calls.length === 1) return drawAnswers();
    if (!list.element.parentNode) body.append(list.element);
    list.draw(calls);
  }

  /** Takes in the calls of `listed`, and gives whether there is anything new to draw. None is shown before it is explained. */
  async function arrive(listed) {
    const [known, isLate] = [new Map(open().flatMap((call) => idsOf(call).map((id) => [id, call]))), calls.length > 0];
    const found = await inTurns(listed.calls, async (held) => {
      const call = idsOf(held).map((id) => known.get(id)).find(Boolean);
      const isCurrent = JSON.stringify(call?.question.reasons) === JSON.stringify(held.reasons);
      return { held, call, question: !isCurrent && (await explain(task.session, held.call)) };
    });
    // A card that has its outcome stays as it is, and later calls get another.
    if (isLate && open().length === 0) return false;
    for (const { held, call, question } of found) {
      if (call) Object.assign(call, held, question && { question });
      // A listing may be older than an answer. A call that joins a card which is being read is not ticked.
      else if (question) calls.push({ ...held, question, isLate, isTicked: !isLate });
    }
    return found.some(({ question }) => question);
  }

  /** `listed` is the task as the server lists it now, if it does. */
  async function update(listed) {
    const waiting = new Set(listed?.calls.flatMap(idsOf));
    if (listed && (await arrive(listed))) draw(true);
    if (listed && (!meta.firstChild || listed.expires !== task.expires || listed.crowded_out !== task.crowded_out)) {
      task = listed;
      drawMeta();
    }
    const gone = open().filter(({ call }) => !waiting.has(call));
    const ended = await inTurns(gone, async (call) => [call, await fateOf(task.session, call.call)]);
    const news = ended.filter(([call, { state }]) => state !== "open" && !call.fate);
    for (const [call, fate] of news) call.fate = fate;
    if (news.length > 0) draw();
  }

  const isAbout = (listed) => {
    const ids = new Set(listed.session === task.session ? listed.calls.flatMap(idsOf) : []);
    return open().some((call) => idsOf(call).some((id) => ids.has(id)));
  };
  return { element, update, isAbout, isOpen: () => open().length > 0 };
}
