// Lines of a block that the owner and someone else have both changed.

import { html, useState } from "../html.js";
import { Dialog, Form } from "../ui/index.js";

const KEEPS = { both: "Keep both", yours: "Keep mine", theirs: "Keep the other" };

export const hasConflicts = ({ lines }) => lines.some((line) => typeof line !== "string");

/** Without a choice, both sides of a conflict are kept. */
export const mergedText = ({ lines }, choices = {}) => lines.flatMap((line, at) =>
  typeof line === "string" ? line : line[choices[at]] ?? [...line.theirs, ...line.yours]).join("\n");

const Side = ({ title, lines }) => html`
  <div class="side">
    <p class="meta">${title}</p>
    ${lines.length ? html`<p class="text">${lines.join("\n")}</p>` : html`<p class="faint">Deleted</p>`}
  </div>`;

export function Conflict({ name, merge, save, onClose }) {
  const [choices, setChoices] = useState({});
  return html`
    <${Dialog} title=${`Two changes to the same lines`} onClose=${onClose} wide>
      <p class="faint">Lucy, or you somewhere else, changed these lines of “${name}” while you were typing. Nothing is saved yet.
        ${" "}All the other changes of both sides are kept.</p>
      <${Form} run=${() => save(mergedText(merge, choices))} label="Save" keep
        buttons=${html`<button type="button" onClick=${onClose}>Back to my edit</button>`}>
        ${merge.lines.map((line, at) => typeof line !== "string" && html`
          <div class="card conflict">
            <div class="columns">
              <${Side} title="Mine" lines=${line.yours} /><${Side} title="The other" lines=${line.theirs} />
            </div>
            <div class="row wrap choices" role="radiogroup" aria-label="What to keep">
              ${Object.entries(KEEPS).map(([keep, label]) => html`
                <label class="row"><input type="radio" name=${at} checked=${keep === (choices[at] ?? "both")}
                  onChange=${() => setChoices({ ...choices, [at]: keep })} />${label}</label>`)}
            </div>
          </div>`)}
      <//>
    <//>`;
}
