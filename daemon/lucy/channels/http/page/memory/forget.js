// Forgetting, after a preview of what will go.

import { call } from "../api.js";
import { html, useState } from "../html.js";
import { useCall } from "../load.js";
import { Action, Actions, Dialog, Field, Loaded, Meta, toast } from "../ui/index.js";
import { counted, number, when } from "../words.js";
import { capital, origin, stated } from "./wording.js";

const LISTED = 200;
const LONGEST_SHOWN = 500; // as the daemon cuts a text

const placeOf = (place) => place.startsWith("block ")
  ? `Core memory, ${place.slice(6)}`
  : origin({ kind: place.replace(/^(schedule|task) \d+/, "$1") });

/** All that goes besides the texts that are listed. */
const rest = (found) => [
  found.items > found.first_items.length && counted(found.items - found.first_items.length, "more item"),
  found.labels && `the speaker’s name on ${counted(found.labels, "message")}`,
  ...found.files.map((name) => `the file ${name}`),
  found.versions && `these words in ${counted(found.versions, "version")} of core memory`,
  found.tasks && `all or part of ${counted(found.tasks, "task")}`,
  found.approvals && counted(found.approvals, "request for approval", "requests for approval"),
  found.episodes && `the record of ${counted(found.episodes, "past task")}`,
  found.lessons.length && counted(found.lessons.length, "lesson"),
  found.progress && "the progress of unfinished practice",
  ...found.skills.map((name) => `the skill ${name}`),
  ...found.skills_in_part.map((name) => `part of the skill ${name}`),
  found.summary && "the running summary, which is written afresh",
  found.pending && counted(found.pending, "unanswered message"),
].filter(Boolean);

const Line = ({ about, children }) => html`<li><${Meta} parts=${about} /><p class="text">${children}</p></li>`;

const shown = (text) => ([...text].length < LONGEST_SHOWN ? text : `${text}… and the rest of it`);

function Going({ found }) {
  const others = rest(found);
  return html`
    <ul class="excerpts going" aria-label="What will be erased">
      ${found.first_items.map((item) => html`
        <${Line} about=${[origin(item), when(item.time), !item.whole && "only this part"]}>${shown(stated(item))}<//>`)}
      ${found.lines.map(({ place, text }) => html`<${Line} about=${[placeOf(place)]}>${text}<//>`)}
      ${others.length > 0 && html`<${Line} about=${["With it"]}>${capital(others.join("; "))}.<//>`}
    </ul>`;
}

function Staying({ count, lines, label, checked, onChange }) {
  if (!count && !checked) return null;
  return html`
    <label class="row"><input type="checkbox" checked=${checked}
      onChange=${({ target }) => onChange(target.checked)} />${label}</label>
    ${count > 0 && html`
      <ul class="excerpts" aria-label="What stays">
        ${lines.map(({ place, text }) => html`<${Line} about=${[placeOf(place), "stays"]}>${text}<//>`)}
        ${count > lines.length && html`<li class="meta">and ${number(count - lines.length)} more</li>`}
      </ul>`}`;
}

function report({ traces, unsearched }) {
  if (traces?.length) toast(`It is erased, but the words still occur in: ${traces.join(", ")}`, "bad");
  else if (unsearched?.length) toast(`It is erased. These could not be checked: ${unsearched.join(", ")}`, "bad");
  else toast(traces ? "Forgotten. No trace of it is left in Lucy’s files." : "Forgotten.");
}

function Preview({ target, onClose }) {
  const [reach, setReach] = useState({ doubtful: false, parts: false });
  const preview = useCall("forget", { ...target, ...reach, listed: LISTED }, []);
  async function erase() {
    report(await call("forget", { ...target, ...reach, erase: true }));
    onClose();
  }
  return html`
    <${Loaded} from=${preview}>${({ agents: [found], copies, left }) => html`
      <h3>${found || copies.length ? "This will be erased" : "Nothing in memory has those words"}</h3>
      ${found && html`<${Going} found=${found} />`}
      ${copies.length > 0 && html`
        <p class="meta">It also goes from ${counted(copies.length, "copy", "copies")} that a restore put aside.</p>`}
      <${Staying} count=${left.doubtful} lines=${left.first_doubtful} checked=${reach.doubtful}
        label="Also erase what may have come from it" onChange=${(doubtful) => setReach({ ...reach, doubtful })} />
      <${Staying} count=${left.parts} lines=${left.first_parts} checked=${reach.parts}
        label="Also erase it where it is part of a longer word" onChange=${(parts) => setReach({ ...reach, parts })} />
      ${left.paths.length > 0 && html`
        <p class="meta">These files stay, as only their names hold it: ${left.paths.join(", ")}</p>`}
      <${Actions} class="end closing">
        <button type="button" onClick=${onClose}>Keep it</button>
        <${Action} run=${erase} tone="primary danger" final
          disabled=${preview.loading || Boolean(preview.error) || !(found || copies.length)}>Erase for good<//>
      <//>`}
    <//>`;
}

/** Each of the `choices` is [its label, what to give `forget`]. With none, it asks for words. */
export function Forget({ choices, onClose }) {
  const [target, setTarget] = useState(choices?.[0][1]);
  function ask(event) {
    event.preventDefault();
    setTarget({ text: event.target.words.value });
  }
  return html`
    <${Dialog} title=${choices ? "Forget this?" : "Forget something"} onClose=${onClose} wide>
      <p class="faint">Forgetting erases it from memory and from disk, and cannot be undone.</p>
      ${!choices && html`
        <form class="form inline" onSubmit=${ask} onInput=${() => setTarget(null)}>
          <${Field} label="The words to forget">
            <input name="words" required pattern=".*\\S.*" autocomplete="off" autofocus placeholder="12 Elm Street" />
          <//>
          <div class="actions"><button>Preview</button></div>
        </form>`}
      ${choices?.length > 1 && html`
        <div class="choices" role="radiogroup" aria-label="How much to forget">
          ${choices.map(([label, one]) => html`
            <label class="row"><input type="radio" name="reach" checked=${one === target}
              onChange=${() => setTarget(one)} /><span>${label}</span></label>`)}
        </div>`}
      ${target && html`<${Preview} key=${JSON.stringify(target)} target=${target} onClose=${onClose} />`}
    <//>`;
}
