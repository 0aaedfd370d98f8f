// Guests: what they and their agents have said, what is handed over to the owner, and who gets in.

import { call } from "../api.js";
import { Conversation } from "../chat/conversation.js";
import { html, useState } from "../html.js";
import { useLoad, useStatus } from "../load.js";
import { Handover, Reply, keyOf } from "../people/handovers.js";
import { Pairing } from "../people/pairing.js";
import { link } from "../route.js";
import { Badge, Empty, Icon, List, Loaded, Meta, Page, Section, Tabs } from "../ui/index.js";
import { counted, when } from "../words.js";

export const id = "people";
export const title = "People";
export const icon = "guests";
export const badge = ({ unanswered }) => unanswered;

const PAGE = 30;

async function load(guest) {
  const [{ details }, { people }, { handovers, more }] = await Promise.all([
    call("agents.list", { details: true }),
    call("pair.list"),
    call("handovers.list", { agent: guest ?? "main" }),
  ]);
  const names = new Map(people.map(({ agent, name }) => [agent, name]));
  const guests = Object.entries(details)
    .filter(([, { guest }]) => guest)
    .map(([id, about]) => ({ ...about, id, name: names.get(id) || id }))
    .sort((a, b) => new Date(b.last_message) - new Date(a.last_message));
  const nameOf = ({ agent, sender }) => names.get(agent) || sender || agent;
  return { guests, people, handovers, more, nameOf };
}

const usePeople = (guest) =>
  useLoad(() => load(guest), [guest], { topics: ["agents", "handovers", "pairings"] });

const Guest = ({ id, name, last_message: last, messages, handovers, parked }) => html`
  <a class="row guest" href=${link({ view: "people", guest: id })}>
    <span class="avatar" aria-hidden="true">${[...name][0].toUpperCase()}</span>
    <div>
      <strong class="text">${name}</strong>
      <${Meta} parts=${[name !== id && id, counted(messages, "message"), last && `latest ${when(last)}`]} />
    </div>
    ${parked > 0 && html`<${Badge} tone="bad">${parked} failed<//>`}
    ${handovers > 0 && html`<${Badge} tone="warn">Waits for you<//>`}
  </a>`;

function Guests({ guests, hasChat }) {
  const [words, setWords] = useState("");
  const [most, setMost] = useState(PAGE);
  if (!guests.length) {
    return html`
      <${Empty} icon="guests" title="No guest has written yet">
        A guest is a friend, a customer or a group that talks to Lucy from a chat.
        ${" "}<a href=${link({ view: id, tab: "pairing" })}>${hasChat ? "Let someone in" : "Set up a chat"}</a>
      <//>`;
  }
  const found = guests.filter(({ id, name }) => `${id} ${name}`.toLowerCase().includes(words.toLowerCase()));
  const filter = guests.length > PAGE && html`
    <input type="search" aria-label="Name" placeholder="Filter by name" value=${words}
      onInput=${(e) => setWords(e.target.value)} />`;
  return html`
    <${Section} title="Conversations" tools=${filter}>
      <${List} class="rows" items=${found.slice(0, most)} empty=${html`<${Empty} title="Nobody matched" />`}>
        ${(guest) => html`<${Guest} ...${guest} />`}
      <//>
      ${found.length > most && html`
        <button type="button" class="more" onClick=${() => setMost(most + PAGE)}>Show more</button>`}
    <//>`;
}

const isAnswered = ({ state }) => state === "answered";

/** Its heading is hidden while the list is empty, which a closed hand-over's row is not. */
const Handovers = ({ handovers, more, nameOf }) => html`
  <div class="handovers">
    <${Section} title="Handed over to you">
      <${List} items=${handovers.toSorted((a, b) => isAnswered(a) - isAnswered(b))} by=${keyOf}>
        ${(one, { gone }) => html`<${Handover} handover=${one} name=${nameOf(one)} gone=${gone} />`}
      <//>
      ${more > 0 && html`<p class="meta">${counted(more, "more guest")} will show as you close these.</p>`}
    <//>
  </div>`;

function Talk({ agent }) {
  const loaded = usePeople(agent);
  const name = loaded.data?.guests.find(({ id }) => id === agent)?.name ?? agent;
  return html`
    <div class="guest-talk">
      <div class="row">
        <a class="button quiet" href=${link({ view: id })}><${Icon} name="back" />People</a>
        <h1>${name}</h1>
        <a class="button" href=${link({ agent, view: "memory" })}>Their memory</a>
      </div>
      <${Loaded} from=${loaded}>${({ handovers, nameOf }) => html`
        <${Conversation} agent=${agent} guest />
        <${List} items=${handovers} by=${keyOf}>${(one) => html`
          <p class="meta"><strong>Handed over:</strong> ${one.reason}</p>
          <${Reply} handover=${one} name=${nameOf(one)} />`}
        <//>`}
      <//>
    </div>`;
}

function Overview({ isPairing }) {
  const { chats, unanswered } = useStatus();
  const tabs = [
    { id: "guests", title: "Guests", count: unanswered, href: link({ view: id }) },
    { id: "pairing", title: "Pairing", href: link({ view: id, tab: "pairing" }) },
  ];
  return html`
    <${Page} title=${title}
      about="Each guest talks to an agent of their own, which knows nothing of your conversation.">
      <${Tabs} label="People" tabs=${tabs} current=${isPairing ? "pairing" : "guests"} />
      <${Loaded} from=${usePeople()}>${(data) => (isPairing
        ? html`<${Pairing} chats=${chats} people=${data.people} />`
        : html`<${Handovers} ...${data} /><${Guests} guests=${data.guests} hasChat=${chats.length > 0} />`)}
      <//>
    <//>`;
}

export const View = ({ route }) => (route.guest
  ? html`<${Talk} key=${route.guest} agent=${route.guest} />`
  : html`<${Overview} isPairing=${route.tab === "pairing"} />`);
