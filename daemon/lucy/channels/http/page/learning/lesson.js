// What the views of lessons and of skills both show of a lesson.

import { call } from "../api.js";
import { html } from "../html.js";
import { useCall } from "../load.js";
import { Action, Badge, Code, Loaded, Markdown, Meta } from "../ui/index.js";
import { clipped, counted, revealed, when } from "../words.js";

export const IN_USE = ["candidate", "trusted"];

const STATES = {
  proposed: ["warn", "Waits for you"],
  candidate: ["accent", "On trial"],
  trusted: ["good", "Trusted"],
  retired: [null, "Retired"],
};
const VERDICTS = { success: "Went well", failure: "Went badly" };

export const State = ({ of }) => html`<${Badge} tone=${STATES[of][0]}>${STATES[of][1]}<//>`;

/** How it has done, or why it is not in use. */
export function record({ kind, state, reason, uses, wins, losses }) {
  const why = reason.replace(/^the owner/, "you");
  if (state === "proposed") return why && `Needs approval because ${why}`;
  if (state === "retired") return why && `Retired: ${why}`;
  if (kind === "rule") return "You said so";
  return uses ? `Used ${counted(uses, "time")}: ${wins} won, ${losses} lost` : "Not used yet";
}

/** One that waits for approval is shown letter for letter, since Markdown can hide words. */
export function Text({ lesson: { kind, state, text } }) {
  if (kind === "code") return html`<${Code} text=${revealed(text)} language="python" />`;
  if (kind === "workflow" && state !== "proposed") return html`<${Markdown} text=${text} />`;
  return html`<p class="text">${revealed(text)}</p>`;
}

export const Approve = ({ lesson: { id, state } }) => !IN_USE.includes(state) && html`
  <${Action} run=${() => call("lessons.approve", { id })} done="Approved"
    tone=${state === "proposed" ? "primary" : null}>Approve<//>`;

export const Retire = ({ lesson: { id, state } }) => state !== "retired" && html`
  <${Action} run=${() => call("lessons.retire", { id })} done="Retired">Retire<//>`;

/** `of` is "lessons" or "skills", and `which` names the one. */
export const Pin = ({ of, which, pinned, title }) => html`
  <${Action} run=${() => call(`${of}.${pinned ? "unpin" : "pin"}`, which)} title=${title}
    done=${pinned ? "Unpinned" : "Pinned"}>${pinned ? "Unpin" : "Pin"}<//>`;

export function Evidence({ id }) {
  const episodes = (label, { total, episodes }) => total > 0 && html`
    <p class="label">${label} ${counted(total, "task")}${total > episodes.length && ", most lately"}</p>
    ${episodes.toReversed().map(({ id, task, time, verdict }) => html`
      <blockquote key=${id}>
        <p class="text">${clipped(task, 300)}</p>
        <${Meta} parts=${[when(time), VERDICTS[verdict] ?? "Not judged"]} />
      </blockquote>`)}`;
  return html`
    <${Loaded} from=${useCall("lessons.show", { id }, ["lessons"])}>${({ evidence, trials }) => html`
      ${episodes("Learned from", evidence)}${episodes("Used in", trials)}
      ${evidence.total + trials.total === 0 && html`<p class="faint">No task is linked to it.</p>`}`}
    <//>`;
}
