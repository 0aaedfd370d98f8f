// Who changed a block or an item, and what they changed.

import { call } from "../api.js";
import { html, useState } from "../html.js";
import { useCall } from "../load.js";
import { Action, Apart, List, Loaded, Meta, Row } from "../ui/index.js";
import { when } from "../words.js";
import { stated } from "./wording.js";

const PAGE = 20;
const MOST = 1000;
const AUTHORS = { owner: "You", agent: "Lucy", lucy: "Lucy, in the background" };
const REASONS = [
  [/^core_memory_append$/, "added a line"],
  [/^core_memory_replace$/, "changed a line"],
  [/^archival_memory_insert$/, "added"],
  [/^removed$/, "retired"],
  [/^restored$/, "brought back"],
  [/^undo of change \d+$/, "undid a change"],
  [/^new \(message \d+\)$/, "learned"],
  [/^there is only one at a time.*/, "replaced"],
  [/ \(message \d+\)$/, ""],
];

const reasonOf = ({ reason }) => REASONS.reduce((text, rule) => text.replace(...rule), reason);

/** The lines of one text that the other lacks. */
function only(text, other) {
  const known = new Set(other.split("\n"));
  return text.split("\n").filter((line) => line && !known.has(line));
}

export const Difference = ({ before, after }) => html`
  <div class="difference">
    ${only(before, after).map((line) => html`<del class="text">${line}</del>`)}
    ${only(after, before).map((line) => html`<ins class="text">${line}</ins>`)}
  </div>`;

/** `item` is a block's name or an id. */
export function History({ item, kind, undoable }) {
  const [limit, setLimit] = useState(PAGE);
  const history = useCall("memory.history", { item, limit }, ["core"]);
  const show = (change) => html`
    <div class="row spread">
      <${Meta} parts=${[AUTHORS[change.author], reasonOf(change), when(change.time)]} />
      ${undoable && change.before !== change.after && html`
        <${Action} run=${() => call("memory.undo", { change: change.id })} done="Undone" final
          tone="quiet">Undo<//>`}
    </div>
    <${Difference} before=${stated({ kind, text: change.before ?? "" })}
      after=${stated({ kind, text: change.after ?? "" })} />`;
  return html`
    <${Row.Provider} value=${null}><${Apart}>
      <${Loaded} from=${history}>${({ changes }) => html`
        <${List} class="changes" items=${changes}
          empty=${html`<p class="meta">It has never been changed.</p>`}>${show}<//>
        ${changes.length >= limit && limit < MOST && html`
          <button type="button" onClick=${() => setLimit(Math.min(3 * limit, MOST))}>Older changes</button>`}`}
      <//>
    <//><//>`;
}
