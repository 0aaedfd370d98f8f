// What Lucy knows: facts, notes, documents and digests.

import { classes, html, useEffect, useState } from "../html.js";
import { Forget } from "../memory/forget.js";
import { Imports, useImports } from "../memory/importing.js";
import { Dialogs, useOpen } from "../memory/item.js";
import { useKept } from "../memory/kept.js";
import { Digests, Documents, Facts, Notes } from "../memory/lists.js";
import { go, link } from "../route.js";
import { FileButton, Icon, Page, Tabs, useDrop } from "../ui/index.js";

export const id = "memory";
export const title = "Memory";
export const icon = "memory";

const TYPING = 200; // milliseconds without a key, after which the filter applies
const TABS = Object.entries({ Facts, Notes, Documents, Digests })
  .map(([title, Listed]) => ({ id: title.toLowerCase(), title, Listed }));

function Archive({ route }) {
  const open = useOpen();
  const tab = TABS.find((one) => one.id === route.tab) ?? TABS[0];
  const [typed, setTyped] = useKept("filter", "");
  const [matching, setMatching] = useState(typed);
  const [retired, setRetired] = useKept("retired", false);
  useEffect(() => {
    const timer = setTimeout(setMatching, TYPING, typed);
    return () => clearTimeout(timer);
  }, [typed]);

  const imports = useImports();
  function take(files) {
    imports.add(files);
    setTyped("");
    setRetired(false);
    go({ view: id, tab: "documents" });
  }
  const { over, handlers } = useDrop(take);
  const tools = html`
    <button type="button" onClick=${() => open(Forget, {})}>Forget something…</button>
    <${FileButton} class="primary" onFiles=${take}><${Icon} name="upload" />Import files<//>`;
  return html`
    <div id="memory" class=${classes(over && "over")} ...${handlers}>
      <${Page} title=${title} tools=${tools}
        about="What Lucy looks up. Retiring sets something aside, and forgetting erases it.">
        <${Tabs} label="Kinds of memory" current=${tab.id}
          tabs=${TABS.map((one) => ({ ...one, href: link({ view: id, tab: one.id }) }))} />
        <${Imports} imports=${imports} />
        <div class="row filter">
          <input type="search" aria-label=${`Filter the ${tab.id}`} placeholder=${`Filter the ${tab.id}`}
            maxlength="200" autocomplete="off" value=${typed} onInput=${({ target }) => setTyped(target.value)} />
          <label class="row"><input type="checkbox" checked=${retired}
            onChange=${({ target }) => setRetired(target.checked)} />Show retired</label>
        </div>
        <${tab.Listed} key=${`${retired} ${matching}`} filter=${{ matching, retired }} />
        ${tab.id === "documents" && !retired && html`
          <div class="dropzone">
            <p>Drop files anywhere on this page: text, PDF, Word, spreadsheets, mail or exported chats.</p>
            <${FileButton} onFiles=${take}>Choose files<//>
          </div>`}
      <//>
    </div>`;
}

export const View = ({ route }) => html`<${Dialogs}><${Archive} route=${route} /><//>`;
