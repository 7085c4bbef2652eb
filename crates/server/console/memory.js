// One memory: its text and labels, what it derives from, and what a person can do about it.

import { event, get, isOperator, post, session } from "./api.js";
import { badge, button, dialog, empty, facts, h, notify, replace, report, when } from "./dom.js";
import { drawGraph } from "./graph.js";
import { labels } from "./memories.js";
import { revokeDialog } from "./revoke.js";
import { exact, name, prose } from "./text.js";

const SOURCES = 30;

/** Confirming and releasing raise what an agent will believe, so each shows the whole text once more. */
function check(title, warning, memory, action) {
  dialog(title, (close) => h("div.stack",
    h("blockquote", exact(memory.text)),
    h("p", warning),
    h("div.actions", button(title, () => action().then(close), "primary")),
  ));
}

function actions(memory, reload) {
  const { user, curator } = session.me;
  const done = (message) => reload().then(() => notify(message));
  const confirm = () => event({ op: "confirm", memory: memory.id, tenant: memory.tenant }).then(() => done("Confirmed."));
  const restore = async () => {
    const { restored } = await post("v1/restore", { memory: memory.id });
    await done(restored ? "It counts again." : "It is still withdrawn.");
  };
  const mayConfirm = memory.state === "live" && (curator || user === memory.author) && !memory.confirmed_by?.includes(user);
  const vouch = "Confirm it only if you know that all of it is true. Its values can then support calls without a question.";
  const back = { quarantined: "Release", withdrawn: "Restore" }[memory.state];
  return h("div.actions",
    mayConfirm && button("Confirm…", () => check("Confirm", vouch, memory, confirm)),
    isOperator() && back && button(`${back}…`, () => check(back, "Agents will recall it again, with the labels that it has now.", memory, restore)),
    isOperator() && memory.state === "live" && button("Revoke…", () => revokeDialog({ memory: memory.id }, reload), "danger"),
  );
}

function details(memory) {
  const flag = ({ check, reason }) => h("li", badge("quarantined", check), " ", reason && prose(reason));
  const has = (items) => items != null && Object.keys(items).length > 0;
  return facts([
    ["Source", exact(memory.source)],
    ["Author", exact(memory.author)],
    ["Stored", when(memory.time)],
    memory.expires && ["Expires", when(memory.expires)],
    ["Scope", memory.scope],
    ["Risk label", memory.risk],
    has(memory.confirmed_by) && ["Confirmed by", memory.confirmed_by.map((person) => h("div", name(person)))],
    memory.trust && ["Trust score", memory.trust.score.toFixed(2)],
    has(memory.trust?.flags) && ["Screen", h("ul", memory.trust.flags.map(flag))],
    has(memory.metadata) && ["Metadata", exact(memory.metadata)],
    ["Id", exact(memory.id)],
  ]);
}

function sources({ sources }, reload) {
  const row = (source) => h("li.row", name(source),
    isOperator() && button(["Revoke", h("span.spoken", " the source ", name(source)), "…"], () => revokeDialog({ source }, reload), "quiet"));
  return sources.length > 0 && h("section.card.stack",
    h("h2", "Sources"),
    h("ul", sources.slice(0, SOURCES).map(row)),
    sources.length > SOURCES && h("p.soft", `And ${sources.length - SOURCES} more.`),
  );
}

export function memoryPage(query) {
  const [id, body] = [query.get("id"), h("div.stack", { tabindex: -1 })];
  async function load() {
    const [memory, lineage] = await Promise.all([get("v1/memory", { id }), get("v1/why", { id })]);
    const reload = () => load().then(() => body.focus());
    replace(body,
      h("section.card.stack",
        h("h1.meta", h("span.spoken", "Memory"), labels(memory)),
        h("p.memory-text", memory.text ? prose(memory.text) : h("span.soft", "No text")),
        actions(memory, reload),
      ),
      h("div.columns",
        h("section.card.stack", h("h2", "Where it came from"), drawGraph(lineage)),
        h("div.stack", h("section.card.stack", h("h2", "Details"), details(memory)), sources(lineage, reload)),
      ),
    );
  }
  load().catch((error) => (error.status < 500 ? replace(body, empty("There is no such memory")) : report(error)));
  return [h("a.back", { href: "#memories" }, "← Memories"), body];
}
