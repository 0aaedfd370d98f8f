// One fact, note, passage or digest, and what can be done with it.

import { call } from "../api.js";
import { createContext, html, useContext, useState } from "../html.js";
import { Action, Actions, Badge, Dialog, Field, Form, Meta, toast } from "../ui/index.js";
import { clipped, speaker } from "../words.js";
import { Around } from "./around.js";
import { Forget } from "./forget.js";
import { History } from "./history.js";
import { Marked, capital, day, origin, stated } from "./wording.js";

const LONGEST_SHOWN = 900;
const Opening = createContext();

/** A dialog stands apart from the row that opened it, which may go while it is open. */
export function Dialogs({ children }) {
  const [[Open, props], setOpen] = useState([]);
  const [open] = useState(() => (...dialog) => setOpen(dialog));
  return html`
    <${Opening.Provider} value=${open}>${children}<//>
    ${Open && html`<${Open} ...${props} onClose=${open.bind(null, null, null)} />`}`;
}

/** open(Forget, {choices}) */
export const useOpen = () => useContext(Opening);

export function Correct({ item, onClose }) {
  const isFact = item.kind === "fact";
  const old = isFact ? item.value : item.text;
  async function save({ text }) {
    if (text.trim() !== old) {
      await call("memory.correct", { id: item.id, text });
      toast("Corrected. The old version is in its history.");
    }
    onClose();
  }
  return html`
    <${Dialog} title=${`Correct this ${origin(item).toLowerCase()}`} onClose=${onClose} wide=${!isFact}>
      <${Form} run=${save} label="Save" keep
        buttons=${html`<button type="button" onClick=${onClose}>Cancel</button>`}>
        <${Field} label=${isFact ? stated({ ...item, text: `${item.subject}'s ${item.attribute}` }) : "Text"}
          hint=${item.kind === "document" && "The file itself stays as it is. A new version of it replaces this correction."}>
          ${isFact
            ? html`<input name="text" defaultValue=${old} required autofocus autocomplete="off"
                onFocus=${({ target }) => target.value === old && target.select()} />`
            : html`<textarea name="text" defaultValue=${old} required autofocus rows="4" />`}
        <//>
      <//>
    <//>`;
}

/** A fact that is forgotten alone could still be recalled from its message. */
export function choicesFor({ id, kind, message_id: message, value }) {
  if (kind !== "fact") return [["It", { id }]];
  return [
    message !== id && ["The fact, and the message that it came from", { id: message }],
    ["Only the fact", { id }],
    [`Every sentence that has “${clipped(value, 60)}”`, { text: value }],
  ].filter(Boolean);
}

function Buttons({ item, retired, onAct }) {
  const open = useOpen();
  const { id } = item;
  const act = (method, params) => () => (onAct?.(), call(method, params));
  return html`
    <${Actions} class="small">
      ${retired && html`<${Action} run=${act("memory.restore", { id })} done="Brought back">Bring back<//>`}
      ${!retired && item.kind !== "message" && html`
        <button type="button" class="quiet" onClick=${() => open(Correct, { item })}>Correct</button>
        <${Action} run=${act("memory.remove", { item: id })} done="Retired" tone="quiet">Retire<//>`}
      <button type="button" class="quiet" onClick=${() => open(Forget, { choices: choicesFor(item) })}>
        Forget…
      </button>
    <//>`;
}

function Source({ fact, marks }) {
  const open = useOpen();
  if (!fact.message) return html`<${Meta} parts=${["Corrected by you", day(fact.time)]} />`;
  const who = origin({ kind: "message", role: "user", ...fact.message });
  return html`
    <button type="button" class="source" title="Open it in its conversation"
      onClick=${() => open(Around, { id: fact.message_id, marks: [fact.value] })}>
      <span>${who}, ${day(fact.time)}: “<${Marked} text=${fact.message.text} marks=${marks} parts />”</span>
    </button>`;
}

function period({ span, first, last }) {
  if (span === "month") return day(first, { day: undefined, month: "long" });
  return span === "week" ? `${day(first)} to ${day(last)}` : day(first, { weekday: "long", month: "long" });
}

/** Each line of a digest begins with its date and its speaker, as the model reads them. */
const readable = ({ text, span }) => text.replace(/^(\d{4}-\d\d-\d\d)(?: ([^:\n]+))?: /gm, (_, date, name) => {
  const lead = [span !== "day" && day(date, { year: undefined }), name && speaker({ speaker: name })];
  return lead.some(Boolean) ? `${lead.filter(Boolean).join(", ")}: ` : "";
});

function LongText({ text, marks }) {
  const [whole, setWhole] = useState(false);
  return html`
    <p class="text"><${Marked} text=${whole ? text : clipped(text, LONGEST_SHOWN)} marks=${marks} parts /></p>
    ${text.length > LONGEST_SHOWN && html`
      <button type="button" class="source" onClick=${() => setWhole(!whole)}>
        ${whole ? "Show less" : "Show all"}
      </button>`}`;
}

function Body({ item, retired, marks }) {
  if (item.kind === "fact") {
    const ended = retired && `${item.replaced_by ? "replaced" : "retired"} ${day(item.until ?? item.time)}`;
    const state = ended || (!item.current && "past");
    return html`
      <p class="text"><span class="faint">${capital(item.attribute)}:</span>${" "}
        <strong><${Marked} text=${item.value} marks=${marks} parts /></strong>${" "}
        ${state && html`<${Badge}>${state}<//>`}</p>
      <${Source} fact=${item} marks=${marks} />`;
  }
  const about = { note: [day(item.time)], document: [item.source_id], message: [origin(item), day(item.time)] };
  return html`
    ${item.kind === "digest" && html`<h2 class="row">${period(item)}<${Badge}>${item.span}<//></h2>`}
    <${LongText} text=${item.kind === "digest" ? readable(item) : item.text} marks=${marks} />
    ${about[item.kind] && html`<${Meta} parts=${about[item.kind]} />`}`;
}

/** A disclosure in a grid: its button stays where it is, and what it shows takes a line below. */
export function Unfolding({ label, children }) {
  const [open, setOpen] = useState(false);
  return html`
    <button type="button" class="quiet unfold" aria-expanded=${open} onClick=${() => setOpen(!open)}>${label}</button>
    ${open && html`<div class="unfolded">${children}</div>`}`;
}

/** `onAct` is told before it is retired or brought back. */
export const Item = ({ item, filter: { retired, matching }, onAct }) => html`
  <div class="item">
    <div class="said"><${Body} item=${item} retired=${retired} marks=${matching.split(/\s+/)} /></div>
    <${Buttons} item=${item} retired=${retired} onAct=${onAct} />
    ${item.kind !== "message" && html`
      <${Unfolding} label="History"><${History} item=${item.id} kind=${item.kind} /><//>`}
  </div>`;
