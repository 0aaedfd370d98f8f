// The four tabs of the Memory view. `filter` is {matching, retired}.

import { call } from "../api.js";
import { useDraft } from "../drafts.js";
import { html, useContext, useState } from "../html.js";
import { usePages } from "../load.js";
import { link } from "../route.js";
import { Action, Actions, Empty, Form, Icon, List, Loaded, Meta, More, Row } from "../ui/index.js";
import { Forget } from "./forget.js";
import { Item, Unfolding, useOpen } from "./item.js";
import { useKept } from "./kept.js";
import { capital, day, fileName, tally } from "./wording.js";

const FIRST_FACTS = 5;
const following = ({ next }) => next !== null && { after: next };

const useItems = (params) =>
  usePages("memory.browse", params, ["archive"], { field: "items", next: following });

const useGroups = (params) =>
  usePages("memory.groups", params, ["archive"], { field: "groups", next: following });

function Nothing({ filter, what, children }) {
  if (filter.matching.trim()) {
    return html`<${Empty} icon="search" title="Nothing matched">
      No ${filter.retired && "retired "}${what} have those words. Search also goes by meaning.<//>`;
  }
  if (!filter.retired) return html`<${Empty} icon="memory" title=${`No ${what} yet`}>${children}<//>`;
  return html`<${Empty} icon="memory" title=${`No retired ${what}`}>
    What you retire or correct is kept here, where Lucy does not use it.<//>`;
}

function Items({ kind, group, filter, empty, onAct }) {
  const pages = useItems({ kind, group, ...filter });
  return html`
    <${Loaded} from=${pages}>${() => html`
      <${List} class="rows" items=${pages.items} empty=${empty}>
        ${(item) => html`<${Item} item=${item} filter=${filter} onAct=${onAct} />`}
      <//>
      <${More} pages=${pages} />`}
    <//>`;
}

function Subject({ group: { name, count, items }, filter, gone }) {
  const [isOpen, setOpen] = useState(false);
  const pages = useItems(isOpen ? { kind: "fact", group: name, ...filter, limit: 50 } : null);
  const { keep } = useContext(Row);
  const shown = gone ? [] : pages.items ?? items;
  // What is said of "Ana" and of "my sister" falls under two subjects, and one search finds both.
  const [, setQuery] = useKept("query", "");
  const called = shown.find(({ attribute }) => attribute === "name")?.value;
  return html`
    <div class="row spread">
      <h2 class="row">${name === "user" ? "You" : capital(name)}
        <span class="meta">${tally(gone ? 0 : count, "fact")}</span></h2>
      ${name !== "user" && html`
        <a class="meta" href=${link({ view: "search" })}
          onClick=${() => setQuery([name, called].filter(Boolean).join(" "))}>All about ${called ?? capital(name)}</a>`}
    </div>
    <${List} class="rows" items=${shown}>
      ${(item) => html`<${Item} item=${item} filter=${filter} onAct=${keep} />`}
    <//>
    <${More} pages=${pages.items ? pages : {
      hasMore: !gone && count > shown.length, loading: isOpen, showMore: () => setOpen(true),
    }}>Show more about ${name === "user" ? "you" : name}<//>`;
}

export function Facts({ filter }) {
  const pages = useGroups({ kind: "fact", ...filter, each: FIRST_FACTS, limit: 10 });
  const empty = html`<${Nothing} filter=${filter} what="facts">
    When a conversation goes quiet, Lucy notes what you told it, such as where you live.<//>`;
  return html`
    <${Loaded} from=${pages}>${() => html`
      <${List} class="subjects" items=${pages.items} by=${({ name }) => name} empty=${empty}>
        ${(group, { gone }) => html`<${Subject} group=${group} filter=${filter} gone=${gone} />`}
      <//>
      <${More} pages=${pages}>Show more subjects<//>`}
    <//>`;
}

function NewNote() {
  const [text, setText] = useDraft("note", "");
  const add = () => call("memory.add", { text }).then(() => setText(""));
  return html`
    <${Form} class="inline" run=${add} label="Add note" done="Added">
      <input aria-label="A new note" placeholder="Something for Lucy to remember" required autocomplete="off"
        value=${text} onInput=${(e) => setText(e.target.value)} />
    <//>`;
}

export const Notes = ({ filter }) => html`
  ${!filter.retired && html`<${NewNote} />`}
  <${Items} kind="note" filter=${filter} empty=${html`<${Nothing} filter=${filter} what="notes">
    Add one here, or ask Lucy to remember something.<//>`} />`;

export const Digests = ({ filter }) => html`
  <${Items} kind="digest" filter=${filter} empty=${html`<${Nothing} filter=${filter} what="digests">
    Each day, week and month of conversation gets a digest when it is over.<//>`} />`;

function File({ group: { name: source, count, items: [first] }, filter, gone }) {
  const open = useOpen();
  const { keep } = useContext(Row);
  const isChat = first.kind === "message";
  const parts = isChat ? "message" : "passage";
  const { retired, matching } = filter;
  const path = !/^(uploaded|received)\/|^https?:/.test(source) && source !== fileName(source) && source;
  const size = tally(count, matching.trim() ? `matching ${parts}` : parts);
  return html`
    <div class="item">
      <div class="said imported">
        <${Icon} name=${isChat ? "chat" : "file"} />
        <div>
          <h2>${fileName(source) || "Without a file"}</h2>
          <${Meta} parts=${[size, day(first.time), source.startsWith("received/") && "sent in the chat", path]} />
        </div>
      </div>
      <${Actions} class="small">
        ${!isChat && html`
          <${Action} run=${() => call("memory.retire_document", { source, retired: !retired })}
            tone=${retired ? undefined : "quiet"}
            done=${({ passages }) => (retired ? (passages ? "Brought back" : "Only old versions are here") : "Retired")}>
            ${retired ? "Bring back" : "Retire"}
          <//>`}
        ${source && html`<button type="button" class="quiet"
          onClick=${() => open(Forget, { choices: [["It", { source }]] })}>Forget…</button>`}
      <//>
      ${!gone && html`
        <${Unfolding} label="Read">
          <${Items} kind="document" group=${source} filter=${filter} onAct=${keep} />
        <//>`}
    </div>`;
}

export function Documents({ filter }) {
  const pages = useGroups({ kind: "document", ...filter, each: 1 });
  const empty = html`<${Nothing} filter=${filter} what="documents">
    Lucy can answer from what you import.<//>`;
  return html`
    <${Loaded} from=${pages}>${() => html`
      <${List} class="rows" items=${pages.items} by=${({ name }) => name} empty=${empty}>
        ${(group, { gone }) => html`<${File} group=${group} filter=${filter} gone=${gone} />`}
      <//>
      <${More} pages=${pages} />`}
    <//>`;
}
