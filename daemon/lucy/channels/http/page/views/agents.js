// The owner's agents, with what waits in each. Those of guests are under People.

import { call } from "../api.js";
import { useDraft } from "../drafts.js";
import { html, useState } from "../html.js";
import { useCall } from "../load.js";
import { go, link } from "../route.js";
import { Badge, Dialog, Field, Form, List, Loaded, Meta, Page, Section, toast } from "../ui/index.js";
import { counted, when } from "../words.js";

export const id = "agents";
export const title = "Agents";
export const icon = "agents";

function Deletion({ name, isOpen, close }) {
  const [typed, setTyped] = useState("");
  async function remove() {
    await call("agents.delete", { agent: name });
    toast("The agent was deleted.");
    if (isOpen) go({ agent: "main", view: id });
  }
  return html`
    <${Dialog} title=${`Delete ${name}?`} onClose=${close}>
      <p>Its conversation, memory, tasks and files go for good.</p>
      <${Form} label="Delete for good" tone="primary danger" disabled=${typed.trim().toLowerCase() !== name}
        run=${() => remove().then(close)} keep>
        <${Field} label="Type its name to be sure">
          <input autofocus autocomplete="off" autocapitalize="off" value=${typed}
            onInput=${(e) => setTyped(e.target.value)} />
        <//>
      <//>
    <//>`;
}

function Agent({ agent: { id: name, last_message: last, unread, approvals, blocked, parked }, remove }) {
  const signs = [
    ["accent", unread, `${unread} unread`],
    ["warn", approvals, `${counted(approvals, "call")} to approve`],
    ["warn", blocked, `${counted(blocked, "task")} blocked`],
    ["bad", parked, `${parked} failed`],
  ];
  return html`
    <div class="row spread">
      <div>
        <div class="row wrap">
          <a href=${link({ agent: name, view: "chat" })}><strong>${name}</strong></a>
          ${signs.map(([tone, count, words]) => count > 0 && html`<${Badge} tone=${tone}>${words}<//>`)}
        </div>
        <${Meta} parts=${[last ? `Last message ${when(last)}` : "No messages yet"]} />
      </div>
      ${name !== "main" && html`
        <button type="button" class="danger" aria-label=${`Delete ${name}`} onClick=${remove}>Delete</button>`}
    </div>`;
}

export function View({ route }) {
  const agents = useCall("agents.list", { details: true }, ["agents"]);
  const [doomed, setDoomed] = useState(null);
  const own = ({ details }) => Object.entries(details)
    .flatMap(([id, about]) => (about.guest ? [] : { id, ...about }))
    .sort((a, b) => (b.id === "main") - (a.id === "main"));
  const [name, setName] = useDraft("agent name", "");
  const [persona, setPersona] = useDraft("agent persona", "");
  async function create() {
    await call("agents.create", { agent: name.trim(), persona });
    setName("");
    setPersona("");
  }
  return html`
    <${Page} title=${title} about="Each agent has a memory, tasks and schedules of its own. They share nothing.">
      <${Loaded} from=${agents}>${(data) => html`
        <${List} class="rows" items=${own(data)}>
          ${(one) => html`<${Agent} agent=${one} remove=${() => setDoomed(one.id)} />`}
        <//>`}
      <//>
      <${Section} title="New agent">
        <${Form} class="card" label="Create" done="Created" run=${create}>
          <${Field} label="Name">
            <input required maxlength="64" placeholder="work" autocapitalize="off" value=${name}
              onInput=${(e) => setName(e.target.value)} />
          <//>
          <${Field} label="Persona" hint="Leave it empty for Lucy’s usual one.">
            <textarea placeholder="You are a brisk assistant for my bakery." value=${persona}
              onInput=${(e) => setPersona(e.target.value)} />
          <//>
        <//>
      <//>
      ${doomed && html`
        <${Deletion} name=${doomed} isOpen=${doomed === route.agent} close=${() => setDoomed(null)} />`}
    <//>`;
}
