// Searching all that Lucy was told, with the reasons for each hit.

import { call } from "../api.js";
import { classes, html, useLayoutEffect, useRef } from "../html.js";
import { useLoad, useStatus } from "../load.js";
import { Around } from "../memory/around.js";
import { Forget } from "../memory/forget.js";
import { Correct, Dialogs, Unfolding, choicesFor, useOpen } from "../memory/item.js";
import { useKept } from "../memory/kept.js";
import { Marked, fileName, origin, snippet, stated } from "../memory/wording.js";
import { Empty, List, Loaded, Meta, More, Page, toast } from "../ui/index.js";
import { counted, when } from "../words.js";

export const id = "search";
export const title = "Search";
export const icon = "search";

const PAGE = 20;
const MOST = 200;
const NEAREST = 5;
const LONGEST_SHOWN = 420;
const CORRECTABLE = ["fact", "note", "document"];

const signed = (share) => `${share < 0 ? "−" : "+"}${Math.abs(share).toFixed(1)}`;

const Signals = ({ signals }) => html`
  <dl class="signals">
    ${Object.entries(signals).filter(([, share]) => Math.abs(share) >= 0.05).sort(([, a], [, b]) => b - a)
      .map(([name, share]) => html`<div><dt>${name.replaceAll("_", " ")}</dt><dd>${signed(share)}</dd></div>`)}
  </dl>`;

/** The part that matches best, which may match by its meaning alone. */
function shownOf(hit) {
  const { text, excerpt, marks } = hit;
  const hasWords = !marks.length || marks.some((mark) => excerpt.includes(mark));
  const from = text.length > LONGEST_SHOWN && hasWords ? text.indexOf(excerpt) : 0;
  return from > 0 ? `…${snippet(text.slice(from), marks, LONGEST_SHOWN).replace(/^…/, "")}`
    : snippet(stated(hit), marks, LONGEST_SHOWN);
}

function Hit({ hit }) {
  const open = useOpen();
  const { id, kind, marks } = hit;
  const place = kind === "document" && hit.source_id;
  const withItem = (use) => () => call("memory.get", { id }).then(use, ({ message }) => toast(message, "bad"));
  const correct = withItem((item) => open(Correct, { item }));
  const forget = withItem((item) => open(Forget, { choices: choicesFor(item) }));
  return html`
    <${Meta} parts=${[html`<strong>${origin(hit)}</strong>`, fileName(hit.source), place, when(hit.time)]} />
    <p class="text"><${Marked} text=${shownOf(hit)} marks=${marks} /></p>
    ${hit.changes.map(({ was, now }) => html`
      <p class="notice warn">${now ? `“${was}” has since changed to “${now}”.` : `“${was}” is no longer so.`}</p>`)}
    <p class="meta reasons">${hit.reasons.join(" ")}</p>
    <div class="actions small">
      <button type="button" onClick=${() => open(Around, { id, kind, marks })}>
        ${kind === "note" ? "Open" : "See in context"}
      </button>
      ${CORRECTABLE.includes(kind) && html`<button type="button" class="quiet" onClick=${correct}>Correct</button>`}
      <button type="button" class="quiet" onClick=${forget}>Forget…</button>
    </div>
    <${Unfolding} label=${`Score ${hit.score.toFixed(1)}`}><${Signals} signals=${hit.signals} /><//>`;
}

const summary = (count, shown) =>
  count > shown || count === MOST ? `The best ${Math.min(shown, MOST)} hits` : counted(count, "hit");

/** A fair question may share no word with its answer, so with no match there are the nearest. */
async function search(query, limit) {
  const { hits } = await call("search", { query, limit, explain: true, only_matches: true });
  if (hits.length) return { hits };
  return { ...(await call("search", { query, limit: NEAREST, explain: true })), nearest: true };
}

function Hits({ query }) {
  const [[asked, wanted], setWanted] = useKept("hits", []);
  const shown = asked === query ? wanted : PAGE;
  const limit = Math.min(shown + 1, MOST);
  const found = useLoad(() => search(query, limit), [query, limit], { topics: ["archive"] });
  const { unindexed } = useStatus().agent;
  return html`
    <${Loaded} from=${found}>${({ hits, nearest }) => html`
      <p class=${nearest ? "unmatched" : "meta"} role="status">
        ${nearest ? html`
          <strong>Nothing matched.</strong> Nothing has those words, or is clearly about them.
          ${unindexed > 0 && " The newest items can be found only by their words for now."}
          ${hits.length > 0 && " This is what comes nearest."}` : summary(hits.length, shown)}
      </p>
      <${List} class=${classes("hits", nearest && "nearest")} items=${hits.slice(0, shown)}>
        ${(hit) => html`<${Hit} hit=${hit} />`}
      <//>
      <${More} pages=${{
        hasMore: hits.length > shown || found.loading,
        loading: found.loading,
        showMore: () => setWanted([query, shown + PAGE]),
      }} />`}
    <//>`;
}

export function View() {
  const [query, setQuery] = useKept("query", "");
  const box = useRef();
  useLayoutEffect(() => {
    if (!query) box.current.focus();
  }, []);
  function submit(event) {
    event.preventDefault();
    setQuery(event.target.query.value.trim());
  }
  return html`
    <${Dialogs}>
      <${Page} title=${title} about="Every conversation, fact, note and document, by words and by meaning.">
        <form class="form inline" role="search" onSubmit=${submit}>
          <input ref=${box} name="query" type="search" aria-label="Search memory" placeholder="Where does Ana live?"
            defaultValue=${query} autocomplete="off" />
          <div class="actions"><button class="primary">Search</button></div>
        </form>
        ${query ? html`<${Hits} key=${query} query=${query} />` : html`
          <${Empty} icon="search" title="Search what Lucy was told">
            Type a word or ask a question. Each hit says why it was found.
          <//>`}
      <//>
    <//>`;
}
