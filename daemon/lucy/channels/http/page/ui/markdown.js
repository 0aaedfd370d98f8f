// <${Markdown} text=${text} />, and <${Code} text=${text} language="sh" /> with its Copy button.
//
// The lexer's tokens become elements, so markup in the text stays text. A link must be to the web
// or to mail, and an image becomes a link, since loading it would tell its server what was read.

import { h, html, useMemo } from "../html.js";
import { Lexer } from "../vendor/marked.esm.js";
import { useCopy } from "./copying.js";

const SCHEMES = ["http:", "https:", "mailto:"];
const DEEPEST = 24;
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

const decoded = (text) => text.replace(/&(?:#(\d{1,6})|#x([\da-f]{1,5})|(\w+));/gi,
  (whole, decimal, hex, name) => name
    ? (Object.hasOwn(ENTITIES, name) ? ENTITIES[name] : whole)
    : String.fromCodePoint(decimal ? Number(decimal) : parseInt(hex, 16)));

function anchor(href, label) {
  const url = URL.canParse(href) && new URL(href);
  if (!SCHEMES.includes(url.protocol)) return label;
  return html`<a href=${url.href} title=${url.href} target="_blank" rel="noopener noreferrer">${label}</a>`;
}

function table({ header, rows }, inside) {
  const cells = (tag, row) => row.map((cell) => h(tag, { class: cell.align }, inside(cell)));
  return html`
    <div class="table" tabindex="0" role="group" aria-label="Table">
      <table>
        <thead><tr>${cells("th", header)}</tr></thead>
        <tbody>${rows.map((row) => html`<tr>${cells("td", row)}</tr>`)}</tbody>
      </table>
    </div>`;
}

function element(token, depth) {
  if (depth > DEEPEST) return token.raw;
  const inside = ({ tokens }) => tokens.map((one) => element(one, depth + 1));
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "heading":
      return h(`h${Math.min(token.depth + 1, 6)}`, { dir: "auto" }, inside(token));
    case "paragraph":
      return h("p", { dir: "auto" }, inside(token));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, inside(token));
    case "br":
    case "hr":
      return h(token.type);
    case "list":
      return h(token.ordered ? "ol" : "ul", { start: token.ordered ? token.start : null, dir: "auto" },
        token.items.map((item) => h("li", { class: item.task ? "checkable" : null }, inside(item))));
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token, inside);
    case "code":
      return h(Code, { text: token.text, language: token.lang?.split(" ")[0] });
    case "codespan":
      return h("code", null, token.text);
    case "link":
      return anchor(token.href, inside(token));
    case "image":
      return anchor(token.href, `Image: ${token.text || token.href}`);
    case "text":
      return token.tokens ? inside(token) : decoded(token.raw);
    case "escape":
      return token.text;
    default:
      if (/^<br\s*\/?>$/i.test(token.raw)) return h("br"); // the only way to break a table's cell
      return token.block ? h("p", { class: "text" }, token.raw.trimEnd()) : token.raw;
  }
}

function elements(text) {
  try {
    return Lexer.lex(text, { gfm: true, breaks: true }).map((token) => element(token, 0));
  } catch {
    return h("p", { class: "text" }, text); // nested too deeply for the lexer
  }
}

export const Markdown = ({ text }) =>
  useMemo(() => html`<div class="markdown">${elements(text)}</div>`, [text]);

export function Code({ text, language }) {
  const { copy, outcome } = useCopy();
  return html`
    <div class="code">
      <div class="row spread">
        <span class="meta">${language}</span>
        <button type="button" class="quiet" aria-live="polite" onClick=${() => copy(text)}>${outcome ?? "Copy"}</button>
      </div>
      <pre tabindex="0"><code>${text}</code></pre>
    </div>`;
}
