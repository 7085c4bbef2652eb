// Builds elements. Strings only ever become text nodes, so nothing shown can be markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return add(element, children);
}

export function add(element, ...children) {
  for (const child of children.flat(Infinity)) if (child !== false && child != null) element.append(child);
  return element;
}

export function replace(element, ...children) {
  element.replaceChildren();
  return add(element, children);
}

/** `h("p.note", {title: "…"}, children…)`. The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, children[0]?.constructor === Object ? children.shift() : null, children);
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

let clearing;

/** Says something briefly, also to a screen reader. */
export function notify(message, tone = "") {
  const notice = document.getElementById("notice");
  replace(notice, h("p", { class: tone }, message));
  clearTimeout(clearing);
  clearing = setTimeout(() => notice.replaceChildren(), 7000);
}

export function report(error) {
  const open = document.querySelector("dialog[open] > .complaint");
  const message = `That failed: ${error.message}.`;
  // The notice lies behind a modal dialog.
  if (open) open.textContent = message;
  else notify(message, "bad");
}

/** An event handler that runs one `action` at a time and shows its failure. */
export function act(action) {
  let busy = false;
  return async (event) => {
    event?.preventDefault();
    if (busy) return;
    busy = true;
    await action(event).catch(report);
    busy = false;
  };
}

export const button = (label, action, kind = "") =>
  h("button", { type: "button", class: kind, onclick: act(async (event) => action(event)) }, label);

/** A word from one of our own vocabularies, such as an authority or a decision. */
export const badge = (word, label = word) => h("span.badge", { "data-word": word }, label);

export const field = (label, control) => h("label.field", h("span", label), control);

export const select = (name, words) => h("select", { name }, h("option", { value: "" }, "Any"), words.map((word) => h("option", word)));

/** A link to a page of the console. */
export const address = (page, query) => `#${page}?${new URLSearchParams(query)}`;

/** A form that filters a page as it is filled in. It keeps its values in the address, so Back returns to them. */
export function filters(page, query, changed, fields) {
  let typing;
  const values = () => Object.fromEntries([...new FormData(form)].map(([key, value]) => [key, value.trim()]).filter(([, value]) => value));
  const apply = () => {
    if (!form.isConnected) return;
    history.replaceState(null, "", address(page, values()));
    changed();
  };
  const oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(apply, 200);
  };
  const form = h("form.filters", { role: "search", oninput, onsubmit: (event) => event.preventDefault() }, fields);
  for (const control of form.elements) control.value = query.get(control.name) ?? "";
  return { form, values };
}

export const empty = (title, hint) => h("div.empty", h("strong", title), hint && h("p", hint));

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;

export const facts = (rows) =>
  h("dl.facts", rows.filter(Boolean).map(([term, value]) => [h("dt", term), h("dd", value)]));

export function when(instant, timeStyle = "short") {
  const date = new Date(instant);
  const label = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle });
  return h("time", { datetime: instant, title: instant }, label);
}

const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60]];

function since(instant) {
  const seconds = (Date.now() - Date.parse(instant)) / 1000;
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? [];
  return unit ? `${count(Math.floor(seconds / length), unit)} ago` : "just now";
}

export const ago = (instant) => h("time.ago", { datetime: instant, title: new Date(instant).toLocaleString() }, since(instant));

setInterval(() => document.querySelectorAll(".ago").forEach((time) => (time.textContent = since(time.dateTime))), 30_000);

/** A modal dialog. `content` is given the function that closes it. */
export function dialog(title, content) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() });
  const close = () => element.close();
  add(element, h("header", h("h2", title), button("Close", close, "quiet")), content(close), h("p.complaint", { role: "alert" }));
  document.body.append(element);
  element.showModal();
}

/** Shows a listing in `list` a page at a time. `fetchPage` takes a cursor and gives `{items, next}`. */
export function paged(list, fetchPage, render, whenEmpty) {
  const foot = h("div.foot");
  let latest = 0;
  async function load(cursor) {
    const turn = ++latest;
    const page = await fetchPage(cursor);
    // A slow answer to an earlier search must not replace a later one.
    if (turn !== latest) return;
    const rows = page.items.map(render);
    (cursor ? add : replace)(list, rows);
    const more = page.next && button("Show more", () => load(page.next));
    replace(foot, more || (list.childElementCount === 0 && whenEmpty()));
    if (cursor) rows[0]?.querySelector("a, button, summary")?.focus();
  }
  return { foot, reload: () => load().catch(report) };
}
