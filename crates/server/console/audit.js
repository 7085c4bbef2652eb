// The audit log: charts, filters, verifying and exporting.

import { get, post, send, session } from "./api.js";
import { barChart } from "./charts.js";
import { badge, button, count, empty, facts, field, filters, h, paged, replace, report, select, when } from "./dom.js";
import { exact, name, prose } from "./text.js";

const OPS = [
  "call", "result", "approve", "reject", "remember", "recall", "forget", "confirm", "revoke", "restore", "observe", "user", "open", "close",
];
const OUTCOMES = ["allow", "confirm", "deny", "error", "external", "trusted", "user", "suspect", "block"];
const SPANS = [[24, "Last day"], [168, "Last week"], [720, "Last month"], [8784, "Last year"]];

function charts() {
  const figures = h("div.charts");
  const span = h("select", { "aria-label": "Period of the chart" }, SPANS.map(([value, label]) => h("option", { value, selected: value === 168 }, label)));
  const draw = async () => {
    const hours = span.value;
    const { decisions, trust, truncated } = await get("v1/charts", { hours });
    if (hours !== span.value) return;
    const time = (from) => new Date(from).toLocaleString(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
    const band = (from) => `${from.toFixed(1)}–${(from + 0.1).toFixed(1)}`;
    const labelled = (bars, label) => bars.map(({ from, counts }) => ({ label: label(from), counts }));
    const states = new Set(["live", "quarantined", ...trust.flatMap(({ counts }) => Object.keys(counts))]);
    replace(figures,
      barChart("Decisions", ["allow", "confirm", "deny"], labelled(decisions, time)),
      barChart("Trust scores", [...states], labelled(trust, band)),
      truncated && h("p.soft", "Only the latest 50,000 calls and memories are counted."),
    );
  };
  span.addEventListener("change", () => draw().catch(report));
  draw().catch(report);
  return { span, figures };
}

function row(record) {
  const details = h("details", h("summary",
    when(record.time, "medium"),
    h("strong", name(record.op, 30)),
    h("span.meta", record.tool && h("span.tool", name(record.tool, 60)), record.user && name(record.user, 30), record.session && name(record.session, 30)),
    record.outcome && badge(record.outcome),
  ));
  const { id, tool, user, session, detail, policy, hash } = record;
  const fields = [{ record: id, tool, user, session }, detail, { policy, hash }].flatMap(Object.entries);
  const fill = () => details.append(facts(fields.map(([key, value]) => value !== null && [name(key), exact(value)])));
  details.addEventListener("toggle", fill, { once: true });
  return h("li", details);
}

function verdict({ ok, records, memories, problem_count: problems, problems: listed }) {
  const checked = `${count(records, "record")} and the labels of ${count(memories, "memory", "memories")}`;
  return h("div.banner", { "data-word": ok ? "allow" : "deny" },
    ok ? `Intact: ${checked}.` : `${count(problems, "problem")} in ${checked}.`,
    !ok && h("ul", listed.map(({ record, message }) => h("li", record != null && `Record ${record}: `, prose(message)))),
  );
}

async function download(query) {
  const response = await send("GET", "v1/audit/export", { query: { tenant: session.tenant, ...query } });
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: `audit.${query.format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function auditPage(query) {
  const [list, verified] = [h("ul.list.card.records"), h("div.foot", { role: "status" })];
  const { form, values } = filters("audit", query, () => reload(), [
    field("Event", select("op", OPS)),
    field("Outcome", select("outcome", OUTCOMES)),
    ...["Tool", "User", "Session"].map((label) => field(label, h("input", { name: label.toLowerCase() }))),
    ...[["From", "since"], ["To", "until"]].map(([label, key]) => field(label, h("input", { type: "date", name: key, min: "1971-01-01", max: "9998-12-31" }))),
  ]);
  const wanted = () => {
    const { since, until, ...rest } = values();
    const instant = (day, time) => day && new Date(`${day}T${time}`).toJSON();
    return { ...rest, since: instant(since, "00:00"), until: instant(until, "24:00") };
  };
  const fetchPage = (after) => get("v1/audit", { ...wanted(), newest_first: true, limit: 50, after });
  const { foot, reload } = paged(list, fetchPage, row, () => empty("No records match"));
  const verify = async () => {
    replace(verified, h("p.banner", "Verifying…"));
    const outcome = await post("v1/audit/verify").finally(() => replace(verified));
    replace(verified, verdict(outcome));
  };
  const exports = [["JSON Lines", "jsonl"], ["CSV", "csv"]].map(([label, format]) => button(`Export ${label}`, () => download({ ...wanted(), format })));
  const { span, figures } = charts();
  reload();
  return [
    h("div.heading", h("h1", "Audit"), span, button("Verify", verify, "primary")),
    verified, figures,
    h("div.heading.section", h("h2", "Records"), h("div.actions", exports)),
    form, list, foot,
  ];
}
