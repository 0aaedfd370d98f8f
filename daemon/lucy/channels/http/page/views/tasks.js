// Work that the agent carries on with by itself: its plan, how far it is, and what it waits for.

import { call } from "../api.js";
import { useDraft } from "../drafts.js";
import { classes, html, useState } from "../html.js";
import { useCall } from "../load.js";
import { link } from "../route.js";
import {
  Action, Actions, Badge, Disclosure, Empty, Field, Form, List, Loaded, Markdown, Meta, Meter, Page,
} from "../ui/index.js";
import { clipped, counted, number, revealed, when } from "../words.js";

export const id = "tasks";
export const title = "Tasks";
export const icon = "tasks";
export const badge = ({ agent }) => agent.tasks.blocked ?? 0;

const PAGE = 20;
const SETTERS = { owner: "Set by you", heartbeat: "Lucy’s own idea" };
const ENDED = { done: ["good", "Done"], failed: ["bad", "Failed"], cancelled: [null, "Cancelled"] };
const BLOCKED = { answer: "Needs your answer", approval: "Needs your approval", resume: "Stopped" };

const hasEnded = (task) => task.state in ENDED;
const rank = (task) => (hasEnded(task) ? 2 : task.state === "open" ? 1 : 0);

/** [tone, label, and what it waits for] */
function standing({ state, waits_for: waits, folder, due, report }) {
  if (state in ENDED) return ENDED[state];
  if (waits === "resume" && report) return ["warn", "Waits for you"];
  if (state === "blocked") return ["warn", BLOCKED[waits]];
  if (waits === "folder") return [null, "Watching", `Waits for a change in ${folder}`];
  if (waits === "side work") return [null, "Waiting", "Waits for its side work"];
  if (waits === "cap") return ["warn", "Waiting", "Waits for room under the spending cap"];
  if (due && (waits || new Date(due) > new Date())) return [null, "Waiting", `Goes on ${when(due)}`];
  return ["accent", "Working"];
}

function NewTask() {
  const [text, setText] = useDraft("task", "");
  async function add({ check }) {
    await call("task.add", { text, check: check?.trim() || null });
    setText("");
  }
  return html`
    <${Form} class="card" label="Add task" done="Added" run=${add}>
      <${Field} label="What should Lucy do?">
        <textarea required maxlength="10000" value=${text} onInput=${(e) => setText(e.target.value)}
          placeholder="Whenever a file lands in inbox/, add a summary of it to index.md." />
      <//>
      <${Disclosure} label="Add a check">
        <${Field} label="Check"
          hint="A shell command, run in the workspace. The task is done only once it passes.">
          <input name="check" placeholder="python3 -m unittest" autocapitalize="off" spellcheck=${false} />
        <//>
      <//>
    <//>`;
}

function Plan({ notes }) {
  const boxes = [...notes.matchAll(/^\s*(?:[-*+]|\d+[.)]) \[([ x])\]/gim)];
  const ticked = boxes.filter(([, mark]) => mark !== " ").length;
  return html`
    <div class="inset">
      <div class="row spread">
        <span class="label">Plan</span>
        ${boxes.length > 0 && html`<span class="meta">${ticked} of ${boxes.length} done</span>`}
      </div>
      ${boxes.length > 0 && html`<${Meter} label="Progress" value=${ticked} most=${boxes.length} />`}
      <${Markdown} text=${notes} />
    </div>`;
}

function Work({ task: { notes, check, steps, tokens, parent_id: parent, allowed }, budget }) {
  const share = Math.min(100, Math.round(100 * Math.max(steps / budget.steps, tokens / budget.tokens)));
  return html`
    ${notes && html`<${Plan} notes=${notes} />`}
    <dl class="pairs">
      ${check && html`<dt>Done when</dt><dd><code>${revealed(check)}</code> passes</dd>`}
      ${allowed.length > 0 && html`<dt>You allowed</dt><dd>${allowed.join(", ")}</dd>`}
      <dt>Budget</dt>
      <dd>${parent ? `Shared with task ${parent}` : html`
        ${share}% used: ${number(steps)} of ${counted(budget.steps, "step")},
        ${" "}${number(tokens)} of ${counted(budget.tokens, "token")}`}</dd>
    </dl>`;
}

function Answer({ id }) {
  const [text, setText] = useDraft(`answer ${id}`, "");
  async function answer() {
    await call("task.resume", { id, text });
    setText("");
  }
  return html`
    <${Form} class="inline" label="Answer" run=${answer}>
      <input aria-label="Your answer" placeholder="Your answer" required value=${text}
        onInput=${(e) => setText(e.target.value)} />
    <//>`;
}

function Task({ task, budget }) {
  const { id, text, state, waits_for: waits, report, parent_id: parent } = task;
  const heading = clipped(text, 200);
  const [tone, label, waiting] = standing(task);
  const work = html`<${Work} task=${task} budget=${budget} />`;
  const resume = () => call("task.resume", { id });
  return html`
    <div class="lead">
      <h2 class="text">${heading}</h2>
      <${Badge} tone=${tone}>${label}<//>
      <${Meta} parts=${[`Task ${id}`, parent ? `Side work of task ${parent}` : SETTERS[task.source],
        when(task.time), waiting]} />
    </div>
    ${heading !== text && html`<${Disclosure} label="The whole text"><p class="text">${text}</p><//>`}
    ${report && html`<div class=${classes("report", tone)}><${Markdown} text=${report} /></div>`}
    ${(waits === "answer" || (waits === "resume" && report)) && html`<${Answer} id=${id} />`}
    ${hasEnded(task) ? html`<${Disclosure} label="Plan and budget">${work}<//>` : work}
    ${state !== "done" && html`
      <${Actions}>
        ${waits === "approval" && html`
          <a class="button primary" href=${link({ view: "chat" })}>Decide in the chat</a>`}
        ${(hasEnded(task) || waits === "resume") && html`
          <${Action} run=${resume} done="Resumed" tone=${waits && !report ? "primary" : null}>Resume<//>`}
        ${waits === "time" && html`<${Action} run=${resume} done="Resumed">Go on now<//>`}
        ${!hasEnded(task) && html`
          <${Action} run=${() => call("task.cancel", { id })}
            done=${(now) => (now.state === "cancelled" ? "Cancelled" : "It had already ended")}>Cancel<//>`}
      <//>`}`;
}

export function View() {
  const [ended, setEnded] = useState(PAGE);
  const tasks = useCall("task.list", { ended }, ["tasks"]);
  const none = html`
    <${Empty} icon="tasks" title="No tasks yet">Add one above, or ask for one in the chat.<//>`;
  return html`
    <${Page} title=${title} about="Work that Lucy carries on with by itself, until it is done or needs you.">
      <${NewTask} />
      <${Loaded} from=${tasks}>${({ tasks, budget, more }) => html`
        <${List} items=${tasks.toSorted((a, b) => rank(a) - rank(b))} empty=${none}>
          ${(task) => html`<${Task} task=${task} budget=${budget} />`}
        <//>
        ${more && html`
          <button type="button" class="more" onClick=${() => setEnded(ended + PAGE)}>Show older tasks</button>`}`}
      <//>
    <//>`;
}
