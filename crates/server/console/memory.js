// One memory: its text and labels, what it derives from, and what a person can do about it.

import { get, isOperator, isOwn, orNull, post } from "./api.js";
import { address, ago, badge, banner, button, count, dialog, empty, facts, h, notify, replace, when } from "./dom.js";
import { drawGraph } from "./graph.js";
import { load, unfolding } from "./listing.js";
import { backToMemories, labels } from "./memories.js";
import { revokeDialog } from "./revoke.js";
import { exact, name, prose } from "./text.js";
import { causeOf } from "./withdrawals.js";

const SOURCES = 30;

const memories = (ids) => count(ids.length, "memory", "memories");

/** A button that shows the whole text once more, with a `warning`, before it acts. `action` gives what to say after. */
function checked(title, warning, memory, reload, action) {
  const confirm = (close) => async () => {
    const said = await action();
    close();
    await reload();
    notify(said);
  };
  return button(`${title}…`, () => dialog(title, (close) => h("div.stack",
    h("blockquote", exact(memory.text)),
    h("div.stack", warning),
    h("div.actions", button(title, confirm(close), "primary")),
  )));
}

/** Releasing from quarantine undoes nothing else. Restoring undoes everything, so the person is told what. */
function bringBack(memory, reload) {
  const title = { quarantined: "Release", withdrawn: "Restore" }[memory.state];
  const causes = (memory.withdrawals ?? []).map(({ cause }) => cause);
  const revoked = causes.filter(({ kind }) => kind === "revoked").map((cause) => banner("deny", causeOf(cause), ", from which this derives."));
  const stays = title === "Release" && causes.length > 1;
  const effect = stays ? "It leaves quarantine, but stays withdrawn. Agents will not recall it." : "Agents will recall it again, with the labels that it has now.";
  const newer = causes.some(({ kind }) => kind === "replaced") && " The newer memory stays too, until it is withdrawn.";
  return title && isOperator() && checked(title, [revoked, h("p", effect, newer)], memory, reload, async () => {
    const { restored } = await post("v1/restore", { memory: memory.id });
    return restored ? "It counts again." : "It is still withdrawn.";
  });
}

function actions(memory, reload) {
  const offer = (act, title, warning, said) =>
    memory.may.includes(act) && checked(title, warning, memory, reload, async () => said(await post(`v1/memory/${act}`, { id: memory.id })));
  return h("div.actions",
    offer("confirm", "Confirm", "Confirm it only if you know that all of it is true. Its values can then support calls without a question.",
      () => "Confirmed."),
    offer("unconfirm", "Take back confirmation", "Its values will no longer have your word. Notes that had their authority from it are withdrawn.",
      ({ withdrawn }) => `Taken back.${withdrawn.length > 0 ? ` Withdrew ${memories(withdrawn)}.` : ""}`),
    isOwn(memory.author) && offer("withdraw", "Withdraw", "Agents will no longer recall it, or your copies of it. An operator can bring it back.",
      (withdrawal) => `Withdrew ${memories(withdrawal.memories)}.`),
    bringBack(memory, reload),
    isOperator() && ["live", "quarantined"].includes(memory.state) && button("Revoke…", () => revokeDialog({ memory: memory.id }, reload), "danger"),
  );
}

function history({ id, history: versions }, reload) {
  const row = (version) => h("li.row",
    h("div",
      version.id === id ? prose(version.text, 240) : h("a", { href: address("memory", { id: version.id }) }, prose(version.text, 240)),
      h("p.meta", version.id === id && h("strong", "This one"), labels(version), ago(version.time)),
    ),
    version.id !== id && bringBack(version, reload),
  );
  return versions.length > 1 && h("section.card.stack", h("h2", "History"), h("ol.affected.history", versions.map(row)));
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
    unfolding(h("ul"), sources, row, SOURCES, ["source"]),
  );
}

export function memoryPage(query) {
  const [id, body] = [query.get("id"), h("div.stack", { tabindex: -1 })];
  const read = () => Promise.all([get("v1/memory", { id }), get("v1/why", { id })]).catch(orNull);
  const reload = () => load(body, read, draw).then(() => body.focus({ preventScroll: true }));
  function draw(found) {
    if (!found) return replace(body, empty("There is no such memory", "It may be another user's, or in another tenant."));
    const [memory, lineage] = found;
    replace(body,
      h("section.card.stack",
        h("h1.meta", h("span.spoken", "Memory"), labels(memory)),
        h("p.memory-text", memory.text ? prose(memory.text) : h("span.soft", "No text")),
        memory.withdrawals.map(({ cause, time }) => h("p.meta", h("span", causeOf(cause)), ago(time))),
        actions(memory, reload),
      ),
      history(memory, reload),
      h("div.columns",
        h("section.card.stack", h("h2", "Where it came from"), drawGraph(lineage)),
        h("div.stack", h("section.card.stack", h("h2", "Details"), details(memory)), sources(lineage, reload)),
      ),
    );
  }
  load(body, read, draw);
  return [backToMemories(), body];
}
