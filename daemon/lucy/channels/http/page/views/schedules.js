// Reminders and recurring jobs, set in words and read back before they are added.

import { call } from "../api.js";
import { useDraft } from "../drafts.js";
import { html } from "../html.js";
import { useCall } from "../load.js";
import { useSettled } from "../settled.js";
import { Action, Empty, Field, Form, List, Loaded, Meta, Page } from "../ui/index.js";
import { clock } from "../words.js";

export const id = "schedules";
export const title = "Schedules";
export const icon = "schedules";

const { timeZone: zone } = Intl.DateTimeFormat().resolvedOptions();

const capital = (words) => words[0].toUpperCase() + words.slice(1);

function day(time) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString([], { weekday: "short", day: "numeric", month: "short", year });
}

function Reading({ words }) {
  const when = useSettled(words);
  const { data, error } = useCall("schedule.preview", when ? { when, zone } : null, []);
  const examples = "Such as “tomorrow at 9”, “in 20 minutes” or “every second Friday at 17:00”.";
  const understood = data && html`Understood as <strong>${data.when}</strong>.`;
  return html`
    <p id="reading" class="meta" aria-live="polite">
      ${(words && (error?.message ?? understood)) || examples}
    </p>`;
}

function NewSchedule() {
  const [text, setText] = useDraft("schedule what", "");
  const [when, setWhen] = useDraft("schedule when", "");
  async function add() {
    await call("schedule.add", { when, text, zone });
    setText("");
    setWhen("");
  }
  return html`
    <${Form} class="card" label="Add" done="Added" run=${add}>
      <div class="columns">
        <${Field} label="What">
          <input required placeholder="Ask me what matters today" value=${text}
            onInput=${(e) => setText(e.target.value)} />
        <//>
        <${Field} label="When">
          <input required placeholder="every weekday at 8:30" aria-describedby="reading" value=${when}
            onInput=${(e) => setWhen(e.target.value)} />
        <//>
      </div>
      <${Reading} words=${when.trim()} />
    <//>`;
}

const Schedule = ({ id, text, due, when, author }) => html`
  <div class="row spread schedule">
    <time datetime=${due}><strong>${clock(due)}</strong><span class="meta">${day(due)}</span></time>
    <div>
      <p class="text">${text}</p>
      <${Meta} parts=${[capital(when), author === "owner" ? "Set by you" : "Set by Lucy"]} />
    </div>
    <${Action} run=${() => call("schedule.cancel", { id })} done="Cancelled" final>Cancel<//>
  </div>`;

export function View() {
  const schedules = useCall("schedule.list", {}, ["schedules"]);
  const none = html`
    <${Empty} icon="schedules" title="Nothing is scheduled">
      Add something above, or say “remind me…” in the chat.
    <//>`;
  return html`
    <${Page} title=${title} about="Lucy wakes at each of these times, and does what the schedule says.">
      <${NewSchedule} />
      <${Loaded} from=${schedules}>${({ schedules }) => html`
        <${List} class="rows" items=${schedules} empty=${none}>
          ${(one) => html`<${Schedule} ...${one} />`}
        <//>`}
      <//>
    <//>`;
}
