import { call } from "../api.js";
import { empty, h } from "../dom.js";
import { counted, number } from "../words.js";

const DAYS = 14;
const PURPOSES = { turn: "turns", heartbeat: "heartbeats" };
const GROUPS = ["turns", "heartbeats", "background"];

export const title = "Spend";

export const load = () => call("usage", { days: DAYS });

const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);
const tokens = (rows) => sum(rows, (row) => row.prompt + row.completion);
const dollars = (rows) => `$${sum(rows, (row) => row.usd).toFixed(2)}`;
const only = (rows, group) => rows.filter((row) => (PURPOSES[row.purpose] ?? "background") === group);

export function render({ usage, today }) {
  if (!usage.length) return empty(`No model has been called in the last ${DAYS} days.`);
  const days = Array.from({ length: DAYS }, (_, at) => {
    const date = new Date(Date.parse(today) - (DAYS - 1 - at) * 86_400_000);
    const day = date.toISOString().slice(0, 10);
    return { day, label: date.getUTCDate(), rows: usage.filter((row) => row.day === day) };
  });
  const most = Math.max(...days.map(({ rows }) => tokens(rows)), 1);
  const figure = (label, rows) => h("div", h("p.meta", label), h("p.figure", dollars(rows)),
    h("p.meta", `${counted(tokens(rows), "token")} · ${counted(sum(rows, (r) => r.calls), "call")}`));
  return [
    h("div.card.figures", figure("Today", days.at(-1).rows), figure(`${DAYS} days`, usage)),
    h("div.card",
      h("div.row", h("h3", "Tokens a day, all agents"), h("p.meta", `most ${number(most)}`)),
      h("div.plot", days.map((day) => column(day, most))),
      h("ul.legend", GROUPS.map((group) =>
        h("li", h(`i.${group}`), group, h("b", number(tokens(only(usage, group)))))))),
  ];
}

function column({ day, label, rows }, most) {
  const about = `${day}: ${counted(tokens(rows), "token")}, ${dollars(rows)}`;
  return h("div", { role: "img", title: about, "aria-label": about },
    h("div.stack", GROUPS.map((group) =>
      h(`span.${group}`, { "--share": `${(100 * tokens(only(rows, group))) / most}%` }))),
    h("small", String(label)));
}
