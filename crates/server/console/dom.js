// Builds elements. Strings only ever become text nodes, so nothing shown can be markup.

import { busy } from "./press.js";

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

/** One of the server's messages, to stand by itself. */
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}`;

let clearing;

/** Says something briefly, also to a screen reader. */
export function notify(message, tone = "") {
  const notice = document.getElementById("notice");
  replace(notice, h("p", { class: tone }, message));
  clearTimeout(clearing);
  clearing = setTimeout(() => notice.replaceChildren(), 7000);
}

function report(error) {
  const open = document.querySelector("dialog[open] > .complaint");
  const message = sentence(error.message);
  // The notice lies behind a modal dialog.
  if (open) open.textContent = message;
  else notify(message, "bad");
}

/** An event handler that shows the failure of its `action`, and meanwhile turns off the buttons that belong with it. */
export const act = (action) => (event) => {
  event.preventDefault();
  const scope = event.currentTarget.closest("dialog, .card, .actions") ?? event.currentTarget;
  busy(scope, async () => action(event)).catch(report);
};

export const button = (label, action, kind = "") =>
  h("button", { type: "button", class: kind, onclick: act(action) }, label);

/** A word from one of our own vocabularies, such as an authority or a decision. */
export const badge = (word, label = word) => h("span.badge", { "data-word": word }, label);

export const field = (label, control) => h("label.field", h("span", label), control);

/** `options` are pairs of a value and its words. */
export const select = (name, options, none = "Any") =>
  h("select", { name }, [["", none], ...options].map(([value, label]) => h("option", { value }, label)));

/** A link to a page of the console. */
export const address = (page, query) => `#${page}?${new URLSearchParams(query)}`;

export const banner = (word, ...children) => h("p.banner", { "data-word": word }, h("span", children));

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

/** A length of time in its largest unit, such as "3 hours". */
export function span(seconds) {
  const [unit, length] = UNITS.find(([, length]) => seconds >= length * 0.99) ?? [];
  return unit ? count(Math.floor(seconds / length + 0.01), unit) : "less than a minute";
}

function distance(instant, isAhead) {
  const seconds = (Date.now() - Date.parse(instant)) / 1000;
  return isAhead ? `in ${span(-seconds)}` : seconds < 60 ? "just now" : `${span(seconds)} ago`;
}

const ticking = (isAhead) => (instant) =>
  h("time.ticking", { datetime: instant, title: new Date(instant).toLocaleString(), "data-ahead": isAhead }, distance(instant, isAhead));
export const [ago, ahead] = [ticking(false), ticking(true)];

setInterval(() => {
  for (const time of document.querySelectorAll(".ticking")) time.textContent = distance(time.dateTime, "ahead" in time.dataset);
}, 15_000);

/** A modal dialog. `content` is given the function that closes it. */
export function dialog(title, content) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() });
  const close = () => element.close();
  add(element, h("header", h("h2", title), button("Close", close, "quiet")), content(close), h("p.complaint", { role: "alert" }));
  document.body.append(element);
  element.showModal();
}
