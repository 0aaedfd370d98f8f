// Who may write from a chat: making a code that lets one person in, and shutting people out.

import { call } from "../api.js";
import { html, useState } from "../html.js";
import { link } from "../route.js";
import { Action, Badge, Code, Empty, Field, Form, List, Meta, Section } from "../ui/index.js";
import { clock, when } from "../words.js";

const SERVICES = { telegram: "Telegram", matrix: "Matrix", email: "e-mail" };
const ROLES = { owner: ["accent", "You"], guest: [null, "Guest"], group: [null, "Group"] };
const EXAMPLE = '[[chats]]\nservice = "telegram"\ntoken = "from @BotFather"';

const place = ({ account, service }) => `${account ?? "Lucy"} on ${SERVICES[service]}`;

const NoChat = () => html`
  <div class="card setup">
    <${Empty} icon="pairing" title="No chat is set up yet">
      Connect Telegram, Matrix or e-mail to reach Lucy from your phone, and to let guests in.
    <//>
    <div class="markdown">
      <ol>
        <li>Add an account to <code>config.toml</code> in Lucy’s home.
          <${Code} text=${EXAMPLE} language="toml" /></li>
        <li>Run <code>lucy stop</code> and then <code>lucy web</code>.</li>
        <li>Make a code here, and send it from your phone.</li>
      </ol>
    </div>
  </div>`;

function Invitation({ chats, people }) {
  const [role, setRole] = useState(people.some((one) => one.role === "owner") ? "guest" : "owner");
  const [made, setMade] = useState(null);
  async function make({ chat }) {
    setMade(await call("pair.code", { role, chat: chat || null }));
  }
  const choice = (value, label, about) => html`
    <label class="choice">
      <input type="radio" name="role" checked=${role === value}
        onChange=${() => { setRole(value); setMade(null); }} />
      <span><strong>${label}</strong><span class="meta">${about}</span></span>
    </label>`;
  return html`
    <div class="card stack">
      <${Form} label="Make a code" run=${make} keep>
        <div class="columns" role="radiogroup" aria-label="Who the code is for">
          ${choice("owner", "For me", "Whoever sends it speaks as you, with your memory and your tools.")}
          ${choice("guest", "For a guest", "They get an agent of their own, which knows nothing of yours.")}
        </div>
        ${chats.length > 1 && html`
          <${Field} label="Chat">
            <select name="chat">
              <option value="">Any chat</option>
              ${chats.map(({ name }) => html`<option key=${name}>${name}</option>`)}
            </select>
          <//>`}
      <//>
      <div class="invitation" aria-live="polite">${made && html`
        <${Code} text=${made.code} language="Pairing code" />
        <p>Send it to <strong>${made.chats.map(place).join(" or ")}</strong>, in private,
          ${" "}by ${clock(made.expires)}. It works once.</p>`}
      </div>
    </div>`;
}

function Person({ person: { chat, id, role, name, time, agent } }) {
  const [tone, label] = ROLES[role];
  const talk = agent && html`<a href=${link({ view: "people", guest: agent })}>Conversation</a>`;
  return html`
    <div class="row spread">
      <div>
        <div class="row"><strong class="text">${name || id}</strong><${Badge} tone=${tone}>${label}<//></div>
        <${Meta} parts=${[chat, name && id, time ? `Paired ${when(time)}` : "Listed in config.toml", talk]} />
      </div>
      ${time && html`
        <${Action} run=${() => call("pair.revoke", { chat, id })} done="Revoked" tone="danger">Revoke<//>`}
    </div>`;
}

export function Pairing({ chats, people }) {
  const newestFirst = people.toSorted((a, b) => new Date(b.time) - new Date(a.time));
  const letIn = html`
    <${Section} title="Who is let in">
      <${List} class="rows" items=${newestFirst} by=${({ chat, id, time }) => `${chat} ${id} ${time}`}
        empty=${html`<p class="faint">Nobody yet. Strangers get no answer.</p>`}>
        ${(person) => html`<${Person} person=${person} />`}
      <//>
    <//>`;
  if (!chats.length) return html`<${NoChat} />${people.length > 0 && letIn}`;
  return html`
    <${Section} title="Let someone in">
      ${chats.map((chat) => chat.problem && html`
        <p class="notice warn" key=${chat.name}>${chat.name}: ${chat.problem}</p>`)}
      <${Invitation} chats=${chats} people=${people} />
    <//>
    ${letIn}`;
}
