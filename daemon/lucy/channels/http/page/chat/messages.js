// The messages of a conversation: stored, waiting, being written, and on their way.

import { call } from "../api.js";
import { draftOf, useEvents } from "../events.js";
import { classes, html, useRef, useState } from "../html.js";
import { useLoad, useStatus } from "../load.js";
import { Action, Actions, Badge, Disclosure, Icon, Loaded, Markdown, Meta, useCopy } from "../ui/index.js";
import { clipped, clock, counted, speaker, when } from "../words.js";
import { Attached, Files } from "./files.js";
import { discard } from "./outgoing.js";

const REDRAW = 60; // milliseconds, while a reply streams
const SENDERS = { queue: "Guest", webhook: "A webhook", agent: "Another agent" };
const DOING = { schedule: "Seeing to a reminder", task: "Working on a task", heartbeat: "In a heartbeat" };
const FAILED = { message: "Not answered", schedule: "A reminder failed", refused: "A delivery was refused" };

function sender({ speaker: name, source, channel }, guest) {
  if (guest && name === "owner") return "You";
  if (name && name !== "user") return name === "owner" ? "You" : name;
  return SENDERS[source] ?? (guest ? "You" : channel && `You, on ${channel}`);
}

function Recalled({ agent, id }) {
  const found = useLoad(() => call("conversation.recalled", { agent, id }), [agent, id], { topics: [] });
  const quote = (about, text) =>
    html`<blockquote><${Meta} parts=${about} /><p class="text">${clipped(text, 600)}</p></blockquote>`;
  return html`
    <${Loaded} from=${found}>${({ hits, lessons }) => html`
      ${hits.map((hit) => quote([speaker(hit), when(hit.time), hit.source], hit.text))}
      ${lessons.map((lesson) => quote([`Lesson ${lesson.id}`, lesson.kind], lesson.text))}
      ${!hits.length && !lessons.length && html`<p class="meta">They have since been forgotten.</p>`}`}
    <//>`;
}

export const Failure = ({ agent, turn }) => html`
  <div class="failure notice bad" data-failed=${turn.id} tabindex="-1">
    <${Icon} name="warning" />
    <span><strong>${FAILED[turn.kind] ?? "Failed"}.</strong> ${turn.error ?? "Each try stopped the daemon."}</span>
    <${Actions}>
      <${Action} done="Trying again" run=${() => call("inbox.retry", { agent, id: turn.id })}>Retry<//>
      <${Action} tone="quiet" done="Dropped" run=${() => call("inbox.drop", { agent, id: turn.id })}>Drop<//>
    <//>
  </div>`;

/** With no words, the names of its files stand in for its text. */
const wordsOf = ({ text, files }) => (text === files?.map(({ name }) => name).join("\n") ? "" : text);

function CopyReply({ read }) {
  const { copy, outcome } = useCopy();
  return html`
    <button type="button" class="copy quiet" aria-label=${outcome ?? "Copy the reply"} title="Copy the reply"
      aria-live="polite" onClick=${async () => copy(await read())}>
      <${Icon} name=${outcome === "Copied" ? "check" : "copy"} />${outcome}
    </button>`;
}

export function Message({ agent, item, guest, marked, leadsIn }) {
  const [whole, setWhole] = useState();
  const theirs = item.role === "user" || (item.source === "import" && item.role !== "assistant");
  const text = whole ?? wordsOf(item);
  const read = async () => (item.cut ? (await call("memory.get", { agent, id: item.id })).text : text);
  const showAll = async () => setWhole(await read());
  const from = theirs ? sender(item, guest) : item.speaker && item.speaker !== "assistant" && sender(item);
  const said = theirs || item.kind === "notice"
    ? text && html`<p class="text">${text}</p>`
    : html`<${Markdown} text=${text} />`;
  const kind = item.kind === "notice" ? "hers noted" : theirs ? "theirs" : "hers";
  return html`
    <article class=${classes("message", kind, marked && "marked")} data-item=${item.id} tabindex="-1">
      <span class="unseen">${!from && (theirs ? "You: " : "Lucy: ")}</span>
      ${theirs && html`<${Files} agent=${agent} files=${item.files} />`}
      ${said}
      ${!theirs && html`<${Files} agent=${agent} files=${item.files} />`}
      ${item.cut && !whole && html`<${Action} tone="quiet" run=${showAll}>Show it all<//>`}
      <div class="under">
        ${(from || !leadsIn) && html`
          <${Meta} parts=${[from, clock(item.time)]} />
          ${kind === "hers" && text && html`<${CopyReply} read=${read} />`}`}
        ${item.stopped && html`<${Badge} tone="warn">Stopped<//>`}
        ${item.role === "assistant" && item.recalled > 0 && html`
          <${Disclosure} label=${`Recalled ${counted(item.recalled, "memory", "memories")}`}>
            <${Recalled} agent=${agent} id=${item.id} />
          <//>`}
      </div>
    </article>`;
}

/** The daemon has it on disk, and its turn has yet to begin. */
export const Waiting = ({ agent, turn, guest }) => html`
  <article class="message theirs" data-state=${turn.state}>
    <${Files} agent=${agent} files=${turn.files} />
    ${turn.text && html`<p class="text">${turn.text}</p>`}
    <div class="under">
      <${Meta} parts=${[sender(turn, guest), clock(turn.time), turn.state === "waiting" && "Waiting"]} />
      ${turn.state === "waiting" && html`
        <${Action} tone="quiet" done="Cancelled" run=${() => call("cancel", { agent, id: turn.turn })}>
          Cancel
        <//>`}
    </div>
  </article>`;

export function Outgoing({ message }) {
  const { id, text, files, state, error } = message;
  const takeBack = () => dispatchEvent(new CustomEvent("take-back", { detail: message }));
  const note = { sending: "Sending…", stored: "Sent", offline: "Not sent yet. It goes when Lucy is back." };
  return html`
    <article class="message theirs" data-state=${state}>
      <${Attached} files=${files} />
      ${text && html`<p class="text">${text}</p>`}
      <div class="under">
        ${error ? html`<p class="problem" role="alert">Not sent. ${error}</p>` : html`<p class="meta">${note[state]}</p>`}
        ${error && html`<button type="button" class="quiet" onClick=${takeBack}>Edit</button>`}
        ${(error || state === "offline") && html`
          <button type="button" class="quiet" onClick=${() => discard(id)}>Discard</button>`}
      </div>
    </article>`;
}

export function Working({ agent, turn }) {
  const [, redraw] = useState();
  const [offline, setOffline] = useState(false);
  const timer = useRef();
  useEvents(({ type }) => {
    if (["offline", "subscribed"].includes(type)) setOffline(type === "offline");
    if (!["draft", "subscribed"].includes(type)) return;
    timer.current ??= setTimeout(() => redraw([(timer.current = null)]), REDRAW);
  }, agent);
  const isModelDown = useStatus()?.model.problem;
  const text = draftOf(agent, turn.turn, turn.steps);
  const doing = isModelDown && !text ? "Waiting for the model" : DOING[turn.kind];
  return html`
    <article class="message hers draft" aria-busy="true">
      ${text && html`<${Markdown} text=${text} />`}
      ${offline ? html`<p class="meta">Cut off. The answer comes when Lucy is back.</p>` : html`
        <p class="meta working">
          <i /><i /><i /><span class=${classes(!doing && "unseen")}>${doing ?? "Lucy is answering"}</span>
        </p>`}
    </article>`;
}
