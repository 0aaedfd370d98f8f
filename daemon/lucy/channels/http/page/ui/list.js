// Rows that never slide away under the pointer.
//
//   <${List} items=${schedules} empty=${html`<${Empty} title="Nothing is scheduled" />`}>
//     ${(schedule, { gone }) => html`<p>${schedule.text}</p><${Action} …>Cancel<//>`}
//   <//>
//
// A row in which an Action or a Form was used keeps its place, even when the daemon no longer lists
// it; it is then `gone`, and shows only the outcome in place of its buttons. Other rows come and go
// with the data. Give the List a `key` that changes with its filter, to let kept rows go. Rows are
// told apart by `id`, or by the function `by`. They are cards, or lines of one card with
// `class="rows"`, or tiles with `class="tiles"`.
//
//   <${More} pages=${pages} />   the button for the next page of `usePages`

import { classes, createContext, html, useRef } from "../html.js";

export const Row = createContext();

/** Each kept row goes back behind the nearest row that stood before it. */
function arrange(fresh, before, kept) {
  const rows = fresh.filter(({ key }) => !kept.has(key));
  before.forEach((row, index) => {
    if (!kept.has(row.key)) return;
    const keys = rows.map(({ key }) => key);
    const above = before.slice(0, index).findLast(({ key }) => keys.includes(key));
    const now = fresh.find(({ key }) => key === row.key) ?? { ...row, gone: true };
    rows.splice(above ? keys.indexOf(above.key) + 1 : 0, 0, now);
  });
  return rows;
}

export function List({ items, by = (item) => item.id, empty = null, children: show, ...rest }) {
  const held = useRef({ rows: [], kept: new Set() }).current;
  if (!items) return null;
  held.rows = arrange(items.map((item) => ({ key: by(item), item })), held.rows, held.kept);
  if (!held.rows.length) return empty;
  return html`
    <ul ...${rest} class=${classes("list", rest.class)}>
      ${held.rows.map(({ key, item, gone = false }) => html`
        <li key=${key} class=${classes("card", gone && "gone")}>
          <${Row.Provider} value=${{ gone, keep: () => held.kept.add(key) }}>
            ${show(item, { gone })}
          <//>
        </li>`)}
    </ul>`;
}

export const More = ({ pages, children = "Show more" }) => pages.hasMore && html`
  <button type="button" class="more" aria-disabled=${pages.loading}
    onClick=${() => pages.loading || pages.showMore()}>${children}</button>`;
