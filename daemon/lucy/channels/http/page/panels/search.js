import { call } from "../api.js";
import { disclosure, empty, h, meta } from "../dom.js";
import { clipped, speaker, when } from "../words.js";

// Each signal of the ranking belongs to one reason. Any other counts as wording.
const REASONS = {
  words: ["exact", "keywords", "shared_name"],
  meaning: ["vector", "meaning", "related", "phrasing", "feedback", "new_item"],
  neighbours: ["previous", "answer", "follow_up", "reaction", "nearby", "passage", "passage_best",
    "prompted", "new_subject", "opening"],
  speaker: ["speaker", "role"],
  time: ["date", "soon_after", "recent"],
  wording: [],
};
let query = "";

export const title = "Search";

export function controls(act) {
  const box = h("input", { type: "search", "aria-label": "Search memory",
    placeholder: "By words or by meaning" });
  const onsubmit = () => act((query = box.value.trim()));
  return h("form.row", { role: "search", onsubmit }, box, h("button.primary", "Search"));
}

export const load = () => (query ? call("search", { query, explain: true }) : {});

export function render({ hits }) {
  if (!hits) return empty("Search everything Lucy was told, and see why each hit ranked.");
  if (!hits.length) return empty("Nothing found.");
  const reasons = hits.map((hit) => grouped(hit.signals));
  const gain = (shares) => shares.reduce((sum, [, share]) => sum + Math.max(share, 0), 0);
  const longest = Math.max(...reasons.map(gain));
  return hits.map((hit, at) => card(hit, reasons[at], longest));
}

function grouped(signals) {
  const sums = new Map(Object.keys(REASONS).map((reason) => [reason, 0]));
  for (const [signal, share] of Object.entries(signals)) {
    const reason = [...sums.keys()].find((one) => REASONS[one].includes(signal)) ?? "wording";
    sums.set(reason, sums.get(reason) + share);
  }
  return [...sums].filter(([, share]) => Math.abs(share) >= 0.05);
}

const signed = (share) => `${share < 0 ? "−" : "+"}${Math.abs(share).toFixed(1)}`;

function card(hit, reasons, longest) {
  const signals = () => h("dl", Object.entries(hit.signals).sort(([, a], [, b]) => b - a)
    .map(([name, share]) => h("div", h("dt", name.replace("_", " ")), h("dd", signed(share)))));
  return h("article.card",
    h("div.row", meta(speaker(hit), when(hit.time), hit.source, hit.remarks),
      h("p.meta", "score ", h("strong", hit.score.toFixed(1)))),
    h("p.text", clipped(hit.text, 600)),
    h("div.shares", reasons.filter(([, share]) => share > 0).map(([reason, share]) =>
      h(`span.${reason}`, { "--share": `${(100 * share) / longest}%` }))),
    h("ul.legend", reasons.map(([reason, share]) =>
      h("li", h(`i.${reason}`), reason, h("b", signed(share))))),
    disclosure("Every signal", signals));
}
