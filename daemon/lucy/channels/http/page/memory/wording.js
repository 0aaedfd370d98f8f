// What memory holds, in a newcomer's words.

import { html } from "../html.js";
import { counted, number, speaker } from "../words.js";

const KINDS = {
  fact: "Fact",
  note: "Note",
  document: "Passage",
  digest: "Digest",
  call: "Tool call",
  result: "Tool result",
  thought: "Lucy’s thought",
  notice: "Notice",
  message: "Message",
};
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

export const capital = (text) => text.replace(/^./u, (first) => first.toUpperCase());

/** Who said a message, or else what kind of thing it is. */
export function origin({ kind, speaker: name, role }) {
  if (kind === "message" && (name ?? role)) return speaker({ speaker: name ?? role });
  return KINDS[kind] ?? capital(kind);
}

export const fileName = (source) =>
  /^https?:/.test(source) ? source : source?.split("/").findLast(Boolean);

export const stated = ({ kind, text }) =>
  kind === "fact" ? capital(text.replace(/^user's/, "your")) : text;

/** The daemon stops counting at 1,001. */
export const tally = (count, one) => (count > 1000 ? `over ${number(1000)} ${one}s` : counted(count, one));

export const day = (time, options = {}) => new Date(time.length === 10 ? `${time}T12:00` : time)
  .toLocaleDateString([], { day: "numeric", month: "short", year: "numeric", ...options });

function patternOf(marks, parts) {
  const forms = marks.filter(Boolean).toSorted((a, b) => b.length - a.length).map((mark) => {
    const plain = mark.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    return parts || UNSPACED.test(mark) ? plain : `(?<![\\p{sc=Latin}\\p{sc=Cyrillic}\\d])${plain}(?![\\p{sc=Latin}\\p{sc=Cyrillic}\\d])`;
  });
  return new RegExp(`(${forms.join("|") || "(?!)"})`, "iu");
}

/** Marks whole words, or with `parts` also those inside others. */
export const Marked = ({ text, marks = [], parts = false }) => text.split(patternOf(marks, parts))
  .map((piece, index) => (index % 2 ? html`<mark>${piece}</mark>` : piece));

/** At most so many characters, around the first of the marks. */
export function snippet(text, marks, most) {
  if (text.length <= most) return text;
  const found = Math.max(text.search(patternOf(marks, false)), 0);
  let start = Math.max(Math.min(found - most / 3, text.length - most), 0);
  start += start ? Math.max(text.slice(start, found).search(/(?<=\s)\S/), 0) : 0;
  return `${start ? "…" : ""}${text.slice(start, start + most)}${start + most < text.length ? "…" : ""}`;
}
