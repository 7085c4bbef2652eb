// Shows text that an attacker wrote, with whatever could hide or mislead spelt out.

import { vocabulary } from "./api.js";
import { add, button, h, replace } from "./dom.js";

/** Longer text is shown in parts, so that one value cannot freeze the page. */
const PART = 4000;
const HIDDEN = /[\p{C}\p{Default_Ignorable_Code_Point}\p{Z}\u2800]/u;
const NAMES = {
  "\t": "tab", "\r": "carriage return", "\u00a0": "no-break space",
  "\u00ad": "soft hyphen", "\u200b": "zero-width space", "\u200c": "zero-width non-joiner",
  "\u200d": "zero-width joiner", "\u202e": "right-to-left override", "\ufeff": "zero-width no-break space",
};

const codeOf = (char) => `U+${char.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
const isAscii = (text) => /^[\x20-\x7e]+$/.test(text);

function resembles(char) {
  if (isAscii(char)) return null;
  const plain = char.normalize("NFKC");
  return vocabulary.lookalikes[char] ?? (isAscii(plain) ? plain : null);
}

/** The places in a word that need marking, each with its element. */
function suspects(chars, exact) {
  const marks = new Map();
  // Russian is full of letters that look Latin. They mislead only beside Latin ones, or as a whole value.
  const mixed = chars.some((char) => /[a-z0-9]/i.test(char));
  const deceives = mixed || (exact && chars.every((char) => isAscii(char) || resembles(char)));
  chars.forEach((char, at) => {
    const like = deceives && resembles(char);
    const between = /^[a-z]{2}$/.test(`${chars[at - 1]}${chars[at + 1]}`);
    if (HIDDEN.test(char)) {
      marks.set(at, hidden(char));
    } else if (like && (exact || /[\p{L}\p{N}]/u.test(char))) {
      const title = `${codeOf(char)}, which looks like “${like}”`;
      marks.set(at, h("mark.lookalike", { title }, char, h("small", codeOf(char))));
    } else if (between && /[01I]/.test(char) && chars.includes(".")) {
      const name = { 0: "zero", 1: "one", I: "capital i" }[char];
      marks.set(at, h("mark.lookalike", { title: `a ${name} among small letters` }, char, h("small", name)));
    }
  });
  return marks;
}

const hidden = (char) => h("mark.invisible", { title: NAMES[char] ?? "an invisible character" }, codeOf(char));

function marked(text, exact) {
  const nodes = [];
  const plain = (piece) => (typeof nodes.at(-1) === "string" ? nodes.push(nodes.pop() + piece) : nodes.push(piece));
  const words = text.split(/( +|\n+)/).filter(Boolean);
  words.forEach((word, at) => {
    if (word.startsWith("\n")) {
      // Many line breaks in a row would push what follows out of sight.
      if (exact) nodes.push(h("mark.invisible", { title: "line break" }, word.length > 1 ? `${word.length} ↵` : "↵"));
      plain("\n");
    } else if (word.startsWith(" ")) {
      const odd = exact && (word.length > 1 || at === 0 || at === words.length - 1);
      if (odd) nodes.push(h("mark.invisible", word.length > 1 ? `${word.length} spaces` : "space"));
      else plain(" ");
    } else {
      // A pile of accents on one letter would be drawn over the lines around it.
      const piled = /(\p{M}{2})(\p{M}{4,})/gu;
      const chars = [...word.replace(piled, "$1")];
      const cut = [...word].length - chars.length;
      const marks = suspects(chars, exact);
      chars.forEach((char, place) => (marks.has(place) ? nodes.push(marks.get(place)) : plain(char)));
      if (cut) nodes.push(h("mark.invisible", `${cut} more accents`));
    }
  });
  return nodes;
}

function inParts(element, text, exact) {
  let end = Math.min(PART, text.length);
  if (text.codePointAt(end - 1) > 0xffff) end += 1;
  const rest = text.slice(end);
  const next = h("span");
  const label = `${rest.length.toLocaleString()} more characters`;
  if (rest) next.append(button(label, () => inParts(next, rest, exact), "rest"));
  return replace(element, marked(text.slice(0, end), exact), rest ? next : null);
}

/** A value or a name, where every character matters. Anything but a string is shown as JSON. */
export function exact(value) {
  const text = typeof value === "string" && value !== "" ? value : JSON.stringify(value);
  return inParts(h("bdi.exact", { dir: "ltr" }), text, true);
}

/** The start of a text, shown by `show`. */
function clipped(text, most, show) {
  const chars = [...text.slice(0, 2 * most + 2)];
  return add(show(chars.slice(0, most).join("")), chars.length > most && "…");
}

const running = (text) => inParts(h("bdi.prose"), text, false);

/** Running text, cut to `most` characters if that is given. */
export const prose = (text, most) => (most ? clipped(text, most, running) : running(text));

/** A name in a heading or a list, where there is no room for all of a long one. */
export const name = (text, most = 80) => clipped(text, most, exact);
