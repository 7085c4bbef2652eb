// The calls of a task as a list to tick. Every one is drawn: none is allowed unseen.

import { drawCall, inBrief } from "./call.js";
import { badge, h, replace } from "./dom.js";
import { FATES } from "./question.js";
import { exact } from "./text.js";
import { reasonsOf } from "./why.js";

/** The arguments in which the calls differ. */
export function targetsOf(calls) {
  const differs = (arg) => calls.some(({ args }) => JSON.stringify(args[arg]) !== JSON.stringify(calls[0].args[arg]));
  return Object.keys(calls[0].args).filter(differs);
}

/** Keeps each call's `isTicked`, and tells `changed`. `draw` takes all the task's calls, whenever they change. */
export function checklist(task, changed) {
  const rows = new Map();
  const list = h("ol");
  const open = () => [...rows.keys()].filter(({ fate }) => !fate);
  const tick = (calls, isTicked) => {
    for (const call of calls) call.isTicked = rows.get(call).box.checked = isTicked;
    all.checked = open().every((call) => call.isTicked);
    all.indeterminate = !all.checked && open().some((call) => call.isTicked);
    changed();
  };
  const all = h("input", { type: "checkbox", onchange: () => tick(open(), all.checked) });
  const head = h("label.all", all, "Tick the ones to allow");

  function addRow(call) {
    const box = h("input", { type: "checkbox", checked: call.isTicked, hidden: !task.may_answer, onchange: () => tick([call], box.checked) });
    const [values, state, reasons, evidence] = [h("span"), h("span.state"), h("summary"), h("div.stack")];
    const ontoggle = () => replace(evidence, drawCall(call.question));
    rows.set(call, { box, values, state, reasons });
    list.append(h("li", h("label", box, values, state), h("details", { ontoggle }, reasons, evidence)));
  }

  function draw(calls) {
    const targets = targetsOf(calls);
    const lines = calls.map((call) => [...reasonsOf(call.question, task.user)]);
    const shared = Map.groupBy(lines.flat(), ([key]) => key);
    const isMixed = new Set(calls.map(({ fate }) => fate?.state)).size > 1;
    const withOwn = calls.map((call, at) => [call, lines[at].filter(([key]) => shared.get(key).length <= calls.length / 2)]);
    // Of the calls that come together, those with a reason of their own are listed first.
    for (const [call, own] of withOwn.sort(([, a], [, b]) => b.length - a.length)) {
      if (!rows.has(call)) addRow(call);
      const { box, values, state, reasons } = rows.get(call);
      box.disabled = Boolean(call.fate);
      replace(values, targets.length === 1 ? exact(call.args[targets[0]]) : inBrief(targets.map((arg) => [arg, call.args[arg]])));
      replace(state, call.fate ? isMixed && badge(...FATES[call.fate.state].slice(0, 2)) : call.isLate && badge("confirm", "new"));
      replace(reasons, own.length > 0 ? own.map(([, line]) => h("span.odd", line(), " ")) : "Details");
    }
    head.hidden = !task.may_answer;
    all.disabled = open().length === 0;
    tick([], true);
  }
  return { element: h("div.checklist", head, list), draw };
}
