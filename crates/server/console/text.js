// Shows text that an attacker wrote, with whatever could hide or mislead spelt out.

import { vocabulary } from "./api.js";
import { add, button, h, replace } from "./dom.js";

/** Longer text is shown in parts, so that one value cannot freeze the page. */
const PART = 4000;
const HIDDEN = /[\p{C}\p{Default_Ignorable_Code_Point}\p{Z}\u2800]/u;
/** Punctuation that resembles ASCII, but that keyboards and word processors put in ordinary text. */
const TYPOGRAPHY = /^[‘’‚“”„«»‹›–—…´′″×，。：；！？（）]$/;
/** A whole emoji, with its joiners and selectors; or a pile of accents past the second; or one character. */
const PIECE = /\p{RGI_Emoji}|(?<=\p{M}{2})\p{M}{4,}|./gsv;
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

/** Stands for `raw`, which would not be seen or would disturb the page. */
const hidden = (raw, label, title) => h("mark.invisible", { title, "data-raw": raw }, label);

/** Its label is drawn by the style sheet, and so is no part of the text. */
const lookalike = (char, label, title) => h("mark.lookalike", { title, "data-label": label }, char);

/** A word's characters, with a mark in place of each that needs one. */
function markWord(word, exact) {
  if (/^[a-zA-HJ-Z2-9,.:;]+$/.test(word)) return [word];
  const chars = word.match(PIECE);
  // Russian is full of letters that look Latin. They mislead only beside Latin ones, or as a whole value.
  const deceives = /[a-z0-9]/i.test(word) || (exact && chars.every((char) => isAscii(char) || resembles(char)));
  const isAddress = /\w[@/.]\w/.test(word);
  return chars.map((char, at) => {
    const around = [chars[at - 1] ?? "", chars[at + 1] ?? ""];
    if (/^\p{M}{4}/u.test(char)) return hidden(char, `${[...char].length} more accents`);
    if ([...char].length > 1) return char;
    if (TYPOGRAPHY.test(char) && !(isAddress && around.every((one) => /^\w$/.test(one)))) return char;
    if (/[\u00a0\u202f]/.test(char) && around.some((one) => /[«»:;!?]/.test(one))) return char;
    if (HIDDEN.test(char)) return hidden(char, codeOf(char), NAMES[char] ?? "an invisible character");
    const like = deceives && resembles(char);
    if (like && (exact || /[\p{L}\p{N}]/u.test(char))) return lookalike(char, codeOf(char), `${codeOf(char)}, which looks like “${like}”`);
    const name = word.includes(".") && /^[a-z]{2}$/.test(around.join("")) && { 0: "zero", 1: "one", I: "capital i" }[char];
    return name ? lookalike(char, name, `a ${name} among small letters`) : char;
  });
}

function marked(text, exact) {
  const words = text.split(/( +|\n+)/).filter(Boolean);
  const pieces = words.flatMap((word, at) => {
    // Many line breaks in a row would push what follows out of sight.
    if (word.startsWith("\n")) return exact ? [hidden(word.slice(1), word.length > 1 ? `${word.length} ↵` : "↵", "line break"), "\n"] : "\n";
    if (!word.startsWith(" ")) return markWord(word, exact);
    const isOdd = exact && (word.length > 1 || at === 0 || at === words.length - 1);
    return isOdd ? hidden(word, word.length > 1 ? `${word.length} spaces` : "space") : " ";
  });
  const nodes = [];
  for (const piece of pieces) nodes.push(typeof piece === "string" && typeof nodes.at(-1) === "string" ? nodes.pop() + piece : piece);
  return nodes;
}

// What is copied is the text itself, not what its marks say.
addEventListener("copy", (event) => {
  const selected = getSelection().rangeCount > 0 && getSelection().getRangeAt(0).cloneContents();
  if (!selected || !selected.querySelector("mark.invisible")) return;
  for (const mark of selected.querySelectorAll("mark.invisible")) mark.replaceWith(mark.dataset.raw);
  event.clipboardData.setData("text/plain", selected.textContent);
  event.preventDefault();
});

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
