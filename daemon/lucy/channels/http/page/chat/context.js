// The context as a bar of sections against the budget, what has lately happened to it, and the
// core memory that is always in it.

import { useEvents } from "../events.js";
import { html, useRef, useState } from "../html.js";
import { useCall } from "../load.js";
import { Icon } from "../ui/index.js";
import { clock, counted, number } from "../words.js";

const MOST_HAPPENINGS = 4;
const LABELS = { core: "core memory", event: "this turn" };
const ACTIVITIES = {
  recalled: (count) => `Recalled ${counted(count, "memory", "memories")}`,
  evicted: (count) => `Moved ${counted(count, "older message")} out of the context`,
  summarised: (count) => `Folded ${counted(count, "older message")} into the summary`,
  learned: (count) => `Noted ${counted(count, "fact")}`,
  studied: (count) => `Drew ${counted(count, "lesson")}`,
};

function happening(event) {
  if (event.type === "activity") return ACTIVITIES[event.action]?.(event.count);
  if (event.type !== "done" || event.kind !== "heartbeat") return null;
  return event.acted ? "Heartbeat: it woke, and acted" : "Heartbeat: nothing to do";
}

/** During a turn, it is what the model was last sent. Otherwise it is what would be sent next. */
function useUsage() {
  const [step, setStep] = useState(null);
  const { data, loading } = useCall("context", step ? null : {}, ["context", "skills", "lessons"]);
  const shown = useRef();
  useEvents((event) => {
    if (event.type === "step") setStep(event);
    else if (["done", "subscribed"].includes(event.type)) setStep(null);
  });
  return (shown.current = step ?? (loading ? shown.current : data));
}

function Blocks() {
  const { data } = useCall("memory.blocks", {}, ["core"]);
  return data && html`
    <h2>Core memory</h2>
    ${data.blocks.toReversed().map(({ name, text }) => html`
      <div key=${name} class="block">
        <h3>${name}</h3>
        <p class=${text ? "text" : "faint"}>${text || "Nothing yet."}</p>
      </div>`)}`;
}

export function ContextPanel() {
  const usage = useUsage();
  const [open, setOpen] = useState(false);
  const [happenings, setHappenings] = useState([]);
  useEvents((event) => {
    const text = happening(event);
    if (text) setHappenings((all) => [{ text, time: Date.now() }, ...all].slice(0, MOST_HAPPENINGS));
  });
  const { sections = [], budget = 1 } = usage ?? {};
  const total = sections.reduce((sum, { tokens }) => sum + tokens, 0);
  const share = Math.round((100 * total) / budget);
  return html`
    <aside id="context" aria-label="Context" data-open=${open}>
      <div class="gauge">
        <h2>Context</h2>
        <div id="bar" role="img" aria-label=${`${share}% of the budget is in use`}>
          ${sections.map(({ name, tokens }) => html`
            <span key=${name} data-section=${name} hidden=${!tokens}
              style=${{ width: `${(100 * tokens) / budget}%` }} />`)}
        </div>
        <span class="meta share">${usage && `${share}%`}</span>
        <button type="button" class="icon" aria-label="What is in the context" aria-expanded=${open}
          onClick=${() => setOpen(!open)}><${Icon} name=${open ? "collapse" : "expand"} /></button>
      </div>
      <div class="inside" tabindex="0" role="group" aria-label="In the context">
        <p id="total" class="meta">
          ${usage && html`<strong>${number(total)}</strong> of ${number(budget)} tokens`}
        </p>
        <ul id="legend">
          ${sections.map(({ name, tokens }) => html`
            <li key=${name}><i data-section=${name} />${LABELS[name] ?? name}<b>${number(tokens)}</b></li>`)}
        </ul>
        <ol id="happenings" aria-label="Latest activity">
          ${happenings.map(({ text, time }) => html`<li><time>${clock(time)}</time>${text}</li>`)}
        </ol>
        <${Blocks} />
      </div>
    </aside>`;
}
