// What only the owner can say about a file that is being imported. Each gives `answer` its value.

import { html, useEffect, useState } from "../html.js";
import { Action, Actions } from "../ui/index.js";
import { clipped } from "../words.js";

// Each encoding, its name, and the languages whose older files are likely to be in it.
const ENCODINGS = [
  ["windows-1252", "Western European", /^$/],
  ["windows-1250", "Central European", /^(bs|cs|hr|hu|pl|ro|sk|sl|sq)\b/],
  ["windows-1251", "Cyrillic", /^(be|bg|kk|mk|ru|sr|uk)\b/],
  ["windows-1253", "Greek", /^el\b/],
  ["windows-1254", "Turkish", /^(az|tr)\b/],
  ["windows-1255", "Hebrew", /^he\b/],
  ["windows-1256", "Arabic", /^(ar|fa|ur)\b/],
  ["windows-1257", "Baltic", /^(et|lt|lv)\b/],
  ["windows-1258", "Vietnamese", /^vi\b/],
  ["windows-874", "Thai", /^th\b/],
  ["shift_jis", "Japanese", /^ja\b/],
  ["euc-kr", "Korean", /^ko\b/],
  ["big5", "Chinese, traditional", /^zh-(TW|HK|Hant)/],
  ["gb18030", "Chinese, simplified", /^zh\b/],
  ["macintosh", "Western European, from a Mac", /^$/],
  ["utf-16le", "UTF-16", /^$/],
];
const SAMPLED = 2 ** 20;

function likeliest(bytes) {
  if (bytes.includes(0)) return "utf-16le";
  return (ENCODINGS.find(([, , languages]) => languages.test(navigator.language)) ?? ENCODINGS[0])[0];
}

/** The first lines in which encodings differ. */
function sample(bytes, encoding) {
  const lines = new TextDecoder(encoding).decode(bytes).split(/[\r\n]+/);
  const telling = lines.filter((line) => /[^\0-\x7f]/.test(line));
  return (telling.length ? telling : lines).slice(0, 2).map((line) => clipped(line, 160)).join("\n");
}

function Encoding({ file, tried, answer }) {
  const [bytes, setBytes] = useState();
  const [chosen, setChosen] = useState(tried);
  useEffect(() => {
    const start = /\.zip$/i.test(file.name) ? new Blob() : file.slice(0, SAMPLED);
    start.arrayBuffer().catch(() => []).then((buffer) => setBytes(new Uint8Array(buffer)));
  }, [file]);
  if (!bytes) return null;
  const encoding = chosen ?? likeliest(bytes);
  return html`
    <p>${tried ? "It cannot be read in that encoding. Choose another." : "It is in an older encoding. Choose the one in which it reads right."}</p>
    ${bytes.length > 0 && html`<p class="text sample" dir="auto">${sample(bytes, encoding)}</p>`}
    <${Actions}>
      <select aria-label=${`The encoding of ${file.name}`} value=${encoding}
        onChange=${({ target }) => setChosen(target.value)}>
        ${ENCODINGS.map(([value, name]) => html`<option value=${value}>${name}</option>`)}
      </select>
      <${Action} run=${() => answer(encoding)} tone="primary">Import it<//>
    <//>`;
}

const choice = (question, options) => ({ answer }) => html`
  <p>${question}</p>
  <${Actions}>
    ${options.map(([label, value]) => html`<${Action} run=${() => answer(value)}>${label}<//>`)}
  <//>`;

/** By the parameter of `import.file` that each supplies. */
export const QUESTIONS = {
  encoding: Encoding,
  date_order: choice("Its dates can be read in more than one order. How are they written?",
    [["Day first", "dmy"], ["Month first", "mdy"], ["Year first", "ymd"]]),
  replace: choice("Lucy has a different document of this name.", [["Replace it", true], ["Keep both", false]]),
};
