// What model calls have cost, and how much of each daily cap is left.

import { html } from "../html.js";
import { useCall } from "../load.js";
import { Badge, Empty, Loaded, Meter, Page, Section } from "../ui/index.js";
import { clock, counted, number } from "../words.js";

export const id = "spend";
export const title = "Spend";
export const icon = "spend";

const DAYS = 14;
const GROUPS = { talk: "Conversation", task: "Tasks", heartbeat: "Heartbeats", idle: "Background work" };
const TALK = ["turn", "aside", "picture", "voice", "search"];

const groupOf = ({ purpose }) => (TALK.includes(purpose) ? "talk" : purpose in GROUPS ? purpose : "idle");
const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);
const calls = (rows) => sum(rows, (row) => row.calls);
const tokens = (rows) => sum(rows, (row) => row.prompt + row.completion);
const usd = (rows) => sum(rows, (row) => row.usd);
const dollars = (value) => (value > 0 && value < 0.005 ? "<$0.01" : `$${value.toFixed(2)}`);
const AMOUNT = { usd: dollars, tokens: (value) => counted(value, "token") };

const Figure = ({ label, rows }) => html`
  <div class="card">
    <p class="label">${label}</p>
    <p class="stat">${dollars(usd(rows))}</p>
    <p class="meta">${counted(tokens(rows), "token")} in ${counted(calls(rows), "call")}</p>
  </div>`;

function Cap({ cap: { setting, unit, limit, used, agent }, share }) {
  const part = limit ? used / limit : 1;
  const tone = part >= 1 ? "bad" : part >= share ? "warn" : null;
  const label = `${unit === "usd" ? "Money" : "Tokens"}, ${agent ? `for ${agent}` : "for all agents"}`;
  return html`
    <div class="cap">
      <div class="row spread wrap">
        <span>${label}</span>
        <span class="row">
          ${tone && html`<${Badge} tone=${tone}>${part >= 1 ? "Reached" : "Background work waits"}<//>`}
          <span><strong>${unit === "usd" ? dollars(used) : number(used)}</strong> of ${AMOUNT[unit](limit)}</span>
        </span>
      </div>
      <${Meter} label=${label} value=${used} most=${limit} tone=${tone} />
      <p class="meta">${Math.round(100 * part)}% used · set by <code>budget.${setting}</code></p>
    </div>`;
}

const Caps = ({ caps, resets, background_share: share }) => html`
  <${Section} title="Daily cap">
    <div class="card stack">
      ${caps.toSorted((a, b) => (b.unit === "usd") - (a.unit === "usd"))
        .map((cap) => html`<${Cap} key=${cap.setting} cap=${cap} share=${share} />`)}
      <p class="meta">${caps.length
        ? `Lucy never spends past a cap. Tasks and background work stop at ${100 * share}%, to leave
          the rest for conversation. The count starts again at ${clock(resets)}.`
        : html`There is no cap. Set <code>budget.usd_per_day</code> in config.toml to have one.`}</p>
    </div>
  <//>`;

function Chart({ usage, today }) {
  const [unit, measure] = usd(usage) > 0 ? ["usd", usd] : ["tokens", tokens];
  const days = Array.from({ length: DAYS }, (_, at) => {
    const date = new Date(Date.parse(today) - (DAYS - 1 - at) * 86_400_000);
    return { date, rows: usage.filter((row) => row.day === date.toISOString().slice(0, 10)) };
  });
  const most = Math.max(...days.map(({ rows }) => measure(rows)));
  const of = (rows, group) => measure(rows.filter((row) => groupOf(row) === group));
  function column({ date, rows }) {
    const day = date.toLocaleDateString([], { day: "numeric", month: "long", timeZone: "UTC" });
    const about = `${day}: ${dollars(usd(rows))}, ${counted(tokens(rows), "token")}`;
    return html`
      <div role="img" title=${about} aria-label=${about}>
        <div>${Object.keys(GROUPS).map((group) => html`
          <span data-group=${group} style=${{ height: `${(100 * of(rows, group)) / most || 0}%` }} />`)}
        </div>
        <small>${date.getUTCDate()}</small>
      </div>`;
  }
  return html`
    <${Section} title=${unit === "usd" ? "Cost by day" : "Tokens by day"}>
      <div class="card">
        <p class="meta">${AMOUNT[unit](most)}</p>
        <div class="days">${days.map(column)}</div>
        <ul class="groups">
          ${Object.entries(GROUPS).map(([group, name]) => html`
            <li><i data-group=${group} />${name} <strong>${AMOUNT[unit](of(usage, group))}</strong></li>`)}
        </ul>
      </div>
    <//>`;
}

/** The ten that cost most, and the rest as one. */
function Breakdown({ usage, by, heading }) {
  const all = [...Map.groupBy(usage, (row) => row[by] || "All agents")]
    .sort(([, a], [, b]) => usd(b) - usd(a) || tokens(b) - tokens(a));
  const rest = all.splice(10);
  if (rest.length) all.push([`${number(rest.length)} more`, rest.flatMap(([, rows]) => rows)]);
  return html`
    <div class="table" tabindex="0" role="group" aria-label=${`By ${by}`}>
      <table>
        <thead><tr><th>${heading}</th><th class="right">Tokens</th><th class="right">Cost</th></tr></thead>
        <tbody>${all.map(([name, rows]) => html`
          <tr key=${name}>
            <td class="text">${name}</td>
            <td class="right">${number(tokens(rows))}</td>
            <td class="right">${dollars(usd(rows))}</td>
          </tr>`)}
        </tbody>
      </table>
    </div>`;
}

export const View = () => html`
  <${Page} title=${title} about="What calls to models have cost, for all agents.">
    <${Loaded} from=${useCall("usage", { days: DAYS }, ["spend"])}>${(data) => html`
      <div class="totals">
        <${Figure} label="Today" rows=${data.usage.filter((row) => row.day === data.today)} />
        <${Figure} label=${`Last ${DAYS} days`} rows=${data.usage} />
      </div>
      <${Caps} ...${data} />
      ${data.usage.length ? html`
        <${Chart} ...${data} />
        <div class="columns breakdowns">
          <${Breakdown} usage=${data.usage} by="model" heading="Model" />
          <${Breakdown} usage=${data.usage} by="agent" heading="Agent" />
        </div>` : html`<${Empty} icon="spend" title=${`No model has been called in ${DAYS} days`} />`}`}
    <//>
  <//>`;
