// Loading, filtering and listing. No list ends in a count that cannot be opened.

import { add, address, button, count, empty, h, replace, sentence } from "./dom.js";
import { returnToPlace, rowsBefore } from "./place.js";

const RETRY_MS = 1500;
const STEP = 50;
const turns = new WeakMap();

/**
 * Gives `draw` what `read` gives. Until then `status` says that it is loading, or what is wrong; and while that may
 * pass, it tries again. A slow answer never replaces that of a later call with the same `status`.
 */
export async function load(status, read, draw) {
  const turn = Symbol();
  const isLatest = () => turns.get(status) === turn;
  turns.set(status, turn);
  if (!status.firstChild) replace(status, h("p.soft", "Loading…"));
  do {
    try {
      const found = await read();
      if (!isLatest()) return;
      replace(status);
      draw(found);
      return returnToPlace();
    } catch (error) {
      if (!isLatest()) return;
      const hint = [sentence(error.message), error.isPassing && " This page keeps trying."];
      replace(status, empty("This cannot be shown", hint));
      if (!error.isPassing) return;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  } while (isLatest() && status.isConnected);
}

/** A form that filters a page as it is filled in. It keeps its values in the address, so Back returns to them. */
export function filters(page, query, changed, fields) {
  let typing;
  const values = () => Object.fromEntries([...new FormData(form)].map(([key, value]) => [key, value.trim()]).filter(([, value]) => value));
  const oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      if (!form.isConnected) return;
      history.replaceState(null, "", address(page, values()));
      changed();
    }, 200);
  };
  const form = h("form.filters", { role: "search", oninput, onsubmit: (event) => event.preventDefault() }, fields);
  for (const control of form.elements) control.value = query.get(control.name) ?? "";
  return { form, values };
}

/** The focus goes to a new row, not to its button, which a second Enter would press. */
function enter(row) {
  row?.setAttribute("tabindex", -1);
  row?.focus({ preventScroll: true });
}

/** Shows a listing in `list` a page at a time. `fetchPage` takes a cursor and gives `{items, next}`. */
export function paged(list, fetchPage, render, whenEmpty) {
  const foot = h("div.foot");
  list.classList.add("paged");
  async function read(cursor, least) {
    const items = [];
    do {
      const page = await fetchPage(cursor);
      items.push(...page.items);
      cursor = page.next;
    } while (cursor && items.length < least);
    return { items, next: cursor };
  }
  const show = (cursor, least) => load(foot, () => read(cursor, least), ({ items, next }) => {
    const rows = items.map(render);
    (cursor ? add : replace)(list, rows);
    replace(foot, next ? button("Show more", () => show(next, 1)) : list.childElementCount === 0 && whenEmpty());
    if (cursor) enter(rows[0]);
  });
  return { foot, reload: () => show(null, Math.max(1, rowsBefore())) };
}

/** Gives `list` with the `first` of `items` in it, and a button for the rest. `render` may be async, to fetch what it needs. */
export function unfolding(list, items, render, first, [one, many = `${one}s`]) {
  const foot = h("div.foot.rest");
  const show = (from, to) => {
    const draw = (rows) => {
      const left = items.length - to;
      add(list, rows);
      replace(foot, left > 0 && button(`Show ${count(left, `more ${one}`, `more ${many}`)}`, () => show(to, to + STEP), "rest"));
      if (from > 0) enter(rows[0]);
    };
    const some = items.slice(from, to);
    if (render.constructor === Function) return draw(some.map(render));
    return load(foot, () => Promise.all(some.map(render)), draw);
  };
  show(0, first);
  return items.length > 0 && [list, foot];
}

/** Puts what came of a row's `action` in place of its button. The row stays, so no other moves under the pointer. */
export function settle(action, said) {
  action.closest("li").classList.add("settled");
  action.replaceWith(said);
  enter(said);
}
