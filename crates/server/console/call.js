// A call's exact arguments. A weak value has its rivals beside it, and its path.

import { isOwn } from "./api.js";
import { button, h, replace } from "./dom.js";
import { unfolding } from "./listing.js";
import { drawPath } from "./path.js";
import { follow } from "./question.js";
import { exact } from "./text.js";
import { originKey, whom } from "./why.js";

const WEAK_VALUES = 3;
const ARGUMENTS = 50;

function weakValue(weak, question, element = h("div.stack.value")) {
  const side = (word, label, values) => h("div.side", { "data-word": word }, h("span", label), values.map((value) => h("div", exact(value))));
  const given = weak.reason ? "It could also be" : isOwn(question.user) ? "You gave" : [whom(question.user), " gave"];
  const trace = async () => {
    await follow(question, question.weak.indexOf(weak));
    weakValue(weak, question, element);
  };
  return replace(element,
    h("div.compare",
      side("external", weak.reason === "left_out" ? "The agent leaves out" : "The agent wants", [weak.value]),
      weak.given?.length > 0 && side("user", given, weak.given),
    ),
    !weak.isFollowed ? h("div", button("Where is it from?", trace, "rest")) : !weak.reason && weak.path.length > 0 && drawPath(weak, question.tenant),
  );
}

/** The values with the rarest origin come first, so that many harmless ones cannot bury an attacker's. */
function oddFirst(values) {
  const groups = Map.groupBy(values, originKey);
  return [...groups.values()].sort((a, b) => a.length - b.length).flat();
}

function argument([arg, value], question) {
  const weak = oddFirst(question.weak.filter((each) => each.arg === arg));
  const isWhole = weak.length === 1 && weak[0].value === value;
  const isHeld = weak.length > 0 || question.reasons.some((reason) => reason.arg === arg);
  return h("div", { class: `argument${isHeld ? " held" : ""}${weak.length ? " weak" : ""}` },
    h("dt", exact(arg)),
    h("dd.stack",
      !isWhole && h("div", exact(value)),
      unfolding(h("div.stack"), weak, (each) => weakValue(each, question), WEAK_VALUES, ["weak value"]),
    ),
  );
}

/** Draws the arguments that `isShown`. Weak ones come first, so that no number of harmless ones can bury them. */
export function drawCall(question, isShown = () => true) {
  const [weak, held] = [question.weak, question.reasons].map((items) => new Set(items.map(({ arg }) => arg)));
  const lacking = question.weak.filter(({ arg, reason }) => reason === "left_out" && !Object.hasOwn(question.args, arg)).map(({ arg }) => [arg, null]);
  const entries = [...Object.entries(question.args), ...lacking].filter(([arg]) => isShown(arg));
  entries.sort(([a], [b]) => weak.has(b) - weak.has(a) || held.has(b) - held.has(a));
  return unfolding(h("dl.arguments"), entries, (entry) => argument(entry, question), ARGUMENTS, ["argument"]);
}

/** Arguments on one line, or as few as they need. */
export const inBrief = (entries) => h("span.brief", entries.map(([arg, value]) => h("span", h("span.soft", exact(arg)), " ", exact(value))));
