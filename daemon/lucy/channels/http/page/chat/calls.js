// A tool call: a line with its state that opens to its result, or a card while it waits for the owner.

import { call } from "../api.js";
import { classes, html, useRef, useState } from "../html.js";
import { Action, Actions, Badge, Disclosure, Icon } from "../ui/index.js";
import { clipped, revealed, when } from "../words.js";

const STATES = {
  running: ["Running", "accent"],
  allowed: ["Allowed, and about to run", "accent"],
  waiting: ["Waiting for you", "warn", "schedules"],
  done: ["Done", "good", "check"],
  failed: ["Failed", "bad", "warning"],
  denied: ["Denied", "", "denied"],
  expired: ["Not answered in time", "", "denied"],
  skipped: ["Not run", "", "denied"],
  stopped: ["Interrupted", "warn", "stop"],
};
const DOUBTS = {
  address: "It holds an address or a search that Lucy made up, which could carry what it knows about you to a stranger.",
  outside: "Lucy has read web pages or files that were sent to it, and one of them could have put it up to this.",
  loss: "It would change or take away a file of yours.",
};
const ASKERS = { queue: "a guest", webhook: "a webhook", heartbeat: "a heartbeat", agent: "another agent" };
const FOR_THE_LOOP = ["thought", "request_heartbeat"];

/** As [name, value] pairs. Text that is cut or broken is one pair. */
function pairs(json) {
  try {
    return Object.entries(JSON.parse(json))
      .map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
  } catch {
    return [["arguments", json]];
  }
}

const Arguments = ({ given }) => given.length > 0 && html`
  <dl class="arguments" tabindex="0">
    ${given.map(([name, value]) => html`<dt>${revealed(name)}</dt><dd>${revealed(value)}</dd>`)}
  </dl>`;

function Result({ agent, call: { result, result_cut: cut, result_id: id } }) {
  const [whole, setWhole] = useState();
  const showAll = async () => setWhole((await call("memory.get", { agent, id })).text);
  return result && html`
    <pre class="result" tabindex="0">${whole ?? result}</pre>
    ${cut && !whole && html`<${Action} tone="quiet" run=${showAll}>Show it all<//>`}`;
}

const Mark = ({ state }) => STATES[state]?.[2]
  ? html`<${Icon} name=${STATES[state][2]} />`
  : state ? html`<i class="spinner" />` : html`<${Icon} name="skills" />`;

/** It keeps its size once it is answered, so that the next one does not move into its place. */
function Question({ agent, item, name, approval }) {
  const { state } = item.call;
  const [label, tone] = STATES[state];
  const answer = (method, more) => () => call(method, { agent, id: approval.id, wait: false, ...more });
  const asker = [item.task && `task ${item.task}`, ASKERS[item.source]].filter(Boolean).join(", for ");
  return html`
    <div class="row spread wrap">
      <strong>Run <code>${revealed(name)}</code>${asker && ` for ${asker}`}?</strong>
      <${Badge} tone=${tone}>${label}<//>
    </div>
    <${Arguments} given=${pairs(approval.arguments)} />
    ${approval.doubt && html`<p class="meta">${DOUBTS[approval.doubt]}</p>`}
    <${Actions}>
      ${state === "waiting" ? html`
        <${Action} tone="primary" done="Allowed" final run=${answer("approvals.allow")}>Allow<//>
        ${item.task && html`
          <${Action} done="Allowed" final run=${answer("approvals.allow", { task: true })}>
            Allow for this task
          <//>`}
        <${Action} done="Denied" final run=${answer("approvals.deny")}>Deny<//>
        <span class="meta">Expires ${when(approval.expires)}</span>` : null}
    <//>
    <${Result} agent=${agent} call=${item.call} />`;
}

export function Call({ agent, item, marked }) {
  const asked = useRef();
  asked.current = item.call?.approval ?? asked.current;
  const [name, ...rest] = item.text.split(" ");
  const state = item.call?.state;
  const about = { "data-item": item.id, "data-state": state, tabindex: -1 };
  if (asked.current) {
    return html`
      <div class=${classes("call card", marked && "marked")} ...${about}>
        <${Question} ...${{ agent, item, name }} approval=${asked.current} />
      </div>`;
  }
  // What it says follows as a message.
  if (name === "send_message" && state !== "failed" && !marked) return null;
  const given = pairs(rest.join(" ")).filter(([key]) => !FOR_THE_LOOP.includes(key));
  const [label, tone] = STATES[state] ?? [];
  const summary = html`
    <span class=${classes("mark", tone)}><${Mark} state=${state} /></span>
    <code>${name}</code>
    <span class="gist">${clipped(given.map(([, value]) => value).join(" · "), 200)}</span>
    <span class=${classes("state", tone, state === "done" && "unseen")}>${label}</span>`;
  return html`
    <div class=${classes("call", marked && "marked")} ...${about}>
      <${Disclosure} label=${summary}>
        <${Arguments} given=${given} />
        ${item.call && html`<${Result} agent=${agent} call=${item.call} />`}
        <p class="meta">
          ${[when(item.time), item.task && `task ${item.task}`, item.call?.was_asked && "you were asked"]
            .filter(Boolean).join(" · ")}
        </p>
      <//>
    </div>`;
}
