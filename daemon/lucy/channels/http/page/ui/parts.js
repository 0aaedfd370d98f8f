// The plain parts of a view.
//
//   <${Page} title="Tasks" about="One sentence." tools=${html`<button>…</button>`}>…<//>
//   <${Section} title="Open" tools=…>…<//>
//   <${Tabs} label="Kinds" current=${tab} tabs=${[{ id, title, count?, href }]} />   or onChoose(id)
//   <${Loaded} from=${useCall(…)}>${(data) => html`…`}<//>   waits, or shows the error with Try again
//   <${Empty} icon="tasks" title="No tasks yet">How to get one.<//>
//   <${Problem} error=${error} retry=${reload} />
//   <${Badge} tone="good">done<//>       tones: good, warn, bad, accent, or none
//   <${Count} of=${3} />                 nothing for 0
//   <${Meta} parts=${["You", when(time), source]} />   small, joined by dots, without the empty ones
//   <${Meter} value=${3} most=${10} label="Spent today" tone="warn" />
//   <${Disclosure} label="History"><${History} /><//>   its children are mounted only while open

import { classes, html, useState } from "../html.js";
import { number } from "../words.js";
import { Icon } from "./icons.js";

export const Page = ({ title, about, tools, children }) => html`
  <div class="page" tabindex="0" role="region" aria-label=${title}>
    <div class="heading">
      <div><h1>${title}</h1>${about && html`<p>${about}</p>`}</div>
      ${tools && html`<div class="row">${tools}</div>`}
    </div>
    ${children}
  </div>`;

export const Section = ({ title, tools, children }) => html`
  <section class="stack">
    <div class="row spread"><h2>${title}</h2>${tools}</div>
    ${children}
  </section>`;

export const Count = ({ of }) => of > 0 && html`<span class="count">${number(of)}</span>`;

export function Tabs({ label, tabs, current, onChoose }) {
  const tab = ({ id, title, count, href }) => {
    const inside = html`${title}<${Count} of=${count} />`;
    return href
      ? html`<a key=${id} href=${href} aria-current=${id === current}>${inside}</a>`
      : html`<button key=${id} type="button" aria-current=${id === current}
          onClick=${() => onChoose(id)}>${inside}</button>`;
  };
  return html`<nav class="tabs" aria-label=${label}>${tabs.map(tab)}</nav>`;
}

export const Problem = ({ error, retry }) => error && html`
  <div class="notice bad" role="alert">
    <${Icon} name="warning" /><span>${error.message}</span>
    ${retry && html`<button type="button" onClick=${retry}>Try again</button>`}
  </div>`;

export const Loaded = ({ from: { data, error, reload }, children: show }) => html`
  <${Problem} error=${error} retry=${reload} />
  ${data === undefined ? !error && html`<p class="loading">Loading…</p>` : show(data)}`;

export const Empty = ({ icon, title, children }) => html`
  <div class="empty">
    ${icon && html`<${Icon} name=${icon} />`}
    ${title && html`<strong>${title}</strong>`}
    ${children && html`<p>${children}</p>`}
  </div>`;

export const Badge = ({ tone, children }) =>
  html`<span class=${classes("badge", tone)}>${children}</span>`;

export const Meta = ({ parts }) =>
  html`<p class="meta">${parts.filter(Boolean).map((part, index) => [index > 0 && " · ", part])}</p>`;

export const Meter = ({ value, most, label, tone }) => html`
  <div class=${classes("meter", tone)} role="meter" aria-label=${label} aria-valuemin="0"
    aria-valuemax=${most} aria-valuenow=${Math.min(value, most)}>
    <span style=${{ width: `${Math.min(100, (100 * value) / most || 0)}%` }} />
  </div>`;

export function Disclosure({ label, children }) {
  const [open, setOpen] = useState(false);
  return html`
    <details onToggle=${({ target }) => setOpen(target.open)}>
      <summary>${label}</summary>
      ${open && html`<div class="disclosed">${children}</div>`}
    </details>`;
}
