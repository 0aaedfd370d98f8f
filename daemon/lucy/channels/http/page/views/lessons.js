// What the agent has learned from its work. The daemon filters and pages them.

import { call } from "../api.js";
import { html, useState } from "../html.js";
import { Approve, Evidence, IN_USE, Pin, Retire, State, Text, record } from "../learning/lesson.js";
import { usePages, useStatus } from "../load.js";
import { link } from "../route.js";
import { useSettled } from "../settled.js";
import {
  Actions, Badge, Dialog, Disclosure, Empty, Field, Form, List, Loaded, Meta, More, Page, Tabs,
} from "../ui/index.js";
import { counted, when } from "../words.js";

export const id = "lessons";
export const title = "Lessons";
export const icon = "lessons";
export const badge = ({ agent }) => agent.proposed;

const PAGE = 25;
const TABS = {
  waiting: { title: "Waiting", states: ["proposed"], none: "Nothing waits for your approval" },
  used: { title: "In use", states: IN_USE, none: "No lesson is in use" },
  retired: { title: "Retired", states: ["retired"], none: "Nothing is retired" },
  all: { title: "All", states: [], none: "No lessons yet" },
};
const KINDS = {
  rule: "Rule",
  guideline: "Guideline",
  insight: "Insight",
  example: "Example",
  reflection: "Reflection",
  workflow: "Workflow",
  code: "Code",
};

function Editor({ lesson, close }) {
  const [text, setText] = useState(lesson.text);
  const save = () => call("lessons.edit", { id: lesson.id, text }).then(close);
  return html`
    <${Dialog} title="Edit the lesson" onClose=${close} wide>
      <${Form} label="Save" run=${save} keep
        buttons=${html`<button type="button" onClick=${close}>Cancel</button>`}>
        <${Field} label="Text" hint="Once you have edited a lesson, only you can retire it.">
          <textarea class="long" required autofocus value=${text}
            onInput=${(e) => setText(e.target.value)} />
        <//>
      <//>
    <//>`;
}

function Lesson({ lesson, gone }) {
  const { id, kind, state, pinned, applies } = lesson;
  const heading = lesson.title !== lesson.text && lesson.title;
  const [editing, setEditing] = useState(false);
  return html`
    <div class="lead">
      <h2 class="text">${heading || KINDS[kind]}</h2>
      ${pinned && html`<${Badge}>Pinned<//>`}${!gone && html`<${State} of=${state} />`}
      <${Meta} parts=${[heading && KINDS[kind], when(lesson.time), !gone && record(lesson),
        lesson.edited && "Edited by you"]} />
    </div>
    ${applies && html`<p class="text faint">${applies}</p>`}
    <${Text} lesson=${lesson} />
    <${Disclosure} label="Where it comes from"><${Evidence} id=${id} /><//>
    <${Actions}>
      <${Approve} lesson=${lesson} />
      <button type="button" onClick=${() => setEditing(true)}>Edit</button>
      ${IN_USE.includes(state) && (kind !== "rule" || pinned) && html`
        <${Pin} of="lessons" which=${{ id }} pinned=${pinned} title="Keep it in use, whatever its record" />`}
      <${Retire} lesson=${lesson} />
    <//>
    ${editing && html`<${Editor} lesson=${lesson} close=${() => setEditing(false)} />`}`;
}

export function View({ route }) {
  const [first] = useState(useStatus().agent.proposed ? "waiting" : "used");
  const tab = Object.hasOwn(TABS, route.tab ?? "") ? route.tab : first;
  const [kind, setKind] = useState("");
  const [typed, setTyped] = useState("");
  const words = useSettled(typed.trim());
  const filter = { states: TABS[tab].states, kinds: kind ? [kind] : [], words };
  const pages = usePages("lessons.list", { ...filter, limit: PAGE }, ["lessons"], {
    field: "lessons",
    next: ({ lessons, more }) => more && { before: lessons.at(-1).id },
  });
  const tabs = Object.entries(TABS).map(([one, { title }]) => ({
    id: one, title, href: link({ view: id, tab: one }), count: one === "waiting" && pages.data?.states.proposed,
  }));
  const none = kind || words
    ? html`<${Empty} icon="search" title="Nothing matched">Try other words, or another kind or tab.<//>`
    : html`<${Empty} icon="lessons" title=${TABS[tab].none}>
        Lessons come from your corrections, and from tasks in which Lucy used a tool.
      <//>`;
  return html`
    <${Page} title=${title}
      about="The rules that you have given Lucy, and what it has learned from its work, which is on trial until it has helped twice.">
      <${Tabs} label="States" tabs=${tabs} current=${tab} />
      <div class="row filters" role="search">
        <input type="search" aria-label="Words" placeholder="Filter by words" maxlength="1000"
          value=${typed} onInput=${(e) => setTyped(e.target.value)} />
        <select aria-label="Kind" value=${kind} onChange=${(e) => setKind(e.target.value)}>
          <option value="">Every kind</option>
          ${Object.entries(KINDS).map(([one, name]) => html`<option value=${one}>${name}</option>`)}
        </select>
        <span class="meta" aria-live="polite">${pages.data && counted(pages.data.total, "lesson")}</span>
      </div>
      <${Loaded} from=${pages}>${() => html`
        <${List} key=${JSON.stringify(filter)} items=${pages.items} empty=${!pages.loading && none}>
          ${(lesson, { gone }) => html`<${Lesson} lesson=${lesson} gone=${gone} />`}
        <//>
        <${More} pages=${pages} />`}
      <//>
    <//>`;
}
