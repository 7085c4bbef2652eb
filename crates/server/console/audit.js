// The audit log: charts, filters, verifying and exporting.

import { get, request, session } from "./api.js";
import { barChart } from "./charts.js";
import { badge, button, count, empty, facts, field, h, replace, select, when } from "./dom.js";
import { filters, load, paged } from "./listing.js";
import { exact, name, prose } from "./text.js";

const SPANS = [[24, "Last day"], [168, "Last week"], [720, "Last month"], [8784, "Last year"]];

function charts() {
  const figures = h("div.charts");
  const span = h("select", { "aria-label": "Period of the chart" }, SPANS.map(([value, label]) => h("option", { value, selected: value === 168 }, label)));
  const draw = ({ decisions, trust, truncated }) => {
    const time = (from) => new Date(from).toLocaleString(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
    const band = (from) => `${from.toFixed(1)}–${(from + 0.1).toFixed(1)}`;
    const labelled = (bars, label) => bars.map(({ from, counts }) => ({ label: label(from), counts }));
    const states = new Set(["live", "quarantined", ...trust.flatMap(({ counts }) => Object.keys(counts))]);
    replace(figures,
      barChart("Decisions", { allow: "allowed", confirm: "held", deny: "denied" }, labelled(decisions, time)),
      barChart("Trust scores", Object.fromEntries([...states].map((state) => [state, state])), labelled(trust, band)),
      truncated && h("p.soft", "Only the latest 50,000 calls and memories are counted."),
    );
  };
  const reload = () => load(figures, () => get("v1/charts", { hours: span.value }, { patient: true }), draw);
  span.addEventListener("change", reload);
  reload();
  return { span, figures };
}

/** `ops` and `outcomes` have each word's meaning. */
function row(record, ops, outcomes) {
  const { by, target } = record.detail;
  const details = h("details", h("summary",
    when(record.time, "medium"),
    h("strong", ops.get(record.op) ?? name(record.op, 30)),
    h("span.meta",
      record.tool && h("span.tool", name(record.tool, 60)),
      Object.values(target ?? {}).map((named) => h("span.tool", name(String(named), 60))),
      typeof by === "string" && h("span", "by ", name(by, 30)),
      record.user && record.user !== by && name(record.user, 30),
      record.session && name(record.session, 30),
    ),
    record.outcome && badge(record.outcome, outcomes.get(record.outcome)),
  ));
  const { id, tenant, tool, user, session, detail, policy, hash } = record;
  const fields = [{ record: id, tenant, tool, user, session }, detail, { policy, hash }].flatMap(Object.entries);
  const fill = () => details.append(facts(fields.map(([key, value]) => value !== null && [name(key), exact(value)])));
  details.addEventListener("toggle", fill, { once: true });
  return h("li", details);
}

function verdict({ tenant, ok, records, memories, problem_count: problems, problems: listed }) {
  const checked = [`${count(records, "record")} and the labels of ${count(memories, "memory", "memories")} `, tenant ? ["of ", name(tenant)] : "of the whole store", "."];
  return h("div.banner", { "data-word": ok ? "allow" : "deny" },
    h("span", ok ? "Intact: " : `${count(problems, "problem")} in `, checked),
    !ok && h("ul", listed.map(({ record, message }) => h("li", record != null && `Record ${record}: `, prose(message)))),
    problems > listed.length && h("span", `These are the first ${listed.length}.`),
  );
}

async function download(query) {
  const href = URL.createObjectURL(await get("v1/audit/export", query, { patient: true, read: (response) => response.blob() }));
  h("a", { href, download: `audit.${query.format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function records(query, words) {
  const [ops, outcomes] = [words.ops, words.outcomes].map((all) => new Map(all.map((word) => [word.name, word.meaning])));
  const list = h("ul.list.card.records");
  const { form, values } = filters("audit", query, () => reload(), [
    field("Event", select("op", ops)),
    field("Outcome", select("outcome", outcomes)),
    ...["Tool", "User", "Session"].map((label) => field(label, h("input", { name: label.toLowerCase() }))),
    ...[["From", "since"], ["To", "until"]].map(([label, key]) => field(label, h("input", { type: "date", name: key, min: "1971-01-01", max: "9998-12-31" }))),
    // Some records, such as those of tokens, are no tenant's.
    !session.me.tenant && field("Records of", select("all", [["yes", "The whole store"]], "This tenant")),
  ]);
  const wanted = () => {
    const { since, until, all, ...rest } = values();
    const instant = (day, time) => day && new Date(`${day}T${time}`).toJSON();
    return { ...rest, tenant: all ? null : session.tenant, since: instant(since, "00:00"), until: instant(until, "24:00") };
  };
  const fetchPage = (after) => get("v1/audit", { ...wanted(), newest_first: true, limit: 50, after });
  const nothing = () => (Object.keys(values()).length > 0
    ? empty("No records match", "Try fewer filters.")
    : empty("No records yet", "Whatever an agent does with this store is recorded here."));
  const { foot, reload } = paged(list, fetchPage, (record) => row(record, ops, outcomes), nothing);
  const exports = [["JSON Lines", "jsonl"], ["CSV", "csv"]].map(([label, format]) => button(`Export ${label}`, () => download({ ...wanted(), format })));
  reload();
  return [h("div.heading.section", h("h2", "Records"), h("div.actions", exports)), form, list, foot];
}

export function auditPage(query) {
  const [log, verified] = [h("div.stack"), h("div.foot", { role: "status" })];
  const verify = async () => {
    replace(verified, h("p.banner", "Verifying…"));
    const outcome = await request("POST", "v1/audit/verify", { body: {}, patient: true }).finally(() => replace(verified));
    replace(verified, verdict(outcome));
  };
  const { span, figures } = charts();
  load(log, () => request("GET", "v1/audit/filters"), (words) => replace(log, records(query, words)));
  return [h("div.heading", h("h1", "Audit"), span, button("Verify", verify, "primary")), verified, figures, log];
}
